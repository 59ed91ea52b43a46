#include "outcome.h"

#include "analysis/sentences/why_text.h"
#include "format/calls.h"
#include "format/csv.h"
#include "format/frames.h"
#include "format/names.h"
#include "views/trace/trace_writers.h"

/* The released columns keep their positions, so a newer label comes after all of them. */
enum {
    FIRST_NEWER_LABEL = LABEL_UNIT + 1,
};

void trace_csv_header(struct buf *out)
{
    buf_str(out, "time_ns,duration_ns,host,pid,tid,comm,ioctl,ret,errno,fields,type,lost,job,container,pod,"
                 "unit,stack,lost_untraced_ms,");
    for (size_t label = FIRST_NEWER_LABEL; label < LABEL_COUNT; label++)
        csv_text(out, label_table[label].name);
    buf_str(out, "driver_messages,failed_in,cpu_ns,runnable_ns,blocked_ns,page_faults,");
    csv_end(out);
}

static void add_labels(struct buf *out, const struct process *process, size_t first, size_t end)
{
    for (size_t label = first; label < end; label++)
        csv_text(out, process ? process->labels[label] : NULL);
}

static void add_result(struct buf *out, const struct event *event)
{
    const int32_t result = record_result(event->record);
    if (event->type == EVENT_CALL)
        buf_int(out, result);
    buf_char(out, ',');
    if (event->type == EVENT_CALL && result < 0)
        names_errno(out, outcome_errno(result));
    buf_char(out, ',');
}

static void add_messages(struct buf *out, const struct call_notes *notes, struct buf *scratch)
{
    if (!call_notes_messages(notes)) {
        csv_empty(out);
        return;
    }
    scratch->size = 0;
    for (size_t i = 0; i < notes->message_count; i++)
        buf_printf(scratch, "%s%s", i ? " | " : "", notes->messages[i].text);
    if (notes->messages_left_out)
        buf_printf(scratch, " | and %s", AS_COUNTED(notes->messages_left_out, "more line"));
    csv_text(out, buf_text(scratch));
}

static void add_why(struct buf *out, const struct record *record, struct buf *scratch)
{
    scratch->size = 0;
    if (record->notes)
        failed_steps_text(scratch, record->notes);
    csv_text(out, buf_text(scratch));
    const struct slow_stats slow = slow_stats_of(record);
    csv_uint_if(out, slow.count, call_time_on_cpu(&slow.time, slow.total_ns));
    csv_uint_if(out, slow.count, slow.time.runnable_ns);
    csv_uint_if(out, slow.count, slow.time.blocked_ns);
    csv_uint_if(out, slow.count, slow.time.minor_faults + slow.time.major_faults);
}

void trace_csv(struct buf *out, const struct event *event, const struct trace_format *format,
               struct buf *scratch)
{
    const struct record *record = event->record;
    const struct process *process = record->process;
    const bool is_call = event->type == EVENT_CALL || event->type == EVENT_IN_PROGRESS;
    if (event->type == EVENT_START || event->type == EVENT_END || event->type == EVENT_PROCESS ||
        event->type == EVENT_EXEC_OR_EXIT || event->type == EVENT_CHILD_DEATH)
        return;
    csv_uint(out, event->type == EVENT_FAULT ? event->fault->time_ns : record->time_ns);
    const bool ends_stop = event->type == EVENT_RESTORE || (event->type == EVENT_RESET && event->stopped_ns);
    csv_uint_if(out, is_call || ends_stop || (event->type == EVENT_SVM && record->duration_ns),
                ends_stop ? event->stopped_ns : record->duration_ns);
    csv_text(out, record->source->host);
    csv_uint_if(out, process != NULL, process ? process->pid : 0);
    csv_uint_if(out, is_call, record->tid);
    csv_text(out, process ? process->comm : NULL);
    csv_text(out, is_call && (record_traits[record->type].has_snapshot) ? calls_name(record) : NULL);
    add_result(out, event);
    scratch->size = 0;
    if (is_call)
        calls_fields_text(scratch, record, format->fields);
    else
        trace_event_text(scratch, event);
    csv_quoted(out, scratch->data, scratch->size);
    csv_text(out, trace_type(event));
    /* Milliseconds have a column of their own, because scripts sum the column `lost`. */
    const bool is_loss = event->type == EVENT_LOSS;
    const bool is_untraced = is_loss && record->loss.kind == LOSS_UNTRACED_MS;
    const uint64_t lost = is_loss ? record->loss.count : 0;
    csv_uint_if(out, is_loss && !is_untraced, lost);
    add_labels(out, process, LABEL_JOB, FIRST_NEWER_LABEL);
    scratch->size = 0;
    if (is_call && record->stack) {
        /* The prefix stops a spreadsheet from reading a symbol name as a formula. */
        buf_str(scratch, "at ");
        frames_line(scratch, record->stack);
        csv_quoted(out, scratch->data, scratch->size);
    } else {
        csv_empty(out);
    }
    csv_uint_if(out, is_untraced, lost);
    add_labels(out, process, FIRST_NEWER_LABEL, LABEL_COUNT);
    add_messages(out, record->notes, scratch);
    add_why(out, record, scratch);
    csv_end(out);
}
