/*
 * A libFuzzer target: reads a recording, and shows it through the analyses and their writers.
 * An input that starts as a recording does is the file. Any other is unpacked blocks, parted by the blocks'
 * magic number, which are packed here: a fuzzer would never get past their checksums.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/profile/profile.h"
#include "base/units.h"
#include "recording/block_writer.h"
#include "recording/format.h"
#include "recording/read/reader.h"
#include "replay/window.h"
#include "views/diff/diff_writers.h"
#include "views/folded/folded_text.h"
#include "views/html/page.h"
#include "views/info/info_writers.h"
#include "views/resources/resources_writers.h"
#include "views/summary/summary_writers.h"
#include "views/threads/threads_writers.h"
#include "views/timeline/timeline.h"
#include "views/trace/trace_writers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static int file_of(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("recording", 0);
    if (size >= sizeof(FORMAT_MAGIC) && memcmp(data, FORMAT_MAGIC, strlen(FORMAT_MAGIC)) == 0) {
        require(write(fd, data, size) == (ssize_t)size);
    } else {
        const size_t magic_size = strlen(FORMAT_BLOCK_MAGIC);
        struct block_writer *writer = block_writer_new(fd, 0);
        for (const uint8_t *end; (end = memmem(data, size, FORMAT_BLOCK_MAGIC, magic_size));
             data = end + magic_size) {
            require(!block_writer_put(writer, 1, data, (size_t)(end - data)));
            size -= (size_t)(end - data) + magic_size;
        }
        block_writer_free(writer);
    }
    require(lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

static void ignore(void *self, const char *text)
{
    (void)self;
    (void)text;
}

/* No file's bytes may reach a terminal as a control character. */
static void check_and_empty(struct buf *out)
{
    for (size_t i = 0; i < out->size; i++)
        require((uint8_t)out->data[i] >= ' ' || out->data[i] == '\n');
    out->size = 0;
}

static void write_trace(struct buf *out, const struct event *event)
{
    const struct trace_format format = {.with_host = true};
    struct buf scratch = {0};
    trace_text(out, event, &format);
    trace_json(out, event, &format);
    trace_csv(out, event, &format, &scratch);
    buf_free(&scratch);
}

static void write_reports(struct buf *out, struct report *report, const struct heatmap *heatmap,
                          const struct inventory *inventory)
{
    const struct style style = {.all = true};
    const char *const names[] = {"a", "b"};
    struct report *empty = report_new(BY_COMM);
    report_text(out, report, &style, false);
    report_json(out, report);
    report_csv(out, report, true);
    report_stats_csv(out, report, true);
    page_html(out, report, heatmap, inventory);
    info_text(out, inventory, &(struct style){0});
    info_json(out, inventory);
    for (int same = 0; same < 2; same++) {
        struct diff *diff = diff_new(same ? report : empty, report);
        diff_apply_threshold(diff, 10);
        diff_text(out, diff, names, &style);
        diff_csv(out, diff);
        diff_json(out, diff, names);
        diff_free(diff);
    }
    report_free(empty);
    report_free(report);
}

struct views {
    struct buf out;
    struct profile *profile;
    struct timeline timeline;
    struct tracker tracker;
    struct heatmap heatmap;
    struct inventory inventory;
    struct resources resources;
    struct folded folded;
    bool has_started;
    bool has_ended;
};

static void write_other_views(struct views *views)
{
    const struct style style = {.all = true};
    struct resources_report held = resources_report(&views->resources);
    resources_text(&views->out, &held, &style, false);
    resources_json(&views->out, &held);
    resources_report_free(&held);
    struct thread_listing listing = threads_list(&views->tracker);
    threads_text(&views->out, &listing, &style, true);
    threads_json(&views->out, &listing, &views->tracker.lost);
    thread_listing_free(&listing);
    folded_text(&views->out, &views->folded);
}

static void on_event(void *self, const struct event *event)
{
    struct views *views = self;
    require((event->type == EVENT_START) == !views->has_started && !views->has_ended);
    views->has_started = true;
    views->has_ended = event->type == EVENT_END;
    profile_add(views->profile, event);
    heatmap_add(&views->heatmap, event);
    inventory_add(&views->inventory, event);
    resources_add(&views->resources, event);
    timeline_add(&views->timeline, &views->out, event);
    if (event_is_line(event))
        write_trace(&views->out, event);
    if (event->type == EVENT_CALL || event->type == EVENT_TALLY)
        folded_add(&views->folded, event->record, event->role);
    check_and_empty(&views->out);
}

static void show(struct reader *reader, size_t variant)
{
    static const uint32_t groupings[] = {BY_PROCESS, BY_GPU, BY_COMM, BY_LABEL(LABEL_JOB)};
    struct views views = {
        .tracker.listener = {on_event, NULL, &views},
        .profile = profile_new(&views.tracker, groupings[variant % 4], 4),
        .timeline = timeline_new(&views.tracker, TIMELINE_BOOTTIME, 4),
        .inventory.max_processes = 20,
        .resources = {.tracker = &views.tracker, .max_listed = 5, .max_ended = 4},
    };
    struct window window = {.tracker = &views.tracker, .to_unix_ns = UINT64_MAX, .keeps_intervals = true};
    if (variant % 3 == 0) {
        window.filter =
            filter_new((struct call_filter){.slower_than_ns = 20000}, (struct process_filter){0}, NULL);
        window.from_unix_ns = reader_source(reader)->start_unix_ns + 5 * MILLISECOND;
        window.to_unix_ns = window.from_unix_ns + SECOND;
    }
    for (const struct record *record; !window.has_ended && (record = reader_next(reader));)
        window_add(&window, record);
    require(views.has_ended);
    timeline_finish(&views.timeline, &views.out);
    inventory_finish(&views.inventory, &views.tracker);
    write_reports(&views.out, profile_report(views.profile, &views.tracker.lost), &views.heatmap,
                  &views.inventory);
    write_other_views(&views);
    check_and_empty(&views.out);
    window_clear(&window);
    heatmap_clear(&views.heatmap);
    inventory_clear(&views.inventory);
    folded_clear(&views.folded);
    resources_report_free(&views.resources.next);
    timeline_clear(&views.timeline);
    profile_free(views.profile);
    tracker_clear(&views.tracker);
    buf_free(&views.out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = file_of(data, size);
    struct reader *reader = NULL;
    struct error error;
    reader_open(&reader, fd, "input", (struct reader_listener){ignore, NULL}, &error);
    while (reader) {
        struct reader *following = NULL;
        if (reader_has_following(reader))
            reader_open_following(&following, reader, "input", &error);
        show(reader, size);
        reader_free(reader);
        reader = following;
    }
    close(fd);
    return 0;
}
