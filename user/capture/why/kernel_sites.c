#include "capture/why/kernel_sites.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"

enum {
    CACHED_FUNCTIONS = 4093,
};

/* The first row that matches a frame between the scheduler and the driver says what a call waits for. */
static const struct {
    enum site_kind kind;
    const char *pattern;
} rows[] = {
    {SITE_USERFAULT, "handle_userfault"},
    {SITE_RESERVATION, "?(__)ww_mutex_lock*"},
    {SITE_MUTEX, "?(__)mutex_lock*"},
    {SITE_READ_WRITE_LOCK, "@(rwsem_down_*|down_@(read|write)*)"},
    {SITE_FENCE, "@(dma_fence_*wait*|dma_resv_wait_timeout)"},
    {SITE_WORKER, "@(?(__)flush_work*|flush_delayed_work|?(__)cancel_*work_@(sync|timer)|cancel_*work_sync)"},
    {SITE_RCU, "@(?(__)synchronize_?(s)rcu*|rcu_barrier)"},
    {SITE_RECLAIM,
     "@(reclaim_throttle|*try_to_free_*pages|try_to_compact_pages|mem_cgroup_handle_over_high)"},
    {SITE_PAGE, "@(io_schedule*|folio_wait_*|migration_entry_wait*|*filemap_fault|do_swap_page)"},
    {SITE_TIMER, "@(msleep*|usleep_range*)"},
};

struct named_function {
    uint64_t address;
    uint32_t rows; /* a bit for each that matches */
    bool is_drivers;
    bool wakes_device;
    bool is_schedulers; /* or the probe's own */
    char name[FUNCTION_SIZE];
};

struct kernel_sites {
    struct function_lookup lookup;
    struct named_function functions[CACHED_FUNCTIONS];
};

struct kernel_sites *kernel_sites_new(struct function_lookup lookup)
{
    struct kernel_sites *sites = mem_alloc(1, sizeof(*sites));
    sites->lookup = lookup;
    return sites;
}

void kernel_sites_free(struct kernel_sites *sites)
{
    free(sites);
}

static bool matches(const char *pattern, const char *name)
{
    return !fnmatch(pattern, name, FNM_EXTMATCH);
}

static const struct named_function *function_at(struct kernel_sites *sites, uint64_t address)
{
    struct named_function *known = &sites->functions[address % CACHED_FUNCTIONS];
    if (known->address == address)
        return known;
    const char *found = sites->lookup.name_at(sites->lookup.self, address);
    *known = (struct named_function){.address = address};
    /* An address in no function comes back as a number. */
    if (found[0] != '0')
        snprintf(known->name, sizeof(known->name), "%.*s", (int)strcspn(found, ". "), found);
    /* A driver that is built into the kernel has only its prefixes. */
    known->is_drivers =
        strstr(found, "[amdgpu]") || matches("@(amdgpu|amdkfd|kfd|pqm|svm_range)_*", known->name);
    known->is_schedulers = matches("@(*bpf_*|__traceiter_*|?(__|io_)schedule*|)", known->name);
    known->wakes_device = matches("@(rpm_resume|__pm_runtime_resume)", known->name);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        known->rows |= matches(rows[i].pattern, known->name) ? 1U << i : 0;
    return known;
}

static enum site_kind kind_of_wait(uint32_t matching_rows, const struct wire_site *message,
                                   const char *waiter)
{
    size_t row = 0;
    while (row < COUNT_OF(rows) && !(matching_rows >> row & 1))
        row++;
    const enum site_kind kind = row < COUNT_OF(rows) ? rows[row].kind : SITE_OTHER_WAIT;
    if (kind == SITE_MUTEX && message->lock == WIRE_PROCESS_MUTEX)
        return SITE_PROCESS_MUTEX;
    /* This is the only mutex that these functions take themselves. */
    if (kind == SITE_MUTEX && matches("@(*_queue?(s)_?(no)cpsch|?(un)register_process|update_queue)", waiter))
        return SITE_QUEUE_LOCK;
    return kind == SITE_READ_WRITE_LOCK && message->lock == WIRE_MMAP_LOCK ? SITE_MMAP_LOCK : kind;
}

/* The calling thread runs the resume itself, and then waits further in, for timers and fences. */
static bool is_waking_gpu(struct kernel_sites *sites, const struct wire_site *message)
{
    for (size_t i = 0; i < WIRE_SITE_FRAMES && message->frames[i]; i++) {
        if (function_at(sites, message->frames[i] - 1)->wakes_device)
            return true;
    }
    return false;
}

struct call_site kernel_site_of(struct kernel_sites *sites, const struct wire_site *message)
{
    struct call_site site = {.count = 1};
    uint32_t matching_rows = 0;
    for (size_t i = 0; i < WIRE_SITE_FRAMES && message->frames[i] && !site.driver_function[0]; i++) {
        /* A call can be a function's last instruction, and then it returns to the next function. */
        const struct named_function *function = function_at(sites, message->frames[i] - (i || message->wait));
        matching_rows |= function->rows;
        if (message->wait ? !site.function[0] && !function->is_schedulers : !i)
            memcpy(site.function, function->name, sizeof(site.function));
        if (function->is_drivers)
            memcpy(site.driver_function, function->name, sizeof(site.driver_function));
    }
    site.kind = message->wait ? kind_of_wait(matching_rows, message, site.driver_function) : SITE_ON_CPU;
    if (message->wait && is_waking_gpu(sites, message))
        site.kind = SITE_POWER;
    /* In any other wait, the lock is that of an earlier one. */
    if (site_is_lock(site.kind)) {
        site.holder.pid = message->holder_tid;
        site.holder_is_own = message->holder_is_own;
        memcpy(site.holder.comm, message->holder, sizeof(site.holder.comm) - 1);
    }
    return site;
}
