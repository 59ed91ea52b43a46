/* Shows what `top` and `serve` make of a recording. The program itself runs those two views only live.
 * usage: live_views top|row|serve OPTION...   where the options are the default view's, with -r and -i.
 * TOP_WIDTH sets the width of top's screen, and TOP_KEYS is typed before it is drawn. */
#include <stdio.h>

#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "base/units.h"
#include "replay/replay.h"
#include "run/options/parser.h"
#include "run/say.h"
#include "views/top/top.h"
#include "views/views.h"

struct live_view {
    struct stage stage;
    const char *name;
    struct rolling_stats rolling;
    struct top top;
};

static void on_event(struct stage *stage, const struct event *event)
{
    profile_add(((struct live_view *)stage)->top.findings.window, event);
}

static void report(struct stage *stage)
{
    struct live_view *view = (struct live_view *)stage;
    top_add_interval(&view->top, &view->rolling, stage->profile, &stage->run->tracker);
}

static void finish(struct stage *stage)
{
    struct live_view *view = (struct live_view *)stage;
    struct buf *out = &stage->run->sinks[OUTPUT_TEXT]->buf;
    report(stage);
    view->top.opened = strcmp(view->name, "row") == 0;
    if (view->top.opened)
        view->top.selected = (struct top_row_id){view->rolling.last_serial, PLAN_NUMBERS};
    const char *keys = getenv("TOP_KEYS");
    top_keys(&view->top, &view->rolling, keys ? keys : "");
    top_screen(out, &view->top, &view->rolling);
}

static void destroy(struct stage *stage)
{
    struct live_view *view = (struct live_view *)stage;
    recent_findings_clear(&view->top.findings);
    rolling_stats_clear(&view->rolling);
}

/* The view itself needs a terminal, so this stage stands in for top_view.c. */
static void add_top(struct run *run, const char *name)
{
    const struct options *options = run->options;
    const char *width = getenv("TOP_WIDTH");
    const struct live_view view = {
        .stage = {.profile = profile_new(&run->tracker, options->by, options->max_processes),
                  .on_event = on_event,
                  .report = report,
                  .finish = finish,
                  .destroy = destroy},
        .name = name,
        .rolling = {.by = options->by, .limits = {SIZE_MAX, SIZE_MAX, 300 * SECOND}},
        .top = {.findings = {.window = profile_new(&run->tracker, BY_PROCESS, options->max_processes),
                             .keeps_groups = true},
                .style.colour = true,
                .width = width ? strtoul(width, NULL, 10) : 110,
                .height = 50,
                .sort = TOP_CALLS},
    };
    run_add(run, mem_copy(&view, sizeof(view)));
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    struct run run;
    if (argc < 2 || options_parse(&options, argc - 1, argv + 1, &error) || run_open(&run, &options, NULL))
        return STATUS_USAGE;
    options.textfile = "-";
    if (strcmp(argv[1], "serve") != 0)
        add_top(&run, argv[1]);
    else if (view_serve(&run))
        return STATUS_FAILED;
    replay_run(&run);
    options_free(&options);
    return run.failed;
}
