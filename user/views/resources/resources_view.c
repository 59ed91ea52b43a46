/* kfdprof resources. */
#include "base/mem.h"
#include "format/losses.h"
#include "run/say.h"
#include "views/resources/resources_writers.h"
#include "views/views.h"

enum {
    /* The max length of each list of allocations or callers, without --all. */
    MAX_LISTED = 5,
};

struct resources_view {
    struct stage stage;
    struct resources resources;
};

static void on_event(struct stage *stage, const struct event *event)
{
    resources_add(&((struct resources_view *)stage)->resources, event);
}

static void report(struct stage *stage)
{
    struct sink *text = stage->run->sinks[OUTPUT_TEXT];
    struct sink *json = stage->run->sinks[OUTPUT_JSON];
    struct resources_report result = resources_report(&((struct resources_view *)stage)->resources);
    if (json) {
        resources_json(&json->buf, &result);
        sink_flush(json);
    }
    struct buf notes = {0};
    const struct style style = run_style(stage->run);
    if (text || run_stdout_failed(stage->run))
        resources_text(text ? &text->buf : &notes, &result, &style, stage->run->options->interval_ns != 0);
    else
        losses_text(&notes, &result.lost);
    if (text)
        run_flush_report(stage->run);
    say_and_free(&notes);
    resources_report_free(&result);
}

static void destroy(struct stage *stage)
{
    resources_report_free(&((struct resources_view *)stage)->resources.next);
}

int view_resources(struct run *run)
{
    const struct options *options = run->options;
    const struct resources_view view = {
        .stage = {.on_event = on_event, .report = report, .finish = report, .destroy = destroy},
        .resources = {&run->tracker,
                      options->all ? SIZE_MAX : MAX_LISTED,
                      options->max_processes,
                      &options->user_filter.gpus,
                      {0}},
    };
    run_add(run, mem_copy(&view, sizeof(view)));
    return STATUS_OK;
}
