#include "analysis/profile/profile.h"

#include "outcome.h"

#include "abi/abi.h"
#include "base/hash.h"
#include "base/mem.h"

/* A process's statistics since the last report. */
struct process_stats {
    struct summary total;
    struct summary **gpus; /* with --by gpu, the same calls split by GPU */
    size_t gpu_count;
    struct repeats repeats;
    struct incidents incidents;
};

struct profile_entry {
    const void *key;                 /* the tracked process; for "other", the tracked source */
    struct tracked_process *tracked; /* null for "other" */
    const struct tracked_source *source;
    struct process *process;
    uint64_t first_unix_ns;      /* the time of its first event */
    struct process_stats *stats; /* null until the process does something */
    UT_hash_handle hh;
};

struct source_log {
    struct driver_log log;
    UT_hash_handle hh;
};

struct profile {
    const struct tracker *tracker;
    uint32_t by;
    size_t max_processes;
    struct profile_entry *entries;
    struct profile_entry *latest;
    struct source_log *logs; /* since the last report */
    uint64_t overflow_calls;
    uint64_t last_report_unix_ns;
    size_t known_sources; /* how many the tracker had at the last report */
};

struct profile *profile_new(const struct tracker *tracker, uint32_t by, size_t max_processes)
{
    struct profile *profile = mem_alloc(1, sizeof(*profile));
    *profile = (struct profile){.tracker = tracker, .by = by, .max_processes = max_processes};
    return profile;
}

static void drop_stats(struct profile_entry *entry)
{
    struct process_stats *stats = entry->stats;
    if (!stats)
        return;
    for (size_t i = 0; i < stats->gpu_count; i++) {
        summary_clear(stats->gpus[i]);
        free(stats->gpus[i]);
    }
    summary_clear(&stats->total);
    repeats_clear(&stats->repeats);
    incidents_clear(&stats->incidents);
    free(stats->gpus);
    free(stats);
    entry->stats = NULL;
}

static void drop_entry(struct profile *profile, struct profile_entry *entry)
{
    HASH_DEL(profile->entries, entry); /* NOLINT(clang-analyzer-unix.Malloc): false positive in uthash */
    profile->latest = NULL;
    drop_stats(entry);
    tracked_process_release(entry->tracked);
    process_release(entry->process);
    free(entry);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (struct profile_entry *entry = profile->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        drop_entry(profile, entry);
    }
    HASH_DRAIN(profile->logs, known) {
        driver_log_clear(&known->log);
        free(known);
    }
    free(profile);
}

static struct profile_entry *find_entry(const struct profile *profile, const void *key)
{
    struct profile_entry *entry;
    HASH_FIND_PTR(profile->entries, &key, entry);
    return entry;
}

static struct profile_entry *add_entry(struct profile *profile, struct tracked_process *tracked,
                                       const struct record *first)
{
    const bool has_room = tracked->process->pid && HASH_COUNT(profile->entries) < profile->max_processes;
    struct profile_entry *entry = has_room ? NULL : find_entry(profile, tracked->source);
    if (entry)
        return entry;
    entry = mem_alloc(1, sizeof(*entry));
    entry->source = tracked->source;
    entry->first_unix_ns =
        capture_unix_ns(entry->source->info, MAX(first ? record_end_ns(first) : 0, entry->source->now_ns));
    entry->key = has_room ? (const void *)tracked : tracked->source;
    entry->tracked = has_room ? tracked_process_hold(tracked) : NULL;
    entry->process = has_room ? process_hold(tracked->process) : process_new(tracked->source->info);
    HASH_ADD_PTR(profile->entries, key, entry);
    return entry;
}

static RARE void select_entry(struct profile *profile, struct tracked_process *tracked,
                              const struct record *record)
{
    struct profile_entry *entry = find_entry(profile, tracked);
    profile->latest = entry = entry ? entry : add_entry(profile, tracked, record);
    if (!entry->stats)
        entry->stats = mem_alloc(1, sizeof(*entry->stats));
}

/* `record` may be null. */
static struct profile_entry *get_entry(struct profile *profile, struct tracked_process *tracked,
                                       const struct record *record)
{
    if (!profile->latest || profile->latest->key != tracked || !profile->latest->stats)
        select_entry(profile, tracked, record);
    return profile->latest;
}

/* A failed call can have any gpu_id. All unknown ids share group 0, which limits the number of groups. */
static RARE struct summary *gpu_summary(const struct profile_entry *entry, uint32_t gpu_id)
{
    struct process_stats *stats = entry->stats;
    if (!capture_info_gpu(entry->source->info, gpu_id))
        gpu_id = 0;
    for (size_t i = 0; i < stats->gpu_count; i++) {
        if (stats->gpus[i]->gpu_id == gpu_id)
            return stats->gpus[i];
    }
    struct summary *summary = mem_alloc(1, sizeof(*summary));
    summary->gpu_id = gpu_id;
    return *MEM_PUSH(stats->gpus, stats->gpu_count) = summary;
}

/* Returns 0 if the event is not about one GPU. An eviction is not, since it stops the queues on all GPUs. */
static RARE uint32_t gpu_of(const struct event *event)
{
    if (event->type == EVENT_FAULT)
        return event->fault->exception.gpu_id;
    if (event->type == EVENT_SVM)
        return event->record->svm.to ? event->record->svm.to : event->record->svm.from;
    if (event->type == EVENT_TALLY)
        return event->record->tally.gpu_id;
    return record_traits[event->record->type].has_snapshot ? abi_gpu_of(&event->record->call.snapshot) : 0;
}

static inline void add_call(struct summary *summary, const struct event *event)
{
    const struct record *call = event->record;
    if (call->type == RECORD_CALL)
        summary_add_call(summary, event);
    else if (record_result(call) < 0)
        failures_add(&summary->failures, call->type == RECORD_OPEN ? FAILED_OPEN : FAILED_MMAP,
                     outcome_errno(record_result(call)), call, event->bytes);
    else if (call->type == RECORD_OPEN)
        summary->opens++;
}

static void add_fault(struct summary *summary, const struct event *event)
{
    summary_add_fault(summary, event->fault);
}

static void add_evictions(struct summary *summary, const struct event *event)
{
    summary_add_evictions(summary, event->evictions);
    driver_work_add_evictions(&summary->work, event);
}

static void add_svm(struct summary *summary, const struct event *event)
{
    driver_work_add_svm(&summary->work, event->record);
}

static void add_sample(struct summary *summary, const struct event *event)
{
    const struct record *sample = event->record;
    /* A process that uses less than half a CPU is not spinning. */
    if (sample->type == RECORD_CPU && sample->cpu_ns >= sample->duration_ns / 2) {
        summary->busy_ns += sample->duration_ns;
        summary->busy_cpu_ns += sample->cpu_ns;
    }
}

static void add_in_progress_at_start(struct summary *summary, const struct event *event)
{
    record_list_add(&summary->at_start, event->record);
}

static void add_in_progress_at_end(struct summary *summary, const struct event *event)
{
    summary_add_in_progress(summary, event->record);
}

/* Adds the event to the process's summary, and to that of its GPU if the report is grouped by GPU. */
static inline struct profile_entry *add_to_summaries(struct profile *profile, const struct event *event,
                                                     void (*add)(struct summary *, const struct event *))
{
    struct profile_entry *entry = get_entry(profile, event->tracked, event->record);
    add(&entry->stats->total, event);
    if (profile->by & BY_GPU)
        add(gpu_summary(entry, gpu_of(event)), event);
    return entry;
}

static struct source_log *find_log(const struct profile *profile, const struct capture_info *source)
{
    struct source_log *known;
    HASH_FIND_PTR(profile->logs, &source, known);
    return known;
}

static RARE void add_to_log(struct profile *profile, const struct event *event)
{
    const struct record *record = event->record;
    /* A failure that the report lists has its messages itself. */
    if (event->type == EVENT_CALL &&
        (!record->notes->message_count || (record->type != RECORD_OTHER_IOCTL && call_has_failed(record))))
        return;
    struct source_log *known = find_log(profile, record->source);
    if (!known) {
        known = mem_alloc(1, sizeof(*known));
        known->log.source = record->source;
        HASH_ADD_PTR(profile->logs, log.source, known);
    }
    driver_log_add(&known->log, event);
}

static void move_log(struct profile *profile, const struct capture_info *source, struct report *report)
{
    struct source_log *known = find_log(profile, source);
    if (!known)
        return;
    *MEM_PUSH(report->logs, report->log_count) = known->log;
    HASH_DEL(profile->logs, known);
    free(known);
}

void profile_add(struct profile *profile, const struct event *event)
{
    const struct record *record = event->record;
    switch (event->type) {
    case EVENT_CALL: {
        if (record->notes)
            add_to_log(profile, event);
        if (record->type == RECORD_OTHER_IOCTL)
            break;
        const struct profile_entry *entry = add_to_summaries(profile, event, add_call);
        if (record->type == RECORD_CALL && CMD_NR(record->call.snapshot.cmd) == ABI_NR_WAIT_EVENTS)
            repeats_add(&entry->stats->repeats, record);
        if (!entry->tracked && record->type == RECORD_CALL && record->process->pid)
            profile->overflow_calls++;
        break;
    }
    case EVENT_TALLY:
        if (!add_to_summaries(profile, event, summary_add_tally)->tracked && record->process->pid)
            profile->overflow_calls += tally_calls(&record->tally);
        break;
    case EVENT_IN_PROGRESS:
        if (event->at_start &&
            (record->time_ns <= event->tracked->source->start_ns || record->call.began_earlier))
            add_to_summaries(profile, event, add_in_progress_at_start);
        break;
    case EVENT_FAULT:
        add_to_summaries(profile, event, add_fault);
        break;
    case EVENT_EVICTION_STATS:
        add_to_summaries(profile, event, add_evictions);
        break;
    case EVENT_SAMPLE:
        add_to_summaries(profile, event, add_sample);
        break;
    case EVENT_SVM:
        add_to_summaries(profile, event, add_svm);
        break;
    case EVENT_MESSAGE:
    case EVENT_RESET:
        add_to_log(profile, event);
        break;
    case EVENT_DEATH:
    case EVENT_CHILD_DEATH:
    case EVENT_SHORTAGE:
    case EVENT_REFUSAL:
    case EVENT_OVERSUBSCRIPTION:
        incidents_add(&get_entry(profile, event->tracked, record)->stats->incidents, event);
        break;
    case EVENT_START:
    case EVENT_PROCESS:
    case EVENT_EVICTION:
    case EVENT_RESTORE:
    case EVENT_EXEC_OR_EXIT:
    case EVENT_LOSS:
    case EVENT_CLOCK_STEP:
    case EVENT_END:
    case EVENT_FORGET:
        break;
    }
}

/* Adds the calls that are in progress now, and the processes that are evicted or have a stuck queue now. */
static void add_current_state(struct profile *profile, const struct tracked_source *source)
{
    const struct record_list *calls = &source->in_progress;
    for (size_t i = 0; i < calls->count; i++) {
        const struct event event = {.type = EVENT_IN_PROGRESS,
                                    .record = calls->items[i],
                                    .tracked = tracker_find(profile->tracker, calls->items[i]->process)};
        if (event.tracked)
            add_to_summaries(profile, &event, add_in_progress_at_end);
    }
    for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next) {
        /* The rules look only at processes that have statistics, even if those are empty. */
        if (tracked->is_selected && !tracked->exited_earlier &&
            hang_samples_count(&tracked->hang).longest_stuck)
            get_entry(profile, tracked, NULL);
        if (!tracked->eviction.depth || !tracked->is_selected)
            continue;
        const struct profile_entry *entry = get_entry(profile, tracked, NULL);
        (profile->by & BY_GPU ? gpu_summary(entry, 0) : &entry->stats->total)->still_evicted = true;
    }
}

/* Returns the report's start time, on the source's own clock. */
static uint64_t report_start_ns(const struct profile *profile, const struct tracked_source *source)
{
    const uint64_t unix_ns = source->index < profile->known_sources ? profile->last_report_unix_ns : 0;
    return MIN(capture_boot_ns(source->info, unix_ns, source->start_ns), source->now_ns);
}

static void set_identity(struct summary *summary, const struct profile_entry *entry, uint64_t start_ns)
{
    summary->process = entry->process;
    if (entry->tracked)
        summary->exit = entry->tracked->exit;
    summary->start_unix_ns = capture_unix_ns(entry->source->info, start_ns);
    summary->end_unix_ns = capture_unix_ns(entry->source->info, entry->source->now_ns);
}

static void report_entry(const struct profile *profile, const struct profile_entry *entry,
                         struct report *report)
{
    struct process_stats *stats = entry->stats;
    const uint64_t start_ns = report_start_ns(profile, entry->source);
    set_identity(&stats->total, entry, start_ns);
    if (entry->tracked) {
        const struct ledger_totals *totals = ledger_totals(entry->tracked->ledger);
        const uint64_t from_ns = MAX(start_ns, entry->process->start_ns);
        const uint64_t to_ns = MIN(totals->exited ? totals->exit_ns : UINT64_MAX, entry->source->now_ns);
        const struct evidence evidence = {
            entry->tracked, &stats->total, &stats->incidents, &stats->repeats, to_ns - MIN(from_ns, to_ns),
            to_ns};
        rules_apply(&report->findings, &evidence);
        peers_add(&report->peers, &evidence, report->is_merged);
    }
    if (entry->tracked && !summary_is_empty(&stats->total))
        *MEM_PUSH(report->processes, report->process_count) = tracked_process_hold(entry->tracked);
    if (!(profile->by & BY_GPU))
        report_add(report, &stats->total);
    for (size_t i = 0; i < stats->gpu_count; i++) {
        set_identity(stats->gpus[i], entry, start_ns);
        report_add(report, stats->gpus[i]);
    }
}

static int order_sources(const struct tracked_source *a, const struct tracked_source *b)
{
    const int order = ORDER(tracked_source_start_unix_ns(a), tracked_source_start_unix_ns(b));
    return order ? order : ORDER(a->index, b->index);
}

static int compare_sources(const void *left, const void *right)
{
    return order_sources(*(const struct tracked_source *const *)left,
                         *(const struct tracked_source *const *)right);
}

static int order_entries(const struct profile_entry *a, const struct profile_entry *b)
{
    const int order = ORDER(a->first_unix_ns, b->first_unix_ns);
    return order ? order : order_sources(a->source, b->source);
}

/* A group takes its examples from its first process. Sorting makes that independent of the order in which the
 * sources were read. */
static void report_entries(struct profile *profile, struct report *report)
{
    if (report->is_merged)
        HASH_SORT(profile->entries, order_entries);
    for (struct profile_entry *entry = profile->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        if (entry->stats)
            report_entry(profile, entry, report);
        drop_stats(entry);
        if (entry->source->has_ended || (entry->tracked && entry->tracked->is_forgotten))
            drop_entry(profile, entry);
    }
}

/* Frees `sources`. */
static struct report *report_sources(struct profile *profile, const struct tracked_source **sources,
                                     size_t count, uint64_t end_unix_ns, const struct losses *lost)
{
    struct report *report = report_new(profile->by);
    report->is_merged = profile->tracker->is_merged;
    report->end_unix_ns = end_unix_ns;
    report->start_unix_ns =
        profile->known_sources ? MIN(profile->last_report_unix_ns, end_unix_ns) : end_unix_ns;
    mem_sort(sources, count, sizeof(*sources), compare_sources);
    const struct tracked_source *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct tracked_source *source = sources[i];
        latest = tracked_source_later(latest, source);
        *MEM_PUSH(report->sources, report->source_count) = source->info;
        report->start_unix_ns =
            MIN(report->start_unix_ns, capture_unix_ns(source->info, report_start_ns(profile, source)));
        add_current_state(profile, source);
        move_log(profile, source->info, report);
    }
    free(sources);
    report->dates = wall_clock_dates(latest ? latest->info : NULL, report->start_unix_ns, end_unix_ns);
    report_entries(profile, report);
    report->lost = *lost;
    report->overflow_calls = profile->overflow_calls;
    report->max_processes = profile->max_processes;
    profile->overflow_calls = 0;
    profile->last_report_unix_ns = end_unix_ns;
    profile->known_sources = profile->tracker->source_count;
    report_finish(report);
    return report;
}

struct report *profile_report(struct profile *profile, const struct losses *lost)
{
    const struct tracked_source **sources = NULL;
    size_t count = 0;
    for (const struct tracked_source *source = profile->tracker->current; source; source = source->next)
        *MEM_PUSH(sources, count) = source;
    return report_sources(profile, sources, count, tracker_now_unix_ns(profile->tracker), lost);
}

struct report *profile_report_whole_run(struct profile *profile)
{
    const struct tracker *tracker = profile->tracker;
    const struct tracked_source **sources =
        mem_copy(tracker->sources, tracker->source_count * sizeof(*sources));
    uint64_t end_unix_ns = 0;
    for (size_t i = 0; i < tracker->source_count; i++)
        end_unix_ns = MAX(end_unix_ns, tracked_source_now_unix_ns(sources[i]));
    return report_sources(profile, sources, tracker->source_count, end_unix_ns, &tracker->lost);
}
