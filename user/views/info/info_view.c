/* kfdprof info. */
#include "base/mem.h"
#include "run/say.h"
#include "views/info/info_live.h"
#include "views/info/info_writers.h"
#include "views/views.h"

struct info_view {
    struct stage stage;
    struct inventory inventory;
    struct capture_info *live_source; /* null with -r */
};

static void on_event(struct stage *stage, const struct event *event)
{
    inventory_add(&((struct info_view *)stage)->inventory, event);
}

static void finish(struct stage *stage)
{
    struct inventory *inventory = &((struct info_view *)stage)->inventory;
    struct run *run = stage->run;
    inventory_finish(inventory, &run->tracker);
    if (run->sinks[OUTPUT_JSON])
        info_json(&run->sinks[OUTPUT_JSON]->buf, inventory);
    if (run->sinks[OUTPUT_TEXT]) {
        const struct style style = run_style(run);
        info_text(&run->sinks[OUTPUT_TEXT]->buf, inventory, &style);
        run_flush_report(run);
    }
}

static void destroy(struct stage *stage)
{
    struct info_view *view = (struct info_view *)stage;
    inventory_clear(&view->inventory);
    capture_info_free(view->live_source);
}

int view_info(struct run *run)
{
    struct info_view *view = mem_alloc(1, sizeof(*view));
    view->stage = (struct stage){.on_event = on_event, .finish = finish, .destroy = destroy};
    view->inventory.max_processes = run->options->max_processes;
    run_add(run, &view->stage);
    if (run->options->recordings.count)
        return STATUS_OK;
    struct error error;
    view->live_source = mem_alloc(1, sizeof(*view->live_source));
    if (info_live_read(&view->inventory, view->live_source, run->options, &error))
        return say_error(&error);
    run_finish(run);
    return STATUS_OK;
}
