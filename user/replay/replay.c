#include "replay/replay.h"

#include <assert.h>
#include <stdlib.h>
#include <time.h>

#include "base/mem.h"
#include "base/units.h"
#include "record/wall_clock.h"
#include "replay/input_list.h"
#include "replay/input_queue.h"
#include "run/filter/gpu_notes.h"
#include "run/options/time_spec.h"
#include "run/say.h"
#include "sys/signals.h"

/* A recording has a tick every second, so no recording covers a gap longer than this. Such a gap gets one
 * report, instead of one for each interval. */
#define MAX_TICK_GAP_NS (5 * SECOND)

struct replay {
    struct run *run;
    struct input_list inputs;
    struct input_queue queue;
    struct filter_notes notes;
    uint64_t opened_unix_ns;
    uint64_t from_unix_ns;
    uint64_t to_unix_ns;
    /* The latest end of any input's window. It differs from `to_unix_ns` if a clock was stepped. */
    uint64_t last_unix_ns;
    struct tracker *tracker;
    /* The recordings are read in the order of time. `trace` lists calls in that order, and a pipe's writer
     * would be blocked while another recording is read to its end. */
    bool needs_order;
    /* When the next interval ends. UINT64_MAX without -i, or if the recording's own intervals are used. */
    uint64_t report_unix_ns;
    bool has_entered_windows; /* window_enter has been called for every queued input */
    bool stopped;
};

struct replay *replay_open(struct run *run, struct string_list files)
{
    assert(files.count);
    const struct options *options = run->options;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct replay *replay = mem_alloc(1, sizeof(*replay));
    *replay = (struct replay){
        .run = run,
        .inputs.options = options,
        .notes = {.filter = &options->user_filter, .is_replay = true},
        .opened_unix_ns = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec,
        .report_unix_ns = UINT64_MAX,
    };
    for (size_t i = 0; i < files.count; i++) {
        struct error error;
        if (input_list_add_file(&replay->inputs, files.items[i], &error)) {
            run->failed = say_error(&error);
            replay_close(replay);
            return NULL;
        }
    }
    return replay;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    filter_notes_clear(&replay->notes);
    input_list_clear(&replay->inputs);
    free(replay->queue.items);
    free(replay);
}

/* Relative times count from the start of the first capture, as those of `trace` do. */
static void choose_window(struct replay *replay)
{
    const struct options *options = replay->run->options;
    uint64_t zero_ns = UINT64_MAX;
    for (size_t i = 0; i < replay->inputs.count; i++) {
        replay_input_place(replay->inputs.items[i], options, replay->inputs.count > 1);
        zero_ns = MIN(zero_ns, reader_source(replay->inputs.items[i]->reader)->start_unix_ns);
    }
    replay->from_unix_ns = time_spec_unix_ns(options->from, zero_ns);
    replay->to_unix_ns = options->to.kind ? time_spec_unix_ns(options->to, zero_ns) : UINT64_MAX;
}

/* Returns false, and does not queue the input, if it begins after --to. */
static bool enqueue(struct replay *replay, struct replay_input *input)
{
    const struct capture_info *source = reader_source(input->reader);
    const struct date_window *dates = &input->dates;
    input->window = (struct window){
        .from_unix_ns = dates->has_from ? capture_unix_ns(source, dates->from_ns) : replay->from_unix_ns,
        .to_unix_ns = dates->has_to ? capture_unix_ns(source, dates->to_ns) : replay->to_unix_ns,
    };
    replay_input_connect(input, replay->run->options, replay->tracker, &replay->notes);
    if (MAX(input->head_unix_ns, input->window.from_unix_ns) >= input->window.to_unix_ns)
        return false;
    replay->last_unix_ns = MAX(replay->last_unix_ns, input->window.to_unix_ns);
    input_queue_add(&replay->queue, input);
    replay->has_entered_windows = false;
    return true;
}

/* If the intervals were the recording's own until now, the last of them ends with that recording. */
static void start_intervals(struct replay *replay, const struct replay_input *first)
{
    const uint64_t interval_ns = replay->run->options->interval_ns;
    if (!interval_ns || replay->report_unix_ns != UINT64_MAX)
        return;
    const uint64_t now_ns = tracker_now_unix_ns(replay->tracker);
    replay->report_unix_ns =
        now_ns ? now_ns : MAX(first->head_unix_ns, first->window.from_unix_ns) + interval_ns;
}

static void warn_if_late(const struct replay *replay, const struct replay_input *input,
                         const struct replay_input *earlier)
{
    const struct options *options = replay->run->options;
    if (input->head_unix_ns < earlier->head_unix_ns &&
        (options->view == VIEW_TRACE || options->interval_ns || options->from.kind || options->to.kind))
        say("kfdprof: warning: %s began before the recording ahead of it ended, and a pipe cannot be read in "
            "the order of time. Save it to a file first.",
            input->name);
}

/* Call this when no more records of `earlier` are needed. If another recording follows it in a pipe, that one
 * joins the merge now. */
static RARE void start_following(struct replay *replay, struct replay_input *earlier)
{
    for (struct replay_input *input;; earlier = input) {
        /* A recording that reached --to only after kfdprof started is live, and may never end. */
        if (!earlier->is_file && replay->to_unix_ns <= replay->opened_unix_ns)
            reader_skip_rest(earlier->reader);
        if (!reader_has_following(earlier->reader))
            return;
        struct error error;
        if (input_list_add_following(&replay->inputs, earlier, &error)) {
            replay->run->failed = replay->stopped = say_error(&error);
            return;
        }
        input = input_list_last(&replay->inputs);
        warn_if_late(replay, input, earlier);
        if (enqueue(replay, input)) {
            start_intervals(replay, input);
            window_add(&input->window, input->head);
            return;
        }
    }
}

/* Sends every START. They stay the inputs' heads, so no further block is in memory before it is needed. */
static void start(struct replay *replay)
{
    const struct options *options = replay->run->options;
    const struct input_queue *queue = &replay->queue;
    const size_t count = replay->inputs.count;
    struct replay_input *first = replay->inputs.items[0];
    replay->tracker->is_merged = count > 1;
    choose_window(replay);
    for (size_t i = 0; i < count; i++)
        enqueue(replay, replay->inputs.items[i]);
    input_queue_sort(&replay->queue);
    first->window.keeps_intervals = options->interval_ns && count == 1 && !options->from.kind &&
                                    !options->to.kind &&
                                    reader_source(first->reader)->interval_ns == options->interval_ns;
    if (queue->count && !first->window.keeps_intervals)
        start_intervals(replay, queue->items[0].input);
    for (size_t i = 0; i < queue->count; i++)
        window_add(&queue->items[i].input->window, queue->items[i].input->head);
    for (size_t i = 0; i < count && !replay->stopped; i++) {
        if (!replay->inputs.items[i]->window.source)
            start_following(replay, replay->inputs.items[i]);
    }
}

/* Stops the replay after a signal, or when no output can be written any more, as after `| head`. */
static void flush_and_check_stop(struct replay *replay)
{
    bool writable = run_flush(replay->run);
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++)
        writable |= replay->run->sinks[id] && !replay->run->sinks[id]->error;
    replay->stopped = !writable || signals_seen().count;
}

/* Ends each interval that finishes before `unix_ns`. The run's final report covers the last interval. */
static RARE void report_up_to(struct replay *replay, uint64_t unix_ns)
{
    const uint64_t interval_ns = replay->run->options->interval_ns;
    unix_ns = MIN(unix_ns, replay->last_unix_ns);
    for (bool first = true; replay->report_unix_ns < unix_ns && !replay->stopped; first = false) {
        const uint64_t gap_ns = unix_ns - 1 - replay->report_unix_ns;
        if (!first && gap_ns > MAX_TICK_GAP_NS)
            replay->report_unix_ns += gap_ns / interval_ns * interval_ns;
        for (size_t i = 0; !replay->has_entered_windows && i < replay->queue.count; i++)
            window_enter(&replay->queue.items[i].input->window);
        replay->has_entered_windows = true;
        tracker_end_interval(replay->tracker, replay->report_unix_ns);
        replay->report_unix_ns += MIN(interval_ns, UINT64_MAX - replay->report_unix_ns);
        flush_and_check_stop(replay);
    }
}

/* Sends the input's head, and then its records up to `until_unix_ns`. */
static void play_input(struct replay *replay, struct replay_input *input, uint64_t until_unix_ns)
{
    do {
        window_add(&input->window, input->head);
        if (input->head->type == RECORD_TICK) {
            flush_and_check_stop(replay);
            if (replay->stopped)
                return;
        }
        replay_input_advance(input);
    } while (input->head && input->head_unix_ns <= until_unix_ns);
}

/* Sends the input's head, and then the calls that the view will not list, as their order does not matter. */
static void play_input_in_order(struct replay *replay, struct replay_input *input)
{
    do
        play_input(replay, input, 0);
    while (input->head && input->head_unix_ns <= replay->report_unix_ns && !replay->stopped &&
           window_hides_call(&input->window, input->head));
}

/* Where the order does not matter, each recording is read up to the end of the interval before the next one
 * is. Its state then stays in the CPU's cache, and without -i only one recording's blocks are in memory. */
static void play(struct replay *replay)
{
    struct input_queue *queue = &replay->queue;
    while (queue->count && !replay->stopped) {
        struct replay_input *input = queue->items[0].input;
        if (input->head->type == RECORD_START)
            replay_input_advance(input);
        else if (input->head_unix_ns > replay->report_unix_ns && replay->report_unix_ns < replay->to_unix_ns)
            report_up_to(replay, input->head_unix_ns);
        else if (replay->needs_order && queue->count > 1)
            play_input_in_order(replay, input);
        else
            play_input(replay, input, replay->report_unix_ns);
        input_queue_update(queue);
        if (!input->head)
            start_following(replay, input);
    }
}

static bool say_window_is_empty(const struct replay *replay)
{
    const struct replay_input *first = replay->inputs.items[0];
    const struct capture_info *source = reader_source(first->reader);
    say("kfdprof: nothing was recorded between --from and --to. The capture of %s began at %s; `kfdprof -r "
        "FILE` shows how long it is.",
        first->name, AS_DATE(wall_clock_date_ns(source, source->start_ns)));
    return false;
}

static void say_filter_notes(const struct replay *replay)
{
    const struct options *options = replay->run->options;
    const struct input_list *inputs = &replay->inputs;
    const struct capture_info **sources = mem_alloc(inputs->count, sizeof(*sources));
    for (size_t i = 0; i < inputs->count; i++)
        sources[i] = reader_source(inputs->items[i]->reader);
    struct buf notes = {0};
    gpu_notes_text(&notes, &options->user_filter.gpus, sources, inputs->count);
    filter_notes_unmatched(&notes, &replay->notes);
    filter_notes_left_out(&notes, &replay->notes);
    if (notes.size && options->view == VIEW_DIFF)
        say("In %s:", inputs->items[0]->file);
    say_and_free(&notes);
    free(sources);
}

static bool check_result(const struct replay *replay)
{
    const struct options *options = replay->run->options;
    bool reached_from = replay->stopped || (!options->from.kind && !options->to.kind);
    bool matched = replay->stopped || process_filter_accepts_all(&options->request.processes);
    for (size_t i = 0; i < replay->inputs.count; i++) {
        replay_input_warn_stepped(replay->inputs.items[i], options, replay->inputs.count > 1);
        reached_from |= replay->inputs.items[i]->window.reached_from;
        matched |= replay->inputs.items[i]->window.filter.has_matched;
    }
    if (signals_seen().count) {
        say("kfdprof: interrupted before the end of the recording.");
        return false;
    }
    if (!reached_from)
        return say_window_is_empty(replay);
    if (!matched)
        say("No process in %s passes -p, --comm and --cgroup. `kfdprof --all -r FILE` shows the processes "
            "that it has.",
            replay->inputs.count == 1 ? replay->inputs.items[0]->name : "the recordings");
    else if (!replay->stopped)
        say_filter_notes(replay);
    return true;
}

bool replay_play(struct replay *replay, struct tracker *tracker)
{
    replay->tracker = tracker;
    bool all_files = true;
    for (size_t i = 0; i < replay->inputs.count; i++)
        all_files &= replay->inputs.items[i]->is_file;
    replay->needs_order = !all_files || replay->run->options->view == VIEW_TRACE;
    /* Catch signals, so that Ctrl-C leaves existing output files unchanged. Do not catch them when reading a
     * pipe, because that read could block forever. */
    if (all_files && replay->run->options->view != VIEW_DIFF)
        signals_catch();
    start(replay);
    play(replay);
    const bool ok = !replay->run->failed && check_result(replay);
    replay->run->failed |= !ok;
    return ok;
}

void replay_run(struct run *run)
{
    struct replay *replay = replay_open(run, run->options->recordings);
    if (replay && replay_play(replay, &run->tracker))
        run_finish(run);
    run_close(run);
    replay_close(replay);
}
