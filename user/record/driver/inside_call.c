#include "record/driver/inside_call.h"

#include <string.h>

#include "base/mem.h"

uint64_t call_time_on_cpu(const struct call_time *time, uint64_t duration_ns)
{
    return duration_ns - MIN(time->runnable_ns + time->blocked_ns, duration_ns);
}

bool site_is_lock(enum site_kind kind)
{
    return kind >= SITE_PROCESS_MUTEX && kind <= SITE_READ_WRITE_LOCK;
}

static int order_places(const struct call_site *a, const struct call_site *b)
{
    const int order = a->kind != b->kind ? ORDER(a->kind, b->kind) : strcmp(a->function, b->function);
    return order ? order : strcmp(a->driver_function, b->driver_function);
}

static void merge(struct call_site *site, const struct call_site *more)
{
    site->count += more->count;
    site->total_ns += more->total_ns;
    if (!site->holder.comm[0]) {
        site->holder = more->holder;
        site->holder_is_own = more->holder_is_own;
    }
}

size_t sites_add(struct call_site **sites, size_t *count, size_t limit, const struct call_site *more)
{
    size_t index = 0;
    while (index < *count && order_places(&(*sites)[index], more))
        index++;
    if (index < *count)
        merge(&(*sites)[index], more);
    /* Samples have many more places than waits, and must not take all the room. */
    else if (index < (more->kind == SITE_ON_CPU ? limit / 4 * 3 : limit))
        *MEM_PUSH(*sites, *count) = *more;
    else
        return SIZE_MAX;
    return index;
}

int site_order(const struct call_site *a, const struct call_site *b)
{
    return a->total_ns != b->total_ns ? ORDER(b->total_ns, a->total_ns) : order_places(a, b);
}

static int compare_sites(const void *left, const void *right)
{
    return site_order(left, right);
}

void sites_sort(struct call_site *sites, size_t count)
{
    mem_sort(sites, count, sizeof(*sites), compare_sites);
}
