#include "views/timeline/timeline.h"

#include "outcome.h"

#include "abi/abi.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/calls.h"
#include "format/faults.h"
#include "format/frames.h"
#include "format/losses.h"
#include "format/names.h"
#include "run/options/values.h"

/* PyTorch counts time from the last multiple of this period, about three months, so that a double keeps
 * nanosecond precision. */
#define PYTORCH_PERIOD_NS (UINT64_C(7889238) * SECOND)
/* Two captures on one host are from the same boot if their boot times differ by less than this. The wall
 * clock drifts less within one boot, and a reboot takes longer. */
#define SAME_BOOT_NS (10 * SECOND)

static int64_t timestamp_ns(const struct timeline *timeline, const struct capture_info *source,
                            uint64_t time_ns)
{
    const uint64_t since_base_ns = capture_unix_ns(source, time_ns) - timeline->base_unix_ns;
    const bool same_boot = timeline->clock == TIMELINE_BOOTTIME &&
                           since_base_ns - time_ns + SAME_BOOT_NS < 2 * SAME_BOOT_NS &&
                           strcmp(source->host, timeline->tracker->sources[0]->info->host) == 0;
    return (int64_t)(same_boot ? time_ns : since_base_ns);
}

static void add_microseconds(struct buf *out, const char *key, int64_t ns)
{
    const uint64_t magnitude = ns < 0 ? 0 - (uint64_t)ns : (uint64_t)ns;
    json_key(out, key);
    if (ns < 0)
        buf_char(out, '-');
    buf_uint(out, magnitude / MICROSECOND);
    buf_char(out, '.');
    buf_digits(out, magnitude % MICROSECOND, 3);
}

struct timeline_item {
    const char *phase;
    const char *category;
    const char *name;
    const char *scope; /* of an instant event: "t" for thread, "p" for process, "g" for global */
    uint64_t time_ns;
};

/* Leaves the event's `args` open. */
static void open_event(struct timeline *timeline, const struct record *record, struct timeline_item item)
{
    struct buf *out = timeline->out;
    struct track *track = record->process ? tracks_find(&timeline->tracks, out, record->process) : NULL;
    const bool on_thread = *item.phase == 'X' || (item.scope && *item.scope == 't');
    if (track && on_thread)
        track_name_thread(track, out, record->tid);
    buf_str(out, ",\n{");
    json_text(out, "ph", item.phase);
    json_text(out, "cat", item.category);
    json_text(out, "name", item.name);
    json_uint(out, "pid", track ? track->offset + record->process->pid : 0);
    json_uint(out, "tid", track ? track->offset + (on_thread ? record->tid : record->process->pid) : 0);
    add_microseconds(out, "ts", timestamp_ns(timeline, record->source, item.time_ns));
    if (item.scope)
        json_text(out, "s", item.scope);
    else if (*item.phase == 'X')
        add_microseconds(out, "dur", (int64_t)record->duration_ns);
    else
        json_hex(out, "id", timeline->evictions);
    json_object(out, "args");
}

static void close_event(const struct timeline *timeline)
{
    buf_str(timeline->out, "}}");
}

static void add_call(struct timeline *timeline, const struct event *event)
{
    const struct record *call = event->record;
    struct buf *out = timeline->out;
    const bool is_ioctl = record_traits[call->type].has_snapshot;
    const uint32_t nr = is_ioctl ? CMD_NR(call->call.snapshot.cmd) : 0;
    struct timeline_item item = {"X", call->type == RECORD_OTHER_IOCTL ? "other_ioctl" : "kfd",
                                 calls_name(call), NULL, call->time_ns};
    if (is_ioctl && (abi_plan(nr)->flags & PLAN_WAIT))
        item.category = "kfd,wait";
    /* A call that is in progress at the start is only marked with an instant. It gets its slice when it
     * returns, unless it began before the probes started. */
    if (call->type == RECORD_PENDING && !event->at_end)
        item = (struct timeline_item){"i", item.category, item.name, "t", call->time_ns + call->duration_ns};
    open_event(timeline, call, item);
    if (call->type == RECORD_PENDING) {
        json_bool(out, "in_progress", true);
    } else {
        json_int(out, "ret", record_result(call));
        if (record_result(call) < 0)
            names_errno_json(out, outcome_errno(record_result(call)));
    }
    struct buf text = {0};
    if (is_ioctl) {
        fields_json(out, &call->call.snapshot, call->source, FIELDS_DECODED);
    } else {
        calls_fields_text(&text, call, FIELDS_DECODED);
        json_text(out, "fields", buf_text(&text));
    }
    if (call->stack) {
        text.size = 0;
        frames_line(&text, call->stack);
        json_text(out, "stack", buf_text(&text));
    }
    buf_free(&text);
    close_event(timeline);
}

/* The time for which the queues were stopped belongs to no thread, so its slice has a separate track. */
static void add_stop(struct timeline *timeline, const struct event *event)
{
    const uint64_t end_ns = event->record->time_ns;
    timeline->evictions++;
    open_event(timeline, event->record,
               (struct timeline_item){"b", "eviction", "queues stopped", NULL, end_ns - event->stopped_ns});
    json_text(timeline->out, "trigger", eviction_trigger_name(event->trigger));
    close_event(timeline);
    open_event(timeline, event->record,
               (struct timeline_item){"e", "eviction", "queues stopped", NULL, end_ns});
    close_event(timeline);
}

static void add_instant(struct timeline *timeline, const struct event *event)
{
    struct buf *out = timeline->out;
    const struct record *record = event->record;
    struct buf text = {0};
    if (event->type == EVENT_LOSS) {
        open_event(timeline, record, (struct timeline_item){"i", "lost", "lost", "g", record->time_ns});
        json_text(out, "what", losses_key(record->loss.kind));
        json_uint(out, "count", record->loss.count);
        losses_sentence(&text, record->loss.kind, record->loss.count);
    } else if (event->type == EVENT_FAULT) {
        open_event(timeline, record,
                   (struct timeline_item){"i", "fault", "GPU fault", "p", event->fault->time_ns});
        fault_text(&text, event->fault);
    } else if (event->type == EVENT_EVICTION) {
        open_event(timeline, record,
                   (struct timeline_item){"i", "eviction", "eviction", "p", record->time_ns});
        json_text(out, "trigger", eviction_trigger_name(event->trigger));
    } else {
        const char *name = record->type == RECORD_EXEC ? "exec" : "exit";
        open_event(timeline, record, (struct timeline_item){"i", "process", name, "p", record->time_ns});
    }
    if (text.size)
        json_text(out, "message", buf_text(&text));
    buf_free(&text);
    close_event(timeline);
}

static void add_start(struct timeline *timeline, const struct record *start)
{
    const struct capture_info *source = start->source;
    timeline->tracks.name_hosts |= strcmp(source->host, timeline->tracker->sources[0]->info->host) != 0;
    if (timeline->tracker->source_count > 1)
        return;
    if (timeline->clock == TIMELINE_RELATIVE)
        timeline->base_unix_ns = source->start_unix_ns;
    if (timeline->clock == TIMELINE_BOOTTIME)
        timeline->base_unix_ns = capture_unix_ns(source, 0);
    if (timeline->clock == TIMELINE_PYTORCH)
        timeline->base_unix_ns =
            capture_unix_ns(source, start->time_ns) / PYTORCH_PERIOD_NS * PYTORCH_PERIOD_NS;
    buf_str(timeline->out, "{\"displayTimeUnit\":\"ns\"");
    json_int(timeline->out, "baseTimeNanoseconds", (int64_t)timeline->base_unix_ns);
    buf_str(
        timeline->out,
        ",\"traceEvents\":[\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"ts\":0,\"name\":\"kfdprof\",\"pid\":0,"
        "\"tid\":0,\"args\":{\"version\":\"" KFDPROF_VERSION "\"}}");
}

void timeline_add(struct timeline *timeline, struct buf *out, const struct event *event)
{
    timeline->out = out;
    switch (event->type) {
    case EVENT_START:
        add_start(timeline, event->record);
        break;
    case EVENT_CALL:
    case EVENT_IN_PROGRESS:
        add_call(timeline, event);
        break;
    case EVENT_RESTORE:
        add_stop(timeline, event);
        break;
    case EVENT_FAULT:
    case EVENT_EVICTION:
    case EVENT_EXEC_OR_EXIT:
    case EVENT_LOSS:
        add_instant(timeline, event);
        break;
    case EVENT_FORGET:
        tracks_forget(&timeline->tracks, event->record->process);
        break;
    case EVENT_PROCESS:
    case EVENT_CLOCK_STEP:
    case EVENT_END:
    case EVENT_TALLY:
    case EVENT_SAMPLE:
    case EVENT_CHILD_DEATH:
    case EVENT_DEATH:
    case EVENT_SHORTAGE:
    case EVENT_EVICTION_STATS:
        break;
    }
}

void timeline_finish(struct timeline *timeline, struct buf *out)
{
    buf_str(out, "\n],\"otherData\":{");
    json_text(out, "clock", value_clock.choice(timeline->clock));
    losses_json(out, &timeline->tracker->lost);
    json_array(out, "sources");
    for (size_t i = 0; i < timeline->tracker->source_count; i++) {
        json_object(out, NULL);
        names_source_json(out, timeline->tracker->sources[i]->info);
        json_object_end(out);
    }
    buf_str(out, "]}}\n");
}
