/* kfdprof record, and --record beside another view. */
#include <stdlib.h>
#include <unistd.h>

#include "analysis/tracker/track_driver.h"
#include "base/mem.h"
#include "base/units.h"
#include "base/write.h"
#include "format/losses.h"
#include "recording/writer.h"
#include "run/say.h"
#include "sys/procfs.h"
#include "views/views.h"

/* If kfdprof is killed, this period plus one poll of the live loop is lost: well under a second. */
#define FLUSH_NS (500 * MILLISECOND)
#define CLEAR_LINE "\r\033[K"

struct record_view {
    struct stage stage;
    struct sink *sink;
    struct writer *writer; /* null until the file is created */
    uint64_t flushed_ns;
    uint64_t calls;
    bool shows_progress;
    /* The file has the name of a process that is not traced. */
    bool names_holders;
    bool names_others;
};

static bool is_traced(const struct record_view *view, uint32_t pid)
{
    return tracker_find_pid(view->stage.run->tracker.sources[0], pid);
}

/* A kernel thread's name says nothing about other users, but the driver's text may name a process. */
static RARE void note_names(struct record_view *view, const struct record *record)
{
    if (record->type == RECORD_HOLDER)
        view->names_holders |= record->holder.comm[0] && !is_traced(view, record->holder.pid);
    else if (record->type == RECORD_MESSAGE)
        view->names_others |= !record->message.call_ns && !is_traced(view, record->message.by.pid);
    else if (record->type == RECORD_CALL_SITE)
        view->names_others |= record->site.holder.comm[0] && !record->site.holder_is_own;
    else if (record->type == RECORD_EVICTION)
        view->names_others |=
            record->eviction.origin.by.comm[0] && !is_traced(view, record->eviction.origin.by.pid);
}

static void say_names(const struct record_view *view)
{
    if (view->names_holders)
        say("The recording names processes that were not traced, because they held GPU memory or queues: "
            "their "
            "programs, users, jobs and containers.");
    if (view->names_others)
        say("The recording may name tasks that were not traced, in the driver's messages or as the cause of "
            "an eviction.");
}

static void on_record(struct stage *stage, const struct record *record)
{
    struct record_view *view = (struct record_view *)stage;
    if (record->type == RECORD_START && sink_begin(view->sink) >= 0)
        view->writer = writer_new(view->sink->fd, stage->run->options->max_size);
    view->calls += record->type == RECORD_TALLY ? tally_calls(&record->tally) : record->type == RECORD_CALL;
    if (record->type != RECORD_CALL && !stage->run->options->is_private)
        note_names(view, record);
    if (view->writer)
        writer_consume(view->writer, record);
}

static void add_totals(struct buf *out, const struct record_view *view, uint64_t now_ns)
{
    const struct block_totals totals = writer_totals(view->writer);
    buf_printf(out, "%s in %s%s%s", AS_COUNTED(view->calls, "call"),
               AS_TIME(now_ns - view->stage.run->tracker.sources[0]->start_ns),
               totals.wrapped ? ", keeping the newest " : ", ", AS_SIZE(totals.bytes));
}

static void show_progress(const struct record_view *view, uint64_t now_ns)
{
    struct buf line = {0};
    buf_str(&line, CLEAR_LINE "  ");
    add_totals(&line, view, now_ns);
    const uint64_t without_details = view->stage.run->tracker.lost.counts[LOSS_DETAILS];
    if (without_details)
        buf_printf(&line, ", %s without details", AS_COUNT(without_details));
    /* The cursor returns to the start of the line, so that the next message overwrites this one. */
    buf_char(&line, '\r');
    say_and_free(&line);
}

static void note_write_error(struct record_view *view)
{
    if (view->writer)
        sink_fail(view->sink, writer_error(view->writer));
}

static bool idle(struct stage *stage)
{
    struct record_view *view = (struct record_view *)stage;
    const uint64_t now_ns = procfs_boot_ns();
    if (view->writer && now_ns - view->flushed_ns >= FLUSH_NS) {
        writer_flush(view->writer);
        view->flushed_ns = now_ns;
        if (view->shows_progress)
            show_progress(view, now_ns);
    }
    note_write_error(view);
    return false;
}

static void finish(struct stage *stage)
{
    struct record_view *view = (struct record_view *)stage;
    if (view->shows_progress)
        write_fully(STDERR_FILENO, CLEAR_LINE, strlen(CLEAR_LINE));
    note_write_error(view);
    if (!view->sink->error && stage->run->options->view != VIEW_RECORD)
        say_names(view);
    if (view->sink->error || stage->run->options->view != VIEW_RECORD)
        return;
    const struct tracked_source *source = stage->run->tracker.sources[0];
    struct buf notes = {0};
    add_totals(&notes, view, source->now_ns);
    say("Recorded %s, to %s.", buf_text(&notes), view->sink->is_file ? view->sink->path : "a stream");
    say_names(view);
    notes.size = 0;
    if (source->in_progress.count)
        buf_printf(&notes, "Still in progress, and recorded as such: %s.\n",
                   AS_COUNTED(source->in_progress.count, "call"));
    losses_text(&notes, &stage->run->tracker.lost);
    say_and_free(&notes);
}

static void destroy(struct stage *stage)
{
    writer_free(((struct record_view *)stage)->writer);
}

static const char *usage_error(const struct options *options, const struct sink *sink)
{
    if (sink->fd >= 0 && isatty(sink->fd))
        return "a recording is not for a terminal. Name a file, or redirect it.";
    if (options->max_size && options->max_size < WRITER_MIN_SIZE_LIMIT)
        return "--max-size takes 64K or more.";
    if (options->max_size && !sink->is_file)
        return "--max-size overwrites the oldest data, so it needs a file, not a pipe or a device.";
    return NULL;
}

int view_record(struct run *run)
{
    const struct options *options = run->options;
    const bool is_view = options->view == VIEW_RECORD;
    struct sink *sink = run->sinks[OUTPUT_RECORDING];
    if (usage_error(options, sink)) {
        say("kfdprof: %s", usage_error(options, sink));
        return STATUS_USAGE;
    }
    const char *terminal = getenv("TERM");
    const struct record_view view = {
        .stage = {.on_record = on_record, .idle = idle, .finish = finish, .destroy = destroy},
        .sink = sink,
        .shows_progress = is_view && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
    };
    run_add(run, mem_copy(&view, sizeof(view)));
    return STATUS_OK;
}
