/* A run is one execution of kfdprof. It connects these parts:
 *   source   produces records: the probes (run/live.h) or recordings (replay/replay.h)
 *   tracker  turns the records into events
 *   view     what the user asked to see: the default report, `trace`, `top` and so on
 *   output   one result in one format: the text, --csv, --json and so on (enum output_id)
 *   sink     the buffer and the file of one output
 *   stage    a set of callbacks that receives the events and writes to sinks */
#pragma once

#include "analysis/profile/profile.h"
#include "run/options/options.h"
#include "run/sink.h"

/* The view is a stage, and so are --html, --perfetto, --folded and --record. Each puts this struct first in
 * its own struct. Every callback may be null. */
struct stage {
    struct run *run; /* set by run_add */
    /* If the stage has a profile, the run adds every event to it, and frees it. */
    struct profile *profile;
    void (*on_event)(struct stage *stage, const struct event *event);
    /* Receives every record before the tracker does. Only the recorder and `serve --history` need this. */
    void (*on_record)(struct stage *stage, const struct record *record);
    /* Called when an interval of -i ends. */
    void (*report)(struct stage *stage);
    /* Called when all sources have ended. */
    void (*finish)(struct stage *stage);
    /* Frees what the stage owns. The run then frees the stage itself. */
    void (*destroy)(struct stage *stage);
    /* Live only: called after the probes are attached and before they start. An error ends the run. */
    int (*attached)(struct stage *stage, struct error *error);
    /* Live only: called after each pass over the ring, at least eight times a second. Returning true ends the
     * run. */
    bool (*idle)(struct stage *stage);
    /* If `has_fd` is set, `idle` is also called as soon as `fd` is readable. */
    bool has_fd;
    int fd;
};

enum {
    RUN_MAX_STAGES = 6,
};

struct run {
    const struct options *options;
    const struct account *sudo_user;          /* the user who called sudo, or null */
    struct sink *sinks[OUTPUT_COUNT];         /* null for an output that this run does not have */
    struct stage *stages[RUN_MAX_STAGES + 1]; /* a null ends the list */
    size_t stage_count;
    struct tracker tracker;
    bool has_view; /* there is a stage other than the recorder */
    /* A stage or a source has printed an error, so the exit status is 1. */
    bool failed;
    bool finished;
};

/* Opens the outputs, and returns an exit status. On failure, it prints the error. */
int run_open(struct run *run, const struct options *options, const struct account *sudo_user);
void run_add(struct run *run, struct stage *stage);
/* Passes a record of the live source to the recorder and the tracker. */
void run_consume(struct run *run, const struct record *record, enum visibility visibility);
/* Flushes every sink. Returns false if any of them has failed. */
bool run_flush(struct run *run);
/* Calls each stage's `finish`. Every source's capture_info must still be valid. */
void run_finish(struct run *run);
/* Destroys the stages, closes the outputs, and returns STATUS_OK or STATUS_FAILED. Existing files are
 * replaced only if the run finished without a failure. */
int run_close(struct run *run);
/* Returns the style of the text output. */
struct style run_style(const struct run *run);
/* Flushes a finished report from the text output's buffer. If that fails, it prints the report on standard
 * output or standard error, so that the report is not lost. */
void run_flush_report(struct run *run);
/* Whether a write to standard output has failed for a reason other than a closed pipe. */
bool run_stdout_failed(const struct run *run);
