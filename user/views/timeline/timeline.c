#include "views/timeline/timeline.h"

#include "outcome.h"

#include "abi/abi.h"
#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/exit_text.h"
#include "analysis/stats/expected.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/calls.h"
#include "format/driver_json.h"
#include "format/faults.h"
#include "format/frames.h"
#include "format/losses.h"
#include "format/names.h"
#include "format/report/findings_text.h"
#include "format/why_writers.h"
#include "run/options/values.h"

/* PyTorch counts time from the last multiple of this period, about three months, so that a double keeps
 * nanosecond precision. */
#define PYTORCH_PERIOD_NS (UINT64_C(7889238) * SECOND)
/* Two captures on one host are from the same boot if their boot times differ by less than this. The wall
 * clock drifts less within one boot, and a reboot takes longer. */
#define SAME_BOOT_NS (10 * SECOND)

struct timeline timeline_new(const struct tracker *tracker, enum timeline_clock clock, size_t max_peers)
{
    return (struct timeline){
        .clock = clock, .tracker = tracker, .findings = {.tracker = tracker, .max_peers = max_peers}};
}

void timeline_clear(struct timeline *timeline)
{
    run_findings_clear(&timeline->findings);
    tracks_clear(&timeline->tracks);
}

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

/* Writes all but the event's `args`. It reads the record's source, process, thread and duration. */
static void begin_event(struct timeline *timeline, const struct record *record, struct timeline_item item)
{
    struct buf *out = timeline->out;
    struct track *track = record->process ? tracks_find(&timeline->tracks, out, record->process) : NULL;
    const bool on_thread = *item.phase == 'X' || (item.scope && *item.scope == 't');
    if (track)
        track->last_ns = MAX(track->last_ns, item.time_ns + (*item.phase == 'X' ? record->duration_ns : 0));
    buf_str(out, ",\n{");
    json_text(out, "ph", item.phase);
    json_text(out, "cat", item.category);
    json_text(out, "name", item.name);
    json_uint(out, "pid", track ? track->offset + track->pid : 0);
    json_uint(out, "tid",
              track ? track->offset + (on_thread ? tracks_tid_of(&timeline->tracks, record) : track->pid)
                    : 0);
    add_microseconds(out, "ts", timestamp_ns(timeline, record->source, item.time_ns));
    if (item.scope)
        json_text(out, "s", item.scope);
    else if (*item.phase == 'X')
        add_microseconds(out, "dur", (int64_t)record->duration_ns);
    else
        json_hex(out, "id", timeline->async_slices);
}

/* Leaves the event's `args` open. */
static void open_event(struct timeline *timeline, const struct record *record, struct timeline_item item)
{
    begin_event(timeline, record, item);
    json_object(timeline->out, "args");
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
    track_name_thread(tracks_find(&timeline->tracks, out, call->process), out,
                      tracks_tid_of(&timeline->tracks, call),
                      listeners_role_of(&event->tracked->listeners, call->tid));
    open_event(timeline, call, item);
    if (is_ioctl && nr == ABI_NR_WAIT_EVENTS)
        json_text(out, "role", role_name(call->type == RECORD_PENDING ? role_of_call(call) : event->role));
    if (call->type == RECORD_PENDING) {
        json_bool(out, "in_progress", true);
    } else {
        const uint32_t error = record_result(call) < 0 ? outcome_errno(record_result(call)) : 0;
        json_int(out, "ret", record_result(call));
        if (error)
            names_errno_json(out, error);
        if (is_ioctl && outcome_failed(error, abi_plan(nr)->flags))
            json_bool(out, "expected", expected_call(nr, error, event->bytes));
    }
    struct buf text = {0};
    if (is_ioctl) {
        fields_json(out, &call->call.snapshot, call->source, FIELDS_DECODED);
    } else {
        calls_fields_text(&text, call, FIELDS_DECODED);
        json_text(out, "fields", buf_text(&text));
    }
    call_messages_json(out, call->notes);
    call_why_json(out, call);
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
    timeline->async_slices++;
    open_event(timeline, event->record,
               (struct timeline_item){"b", "eviction", "queues stopped", NULL, end_ns - event->stopped_ns});
    json_text(timeline->out, "trigger", eviction_trigger_name(event->trigger));
    json_text(timeline->out, "cause",
              cause_words[event->tracked->eviction.triggers[event->trigger].origin.cause].key);
    close_event(timeline);
    open_event(timeline, event->record,
               (struct timeline_item){"e", "eviction", "queues stopped", NULL, end_ns});
    close_event(timeline);
}

/* What has a duration gets a slice on a separate track, as a stop does. */
static void add_driver_event(struct timeline *timeline, const struct event *event, struct timeline_item item,
                             uint64_t duration_ns)
{
    timeline->async_slices += duration_ns != 0;
    item.phase = duration_ns ? "b" : "i";
    item.scope = duration_ns ? NULL : event->record->process ? "p" : "g";
    open_event(timeline, event->record, item);
    driver_event_json(timeline->out, event);
    if (!event->record->process)
        json_string(timeline->out, "host", event->record->source->host);
    close_event(timeline);
    if (!duration_ns)
        return;
    open_event(timeline, event->record,
               (struct timeline_item){"e", item.category, item.name, NULL, item.time_ns + duration_ns});
    close_event(timeline);
}

static void add_of_driver(struct timeline *timeline, const struct event *event)
{
    static const char *const svm_names[SVM_KINDS] = {"SVM migration", "SVM page fault", "SVM unmap"};
    const struct record *record = event->record;
    struct timeline_item item = {.category = "driver", .time_ns = record->time_ns};
    uint64_t duration_ns = 0;
    if (event->type == EVENT_SVM) {
        item = (struct timeline_item){
            .category = "svm", .name = svm_names[record->svm.kind], .time_ns = item.time_ns};
        duration_ns = record->duration_ns;
    } else if (event->type == EVENT_RESET) {
        item.name = record->reset.is_done ? "GPU reset" : "GPU reset begins";
        duration_ns = event->stopped_ns;
        item.time_ns -= duration_ns;
    } else {
        item.name = event->type == EVENT_MESSAGE ? "driver message" : "access refused";
    }
    add_driver_event(timeline, event, item, duration_ns);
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
        driver_event_json(out, event);
    } else if (record->type == RECORD_EXEC) {
        open_event(timeline, record, (struct timeline_item){"i", "process", "exec", "p", record->time_ns});
    } else {
        open_event(timeline, record, (struct timeline_item){"i", "process", "exit", "p", record->time_ns});
        names_exit_json(out, &record->exit);
        exit_phrase(&text, &record->exit);
        if (event->type == EVENT_CHILD_DEATH) {
            json_uint(out, "parent_pid",
                      timeline->tracks.namespace_pids ? event->tracked->process->ns_pid
                                                      : event->tracked->process->pid);
            buf_str(&text, ". ");
            exit_origin_text(&text, event->death);
        }
    }
    if (text.size)
        json_text(out, "message", buf_text(&text));
    buf_free(&text);
    close_event(timeline);
}

static uint64_t source_now_ns(const struct timeline *timeline, const struct capture_info *info)
{
    uint64_t now_ns = info->start_ns;
    for (size_t i = 0; i < timeline->tracker->source_count; i++) {
        if (timeline->tracker->sources[i]->info == info)
            now_ns = timeline->tracker->sources[i]->now_ns;
    }
    return now_ns;
}

/* A finding about the whole run has no time of its own, so it is put at the end of its track. */
static void add_finding(struct timeline *timeline, const struct finding *finding)
{
    struct buf *out = timeline->out;
    uint64_t time_ns = finding->time_ns;
    if (!time_ns && finding->owner)
        time_ns = tracks_find(&timeline->tracks, out, finding->owner)->last_ns;
    if (!time_ns)
        time_ns = source_now_ns(timeline, finding->source);
    struct buf name = {0};
    buf_printf(&name, "%s: %s", severity_name(finding->severity), finding->title);
    begin_event(timeline, &(struct record){.source = finding->source, .process = finding->owner},
                (struct timeline_item){"i", "finding", buf_text(&name), finding->owner ? "p" : "g", time_ns});
    json_key(out, "args");
    finding_json(out, finding);
    buf_char(out, '}');
    buf_free(&name);
}

/* Frees the report, which may be null. */
static void add_findings(struct timeline *timeline, struct report *report)
{
    for (size_t i = 0; report && i < report->findings.count; i++) {
        if (report->findings.items[i].severity != SEVERITY_NOTE)
            add_finding(timeline, &report->findings.items[i]);
    }
    report_free(report);
}

static void forget(struct timeline *timeline, const struct tracked_process *tracked)
{
    const bool needs_track = run_findings_is_peer(&timeline->findings, tracked);
    add_findings(timeline, run_findings_forget(&timeline->findings, tracked));
    if (needs_track)
        tracks_forget_threads(&timeline->tracks, tracked->process);
    else
        tracks_forget(&timeline->tracks, tracked->process);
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
    run_findings_add(&timeline->findings, event);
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
    case EVENT_SVM:
    case EVENT_REFUSAL:
    case EVENT_MESSAGE:
    case EVENT_RESET:
        add_of_driver(timeline, event);
        break;
    case EVENT_FAULT:
    case EVENT_EVICTION:
    case EVENT_EXEC_OR_EXIT:
    case EVENT_LOSS:
        add_instant(timeline, event);
        break;
    case EVENT_CHILD_DEATH:
        add_instant(timeline, event);
        tracks_forget(&timeline->tracks, event->record->process);
        break;
    case EVENT_FORGET:
        forget(timeline, event->tracked);
        break;
    case EVENT_PROCESS:
    case EVENT_CLOCK_STEP:
    case EVENT_END:
    case EVENT_TALLY:
    case EVENT_SAMPLE:
    case EVENT_DEATH:
    case EVENT_SHORTAGE:
    case EVENT_OVERSUBSCRIPTION:
    case EVENT_EVICTION_STATS:
        break;
    }
}

void timeline_finish(struct timeline *timeline, struct buf *out)
{
    timeline->out = out;
    for (struct report *report; (report = run_findings_next(&timeline->findings));)
        add_findings(timeline, report);
    buf_str(out, "\n],\"otherData\":{");
    json_text(out, "clock", value_clock.choice(timeline->clock));
    losses_json(out, &timeline->tracker->lost);
    json_uint(out, "processes_past_max_processes", timeline->findings.unjudged_count);
    json_array(out, "sources");
    for (size_t i = 0; i < timeline->tracker->source_count; i++) {
        json_object(out, NULL);
        names_source_json(out, timeline->tracker->sources[i]->info);
        json_object_end(out);
    }
    buf_str(out, "]}}\n");
}
