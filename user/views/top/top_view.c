/* kfdprof top. */
#include <unistd.h>

#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "base/units.h"
#include "run/say.h"
#include "sys/signals.h"
#include "sys/terminal.h"
#include "views/top/top.h"
#include "views/views.h"

/* How long a process's row stays after the process has ended, and its findings have expired. */
#define LINGER_NS (10 * SECOND)

struct top_view {
    struct stage stage;
    struct rolling_stats rolling;
    struct top top;
    bool needs_redraw;
};

static void on_event(struct stage *stage, const struct event *event)
{
    profile_add(((struct top_view *)stage)->top.findings.window, event);
}

/* During a pause, the calls accumulate in the profile, and the next interval includes the whole pause. */
static void report(struct stage *stage)
{
    struct top_view *view = (struct top_view *)stage;
    if (view->top.paused)
        return;
    top_add_interval(&view->top, &view->rolling, stage->profile, &stage->run->tracker);
    view->needs_redraw = true;
}

static bool idle(struct stage *stage)
{
    struct top_view *view = (struct top_view *)stage;
    struct sink *text = stage->run->sinks[OUTPUT_TEXT];
    /* The answer to the signal is on the screen, and must stay there until the run has ended. */
    if (signals_seen().count)
        return true;
    char typed[256];
    view->needs_redraw |= terminal_has_changed(&view->top.width, &view->top.height);
    if (!terminal_read(typed, sizeof(typed)) || top_keys(&view->top, &view->rolling, typed))
        return true;
    if (view->needs_redraw || typed[0]) {
        top_screen(&text->buf, &view->top, &view->rolling);
        sink_flush(text);
    }
    view->needs_redraw = false;
    return false;
}

static void destroy(struct stage *stage)
{
    struct top_view *view = (struct top_view *)stage;
    terminal_leave();
    recent_findings_clear(&view->top.findings);
    rolling_stats_clear(&view->rolling);
}

int view_top(struct run *run)
{
    if (!terminal_is_usable()) {
        say("kfdprof: top needs a terminal that can move its cursor. `kfdprof -i 1` prints a report every "
            "second.");
        return STATUS_USAGE;
    }
    const struct options *options = run->options;
    const struct top_view view = {
        .stage = {.profile = profile_new(&run->tracker, options->by, options->max_processes),
                  .on_event = on_event,
                  .report = report,
                  .destroy = destroy,
                  .idle = idle,
                  .has_fd = true,
                  .fd = STDIN_FILENO},
        .rolling = {.by = options->by, .limits = {options->max_processes, SIZE_MAX, LINGER_NS}},
        .top = {.findings = {.window = profile_new(&run->tracker, BY_PROCESS, options->max_processes),
                             .keeps_groups = true},
                .style = run_style(run),
                .sort = TOP_DRIVER},
    };
    run_add(run, mem_copy(&view, sizeof(view)));
    return STATUS_OK;
}
