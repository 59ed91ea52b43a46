#include "analysis/stats/driver_log.h"

#include "base/mem.h"

/* A line that is no finding, because of when or by whom it was logged, must not hide a later one that is. */
static bool is_repeat(const struct logged_message *logged, const struct logged_message *added)
{
    return logged->shape == added->shape &&
           message_is_of_same_device(logged->message.text, added->message.text) &&
           logged->follows_reset == added->follows_reset &&
           logged_message_is_unknown_warning(logged) == logged_message_is_unknown_warning(added);
}

static void add_message(struct driver_log *log, struct logged_message added)
{
    added.shape = message_shape(added.message.text);
    bool is_first_of_topic = known_message_is_about_gpu(added.known);
    for (size_t i = 0; i < log->count; i++) {
        struct logged_message *logged = &log->items[i];
        if (is_repeat(logged, &added)) {
            logged->count++;
            logged->last_ns = added.time_ns;
            return;
        }
        is_first_of_topic &= logged->known != added.known || logged->follows_reset != added.follows_reset;
    }
    /* A flood of other lines must not hide a timeout or a reset. */
    if (log->count >= LOG_MAX_MESSAGES && !is_first_of_topic) {
        log->left_out++;
        return;
    }
    added.count = 1;
    added.last_ns = added.time_ns;
    added.message.text = mem_string(added.message.text);
    *MEM_PUSH(log->items, log->count) = added;
}

static void add_call(struct driver_log *log, const struct record *call)
{
    const uint32_t nr =
        record_traits[call->type].has_snapshot ? CMD_NR(call->call.snapshot.cmd) : LOG_NO_IOCTL;
    for (size_t i = 0; i < call->notes->message_count; i++) {
        const struct driver_message *message = &call->notes->messages[i];
        const struct known_message *known = known_message_of(message->text);
        /* Lines about the GPU have had events of their own, and debug lines only explain failures. */
        if (!known_message_is_about_gpu(known) && message->level != LEVEL_DEBUG)
            add_message(log, (struct logged_message){.message = *message,
                                                     .known = known,
                                                     .time_ns = call->time_ns,
                                                     .nr = nr,
                                                     .is_traced = true});
    }
    log->left_out += call->notes->messages_left_out;
}

static void add_reset(struct driver_log *log, const struct event *event)
{
    if (!log->resets && !log->resets_done)
        log->first_reset_ns = event->record->time_ns;
    log->last_reset_ns = event->record->time_ns;
    *(event->record->reset.is_done ? &log->resets_done : &log->resets) += 1;
    log->reset_total_ns += event->stopped_ns;
}

void driver_log_add(struct driver_log *log, const struct event *event)
{
    const struct record *record = event->record;
    log->left_out += event->type == EVENT_MESSAGE ? event->left_out : 0;
    if (event->type == EVENT_CALL)
        add_call(log, record);
    else if (event->type == EVENT_RESET)
        add_reset(log, event);
    else
        add_message(log, (struct logged_message){.message = record->message,
                                                 .known = event->known,
                                                 .time_ns = record->time_ns,
                                                 .nr = LOG_NO_IOCTL,
                                                 .is_traced = event->is_traced,
                                                 .follows_fault = event->follows_fault,
                                                 .follows_reset = event->follows_reset});
}

void driver_log_clear(struct driver_log *log)
{
    for (size_t i = 0; i < log->count; i++)
        free((void *)log->items[i].message.text);
    free(log->items);
    *log = (struct driver_log){0};
}

bool logged_message_is_bad(const struct logged_message *logged)
{
    return logged->known ? logged->known->topic != TOPIC_HARMLESS : logged->message.level <= LEVEL_WARNING;
}

/* What another program makes the driver log is that program's matter, and a call has its own findings. */
bool logged_message_is_unknown_warning(const struct logged_message *logged)
{
    return !logged->known && logged_message_is_bad(logged) && !logged->follows_fault &&
           !logged->message.call_ns && (logged->message.context != IN_PROCESS || logged->is_traced);
}
