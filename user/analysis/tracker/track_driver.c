#include "analysis/tracker/track_driver.h"

#include "base/mem.h"
#include "base/units.h"

/* For this long after a fault or a reset, the driver's lines are taken to be about it. */
#define AFTER_FAULT_NS SECOND
#define AFTER_RESET_NS (60 * SECOND)

enum {
    MAX_REFUSALS = 256,
};

static void emit(const struct tracker *tracker, const struct event *event)
{
    tracker->listener.on_event(tracker->listener.self, event);
}

struct tracked_process *tracker_find_pid(const struct tracked_source *source, uint32_t pid)
{
    struct tracked_process *found = NULL;
    for (struct tracked_process *tracked = source->processes; tracked && pid; tracked = tracked->next)
        found = tracked->process->pid == pid && tracked->is_selected ? tracked : found;
    return found;
}

static bool follows(const struct record *message, uint64_t earlier_ns, uint64_t within_ns)
{
    return earlier_ns && message->time_ns - earlier_ns < within_ns;
}

static void show_message(const struct tracker *tracker, const struct tracked_source *source,
                         const struct record *message, const struct known_message *known, uint64_t left_out)
{
    const bool is_traced =
        message->message.context == IN_PROCESS && tracker_find_pid(source, message->message.by.pid);
    emit(tracker, &(struct event){EVENT_MESSAGE, message, NULL, .known = known, .is_traced = is_traced,
                                  .follows_fault = follows(message, source->driver.fault_ns, AFTER_FAULT_NS),
                                  .follows_reset = follows(message, source->driver.reset_ns, AFTER_RESET_NS),
                                  .left_out = left_out});
}

static void add_message(const struct tracker *tracker, struct tracked_source *source,
                        const struct record *message, bool is_shown)
{
    const struct known_message *known = known_message_of(message->message.text);
    if (known && known->topic == TOPIC_FAULT)
        source->driver.fault_ns = message->time_ns;
    const bool is_kept = driver_state_keep_message(&source->driver, message);
    if (is_shown && (!is_kept || known_message_is_about_gpu(known)))
        show_message(tracker, source, message, known, 0);
}

static void add_holder(struct tracked_source *source, struct holder holder)
{
    holder.flags &= ~(uint32_t)HOLDER_TRACED;
    if (!(holder.flags & HOLDER_OUTSIDE) && tracker_find_pid(source, holder.pid))
        holder.flags |= HOLDER_TRACED;
    driver_state_add_holder(&source->driver, &holder);
}

/* Of several GPUs, the process keeps the one on which it has outgrown its ledger the most. */
static void note_outgrowth(struct tracked_process *tracked, struct gpu_holders *holders,
                           const struct holder *holder)
{
    const struct holder *before = gpu_holders_find(tracked->outgrown, holder->pid);
    if (before && tracked->outgrown->use.gpu_id != holders->use.gpu_id &&
        holder_outgrowth(before) >= holder_outgrowth(holder))
        return;
    gpu_holders_release(tracked->outgrown);
    tracked->outgrown = holder_outgrowth(holder) ? gpu_holders_hold(holders) : NULL;
}

static void add_use(const struct tracker *tracker, struct tracked_source *source, const struct record *use,
                    bool is_shown)
{
    struct gpu_holders *holders = driver_state_add_use(&source->driver, use);
    for (size_t i = 0; holders && i < holders->count; i++) {
        const struct holder *holder = &holders->items[i];
        struct tracked_process *tracked = tracker_find_pid(source, holder->pid);
        if (!tracked || !gpu_holders_find(holders, holder->pid))
            continue;
        note_outgrowth(tracked, holders, holder);
        if (is_shown && holder->compute_queues && gpu_use_is_oversubscribed(&holders->use))
            emit(tracker, &(struct event){EVENT_OVERSUBSCRIPTION, use, tracked, .holders = holders});
    }
}

void track_driver_record(const struct tracker *tracker, struct tracked_source *source,
                         const struct record *record, bool is_shown)
{
    if (record->type == RECORD_MESSAGE) {
        add_message(tracker, source, record, is_shown);
    } else if (record->type == RECORD_HOLDER) {
        add_holder(source, record->holder);
    } else if (record->type == RECORD_GPU_USE) {
        add_use(tracker, source, record, is_shown);
    } else if (record->type != RECORD_RESET) {
        driver_state_keep_inside(&source->driver, record);
    } else {
        uint64_t took_ns;
        if (driver_state_add_reset(&source->driver, record, &took_ns) && is_shown)
            emit(tracker, &(struct event){EVENT_RESET, record, NULL, .stopped_ns = took_ns});
    }
}

static void show_unclaimed(const struct tracker *tracker, const struct tracked_source *source,
                           const struct waiting_messages *unclaimed)
{
    uint64_t left_out = unclaimed->notes->messages_left_out;
    for (size_t i = 0; i < unclaimed->notes->message_count; i++) {
        const struct record message = {.type = RECORD_MESSAGE,
                                       .tid = unclaimed->tid,
                                       .source = source->info,
                                       .time_ns = unclaimed->time_ns,
                                       .message = unclaimed->notes->messages[i]};
        const struct known_message *known = known_message_of(message.message.text);
        if (known_message_is_about_gpu(known) || message.message.level == LEVEL_DEBUG)
            continue;
        show_message(tracker, source, &message, known, left_out);
        left_out = 0;
    }
}

void track_driver_tick(const struct tracker *tracker, struct tracked_source *source,
                       const struct record *tick, bool is_shown)
{
    struct waiting_messages unclaimed;
    while (driver_state_take_unclaimed(&source->driver, tick->type == RECORD_END, &unclaimed)) {
        /* A filter that leaves a call out leaves its messages out too. */
        if (is_shown && !call_filter_is_set(&source->info->filter))
            show_unclaimed(tracker, source, &unclaimed);
        call_notes_release(unclaimed.notes);
    }
    driver_state_end_tick(&source->driver);
}

bool track_refusal(struct tracked_process *tracked, const struct refusal *refusal)
{
    const uint64_t key = (uint64_t)refusal->node << 32 | refusal->error << 8 | refusal->kind;
    for (size_t i = 0; i < tracked->refusal_count; i++) {
        if (tracked->refusals[i] == key)
            return false;
    }
    if (tracked->refusal_count == MAX_REFUSALS)
        return false;
    *MEM_PUSH(tracked->refusals, tracked->refusal_count) = key;
    return true;
}
