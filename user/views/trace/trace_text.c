#include "outcome.h"

#include "abi/abi.h"
#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/exit_text.h"
#include "analysis/sentences/refusal_text.h"
#include "analysis/stats/expected.h"
#include "analysis/stats/failures.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format/calls.h"
#include "format/faults.h"
#include "format/frames.h"
#include "format/losses.h"
#include "format/names.h"
#include "format/why_writers.h"
#include "record/wall_clock.h"
#include "views/trace/trace_writers.h"

static void add_time(struct buf *out, const struct capture_info *source, uint64_t time_ns,
                     const struct trace_format *format)
{
    if (format->wall_clock) {
        units_date(out, wall_clock_date_ns(source, time_ns));
        return;
    }
    const uint64_t unix_ns = capture_unix_ns(source, time_ns);
    const bool is_before = unix_ns < format->zero_unix_ns;
    const uint64_t us =
        (is_before ? format->zero_unix_ns - unix_ns : unix_ns - format->zero_unix_ns) / MICROSECOND;
    if (is_before)
        buf_char(out, '-');
    buf_uint(out, us / 1000);
    buf_char(out, '.');
    buf_digits(out, us % 1000, 3);
    buf_add(out, " ms", 3);
}

static void add_process(struct buf *out, const struct record *record, const struct trace_format *format)
{
    buf_char(out, ' ');
    if (format->with_host) {
        text_safe(out, record->source->host);
        buf_char(out, ' ');
    }
    text_safe(out, record->process->comm);
    buf_char(out, ' ');
    buf_uint(out, record->process->pid);
}

static RARE void add_notes(struct buf *out, const struct record *call)
{
    const size_t max_sites = 3;
    call_steps_text(out, call, 4, SIZE_MAX);
    calls_messages_text(out, call, 4, SIZE_MAX);
    call_time_text(out, call, 4, SIZE_MAX, max_sites);
}

static bool is_expected_failure(const struct event *event)
{
    const struct record *call = event->record;
    return call->type == RECORD_CALL && call_has_failed(call) &&
           expected_call(CMD_NR(call->call.snapshot.cmd), outcome_errno(record_result(call)), event->bytes);
}

static void add_call(struct buf *out, const struct event *event, const struct trace_format *format)
{
    const struct record *call = event->record;
    const int32_t result = record_result(call);
    add_time(out, call->source, call->time_ns, format);
    buf_add(out, " +", 2);
    units_time_digits(out, call->duration_ns, 4);
    add_process(out, call, format);
    buf_char(out, '/');
    buf_uint(out, call->tid);
    buf_add(out, " : ", 3);
    if (call->type == RECORD_PENDING) {
        buf_char(out, '?');
    } else if (result < 0) {
        style_set(out, &format->style,
                  call_has_failed(call) && !is_expected_failure(event) ? ATTR_RED : ATTR_DIM);
        names_errno(out, outcome_errno(result));
        style_set(out, &format->style, ATTR_NORMAL);
    } else {
        buf_int(out, result);
    }
    buf_add(out, " = ", 3);
    buf_str(out, calls_name(call));
    buf_char(out, ' ');
    const size_t start = out->size;
    calls_fields_text(out, call, format->fields);
    out->size -= out->size == start;
    if (result < 0 && is_expected_failure(event))
        buf_str(out, " (expected)");
    if (role_of_call(call) == ROLE_RUNTIME)
        buf_str(out, " (the runtime's listener)");
    if (call->type == RECORD_PENDING)
        buf_str(out, call->call.began_earlier ? " (in progress since before tracing)" : " (in progress)");
    buf_char(out, '\n');
    if (call->notes)
        add_notes(out, call);
    if (call->stack)
        frames_text(out, call->stack, 4, format->style.all);
}

static void add_eviction(struct buf *out, const struct event *event)
{
    const struct eviction_origin *origin = &event->record->eviction.origin;
    buf_printf(out, "queues evicted by %s", eviction_trigger_name(event->trigger));
    if (!eviction_origin_is_known(origin))
        return;
    const struct allocation memory =
        ledger_host_memory_at(event->tracked->ledger, origin->address, event->record->time_ns);
    buf_str(out, ": ");
    eviction_origin_text(out, origin, &memory);
}

static void add_message(struct buf *out, const struct driver_message *message)
{
    buf_str(out, "driver");
    if (message->context != IN_INTERRUPT) {
        buf_str(out, ", in ");
        task_text(out, &message->by);
    }
    buf_str(out, ": ");
    text_safe(out, message->text);
}

void trace_event_text(struct buf *out, const struct event *event)
{
    const struct record *record = event->record;
    switch (event->type) {
    case EVENT_LOSS:
        losses_sentence(out, record->loss.kind, record->loss.count);
        break;
    case EVENT_CLOCK_STEP:
        buf_str(out, "the clock of ");
        text_safe(out, record->source->host);
        buf_printf(out, " was stepped from %s to %s", AS_DATE(record->clock.old_date_ns),
                   AS_DATE(record->clock.new_date_ns));
        break;
    case EVENT_EVICTION:
        add_eviction(out, event);
        break;
    case EVENT_SVM:
        svm_event_text(out, record);
        break;
    case EVENT_REFUSAL:
        refusal_text(out, record);
        break;
    case EVENT_MESSAGE:
        add_message(out, &record->message);
        break;
    case EVENT_RESET:
        buf_str(out, record->reset.is_done ? "GPU reset done" : "GPU reset begins");
        if (event->stopped_ns)
            buf_printf(out, ", after %s", AS_TIME(event->stopped_ns));
        break;
    case EVENT_RESTORE:
        buf_str(out, "queues restored after ");
        units_time_digits(out, event->stopped_ns, 4);
        break;
    case EVENT_FAULT:
        fault_text(out, event->fault);
        break;
    case EVENT_EXEC_OR_EXIT:
        if (record->type == RECORD_EXEC)
            buf_str(out, "called exec");
        else
            exit_phrase(out, &record->exit);
        break;
    case EVENT_CHILD_DEATH:
        buf_printf(out, "a child of %u ", event->death->parent->pid);
        exit_phrase(out, &record->exit);
        buf_str(out, ". ");
        exit_origin_text(out, event->death);
        break;
    case EVENT_START:
    case EVENT_PROCESS:
    case EVENT_CALL:
    case EVENT_IN_PROGRESS:
    case EVENT_END:
    case EVENT_TALLY:
    case EVENT_SAMPLE:
    case EVENT_DEATH:
    case EVENT_SHORTAGE:
    case EVENT_OVERSUBSCRIPTION:
    case EVENT_EVICTION_STATS:
    case EVENT_FORGET:
        break;
    }
}

/* Writes a comment line for a process that has labels, has a rank or a script, or is in a PID namespace. */
static void add_process_comment(struct buf *out, const struct process *process,
                                const struct trace_format *format)
{
    struct buf labels = {0};
    const bool has_better_name = process->labels[LABEL_RANK] || strncmp(process_name(process), process->comm,
                                                                        sizeof(process->comm) - 1) != 0;
    if (names_labels(&labels, ": ", process) || has_better_name ||
        (process->ns_pid && process->ns_pid != process->host_pid)) {
        buf_str(out, "# ");
        names_process(out, process, format->with_host);
        buf_printf(out, "%s\n", buf_text(&labels));
    }
    buf_free(&labels);
}

void trace_text(struct buf *out, const struct event *event, const struct trace_format *format)
{
    const struct record *record = event->record;
    if (event->type == EVENT_CALL || event->type == EVENT_IN_PROGRESS) {
        add_call(out, event, format);
    } else if (event->type == EVENT_PROCESS) {
        add_process_comment(out, record->process, format);
    } else if (event->type != EVENT_START && event->type != EVENT_END) {
        add_time(out, record->source, event->type == EVENT_FAULT ? event->fault->time_ns : record->time_ns,
                 format);
        if (record->process)
            add_process(out, record, format);
        buf_str(out, " -- ");
        style_set(out, &format->style, event->type == EVENT_EXEC_OR_EXIT ? ATTR_DIM : ATTR_BOLD);
        trace_event_text(out, event);
        style_set(out, &format->style, ATTR_NORMAL);
        buf_char(out, '\n');
    }
}
