#include "analysis/profile/rolling_stats.h"

#include "abi/abi.h"
#include "base/hash.h"
#include "base/mem.h"

static size_t rows_of(const struct summary *summary)
{
    return summary->ioctl_count + summary->failures.count;
}

static void drop_group(struct rolling_stats *rolling, struct rolling_group *group)
{
    if (group->process->pid) {
        rolling->group_count--;
        rolling->row_count -= rows_of(&group->total);
    }
    HASH_DEL(rolling->groups, group); /* NOLINT(clang-analyzer-unix.Malloc): false positive in uthash */
    for (size_t i = 0; i < group->recent_count; i++)
        record_free(group->recent[i].example);
    free(group->expected);
    group_holdings_clear(&group->holdings);
    summary_clear(&group->total);
    summary_clear(&group->latest);
    process_release(group->process);
    buf_free(&group->key);
    free(group);
}

void rolling_stats_clear(struct rolling_stats *rolling)
{
    for (struct rolling_group *group = rolling->groups, *next; group; group = next) {
        next = group->hh.next;
        drop_group(rolling, group);
    }
}

/* A group needs its own copy, because its first process may change its name or its cgroup later. */
static struct process *copy_shared_identity(uint32_t by, const struct process *process)
{
    struct process *copy = process_new(process->source);
    copy->pid = process->pid;
    memcpy(copy->comm, process->comm, sizeof(copy->comm));
    for (enum process_label label = 0; label < LABEL_COUNT; label++)
        process_set_label(copy, label, by & BY_LABEL(label) ? process->labels[label] : NULL);
    return copy;
}

static size_t new_rows(const struct rolling_group *group, const struct summary *more)
{
    if (!group || !more)
        return more ? rows_of(more) : 0;
    size_t rows = 0;
    for (size_t i = 0; i < more->ioctl_count; i++)
        rows += !summary_find(&group->total, more->ioctls[i].nr);
    for (size_t i = 0; i < more->failures.count; i++)
        rows +=
            !failures_find(&group->total.failures, more->failures.items[i].nr, more->failures.items[i].error);
    return rows;
}

/* Sets `key`, and returns the group that has it, or null. A null process is "other". */
static struct rolling_group *find_group(const struct rolling_stats *rolling, const struct process *process,
                                        uint32_t gpu_id, struct buf *key)
{
    const bool is_named = process && process->pid;
    /* A process keeps its group when its name or its labels change. */
    const uint32_t by = rolling->by & BY_PROCESS ? rolling->by & (BY_PROCESS | BY_GPU) : rolling->by;
    grouping_key(key, is_named ? by : 0, is_named ? process : &(struct process){0}, gpu_id);
    struct rolling_group *group;
    HASH_FIND(hh, rolling->groups, key->data, (unsigned)key->size, group);
    return group;
}

/* Returns the process's group, or "other" if a new group or the new rows of `more` would exceed the limits.
 * `more` may be null. */
static struct rolling_group *get_or_add_group(struct rolling_stats *rolling, struct process *process,
                                              uint32_t gpu_id, const struct summary *more)
{
    const bool is_named = process && process->pid;
    struct buf key = {0};
    struct rolling_group *group = find_group(rolling, process, gpu_id, &key);
    const size_t rows = is_named ? new_rows(group, more) : 0;
    if (is_named && ((!group && rolling->group_count >= rolling->limits.groups) ||
                     rolling->row_count + rows > rolling->limits.rows)) {
        buf_free(&key);
        rolling->overflow_calls += more ? summary_totals(more).calls : 0;
        return get_or_add_group(rolling, NULL, 0, more);
    }
    rolling->row_count += rows;
    if (group) {
        buf_free(&key);
    } else {
        group = mem_alloc(1, sizeof(*group));
        if (is_named)
            group->process =
                rolling->by & BY_PROCESS ? process_hold(process) : copy_shared_identity(rolling->by, process);
        else
            group->process = process_new(rolling->source);
        group->gpu_id = is_named ? gpu_id : 0;
        group->serial = ++rolling->last_serial;
        group->key = key;
        rolling->group_count += is_named;
        HASH_ADD_KEYPTR(hh, rolling->groups, key.data, (unsigned)key.size, group);
    }
    group->seen_unix_ns = rolling->end_unix_ns;
    return group;
}

/* If the ledger is partial, the driver's VRAM total replaces the ledger's. */
static uint64_t live_bytes(const struct holdings *held, bool has_usage, uint64_t vram_bytes, uint32_t gaps)
{
    return gaps && has_usage ? held->total_bytes.live - held->bytes[MEMORY_VRAM].live + vram_bytes
                             : held->total_bytes.live;
}

static struct rolling_group *add_live_process(struct rolling_stats *rolling,
                                              const struct tracked_process *tracked, uint32_t gpu_id,
                                              uint64_t bytes)
{
    struct rolling_group *group = get_or_add_group(rolling, tracked->process, gpu_id, NULL);
    group->live_processes++;
    group->live_bytes += bytes;
    group->bytes_are_partial |= ledger_totals(tracked->ledger)->gaps != 0;
    return group;
}

/* With --by gpu, what is on a known GPU goes to that GPU's group, and the rest to `own`. */
static struct group_holdings *holdings_on(struct rolling_stats *rolling, struct process *process,
                                          uint32_t gpu_id, struct rolling_group *own)
{
    const bool has_group = (rolling->by & BY_GPU) && capture_info_gpu(rolling->source, gpu_id);
    return &(has_group ? get_or_add_group(rolling, process, gpu_id, NULL) : own)->holdings;
}

static void add_holdings(struct rolling_stats *rolling, const struct tracked_process *tracked,
                         struct rolling_group *own)
{
    const struct ledger_totals *totals = ledger_totals(tracked->ledger);
    group_holdings_add_process(&own->holdings, totals);
    for (size_t i = 0; i < totals->gpu_count; i++)
        group_holdings_add_memory(holdings_on(rolling, tracked->process, totals->gpus[i].id, own), totals,
                                  &totals->gpus[i]);
    for (size_t i = 0; i < tracked->hang.queues.count; i++) {
        const struct record *sample = tracked->hang.queues.items[i];
        group_holdings_add_queue(holdings_on(rolling, tracked->process, sample->queue.gpu_id, own), sample);
    }
}

/* A report has no summary of a process that ended without a call in that time. */
static void add_exit(const struct rolling_stats *rolling, const struct tracked_process *tracked)
{
    struct buf key = {0};
    struct rolling_group *group = find_group(rolling, tracked->process, 0, &key);
    if (group)
        group->total.exit = tracked->exit;
    buf_free(&key);
}

static void add_process(struct rolling_stats *rolling, const struct tracked_process *tracked)
{
    const struct ledger_totals *totals = ledger_totals(tracked->ledger);
    if ((rolling->by & BY_PROCESS) && process_exit_failed(&tracked->exit))
        add_exit(rolling, tracked);
    if (totals->exited || !tracked->process->pid || !tracked->is_selected)
        return;
    bool has_usage = false;
    uint64_t vram_bytes = 0;
    for (const struct ledger_gpu *gpu = totals->gpus; gpu && gpu < totals->gpus + totals->gpu_count; gpu++) {
        has_usage |= gpu->has_usage;
        vram_bytes += gpu->usage.vram_bytes;
        if ((rolling->by & BY_GPU) && capture_info_gpu(rolling->source, gpu->id))
            add_live_process(rolling, tracked, gpu->id,
                             live_bytes(&gpu->held, gpu->has_usage, gpu->usage.vram_bytes, totals->gaps));
    }
    const uint64_t bytes =
        rolling->by & BY_GPU ? 0 : live_bytes(&totals->held, has_usage, vram_bytes, totals->gaps);
    add_holdings(rolling, tracked, add_live_process(rolling, tracked, 0, bytes));
}

static void add_recent_failure(struct rolling_group *group, const struct failure *failure, uint64_t unix_ns)
{
    if (group->recent_count == ROLLING_RECENT_FAILURES)
        record_free(group->recent[--group->recent_count].example);
    memmove(group->recent + 1, group->recent, group->recent_count++ * sizeof(*group->recent));
    group->recent[0] = (struct recent_failure){unix_ns,
                                               failure->count,
                                               failure->nr,
                                               failure->error,
                                               failure_expected_calls(failure) == failure->count,
                                               failure->example ? record_copy(failure->example) : NULL};
}

static struct expected_count *find_expected(const struct rolling_group *group, const struct failure *failure)
{
    for (size_t i = 0; i < group->expected_count; i++) {
        if (group->expected[i].nr == failure->nr && group->expected[i].error == failure->error)
            return &group->expected[i];
    }
    return NULL;
}

static void add_expected(struct rolling_group *group, const struct failure *failure)
{
    const uint64_t count = failure_expected_calls(failure);
    struct expected_count *known = find_expected(group, failure);
    if (known)
        known->count += count;
    else if (count)
        *MEM_PUSH(group->expected, group->expected_count) =
            (struct expected_count){failure->nr, failure->error, count};
}

static void add_summary(struct rolling_stats *rolling, const struct summary *more)
{
    struct rolling_group *group = get_or_add_group(rolling, more->process, more->gpu_id, more);
    summary_merge(&group->total, more);
    summary_merge(&group->latest, more);
    group->faults += more->fault_count + more->faults_left_out;
    for (size_t i = more->failures.count; i--;) {
        add_recent_failure(group, &more->failures.items[i], rolling->end_unix_ns);
        add_expected(group, &more->failures.items[i]);
    }
}

/* The finding has a cost only if a retry succeeded. */
static void count_out_of_memory(struct rolling_stats *rolling, const struct finding *finding)
{
    if (finding->rule != RULE_OUT_OF_MEMORY || finding->cost_ns)
        return;
    const uint32_t gpu_id = abi_gpu_of(&finding->call->call.snapshot);
    const bool has_gpu = (rolling->by & BY_GPU) && capture_info_gpu(rolling->source, gpu_id);
    get_or_add_group(rolling, finding->owner, has_gpu ? gpu_id : 0, NULL)->out_of_memory++;
}

/* Resets the values that describe one moment or one report, and so must not accumulate. */
static void begin_interval(struct rolling_group *group)
{
    summary_clear(&group->latest);
    record_list_clear(&group->total.at_start);
    record_list_clear(&group->total.at_end);
    for (size_t i = 0; i < group->total.ioctl_count; i++)
        group->total.ioctls[i].in_progress = 0;
    for (enum thread_role role = 0; role < ROLE_COUNT; role++)
        group->total.waits[role].in_progress = 0;
    group->total.still_evicted = false;
    group->live_processes = 0;
    group->live_bytes = 0;
    group->bytes_are_partial = false;
    group_holdings_reset(&group->holdings);
}

void rolling_stats_add(struct rolling_stats *rolling, const struct report *report,
                       const struct tracker *tracker)
{
    if (!report->source_count)
        return;
    const uint64_t previous_unix_ns = rolling->end_unix_ns;
    rolling->source = report->sources[0];
    rolling->end_unix_ns = report->end_unix_ns;
    rolling->end_date_ns = report->dates.end_ns;
    rolling->interval_ns = report->end_unix_ns - report->start_unix_ns;
    rolling->overflow_calls += report->overflow_calls;
    rolling->lost = tracker->lost;
    for (size_t i = 0; i < report->log_count; i++)
        rolling->gpu_resets += report->logs[i].resets;
    /* Idle time is measured up to the previous report, so that one long interval cannot drop a live group. */
    for (struct rolling_group *group = rolling->groups, *next; group; group = next) {
        next = group->hh.next;
        if (previous_unix_ns - group->seen_unix_ns >= rolling->limits.linger_ns &&
            group->serial != rolling->pinned)
            drop_group(rolling, group);
        else
            begin_interval(group);
    }
    /* Add the live processes first, oldest first, so that many short-lived ones cannot take all the
     * groups. */
    for (const struct tracked_process *tracked = tracker->processes; tracked; tracked = tracked->hh.next)
        add_process(rolling, tracked);
    for (size_t i = 0; i < report->group_count; i++)
        add_summary(rolling, report->groups[i]);
    for (size_t i = 0; i < report->findings.count; i++)
        count_out_of_memory(rolling, &report->findings.items[i]);
    for (struct rolling_group *group = rolling->groups; group; group = group->hh.next) {
        /* A count above 1 makes the writers name the process of each call. */
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): false positive in uthash */
        group->total.process_count = rolling->by & BY_PROCESS ? 1 : 2;
        summary_sort(&group->total);
    }
}

const struct rolling_group *rolling_stats_find(const struct rolling_stats *rolling, uint64_t serial)
{
    const struct rolling_group *group = rolling->groups;
    while (group && group->serial != serial)
        group = group->hh.next;
    return group;
}

const struct rolling_group *rolling_stats_group_of(const struct rolling_stats *rolling,
                                                   const struct process *process, uint32_t gpu_id)
{
    struct buf key = {0};
    const struct rolling_group *group = find_group(rolling, process, gpu_id, &key);
    buf_free(&key);
    return group;
}

const struct rolling_group *rolling_stats_keep(struct rolling_stats *rolling, struct process *process)
{
    return get_or_add_group(rolling, process, 0, NULL);
}

const struct record *rolling_group_oldest_call(const struct rolling_group *group, uint32_t nr,
                                               enum thread_role role)
{
    const struct record_list *calls = &group->total.at_end;
    for (size_t i = 0; i < calls->count; i++) {
        const struct record *call = calls->items[i];
        if ((nr == PLAN_NUMBERS || CMD_NR(call->call.snapshot.cmd) == nr) && role_of_call(call) == role)
            return call;
    }
    return NULL;
}

uint64_t rolling_group_expected_calls(const struct rolling_group *group, const struct failure *failure)
{
    const struct expected_count *known = find_expected(group, failure);
    return known ? known->count : 0;
}
