/* --perfetto. */
#include "base/mem.h"
#include "base/units.h"
#include "run/say.h"
#include "views/timeline/timeline.h"
#include "views/views.h"

struct perfetto_writer {
    struct stage stage;
    struct sink *sink;
    struct timeline timeline;
};

static void on_event(struct stage *stage, const struct event *event)
{
    struct perfetto_writer *writer = (struct perfetto_writer *)stage;
    timeline_add(&writer->timeline, &writer->sink->buf, event);
    sink_flush_if_full(writer->sink);
}

static void finish(struct stage *stage)
{
    struct perfetto_writer *writer = (struct perfetto_writer *)stage;
    timeline_finish(&writer->timeline, &writer->sink->buf);
    const struct run_findings *findings = &writer->timeline.findings;
    if (findings->unjudged_count)
        say("kfdprof: the timeline lacks any findings of %s, because it compares at most %s "
            "(--max-processes).",
            AS_COUNTED(findings->unjudged_count, "process"), AS_COUNT(findings->max_peers));
    const struct tracks *tracks = &writer->timeline.tracks;
    if (tracks->shifted_processes)
        say("kfdprof: warning: %s had the PID of an earlier one, as in another container, so the timeline "
            "adds a multiple of 10,000,000 to it. Choose one container with --cgroup.",
            AS_COUNTED(tracks->shifted_processes, "process"));
    if (tracks->has_unknown_thread)
        say("kfdprof: warning: some threads keep their ids from outside the container, because the recording "
            "lacks the others. An earlier kfdprof did not record them.");
}

static void destroy(struct stage *stage)
{
    timeline_clear(&((struct perfetto_writer *)stage)->timeline);
}

int writer_perfetto(struct run *run)
{
    struct perfetto_writer writer = {
        .stage = {.on_event = on_event, .finish = finish, .destroy = destroy},
        .sink = run->sinks[OUTPUT_PERFETTO],
        .timeline = timeline_new(&run->tracker, run->options->clock, run->options->max_processes),
    };
    writer.timeline.tracks.namespace_pids = run->options->namespace_pids;
    run_add(run, mem_copy(&writer, sizeof(writer)));
    return STATUS_OK;
}
