/* kfdprof trace. */
#include "abi/layout.gen.h"
#include "base/mem.h"
#include "format/losses.h"
#include "run/say.h"
#include "views/trace/trace_writers.h"
#include "views/views.h"

struct trace_view {
    struct stage stage;
    struct sink *text;
    struct sink *json;
    struct sink *csv;
    bool has_calls;
    struct trace_format format;
    struct buf scratch;
    bool shows_opens_and_mmaps;
    bool is_filtered;
};

/* If -e lists the ioctls to show, opens and mmaps are hidden. If it only excludes some with `!`, they
 * stay. SVM events can be many, and are filtered like SVM calls that succeed. */
static bool is_hidden(const struct trace_view *view, const struct event *event)
{
    const enum record_type type = event->record->type;
    const struct call_filter *filter = &view->stage.run->options->request.calls;
    if (event->type == EVENT_SVM)
        return filter->failed || ioctl_set_has(&filter->excluded, ABI_NR_SVM) ||
               (filter->slower_than_ns && event->record->duration_ns <= filter->slower_than_ns);
    return event->type == EVENT_CALL && !view->shows_opens_and_mmaps &&
           (type == RECORD_OPEN || type == RECORD_MMAP);
}

static void on_event(struct stage *stage, const struct event *event)
{
    struct trace_view *view = (struct trace_view *)stage;
    view->has_calls |= event->type == EVENT_TALLY;
    if (!event_is_line(event) || is_hidden(view, event))
        return;
    view->has_calls |= event->record->type == RECORD_CALL;
    if (event->type == EVENT_START) {
        view->format.with_host = stage->run->tracker.is_merged;
        if (!view->format.zero_unix_ns)
            view->format.zero_unix_ns = event->record->source->start_unix_ns;
    }
    /* A user who filters the calls does not want lines for execs and exits in the text. */
    if (view->text && (event->type != EVENT_EXEC_OR_EXIT || !view->is_filtered)) {
        trace_text(&view->text->buf, event, &view->format);
        sink_flush_if_full(view->text);
    }
    if (view->json) {
        trace_json(&view->json->buf, event, &view->format);
        sink_flush_if_full(view->json);
    }
    if (view->csv) {
        trace_csv(&view->csv->buf, event, &view->format, &view->scratch);
        sink_flush_if_full(view->csv);
    }
}

/* Creates the file early, so that `tail -f` can open it before the first line. */
static bool idle(struct stage *stage)
{
    struct sink *text = ((struct trace_view *)stage)->text;
    return text && sink_begin(text) < 0;
}

static void finish(struct stage *stage)
{
    const struct trace_view *view = (struct trace_view *)stage;
    if (view->text)
        sink_flush(view->text);
    if (view->text && view->text->error)
        return;
    struct buf notes = {0};
    if (!view->has_calls)
        buf_str(&notes, view->is_filtered ? "No KFD call passed the filters.\n" : "No KFD call returned.\n");
    losses_text(&notes, &stage->run->tracker.lost);
    say_and_free(&notes);
}

static void destroy(struct stage *stage)
{
    buf_free(&((struct trace_view *)stage)->scratch);
}

int view_trace(struct run *run)
{
    const struct options *options = run->options;
    const struct call_filter *filter = &options->request.calls;
    struct trace_view *view = mem_alloc(1, sizeof(*view));
    *view = (struct trace_view){
        .stage = {.on_event = on_event, .finish = finish, .destroy = destroy, .idle = idle},
        .text = run->sinks[OUTPUT_TEXT],
        .json = run->sinks[OUTPUT_JSON],
        .csv = run->sinks[OUTPUT_CSV],
        .format = {.style = run_style(run),
                   .fields = options->raw ? FIELDS_RAW : FIELDS_DECODED,
                   .wall_clock = options->wall_clock},
        /* No ioctl has the number 0, so it is excluded when -e lists the ioctls to show. */
        .shows_opens_and_mmaps = !ioctl_set_has(&filter->excluded, 0),
        .is_filtered = call_filter_is_set(filter),
    };
    if (view->csv)
        trace_csv_header(&view->csv->buf);
    run_add(run, &view->stage);
    return STATUS_OK;
}
