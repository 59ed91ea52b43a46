/* The default view. */
#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/report/caveats.h"
#include "run/say.h"
#include "views/summary/summary_writers.h"
#include "views/views.h"

struct summary_view {
    struct stage stage;
    bool has_reported;
};

static void report(struct stage *stage)
{
    struct summary_view *view = (struct summary_view *)stage;
    struct sink *const *sinks = stage->run->sinks;
    struct report *result = profile_report(stage->profile, &stage->run->tracker.lost_in_interval);
    if (sinks[OUTPUT_CSV])
        report_csv(&sinks[OUTPUT_CSV]->buf, result, !view->has_reported);
    if (sinks[OUTPUT_STATS_CSV])
        report_stats_csv(&sinks[OUTPUT_STATS_CSV]->buf, result, !view->has_reported);
    if (sinks[OUTPUT_JSON])
        report_json(&sinks[OUTPUT_JSON]->buf, result);
    run_flush(stage->run);
    view->has_reported = true;

    struct buf notes = {0};
    const struct style style = run_style(stage->run);
    const bool is_interval = stage->run->options->interval_ns != 0;
    if (sinks[OUTPUT_TEXT]) {
        report_text(&sinks[OUTPUT_TEXT]->buf, result, &style, is_interval);
        run_flush_report(stage->run);
    } else if (run_stdout_failed(stage->run)) {
        report_text(&notes, result, &style, is_interval);
    } else {
        if (!result->calls && !is_interval)
            buf_printf(&notes, "No KFD call %s in %s.\n",
                       stage->run->options->filters[0] ? "passed the filters" : "returned",
                       AS_TIME(result->end_unix_ns - result->start_unix_ns));
        report_caveats(&notes, result);
    }
    say_and_free(&notes);
    report_free(result);
}

int view_summary(struct run *run)
{
    const struct options *options = run->options;
    const struct summary_view view = {
        .stage = {.profile = profile_new(&run->tracker, options->by, options->max_processes),
                  .report = report,
                  .finish = report},
    };
    run_add(run, mem_copy(&view, sizeof(view)));
    return STATUS_OK;
}
