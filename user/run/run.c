#include "run/run.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/write.h"
#include "run/options/operands.h"
#include "run/say.h"
#include "sys/terminal.h"

static bool is_input(const struct sink *sink, const struct string_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        if (sink_overwrites(sink, strcmp(files->items[i], "-") == 0 ? "/dev/stdin" : files->items[i]))
            return true;
    }
    return false;
}

static bool is_used_twice(const struct run *run, enum output_id id)
{
    const struct options *options = run->options;
    for (enum output_id other = 0; other < id; other++) {
        if (run->sinks[other] && sink_collides(run->sinks[other], run->sinks[id]))
            return true;
    }
    return is_input(run->sinks[id], options->view == VIEW_DIFF ? &options->operands : &options->recordings);
}

static void on_event(void *self, const struct event *event)
{
    const struct run *run = self;
    for (struct stage *const *stage = run->stages; *stage; stage++) {
        if ((*stage)->profile)
            profile_add((*stage)->profile, event);
        if ((*stage)->on_event)
            (*stage)->on_event(*stage, event);
    }
}

static void on_interval(void *self)
{
    const struct run *run = self;
    for (size_t i = 0; i < run->stage_count; i++) {
        if (run->stages[i]->report)
            run->stages[i]->report(run->stages[i]);
    }
}

/* Restores the terminal and the earlier output files. `say` would allocate. */
static void on_out_of_memory(void *self)
{
    const struct run *run = self;
    terminal_leave();
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++) {
        struct error error;
        if (run->sinks[id] && sink_close(run->sinks[id], false, &error))
            fprintf(stderr, "kfdprof: %s\n", error.text);
    }
}

int run_open(struct run *run, const struct options *options, const struct account *sudo_user)
{
    *run = (struct run){
        .options = options, .sudo_user = sudo_user, .tracker.listener = {on_event, on_interval, run}};
    mem_set_clean_up(on_out_of_memory, run);
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++) {
        const char *path = options->outputs[id];
        struct error error;
        if (path && sink_open(&run->sinks[id], path, sudo_user, id == OUTPUT_RECORDING, &error))
            return say_error(&error);
        if (path && is_used_twice(run, id)) {
            say("kfdprof: %s is named twice, and one use would destroy the other. Choose another name.",
                path);
            return STATUS_USAGE;
        }
        if (path && id != OUTPUT_RECORDING && sink_overwrites(run->sinks[id], path) &&
            operand_has_recording_header(path)) {
            say("kfdprof: %s is a recording, and this output would destroy it. Choose another name, or read "
                "it with -r.",
                path);
            return STATUS_USAGE;
        }
    }
    return STATUS_OK;
}

void run_add(struct run *run, struct stage *stage)
{
    assert(run->stage_count < RUN_MAX_STAGES);
    stage->run = run;
    run->stages[run->stage_count++] = stage;
    run->has_view |= !stage->on_record || stage->on_event;
}

void run_consume(struct run *run, const struct record *record, enum visibility visibility)
{
    for (size_t i = 0; i < run->stage_count; i++) {
        if (run->stages[i]->on_record)
            run->stages[i]->on_record(run->stages[i], record);
    }
    /* If the recorder is the only stage, the tracker gets no calls: nothing reads the ledgers, and they could
     * grow for days. */
    if (record->type != RECORD_CALL || run->has_view)
        tracker_add(&run->tracker, record, visibility);
}

bool run_flush(struct run *run)
{
    bool ok = true;
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++) {
        if (run->sinks[id]) {
            sink_flush(run->sinks[id]);
            ok &= !run->sinks[id]->error;
        }
    }
    return ok;
}

void run_finish(struct run *run)
{
    for (size_t i = 0; i < run->stage_count; i++) {
        if (run->stages[i]->finish)
            run->stages[i]->finish(run->stages[i]);
    }
    run->finished = true;
}

int run_close(struct run *run)
{
    while (run->stage_count) {
        struct stage *stage = run->stages[--run->stage_count];
        if (stage->destroy)
            stage->destroy(stage);
        profile_free(stage->profile);
        free(stage);
    }
    tracker_clear(&run->tracker);
    mem_set_clean_up(NULL, NULL);
    bool keep = run->finished && !run->failed;
    for (enum output_id id = 0; id < OUTPUT_COUNT && run->finished; id++) {
        if (run->sinks[id]) {
            sink_flush(run->sinks[id]);
            keep &= !run->sinks[id]->error || sink_lost_its_reader(run->sinks[id]);
        }
    }
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++) {
        struct error error;
        if (run->sinks[id] && sink_close(run->sinks[id], keep, &error))
            run->failed = say_error(&error);
        run->sinks[id] = NULL;
    }
    return run->failed ? STATUS_FAILED : STATUS_OK;
}

struct style run_style(const struct run *run)
{
    struct style style = run->sinks[OUTPUT_TEXT] ? sink_style(run->sinks[OUTPUT_TEXT]) : (struct style){0};
    style.all = run->options->all;
    style.tables_only = run->options->summary;
    return style;
}

void run_flush_report(struct run *run)
{
    struct sink *text = run->sinks[OUTPUT_TEXT];
    const size_t size = text->buf.size;
    sink_flush(text);
    if (!size || !text->error || sink_lost_its_reader(text))
        return;
    const bool stdout_is_free = strcmp(text->path, "-") != 0 && !options_take_stdout(run->options);
    write_fully(stdout_is_free ? STDOUT_FILENO : STDERR_FILENO, text->buf.data, size);
}

bool run_stdout_failed(const struct run *run)
{
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++) {
        const struct sink *sink = run->sinks[id];
        if (sink && strcmp(sink->path, "-") == 0 && sink->error && sink->error != EPIPE)
            return true;
    }
    return false;
}
