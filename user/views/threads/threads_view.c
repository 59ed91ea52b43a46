/* kfdprof threads. */
#include "base/mem.h"
#include "format/losses.h"
#include "views/threads/threads_writers.h"
#include "views/views.h"

static void finish(struct stage *stage)
{
    struct sink *text = stage->run->sinks[OUTPUT_TEXT];
    struct sink *json = stage->run->sinks[OUTPUT_JSON];
    struct thread_listing listing = threads_list(&stage->run->tracker);
    if (json)
        threads_json(&json->buf, &listing, &stage->run->tracker.lost);
    if (text) {
        const struct style style = run_style(stage->run);
        if (!listing.count)
            buf_str(&text->buf,
                    stage->run->options->recordings.count
                        ? "No thread was in a KFD call at that moment. --to TIME shows another moment.\n"
                        : "None of the selected running processes uses /dev/kfd.\n");
        threads_text(&text->buf, &listing, &style, stage->run->tracker.is_merged);
        losses_text(&text->buf, &stage->run->tracker.lost);
        run_flush_report(stage->run);
    }
    thread_listing_free(&listing);
}

int view_threads(struct run *run)
{
    const struct stage stage = {.finish = finish};
    run_add(run, mem_copy(&stage, sizeof(stage)));
    return STATUS_OK;
}
