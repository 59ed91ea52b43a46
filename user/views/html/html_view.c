/* --html. One page covers the whole run, even with -i. */
#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "views/html/page.h"
#include "views/views.h"

struct html_writer {
    struct stage stage;
    struct heatmap heatmap;
    struct inventory inventory;
};

static void on_event(struct stage *stage, const struct event *event)
{
    heatmap_add(&((struct html_writer *)stage)->heatmap, event);
    inventory_add(&((struct html_writer *)stage)->inventory, event);
}

static void finish(struct stage *stage)
{
    struct html_writer *writer = (struct html_writer *)stage;
    struct report *report = profile_report_whole_run(stage->profile);
    inventory_finish(&writer->inventory, &stage->run->tracker);
    page_html(&stage->run->sinks[OUTPUT_HTML]->buf, report, &writer->heatmap, &writer->inventory);
    report_free(report);
}

static void destroy(struct stage *stage)
{
    heatmap_clear(&((struct html_writer *)stage)->heatmap);
    inventory_clear(&((struct html_writer *)stage)->inventory);
}

int writer_html(struct run *run)
{
    const struct options *options = run->options;
    const struct html_writer writer = {
        .stage = {.profile = profile_new(&run->tracker, options->by, options->max_processes),
                  .on_event = on_event,
                  .finish = finish,
                  .destroy = destroy},
        .inventory.max_processes = options->max_processes,
    };
    run_add(run, mem_copy(&writer, sizeof(writer)));
    return STATUS_OK;
}
