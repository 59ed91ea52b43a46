#include "stream.h"

#include <stdlib.h>

void stream_feed_profile(void *profile, const struct event *event)
{
    profile_add(profile, event);
}

struct stream *stream_new(uint32_t by, size_t max_processes)
{
    struct stream *stream = mem_alloc(1, sizeof(*stream));
    *stream = (struct stream){
        .gpus = {{1, "gfx942", "0000:c2:00.0", false, 0, 0}, {2, "gfx90a", "0000:85:00.0", false, 0, 0}},
        .source = {.host = "node",
                   .features = CAPTURES_OPENS | CAPTURES_EVICTIONS,
                   .start_ns = 100 * SECOND,
                   .start_unix_ns = 1767225600 * SECOND,
                   .gpu_count = 2},
        .now_ns = 100 * SECOND,
        .tid = 7,
    };
    stream->source.gpus = stream->gpus;
    stream->profile = profile_new(&stream->tracker, by, max_processes);
    stream->tracker.listener = (struct tracker_listener){stream_feed_profile, NULL, stream->profile};
    for (uint32_t i = 0; i < STREAM_PROCESSES; i++) {
        struct process *process = stream->processes[i] = process_new(&stream->source);
        process->pid = process->ns_pid = process->host_pid = 100 + i;
        process->start_ns = stream->now_ns + 1;
        memcpy(process->comm, "app", 4);
    }
    stream->process = stream->processes[0];
    stream_send(stream, (struct record){.type = RECORD_START});
    stream_send(stream, (struct record){.type = RECORD_TICK});
    return stream;
}

void stream_free(struct stream *stream)
{
    report_free(stream->report);
    profile_free(stream->profile);
    tracker_clear(&stream->tracker);
    for (size_t i = 0; i < STREAM_PROCESSES; i++) {
        assert_int_equal(stream->processes[i]->references, 1);
        process_release(stream->processes[i]);
    }
    buf_free(&stream->out);
    free(stream);
}

void stream_send(struct stream *stream, struct record record)
{
    record.source = &stream->source;
    record.process = record_traits[record.type].has_process ? stream->process : NULL;
    record.tid = stream->tid;
    record.time_ns = stream->now_ns;
    tracker_add(&stream->tracker, &record, VISIBILITY_SHOWN);
    stream->now_ns += record.duration_ns;
}

void stream_call(struct stream *stream, struct made_call call, uint64_t duration_ns)
{
    struct record record = call_record(&call, stream->process);
    record.duration_ns = duration_ns;
    stream_send(stream, record);
}

void stream_result(struct stream *stream, uint32_t nr, int32_t ret, uint64_t duration_ns)
{
    stream_call(stream, (struct made_call){.nr = nr, .ret = ret}, duration_ns);
}

void stream_tally(struct stream *stream, uint32_t nr, uint32_t error, uint64_t calls, uint64_t each_ns)
{
    struct tally tally = {.total_ns = calls * each_ns,
                          .min_ns = each_ns,
                          .max_ns = each_ns,
                          .octave = bucket_of(each_ns) / BUCKET_STEPS,
                          .nr = nr,
                          .error = error};
    tally.counts[bucket_of(each_ns) % BUCKET_STEPS] = calls;
    stream_send(stream, (struct record){.type = RECORD_TALLY, .tally = tally});
}

void stream_evict(struct stream *stream, bool restore, uint32_t trigger)
{
    for (uint32_t device = 1; device <= 2; device++)
        stream_send(stream,
                    (struct record){.type = RECORD_EVICTION, .eviction = {restore, trigger, device, {0}}});
}

const struct report *stream_report(struct stream *stream, uint64_t after_ns)
{
    stream->now_ns = stream->source.start_ns + after_ns;
    stream_send(stream, (struct record){.type = RECORD_TICK});
    report_free(stream->report);
    stream->out.size = 0;
    stream->report = profile_report(stream->profile, &stream->tracker.lost_in_interval);
    stream->tracker.lost_in_interval = (struct losses){0};
    return stream->report;
}

void stream_exit(struct stream *stream, struct process_exit exit)
{
    exit.is_known = true;
    stream_send(stream, (struct record){.type = RECORD_EXIT, .exit = exit});
}

void stream_expect(struct stream *stream, const char *findings, const char *words)
{
    stream_send(stream, (struct record){.type = RECORD_END});
    report_free(stream->report);
    stream->report = profile_report(stream->profile, &stream->tracker.lost);
    const struct finding *items = stream->report->findings.items;
    stream->out.size = 0;
    for (size_t i = 0; i < stream->report->findings.count; i++)
        buf_printf(&stream->out, "%s %s %u;", severity_name(items[i].severity), rule_name(items[i].rule),
                   items[i].process ? items[i].process->pid : 0);
    assert_string_equal(buf_text(&stream->out), findings);
    if (words) {
        buf_printf(&stream->out, "%s: %s. %s %s", items->title, items->statement.data, items->evidence.data,
                   items->next_step.data);
        assert_says(buf_text(&stream->out), words);
    }
    stream_free(stream);
}

bool stream_says(const char *text, const char *part, bool expected)
{
    const bool says = strstr(text, part) != NULL;
    if (says != expected)
        print_error("%s \"%s\":\n%.900s\n", expected ? "lacks" : "has", part, text);
    return says == expected;
}
