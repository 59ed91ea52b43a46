#include "analysis/stats/summary.h"

#include "outcome.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"

void summary_clear(struct summary *summary)
{
    for (size_t i = 0; i < summary->ioctl_count; i++)
        histogram_free(&summary->ioctls[i].latency);
    for (size_t i = 0; i < summary->fault_count; i++) {
        allocation_release(&summary->faults[i].location.allocation);
        process_release(summary->faults[i].process);
    }
    free(summary->ioctls);
    free(summary->faults);
    failures_clear(&summary->failures);
    slow_calls_clear(&summary->slow);
    driver_work_clear(&summary->work);
    for (enum thread_role role = 0; role < ROLE_COUNT; role++)
        histogram_free(&summary->waits[role].latency);
    for (size_t i = 0; i < summary->slowest_count; i++)
        record_free(summary->slowest[i].call);
    record_list_clear(&summary->at_start);
    record_list_clear(&summary->at_end);
    *summary = (struct summary){0};
}

const struct ioctl_stats *summary_find(const struct summary *summary, uint32_t nr)
{
    return summary->positions[nr] ? &summary->ioctls[summary->positions[nr] - 1] : NULL;
}

static RARE void add_ioctl(struct summary *summary, uint32_t nr)
{
    *MEM_PUSH(summary->ioctls, summary->ioctl_count) =
        (struct ioctl_stats){.nr = nr, .plan_flags = abi_plan(nr)->flags};
    summary->positions[nr] = (uint16_t)summary->ioctl_count;
}

struct ioctl_stats *summary_ioctl(struct summary *summary, uint32_t nr)
{
    if (!summary->positions[nr])
        add_ioctl(summary, nr);
    return &summary->ioctls[summary->positions[nr] - 1];
}

static RARE void insert_slow_call(struct summary *summary, const struct record *call,
                                  struct ledger_bytes memory)
{
    if (summary->slowest_count == SUMMARY_MAX_SLOWEST)
        record_free(summary->slowest[--summary->slowest_count].call);
    size_t at = summary->slowest_count++;
    for (; at && record_compare_longest(call, summary->slowest[at - 1].call) < 0; at--)
        summary->slowest[at] = summary->slowest[at - 1];
    summary->slowest[at] = (struct slow_call){record_copy(call), memory};
}

static inline void keep_if_slowest(struct summary *summary, const struct record *call,
                                   struct ledger_bytes memory)
{
    if (summary->slowest_count < SUMMARY_MAX_SLOWEST ||
        call->duration_ns > summary->slowest[SUMMARY_MAX_SLOWEST - 1].call->duration_ns)
        insert_slow_call(summary, call, memory);
}

/* Counts the calls as failed or as interrupted. Returns true if they failed. */
static bool count_error(struct ioctl_stats *stats, uint32_t error, uint64_t calls)
{
    const bool failed = outcome_failed(error, stats->plan_flags);
    *(failed ? &stats->failed : &stats->interrupted) += calls;
    return failed;
}

static struct ioctl_stats *waits_of(struct summary *summary, enum thread_role role)
{
    summary->waits[role].nr = ABI_NR_WAIT_EVENTS;
    summary->waits[role].plan_flags = PLAN_WAIT;
    return &summary->waits[role];
}

static void add_wait(struct ioctl_stats *waits, const struct record *call)
{
    histogram_add(&waits->latency, call->duration_ns);
    if (call->call.snapshot.ret < 0)
        count_error(waits, outcome_errno(call->call.snapshot.ret), 1);
}

static RARE void add_if_slow(struct summary *summary, const struct record *call)
{
    const struct slow_stats stats = slow_stats_of(call);
    slow_calls_add(&summary->slow, &stats);
}

HOT void summary_add_call(struct summary *summary, const struct event *event)
{
    const struct record *call = event->record;
    const struct ledger_bytes *bytes = &event->bytes;
    const struct snapshot *snapshot = &call->call.snapshot;
    struct ioctl_stats *stats = summary_ioctl(summary, CMD_NR(snapshot->cmd));
    if (snapshot->ret < 0 && count_error(stats, outcome_errno(snapshot->ret), 1))
        failures_add(&summary->failures, stats->nr, outcome_errno(snapshot->ret), call, *bytes);
    else if (snapshot->ret >= 0 && stats->failed)
        failures_end_retries(&summary->failures, call);
    histogram_add(&stats->latency, call->duration_ns);
    if (bytes->bytes) {
        stats->bytes += bytes->bytes;
        stats->bytes_ns += call->duration_ns;
    }
    stats->unsized += bytes->unknown;
    if (call->notes)
        add_if_slow(summary, call);
    if (!(stats->plan_flags & PLAN_WAIT))
        keep_if_slowest(summary, call, *bytes);
    else if (stats->nr == ABI_NR_WAIT_EVENTS)
        add_wait(waits_of(summary, event->role), call);
}

static bool has_bytes(uint32_t nr)
{
    return nr == ABI_NR_ALLOC_MEMORY_OF_GPU || nr == ABI_NR_FREE_MEMORY_OF_GPU ||
           nr == ABI_NR_MAP_MEMORY_TO_GPU || nr == ABI_NR_UNMAP_MEMORY_FROM_GPU || nr == ABI_NR_SVM ||
           nr == ABI_NR_IMPORT_DMABUF || nr == ABI_NR_IPC_IMPORT_HANDLE;
}

void summary_add_tally(struct summary *summary, const struct event *event)
{
    const struct tally *tally = &event->record->tally;
    struct ioctl_stats *stats = summary_ioctl(summary, tally->nr);
    const uint64_t calls = histogram_add_tally(&stats->latency, tally);
    if (tally->error && count_error(stats, tally->error, calls))
        failures_add_tallied(&summary->failures, tally->nr, tally->error, calls);
    if (!tally->error && has_bytes(tally->nr))
        stats->unsized += calls;
    if (!(stats->plan_flags & PLAN_WAIT))
        summary->slowest_tallied_ns = MAX(summary->slowest_tallied_ns, tally->max_ns);
    if (tally->nr != ABI_NR_WAIT_EVENTS)
        return;
    struct ioctl_stats *waits = waits_of(summary, event->role);
    histogram_add_tally(&waits->latency, tally);
    if (tally->error)
        count_error(waits, tally->error, calls);
}

void summary_add_in_progress(struct summary *summary, const struct record *call)
{
    const uint32_t nr = CMD_NR(call->call.snapshot.cmd);
    record_list_add(&summary->at_end, call);
    summary_ioctl(summary, nr)->in_progress++;
    if (nr == ABI_NR_WAIT_EVENTS)
        waits_of(summary, role_of_call(call))->in_progress++;
}

void summary_add_fault(struct summary *summary, const struct fault *fault)
{
    /* The driver reports the same fault to every thread that waits for the event. */
    for (struct fault *known = summary->faults; known && known < summary->faults + summary->fault_count;
         known++) {
        if (known->process == fault->process && known->exception.is_memory == fault->exception.is_memory &&
            known->exception.va == fault->exception.va &&
            known->exception.gpu_id == fault->exception.gpu_id &&
            known->location.place == fault->location.place) {
            known->count += fault->count;
            return;
        }
    }
    if (summary->fault_count == SUMMARY_MAX_FAULTS) {
        summary->faults_left_out += fault->count;
        return;
    }
    *MEM_PUSH(summary->faults, summary->fault_count) = *fault;
    process_hold(fault->process);
    allocation_hold(&fault->location.allocation);
}

static void merge_evictions(struct eviction_stats *stats, const struct eviction_stats *more)
{
    stats->count += more->count;
    stats->total_ns += more->total_ns;
    stats->max_ns = MAX(stats->max_ns, more->max_ns);
}

void summary_add_evictions(struct summary *summary, const struct eviction_stats *more)
{
    for (size_t i = 0; i < EVICTION_TRIGGERS; i++)
        merge_evictions(&summary->evictions[i], &more[i]);
}

static void merge_ioctl(struct ioctl_stats *to, const struct ioctl_stats *from)
{
    histogram_merge(&to->latency, &from->latency);
    to->failed += from->failed;
    to->interrupted += from->interrupted;
    to->in_progress += from->in_progress;
    to->bytes += from->bytes;
    to->bytes_ns += from->bytes_ns;
    to->unsized += from->unsized;
}

void summary_merge(struct summary *summary, const struct summary *more)
{
    for (size_t i = 0; i < more->ioctl_count; i++)
        merge_ioctl(summary_ioctl(summary, more->ioctls[i].nr), &more->ioctls[i]);
    for (enum thread_role role = 0; role < ROLE_COUNT; role++)
        merge_ioctl(waits_of(summary, role), &more->waits[role]);
    if (more->exit.is_known)
        summary->exit = more->exit;
    failures_merge(&summary->failures, &more->failures);
    for (size_t i = 0; i < more->slowest_count; i++)
        keep_if_slowest(summary, more->slowest[i].call, more->slowest[i].memory);
    for (size_t i = 0; i < more->at_start.count; i++)
        record_list_add(&summary->at_start, more->at_start.items[i]);
    for (size_t i = 0; i < more->at_end.count; i++)
        record_list_add(&summary->at_end, more->at_end.items[i]);
    summary_add_evictions(summary, more->evictions);
    for (size_t i = 0; i < more->slow.count; i++)
        slow_calls_add(&summary->slow, &more->slow.items[i]);
    driver_work_merge(&summary->work, &more->work);
    for (size_t i = 0; i < more->fault_count; i++)
        summary_add_fault(summary, &more->faults[i]);
    summary->start_unix_ns =
        summary->end_unix_ns ? MIN(summary->start_unix_ns, more->start_unix_ns) : more->start_unix_ns;
    summary->end_unix_ns = MAX(summary->end_unix_ns, more->end_unix_ns);
    summary->slowest_tallied_ns = MAX(summary->slowest_tallied_ns, more->slowest_tallied_ns);
    summary->still_evicted |= more->still_evicted;
    summary->faults_left_out += more->faults_left_out;
    summary->opens += more->opens;
    summary->busy_ns += more->busy_ns;
    summary->busy_cpu_ns += more->busy_cpu_ns;
}

static int compare_ioctls(const void *left, const void *right)
{
    const struct ioctl_stats *a = left;
    const struct ioctl_stats *b = right;
    if ((a->plan_flags ^ b->plan_flags) & PLAN_WAIT)
        return a->plan_flags & PLAN_WAIT ? 1 : -1;
    if (a->latency.total_ns != b->latency.total_ns)
        return ORDER(b->latency.total_ns, a->latency.total_ns);
    return ORDER(a->nr, b->nr);
}

void summary_sort(struct summary *summary)
{
    mem_sort(summary->ioctls, summary->ioctl_count, sizeof(*summary->ioctls), compare_ioctls);
    for (size_t i = 0; i < summary->ioctl_count; i++)
        summary->positions[summary->ioctls[i].nr] = (uint16_t)(i + 1);
    failures_sort(&summary->failures);
    slow_calls_sort(&summary->slow);
    driver_work_sort(&summary->work);
    record_list_sort(&summary->at_start);
    record_list_sort(&summary->at_end);
}

struct summary_totals summary_totals(const struct summary *summary)
{
    struct summary_totals totals = {0};
    for (size_t i = 0; i < summary->ioctl_count; i++) {
        const struct ioctl_stats *stats = &summary->ioctls[i];
        totals.calls += stats->latency.count;
        totals.failed += stats->failed;
        *(stats->plan_flags & PLAN_WAIT ? &totals.wait_ns : &totals.work_ns) += stats->latency.total_ns;
    }
    totals.wait_ns -= summary->waits[ROLE_RUNTIME].latency.total_ns;
    for (size_t i = 0; i < summary->failures.count; i++)
        totals.expected += failure_expected_calls(&summary->failures.items[i]);
    for (size_t i = 0; i < EVICTION_TRIGGERS; i++)
        merge_evictions(&totals.evictions, &summary->evictions[i]);
    return totals;
}

uint64_t summary_expected_calls(const struct summary *summary, uint32_t nr)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < summary->failures.count; i++)
        calls +=
            summary->failures.items[i].nr == nr ? failure_expected_calls(&summary->failures.items[i]) : 0;
    return calls;
}

bool summary_is_empty(const struct summary *summary)
{
    const struct eviction_stats evictions = summary_totals(summary).evictions;
    return !summary->ioctl_count && !summary->failures.count && !summary->at_start.count &&
           !summary->at_end.count && !evictions.count && !evictions.total_ns && !summary->fault_count &&
           !summary->opens && !summary->busy_ns && !summary->work.svm_count;
}

uint64_t ioctl_bytes_per_second(const struct ioctl_stats *stats)
{
    const double rate = stats->bytes_ns ? (double)stats->bytes * SECOND / (double)stats->bytes_ns : 0;
    return rate < 9e18 ? (uint64_t)rate : (uint64_t)9e18;
}
