/* kfdprof diff. */
#include "analysis/profile/profile.h"
#include "format/losses.h"
#include "format/report/findings_text.h"
#include "replay/replay.h"
#include "run/say.h"
#include "views/diff/diff_writers.h"
#include "views/views.h"

struct side_reader {
    struct profile *profile;
    struct diff_programs *programs;
};

static void add_program(const struct side_reader *reader, const struct tracked_process *tracked)
{
    if (tracked->is_selected && tracked->process->pid)
        diff_programs_add(reader->programs, tracked->process);
}

static void on_event(void *self, const struct event *event)
{
    const struct side_reader *reader = self;
    profile_add(reader->profile, event);
    if (event->type == EVENT_FORGET)
        add_program(reader, event->tracked);
}

static struct report *report_of(struct replay *replay, const struct options *options,
                                struct diff_programs *programs)
{
    struct side_reader reader = {.programs = programs};
    struct tracker tracker = {.listener = {.on_event = on_event, .self = &reader}};
    reader.profile = profile_new(&tracker, options->by, options->max_processes);
    struct report *report =
        replay_play(replay, &tracker) ? profile_report(reader.profile, &tracker.lost) : NULL;
    for (const struct tracked_process *tracked = tracker.processes; tracked; tracked = tracked->hh.next)
        add_program(&reader, tracked);
    profile_free(reader.profile);
    tracker_clear(&tracker);
    return report;
}

static void write_diff(struct run *run, const struct diff *diff)
{
    const char *const *names = run->options->operands.items;
    struct sink *const *sinks = run->sinks;
    if (sinks[OUTPUT_CSV])
        diff_csv(&sinks[OUTPUT_CSV]->buf, diff);
    if (sinks[OUTPUT_JSON])
        diff_json(&sinks[OUTPUT_JSON]->buf, diff, names);
    if (sinks[OUTPUT_TEXT]) {
        const struct style style = run_style(run);
        diff_text(&sinks[OUTPUT_TEXT]->buf, diff, names, &style);
        run_flush_report(run);
        return;
    }
    struct buf notes = {0};
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
            if (diff->reports[side]->lost.counts[kind]) {
                buf_str(&notes, side == DIFF_A ? "A: " : "B: ");
                losses_sentence(&notes, kind, diff->reports[side]->lost.counts[kind]);
                buf_char(&notes, '\n');
            }
        }
    }
    struct buf counts = {0};
    if (findings_count_text(&counts, &diff->own_findings[DIFF_B]))
        buf_printf(&notes, "New in B: %s.\n", buf_text(&counts));
    buf_free(&counts);
    if (diff->above_count)
        diff_verdict(&notes, diff);
    say_and_free(&notes);
}

/* --fail-above must not succeed just because a recording is empty or incomplete. */
static bool has_enough_data(const struct diff *diff, const char *const *names)
{
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        const struct report *report = diff->reports[side];
        if (!report->calls || report->lost.counts[LOSS_BLOCKS]) {
            say("kfdprof: --fail-above cannot compare: %s %s. Record it again, or check the filters.",
                names[side], report->calls ? "is incomplete" : "has no calls");
            return false;
        }
    }
    return true;
}

int view_diff(struct run *run)
{
    const struct options *options = run->options;
    const struct threshold threshold = options->fail_above;
    struct replay *replays[DIFF_SIDES] = {0};
    struct report *reports[DIFF_SIDES] = {0};
    struct diff_programs programs[DIFF_SIDES] = {0};
    for (size_t side = 0; side < DIFF_SIDES && !run->failed; side++)
        replays[side] = replay_open(run, (struct string_list){options->operands.items + side, 1});
    for (size_t side = 0; side < DIFF_SIDES && !run->failed; side++)
        reports[side] = report_of(replays[side], options, &programs[side]);
    int status = STATUS_FAILED;
    if (!run->failed) {
        struct diff *diff = diff_new(reports[DIFF_A], reports[DIFF_B]);
        memcpy(diff->programs, programs, sizeof(programs));
        if (threshold.is_set)
            diff_apply_threshold(diff, threshold.percent);
        write_diff(run, diff);
        run_finish(run);
        status = diff->above_count ? STATUS_ABOVE_THRESHOLD : STATUS_OK;
        if (threshold.is_set && !status && !has_enough_data(diff, options->operands.items))
            status = STATUS_FAILED;
        diff_free(diff);
    }
    for (size_t side = 0; side < DIFF_SIDES; side++) {
        diff_programs_clear(&programs[side]);
        report_free(reports[side]);
        replay_close(replays[side]);
    }
    return status;
}
