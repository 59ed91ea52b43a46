#include "run/live_filter.h"

#include "base/hash.h"
#include "run/filter/gpu_notes.h"
#include "run/say.h"

struct recorded_process {
    struct process *process;
    bool has_passed;    /* one of its records is in the recording */
    bool has_lost_call; /* one of its calls is not, because of --rank or --job */
    UT_hash_handle hh;
};

struct live_filter live_filter_new(struct run *run)
{
    return (struct live_filter){.run = run, .notes.filter = &run->options->user_filter};
}

static struct recorded_process *get_or_add(struct live_filter *filter, struct process *process)
{
    struct recorded_process *recorded;
    HASH_FIND_PTR(filter->processes, &process, recorded);
    if (!recorded) {
        recorded = mem_alloc(1, sizeof(*recorded));
        recorded->process = process;
        HASH_ADD_PTR(filter->processes, process, recorded);
    }
    return recorded;
}

static bool belongs_in_recording(struct live_filter *filter, const struct record *record,
                                 enum visibility visibility)
{
    struct process *process = record->process;
    struct recorded_process *recorded = get_or_add(filter, process);
    recorded->has_passed |= visibility == VISIBILITY_SHOWN && !filters_ignore(record);
    if (visibility != VISIBILITY_SHOWN && (record->type == RECORD_CALL || record->type == RECORD_TALLY))
        recorded->has_lost_call |= !user_filter_accepts_process(filter->notes.filter, process);
    if (recorded->has_passed && recorded->has_lost_call && !(process->flags & PROCESS_PARTLY_RECORDED)) {
        process->flags |= PROCESS_PARTLY_RECORDED;
        process->revision++;
    }
    /* A partial ledger needs the driver's totals, which stand in for the missing calls. */
    const bool belongs =
        recorded->has_passed && (visibility == VISIBILITY_SHOWN || record->type == RECORD_USAGE);
    if (record->type == RECORD_FORGET) {
        HASH_DEL(filter->processes, recorded);
        free(recorded);
    }
    return belongs;
}

static void consume_filtered(void *self, const struct record *record)
{
    struct live_filter *filter = self;
    const enum visibility visibility = user_filter_visibility(filter->notes.filter, record);
    filter_notes_add(&filter->notes, record, true);
    if (!record->process || !filter->run->options->outputs[OUTPUT_RECORDING] ||
        belongs_in_recording(filter, record, visibility))
        run_consume(filter->run, record, visibility);
}

static void consume_all(void *run, const struct record *record)
{
    run_consume(run, record, VISIBILITY_SHOWN);
}

struct consumer live_filter_consumer(struct live_filter *filter)
{
    return user_filter_is_set(filter->notes.filter) ? (struct consumer){consume_filtered, filter}
                                                    : (struct consumer){consume_all, filter->run};
}

bool live_filter_check_gpus(const struct live_filter *filter, const struct capture_info *source)
{
    const struct gpu_choices *gpus = &filter->notes.filter->gpus;
    bool has_only_ids = true;
    for (size_t i = 0; i < gpus->count; i++)
        has_only_ids &= gpus->items[i].kind == GPU_CHOICE_ID;
    struct buf text = {0};
    const bool are_known = gpu_notes_text(&text, gpus, &source, 1);
    /* `serve` waits for a driver that is not loaded yet. */
    const bool may_start =
        are_known || (!source->gpu_count && (has_only_ids || filter->run->options->request.as_service));
    struct buf lines = {0};
    buf_str(&lines, are_known ? "" : (may_start ? "kfdprof: warning: " : "kfdprof: "));
    buf_add(&lines, text.data, text.size);
    buf_free(&text);
    say_and_free(&lines);
    return may_start;
}

void live_filter_say_progress(struct live_filter *filter)
{
    const uint64_t left_out = filter->notes.unread_processes + filter->notes.calls_of_other;
    if (!left_out || left_out < 2 * filter->said_left_out)
        return;
    filter->said_left_out = left_out;
    struct buf lines = {0};
    filter_notes_left_out(&lines, &filter->notes);
    say_and_free(&lines);
}

void live_filter_say_result(const struct live_filter *filter)
{
    struct buf lines = {0};
    filter_notes_unmatched(&lines, &filter->notes);
    filter_notes_left_out(&lines, &filter->notes);
    say_and_free(&lines);
}

void live_filter_clear(struct live_filter *filter)
{
    HASH_DRAIN(filter->processes, recorded)
        free(recorded);
    filter_notes_clear(&filter->notes);
}
