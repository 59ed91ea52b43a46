#include "base/json.h"
#include "format/calls.h"
#include "format/driver_json.h"
#include "format/faults.h"
#include "format/losses.h"
#include "format/names.h"
#include "record/wall_clock.h"
#include "views/trace/trace_writers.h"

const char *trace_type(const struct event *event)
{
    if (event->type == EVENT_PROCESS)
        return "process";
    if (event->type == EVENT_FAULT)
        return "fault";
    if (event->type == EVENT_CHILD_DEATH)
        return "child_exit";
    return event->type == EVENT_RESTORE ? "restore" : record_traits[event->record->type].name;
}

static void add_event(struct buf *out, const struct event *event)
{
    const struct record *record = event->record;
    json_uint(out, "time_ns", record->time_ns);
    if (event->type == EVENT_START) {
        json_date(out, "start_time", wall_clock_date_ns(record->source, record->time_ns));
        names_source_json(out, record->source);
    } else if (event->type == EVENT_END) {
        json_date(out, "end_time", wall_clock_date_ns(record->source, record->time_ns));
    } else if (event->type == EVENT_PROCESS) {
        names_process_json(out, record->process);
    } else if (event->type == EVENT_LOSS) {
        json_text(out, "what", losses_key(record->loss.kind));
        json_uint(out, "count", record->loss.count);
    } else if (event->type == EVENT_CLOCK_STEP) {
        json_date(out, "old_time", record->clock.old_date_ns);
        json_date(out, "new_time", record->clock.new_date_ns);
    } else if (record->process) {
        json_uint(out, "pid", record->process->pid);
        json_string(out, "comm", record->process->comm);
    }
    if (event->type == EVENT_CHILD_DEATH)
        json_uint(out, "parent_pid", event->death->parent->pid);
    if (record->type == RECORD_EXIT)
        names_exit_json(out, &record->exit);
    if (event->type == EVENT_EVICTION || event->type == EVENT_RESTORE)
        json_text(out, "trigger", eviction_trigger_name(event->trigger));
    if (event->type == EVENT_RESTORE)
        json_uint(out, "stopped_ns", event->stopped_ns);
    driver_event_json(out, event);
}

void trace_json(struct buf *out, const struct event *event, const struct trace_format *format)
{
    json_object(out, NULL);
    json_text(out, "type", trace_type(event));
    if (event->type == EVENT_CALL || event->type == EVENT_IN_PROGRESS)
        calls_json(out, event->record, format->fields);
    else if (event->type == EVENT_FAULT)
        faults_json(out, event->fault);
    else
        add_event(out, event);
    if (format->with_host && event->type != EVENT_START && event->type != EVENT_PROCESS)
        json_string(out, "host", event->record->source->host);
    json_object_end(out);
    buf_char(out, '\n');
}
