#include "analysis/stats/slow_calls.h"

#include "base/mem.h"

enum {
    /* The time of further sites stays in the totals. */
    MAX_IOCTL_SITES = 512,
};

struct slow_stats slow_stats_of(const struct record *call)
{
    const struct call_notes *notes = call->notes;
    if (!notes || !notes->has_time || call->type != RECORD_CALL)
        return (struct slow_stats){0};
    return (struct slow_stats){
        CMD_NR(call->call.snapshot.cmd), 1, call->duration_ns, notes->time, notes->sites, notes->site_count};
}

const struct slow_stats *slow_calls_find(const struct slow_calls *calls, uint32_t nr)
{
    for (size_t i = 0; i < calls->count; i++) {
        if (calls->items[i].nr == nr)
            return &calls->items[i];
    }
    return NULL;
}

void slow_calls_add(struct slow_calls *calls, const struct slow_stats *more)
{
    if (!more->count)
        return;
    const struct slow_stats *known = slow_calls_find(calls, more->nr);
    struct slow_stats *stats =
        known ? &calls->items[known - calls->items] : MEM_PUSH(calls->items, calls->count);
    stats->nr = more->nr;
    stats->count += more->count;
    stats->total_ns += more->total_ns;
    stats->time.runnable_ns += more->time.runnable_ns;
    stats->time.blocked_ns += more->time.blocked_ns;
    stats->time.minor_faults += more->time.minor_faults;
    stats->time.major_faults += more->time.major_faults;
    stats->time.backing |= more->time.backing;
    for (size_t i = 0; i < more->site_count; i++)
        sites_add(&stats->sites, &stats->site_count, MAX_IOCTL_SITES, &more->sites[i]);
}

static int compare_ioctls(const void *left, const void *right)
{
    const struct slow_stats *a = left;
    const struct slow_stats *b = right;
    return a->total_ns != b->total_ns ? ORDER(b->total_ns, a->total_ns) : ORDER(a->nr, b->nr);
}

void slow_calls_sort(struct slow_calls *calls)
{
    mem_sort(calls->items, calls->count, sizeof(*calls->items), compare_ioctls);
    for (size_t i = 0; i < calls->count; i++)
        sites_sort(calls->items[i].sites, calls->items[i].site_count);
}

void slow_calls_clear(struct slow_calls *calls)
{
    for (size_t i = 0; i < calls->count; i++)
        free(calls->items[i].sites);
    free(calls->items);
    *calls = (struct slow_calls){0};
}
