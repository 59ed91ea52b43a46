#include "replay/filter.h"

#include "outcome.h"

#include "abi/abi.h"
#include "base/hash.h"
#include "base/mem.h"

struct descendant {
    uint32_t pid;
    uint64_t start_ns;
    UT_hash_handle hh;
};

static struct descendant *find_descendant(const struct filter *filter, uint32_t pid)
{
    struct descendant *found;
    HASH_FIND(hh, filter->descendants, &pid, sizeof(pid), found);
    return found;
}

/* A recording has only the processes that used the driver, and their parents' PIDs. */
static bool is_descendant(struct filter *filter, const struct process *process)
{
    struct descendant *known = find_descendant(filter, process->pid);
    if (known && known->start_ns == process->start_ns)
        return true;
    if (known) {
        HASH_DEL(filter->descendants, known);
        free(known);
    }
    if (!process_filter_has_pid(&filter->processes, process->parent_pid) &&
        !find_descendant(filter, process->parent_pid))
        return false;
    known = mem_alloc(1, sizeof(*known));
    known->pid = process->pid;
    known->start_ns = process->start_ns;
    HASH_ADD(hh, filter->descendants, pid, sizeof(known->pid), known);
    return true;
}

static bool accepts_process(struct filter *filter, const struct process *process)
{
    const struct process_filter *chosen = &filter->processes;
    const bool has_pid = !chosen->pid_count || process_filter_has_pid(chosen, process->pid) ||
                         (chosen->follow && is_descendant(filter, process));
    return has_pid && process_filter_matches(chosen, process->comm, process->labels[LABEL_CGROUP]);
}

static bool is_slow(const struct call_filter *calls, uint64_t ns)
{
    return !calls->slower_than_ns || ns > calls->slower_than_ns;
}

static bool accepts_ioctl(const struct call_filter *calls, uint32_t nr, uint32_t error)
{
    return !ioctl_set_has(&calls->excluded, nr) &&
           (!calls->failed || outcome_failed(error, abi_plan(nr)->flags));
}

static bool accepts_call(const struct call_filter *calls, const struct record *record)
{
    /* A call in progress may still fail or become slow, so only -e can exclude it. */
    if (record->type == RECORD_PENDING)
        return !ioctl_set_has(&calls->excluded, CMD_NR(record->call.snapshot.cmd));
    if (record->type == RECORD_TALLY)
        return accepts_ioctl(calls, record->tally.nr, record->tally.error);
    if (!record_traits[record->type].result_offset)
        return true;
    const uint32_t error = outcome_errno(record_result(record));
    return is_slow(calls, record->duration_ns) &&
           (record->type == RECORD_CALL ? accepts_ioctl(calls, CMD_NR(record->call.snapshot.cmd), error)
                                        : !calls->failed || outcome_failed(error, 0));
}

struct filter filter_new(struct call_filter calls, struct process_filter processes,
                         struct filter_notes *notes)
{
    notes = notes && user_filter_is_set(notes->filter) ? notes : NULL;
    const bool is_set = call_filter_is_set(&calls) || !process_filter_accepts_all(&processes) || notes;
    return (struct filter){.calls = calls, .processes = processes, .notes = notes, .is_set = is_set};
}

/* Applies the filters that the probes apply in a live run. */
static enum visibility probes_visibility(struct filter *filter, const struct record *record)
{
    if (!process_filter_accepts_all(&filter->processes) && !accepts_process(filter, record->process))
        return VISIBILITY_PROCESS_HIDDEN;
    filter->has_matched = true;
    return accepts_call(&filter->calls, record) ? VISIBILITY_SHOWN : VISIBILITY_RECORD_HIDDEN;
}

enum visibility filter_visibility(struct filter *filter, const struct record *record)
{
    if (filters_ignore(record))
        return VISIBILITY_SHOWN;
    const enum visibility by_probes = probes_visibility(filter, record);
    if (!filter->notes || by_probes == VISIBILITY_PROCESS_HIDDEN)
        return by_probes;
    const enum visibility by_user_space = user_filter_visibility(filter->notes->filter, record);
    return by_user_space == VISIBILITY_SHOWN ? by_probes : by_user_space;
}

void filter_note(struct filter *filter, const struct record *record, bool is_inside)
{
    if (!filter->notes || (filters_ignore(record) && record->type != RECORD_FORGET))
        return;
    const enum visibility visibility =
        record->type == RECORD_FORGET ? VISIBILITY_SHOWN : probes_visibility(filter, record);
    if (visibility != VISIBILITY_PROCESS_HIDDEN)
        filter_notes_add(filter->notes, record, is_inside && visibility == VISIBILITY_SHOWN);
}

/* A tally has only each call's bucket, so the middle of the bucket is used as the call's latency. */
bool filter_trim_tally(const struct filter *filter, struct tally *tally)
{
    if (is_slow(&filter->calls, tally->min_ns))
        return true;
    const uint64_t min_ns = tally->min_ns;
    const uint64_t low_ns = bucket_low(tally->octave * BUCKET_STEPS);
    const uint64_t width_ns = MAX(low_ns / BUCKET_STEPS, 1);
    tally->total_ns = 0;
    tally->min_ns = tally->max_ns;
    for (uint32_t i = 0; i < BUCKET_STEPS; i++) {
        const uint64_t middle_ns = MAX(MIN(low_ns + i * width_ns + width_ns / 2, tally->max_ns), min_ns);
        if (!is_slow(&filter->calls, middle_ns))
            tally->counts[i] = 0;
        if (tally->counts[i])
            tally->min_ns = MIN(tally->min_ns, middle_ns);
        tally->total_ns += tally->counts[i] * middle_ns;
    }
    return tally->total_ns != 0;
}

void filter_clear(struct filter *filter)
{
    HASH_DRAIN(filter->descendants, descendant)
        free(descendant);
}
