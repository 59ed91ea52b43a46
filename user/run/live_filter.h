/* Applies --rank, --job, --gpu and --errno to a live capture's records, on their way to the run. A hidden
 * record still updates the tracker, as on a recording. But if the run makes a recording, the record is
 * dropped, so that the file holds only what passed and replays to the same output. */
#pragma once

#include "run/filter/filter_notes.h"
#include "run/run.h"

struct live_filter {
    struct run *run;
    struct filter_notes notes;
    struct recorded_process *processes; /* only while recording, until they are forgotten */
    uint64_t said_left_out;
};

struct live_filter live_filter_new(struct run *run);
/* The consumer for the capture. The filter must not move after this. */
struct consumer live_filter_consumer(struct live_filter *filter);
/* Says what --gpu means on this machine. Returns false if the run should not start. */
bool live_filter_check_gpus(const struct live_filter *filter, const struct capture_info *source);
/* For a run that may never end: says what was left out as unknown, each time that the amount has doubled. */
void live_filter_say_progress(struct live_filter *filter);
/* For the end of a run: says what matched nothing, and what was left out as unknown. */
void live_filter_say_result(const struct live_filter *filter);
void live_filter_clear(struct live_filter *filter);
