#include "analysis/tracker/tracker.h"

#include <utlist.h>

#include "analysis/tracker/families.h"
#include "analysis/tracker/track_driver.h"
#include "base/hash.h"
#include "base/mem.h"
#include "record/wall_clock.h"

struct tracked_process *tracked_process_hold(struct tracked_process *tracked)
{
    tracked->references++;
    return tracked;
}

void tracked_process_release(struct tracked_process *tracked)
{
    if (!tracked || --tracked->references)
        return;
    ledger_free(tracked->ledger);
    shortages_clear(&tracked->shortages);
    hang_samples_clear(&tracked->hang);
    gpu_holders_release(tracked->outgrown);
    free(tracked->refusals);
    process_release(tracked->process);
    free(tracked);
}

void tracker_clear(struct tracker *tracker)
{
    HASH_DRAIN(tracker->processes, tracked)
        tracked_process_release(tracked);
    HASH_DRAIN(tracker->sources_by_info, source)
        tracked_source_free(source);
    free(tracker->sources);
    *tracker = (struct tracker){0};
}

static struct tracked_source *find_or_add_source(struct tracker *tracker, const struct capture_info *info)
{
    struct tracked_source *source;
    HASH_FIND_PTR(tracker->sources_by_info, &info, source);
    if (source)
        return source;
    source = mem_alloc(1, sizeof(*source));
    *source = (struct tracked_source){
        .info = info, .index = tracker->source_count, .start_ns = info->start_ns, .now_ns = info->start_ns};
    HASH_ADD_PTR(tracker->sources_by_info, info, source);
    tracker->is_merged |= tracker->source_count > 0;
    return *MEM_PUSH(tracker->sources, tracker->source_count) = source;
}

static void begin_next_source(struct tracker *tracker)
{
    struct tracked_source *source = tracker->sources[tracker->begun_count++];
    DL_APPEND(tracker->current, source);
}

/* A merge sends all STARTs first, so a source has begun only when it has another record. */
static struct tracked_source *get_source(struct tracker *tracker, const struct capture_info *info)
{
    struct tracked_source *source = find_or_add_source(tracker, info);
    while (tracker->begun_count <= source->index)
        begin_next_source(tracker);
    return source;
}

struct tracked_process *tracker_find(const struct tracker *tracker, const struct process *process)
{
    struct tracked_process *tracked;
    HASH_FIND_PTR(tracker->processes, &process, tracked);
    return tracked;
}

static RARE struct tracked_process *add_process(struct tracker *tracker, struct process *process)
{
    struct tracked_process *tracked = mem_alloc(1, sizeof(*tracked));
    *tracked = (struct tracked_process){.process = process_hold(process),
                                        .source = get_source(tracker, process->source),
                                        .ledger = ledger_new(process),
                                        .references = 1};
    /* A loss cannot affect a process that began after it. */
    if (tracked->source->loss_ns && process->start_ns <= tracked->source->loss_ns)
        ledger_add_gaps(tracked->ledger, GAP_LOST);
    else
        tracked->source->has_newer_ledger = true;
    HASH_ADD_PTR(tracker->processes, process, tracked);
    DL_APPEND(tracked->source->processes, tracked);
    family_find_rank_children(tracked);
    return tracked;
}

static void emit(const struct tracker *tracker, const struct event *event)
{
    tracker->listener.on_event(tracker->listener.self, event);
}

static inline void emit_process_if_changed(const struct tracker *tracker, struct tracked_process *tracked,
                                           const struct record *record)
{
    if (tracked->has_process_event && tracked->emitted_revision == tracked->process->revision)
        return;
    tracked->has_process_event = true;
    tracked->emitted_revision = tracked->process->revision;
    emit(tracker, &(struct event){.type = EVENT_PROCESS, .record = record, .tracked = tracked});
}

struct fault fault_of(const struct ledger *ledger, const struct record *wait,
                      const struct abi_exception *exception)
{
    struct fault fault = {
        .process = wait->process,
        .time_ns = record_end_ns(wait),
        .count = 1,
        .exception = *exception,
        .gaps = ledger_totals(ledger)->gaps,
    };
    if (exception->is_memory)
        fault.location = ledger_locate(ledger, exception->va, exception->gpu_id, fault.time_ns);
    return fault;
}

static void show_faults(const struct tracker *tracker, struct tracked_process *tracked,
                        const struct record *wait)
{
    struct abi_array events;
    struct abi_exception exception;
    for (abi_exceptions_open(&events, &wait->call.snapshot); abi_exceptions_next(&events, &exception);) {
        const struct fault fault = fault_of(tracked->ledger, wait, &exception);
        emit(tracker, &(struct event){EVENT_FAULT, wait, tracked, .fault = &fault});
    }
}

static inline void show_call(const struct tracker *tracker, struct tracked_process *tracked,
                             const struct record *call, struct ledger_bytes bytes, enum thread_role role)
{
    emit_process_if_changed(tracker, tracked, call);
    emit(tracker, &(struct event){EVENT_CALL, call, tracked, .bytes = bytes, .role = role});
}

/* Ends the shortages that are over at `now_ns`. `record` is the one being added. */
static RARE void end_shortages(const struct tracker *tracker, struct tracked_process *tracked,
                               const struct record *record, uint64_t now_ns)
{
    for (struct shortage ended; shortages_take_ended(&tracked->shortages, now_ns, &ended);) {
        if (ended.is_shown)
            emit(tracker, &(struct event){EVENT_SHORTAGE, record, tracked, .shortage = &ended});
        record_free(ended.call);
    }
}

static RARE void add_alloc(const struct tracker *tracker, struct tracked_process *tracked,
                           const struct record *call, bool is_shown)
{
    end_shortages(tracker, tracked, call, call->time_ns);
    shortages_add_alloc(&tracked->shortages, call, tracked->ledger, is_shown);
    end_shortages(tracker, tracked, call, call->time_ns);
}

static void add_wait(const struct tracker *tracker, struct tracked_process *tracked,
                     const struct record *wait, bool is_shown)
{
    const enum thread_role role = listeners_add_wait(&tracked->listeners, wait);
    if (!is_shown)
        return;
    show_call(tracker, tracked, wait, (struct ledger_bytes){0}, role);
    show_faults(tracker, tracked, wait);
}

static inline void add_ioctl(const struct tracker *tracker, struct tracked_process *tracked,
                             const struct record *call, struct ledger_bytes bytes, bool is_shown)
{
    const uint32_t nr = CMD_NR(call->call.snapshot.cmd);
    tracked_source_note_return(tracked->source, call);
    if (nr == ABI_NR_WAIT_EVENTS)
        add_wait(tracker, tracked, call, is_shown);
    else if (is_shown)
        show_call(tracker, tracked, call, bytes, ROLE_APPLICATION);
    if (nr == ABI_NR_ALLOC_MEMORY_OF_GPU && (call->call.snapshot.ret < 0 || tracked->shortages.count))
        add_alloc(tracker, tracked, call, is_shown);
}

static RARE void show_tally(const struct tracker *tracker, struct tracked_process *tracked,
                            const struct record *tally)
{
    const bool is_wait = tally->tally.nr == ABI_NR_WAIT_EVENTS;
    emit(tracker, &(struct event){EVENT_TALLY, tally, tracked,
                                  .role = is_wait ? listeners_role_of(&tracked->listeners, tally->tid)
                                                  : ROLE_APPLICATION});
}

/* Counts the time for which the process's queues have been stopped, up to the record's time. */
static void add_stopped_time(const struct tracker *tracker, struct tracked_process *tracked,
                             const struct record *record, bool is_shown)
{
    if (!tracked->eviction.depth)
        return;
    struct eviction_stats stats[EVICTION_TRIGGERS] = {0};
    eviction_add_time(&tracked->eviction, record->time_ns, stats);
    if (is_shown && tracked->is_selected)
        emit(tracker, &(struct event){EVENT_EVICTION_STATS, record, tracked, .evictions = stats});
}

static RARE void add_eviction(const struct tracker *tracker, struct tracked_process *tracked,
                              const struct record *record, bool is_shown)
{
    struct eviction_state *state = &tracked->eviction;
    struct eviction_stats stats[EVICTION_TRIGGERS] = {0};
    /* The driver evicts a process as it removes its address space, and never restores it. */
    const enum eviction_step step =
        ledger_totals(tracked->ledger)->exited ? EVICTION_NO_EVENT : eviction_step(state, record, stats);
    if (!is_shown)
        return;
    emit_process_if_changed(tracker, tracked, record);
    emit(tracker, &(struct event){EVENT_EVICTION_STATS, record, tracked, .evictions = stats});
    if (step == EVICTION_ENDED)
        emit(tracker, &(struct event){EVENT_RESTORE, record, tracked, .trigger = eviction_main_trigger(state),
                                      .stopped_ns = record->time_ns - MIN(state->since_ns, record->time_ns)});
    else if (step != EVICTION_NO_EVENT)
        emit(tracker, &(struct event){EVENT_EVICTION, record, tracked, .trigger = record->eviction.trigger});
}

static RARE void add_svm_or_refusal(const struct tracker *tracker, struct tracked_process *tracked,
                                    const struct record *record, bool is_shown)
{
    const bool is_svm = record->type == RECORD_SVM;
    if (!is_shown || !(is_svm || track_refusal(tracked, &record->refusal)))
        return;
    emit_process_if_changed(tracker, tracked, record);
    emit(tracker,
         &(struct event){.type = is_svm ? EVENT_SVM : EVENT_REFUSAL, .record = record, .tracked = tracked});
}

static RARE void forget(struct tracker *tracker, struct tracked_process *tracked, const struct record *record,
                        bool is_shown)
{
    add_stopped_time(tracker, tracked, record, is_shown);
    tracked->exited_earlier |= !is_shown;
    emit(tracker, &(struct event){.type = EVENT_FORGET, .record = record, .tracked = tracked});
    ledger_apply(tracked->ledger, record);
    tracked->is_forgotten = true;
    tracker->latest = NULL;
    HASH_DEL(tracker->processes, tracked);
    DL_DELETE(tracked->source->processes, tracked);
    tracked_process_release(tracked);
}

static RARE void add_loss(struct tracker *tracker, const struct record *record, bool is_shown)
{
    const enum loss_kind kind = record->loss.kind;
    if (is_shown) {
        tracker->lost.counts[kind] += record->loss.count;
        tracker->lost_in_interval.counts[kind] += record->loss.count;
        emit(tracker, &(struct event){.type = EVENT_LOSS, .record = record});
    }
    if (!ledger_gaps_of_loss(kind))
        return;
    struct tracked_source *source = get_source(tracker, record->source);
    source->loss_ns = MAX(source->loss_ns, record->time_ns);
    /* Under overload a LOSS comes every few calls, and only the first changes a ledger. */
    if (!source->has_newer_ledger && kind != LOSS_EVENTS)
        return;
    source->has_newer_ledger = false;
    for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next) {
        ledger_apply(tracked->ledger, record);
        /* The lost record may have been a restore, so do not leave the process stopped forever. */
        if (kind == LOSS_EVENTS)
            tracked->eviction.depth = 0;
    }
}

static void advance(const struct tracker *tracker, struct tracked_source *source, const struct record *tick,
                    bool is_shown)
{
    source->now_ns = MAX(source->now_ns, tick->time_ns);
    if (source->has_ended)
        return;
    for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next) {
        add_stopped_time(tracker, tracked, tick, is_shown);
        if (tick->type == RECORD_END)
            shortages_end_tracing(&tracked->shortages, tick->time_ns);
        if (tracked->shortages.count)
            end_shortages(tracker, tracked, tick, tick->type == RECORD_END ? UINT64_MAX : tick->time_ns);
        tracked->exited_earlier |= !is_shown && ledger_totals(tracked->ledger)->exited;
    }
}

static void show_tick(const struct tracker *tracker, struct tracked_source *source, const struct record *tick)
{
    const bool at_start = !source->has_shown_tick;
    source->has_shown_tick = true;
    source->has_ended = tick->type == RECORD_END;
    for (size_t i = 0; (at_start || source->has_ended) && i < source->in_progress.count; i++) {
        const struct record *call = source->in_progress.items[i];
        struct tracked_process *tracked = tracker_find(tracker, call->process);
        if (tracked) {
            emit_process_if_changed(tracker, tracked, call);
            emit(tracker, &(struct event){EVENT_IN_PROGRESS, call, tracked, .at_start = at_start,
                                          .at_end = source->has_ended});
        }
    }
    if (!source->has_ended)
        return;
    emit(tracker, &(struct event){.type = EVENT_END, .record = tick});
    for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next)
        ledger_drop_freed(tracked->ledger);
}

static void end_interval(struct tracker *tracker)
{
    if (tracker->listener.on_interval)
        tracker->listener.on_interval(tracker->listener.self);
    tracker->lost_in_interval = (struct losses){0};
    for (struct tracked_source *source = tracker->current, *next; source; source = next) {
        next = source->next;
        for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next)
            tracked->exited_earlier = ledger_totals(tracked->ledger)->exited;
        if (source->has_ended)
            DL_DELETE(tracker->current, source);
    }
}

/* Hides the processes and calls of a recording that ends before --from. */
static void hide_source(struct tracked_source *source)
{
    record_list_clear(&source->in_progress);
    record_list_clear(&source->threads);
    for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next)
        tracked->is_selected = false;
}

/* At --to, a process keeps its earlier samples if the next ones were taken too late. */
static void take_samples(const struct tracker *tracker, const struct tracked_source *source, bool is_boundary)
{
    for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next) {
        if (!process_exit_failed(&tracked->exit) && (!is_boundary || tracked->hang.next.count))
            hang_samples_advance(&tracked->hang);
    }
    for (size_t i = 0; i < source->in_progress.count; i++) {
        struct tracked_process *tracked = tracker_find(tracker, source->in_progress.items[i]->process);
        if (tracked)
            hang_samples_add_pending(&tracked->hang, source->in_progress.items[i]);
    }
}

static RARE void add_tick(struct tracker *tracker, const struct record *tick, bool is_shown)
{
    struct tracked_source *source = get_source(tracker, tick->source);
    if (tracked_source_take_set(source, tick))
        take_samples(tracker, source, false);
    track_driver_tick(tracker, source, tick, is_shown);
    advance(tracker, source, tick, is_shown);
    if (tick->type == RECORD_END && !is_shown)
        hide_source(source);
    if (tick->type == RECORD_END || is_shown)
        show_tick(tracker, source, tick);
    if (tick->type == RECORD_TICK && tick->ends_interval)
        end_interval(tracker);
}

void tracker_add_boundary(struct tracker *tracker, const struct record *tick)
{
    struct tracked_source *source = get_source(tracker, tick->source);
    if (tick->type == RECORD_END)
        tracked_source_take_set(source, tick);
    tracked_source_age_calls(source, tick->time_ns);
    if (tick->type == RECORD_END)
        take_samples(tracker, source, true);
    /* The time before the TICK at --from is hidden, and the time before the END at --to is shown. */
    advance(tracker, source, tick, tick->type == RECORD_END && source->has_shown_tick);
    show_tick(tracker, source, tick);
}

void tracker_end_interval(struct tracker *tracker, uint64_t unix_ns)
{
    while (tracker->begun_count < tracker->source_count &&
           tracked_source_start_unix_ns(tracker->sources[tracker->begun_count]) < unix_ns)
        begin_next_source(tracker);
    for (struct tracked_source *source = tracker->current; source; source = source->next) {
        const struct record tick = {.type = RECORD_TICK,
                                    .source = source->info,
                                    .time_ns = capture_boot_ns(source->info, unix_ns, source->now_ns)};
        if (!source->has_ended)
            tracked_source_age_calls(source, tick.time_ns);
        advance(tracker, source, &tick, true);
    }
    tracker->interval_end_unix_ns = unix_ns;
    end_interval(tracker);
    tracker->interval_end_unix_ns = 0;
}

static const struct tracked_source *latest_source(const struct tracker *tracker)
{
    const struct tracked_source *latest = NULL;
    for (const struct tracked_source *source = tracker->current; source; source = source->next)
        latest = tracked_source_later(latest, source);
    return latest;
}

uint64_t tracker_now_unix_ns(const struct tracker *tracker)
{
    if (tracker->interval_end_unix_ns)
        return tracker->interval_end_unix_ns;
    const struct tracked_source *latest = latest_source(tracker);
    return latest ? tracked_source_now_unix_ns(latest) : 0;
}

uint64_t tracker_now_date_ns(const struct tracker *tracker)
{
    const struct tracked_source *latest = latest_source(tracker);
    const uint64_t unix_ns = tracker_now_unix_ns(tracker);
    return wall_clock_dates(latest ? latest->info : NULL, unix_ns, unix_ns).end_ns;
}

static RARE void add_start(struct tracker *tracker, const struct record *start)
{
    struct tracked_source *source = find_or_add_source(tracker, start->source);
    source->start_ns = source->now_ns = start->time_ns;
    if (!tracker->begun_count)
        begin_next_source(tracker);
    emit(tracker, &(struct event){.type = EVENT_START, .record = start});
}

/* `tracked` is null if the EXIT is the process's first record. */
static RARE void show_death(struct tracker *tracker, struct tracked_process *tracked,
                            const struct record *exit)
{
    struct tracked_process *parent = family_parent(get_source(tracker, exit->source), exit->process);
    const struct death death = family_death(exit, tracked, parent);
    if (tracked && tracked->is_selected)
        emit(tracker, &(struct event){EVENT_DEATH, exit, tracked, .death = &death});
    else if (exit->exit.signal && parent && parent->is_selected)
        emit(tracker, &(struct event){EVENT_CHILD_DEATH, exit, parent, .death = &death});
}

static RARE void add_exec_or_exit(struct tracker *tracker, struct tracked_process *tracked,
                                  const struct record *record, bool is_shown)
{
    add_stopped_time(tracker, tracked, record, is_shown);
    end_shortages(tracker, tracked, record, UINT64_MAX);
    tracked->eviction.depth = 0;
    if (record->type == RECORD_EXIT)
        tracked->exit = record->exit;
    else
        tracked->listeners = (struct listeners){0};
    if (!process_exit_failed(&tracked->exit))
        hang_samples_clear(&tracked->hang);
    if (is_shown && tracked->has_process_event)
        emit(tracker, &(struct event){.type = EVENT_EXEC_OR_EXIT, .record = record, .tracked = tracked});
    if (is_shown && record->type == RECORD_EXIT && process_exit_failed(&record->exit))
        show_death(tracker, tracked, record);
}

/* Returns null for the EXIT or FORGET of a process that has had no other record. */
static struct tracked_process *get_process(struct tracker *tracker, const struct record *record,
                                           enum visibility visibility)
{
    if (tracker->latest && tracker->latest->process == record->process && tracker->latest->is_selected)
        return tracker->latest;
    struct tracked_process *tracked = tracker_find(tracker, record->process);
    const bool is_end = record->type == RECORD_EXIT || record->type == RECORD_FORGET;
    if (!tracked && is_end)
        return NULL;
    if (!tracked)
        tracked = add_process(tracker, record->process);
    if (!tracked->is_selected && !is_end && record->type != RECORD_EXEC && record->type != RECORD_OTHER_IOCTL)
        tracked->is_selected = visibility != VISIBILITY_PROCESS_HIDDEN;
    return tracker->latest = tracked;
}

static inline void add_of_process(struct tracker *tracker, struct tracked_process *tracked,
                                  const struct record *record, bool is_shown)
{
    struct ledger_bytes bytes = {0};
    /* PID 0 stands for many processes, whose handles would collide in one ledger. */
    if (record->process->pid && record->type != RECORD_FORGET)
        bytes = ledger_apply(tracked->ledger, record);
    switch (record->type) {
    case RECORD_CALL:
        add_ioctl(tracker, tracked, record, bytes, is_shown);
        break;
    case RECORD_OPEN:
    case RECORD_MMAP:
    case RECORD_OTHER_IOCTL:
        if (is_shown)
            show_call(tracker, tracked, record, bytes, ROLE_APPLICATION);
        break;
    case RECORD_TALLY:
        if (is_shown)
            show_tally(tracker, tracked, record);
        break;
    case RECORD_USAGE:
    case RECORD_CPU:
        if (is_shown)
            emit(tracker, &(struct event){.type = EVENT_SAMPLE, .record = record, .tracked = tracked});
        break;
    case RECORD_PENDING:
        if (CMD_NR(record->call.snapshot.cmd) == ABI_NR_WAIT_EVENTS)
            listeners_add_wait(&tracked->listeners, record);
        /* fall through */
    case RECORD_THREAD:
        if (is_shown)
            record_list_add(&tracked->source->next_set, record);
        break;
    case RECORD_QUEUE:
    case RECORD_KERNEL_STACK:
    case RECORD_USER_STACK:
        if (is_shown)
            record_list_add(&tracked->hang.next, record);
        break;
    case RECORD_EVICTION:
        add_eviction(tracker, tracked, record, is_shown);
        break;
    case RECORD_EXEC:
    case RECORD_EXIT:
        add_exec_or_exit(tracker, tracked, record, is_shown);
        break;
    case RECORD_FORGET:
        forget(tracker, tracked, record, is_shown);
        break;
    case RECORD_SVM:
    case RECORD_REFUSAL:
        add_svm_or_refusal(tracker, tracked, record, is_shown);
        break;
    case RECORD_EARLIER: /* only the ledger needs it */
    case RECORD_START:
    case RECORD_TICK:
    case RECORD_END:
    case RECORD_LOSS:
    case RECORD_CLOCK_STEP:
    case RECORD_GPU:
    case RECORD_MESSAGE:
    case RECORD_RESET:
    case RECORD_HOLDER:
    case RECORD_GPU_USE:
    case RECORD_CALL_TIME:
    case RECORD_CALL_SITE:
    case RECORD_FAILED_STEP:
        break; /* see add_of_source */
    }
}

static RARE void add_of_source(struct tracker *tracker, const struct record *record, bool is_shown)
{
    if (record->type == RECORD_START)
        add_start(tracker, record);
    else if (record_traits[record->type].is_tick)
        add_tick(tracker, record, is_shown);
    else if (record->type == RECORD_LOSS)
        add_loss(tracker, record, is_shown);
    else if (record->type == RECORD_CLOCK_STEP && is_shown)
        emit(tracker, &(struct event){.type = EVENT_CLOCK_STEP, .record = record});
    else if (record->type != RECORD_CLOCK_STEP && record->type != RECORD_GPU)
        track_driver_record(tracker, get_source(tracker, record->source), record, is_shown);
}

void tracker_add(struct tracker *tracker, const struct record *record, enum visibility visibility)
{
    const bool is_shown = visibility == VISIBILITY_SHOWN;
    if (!record_traits[record->type].has_process) {
        add_of_source(tracker, record, is_shown);
        return;
    }
    struct tracked_process *tracked = get_process(tracker, record, visibility);
    if (!tracked && is_shown && record->type == RECORD_EXIT)
        show_death(tracker, NULL, record);
    if (!tracked)
        return;
    struct driver_state *driver = &tracked->source->driver;
    struct call_notes *notes =
        driver_state_may_have_notes(driver, record) ? driver_state_take_notes(driver, record) : NULL;
    struct record noted;
    if (notes) {
        noted = *record;
        noted.notes = notes;
    }
    add_of_process(tracker, tracked, notes ? &noted : record, is_shown);
    if (notes)
        call_notes_release(notes);
}
