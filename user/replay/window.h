/* A window is the time from --from to --to. It passes one recording to the tracker until --to, and marks as
 * hidden the records that are before --from or that fail the filters. A call counts at the time when it
 * returned. */
#pragma once

#include "replay/filter.h"

/* Zero it, and set the first five members. */
struct window {
    struct tracker *tracker;
    struct filter filter;
    uint64_t from_unix_ns;
    uint64_t to_unix_ns;
    /* Use the intervals of the live run, which the recording's ticks mark. */
    bool keeps_intervals;

    /* The recording has a tick at or after --from. */
    bool reached_from;
    bool has_ended;
    const struct capture_info *source;
    /* The window on the recording's own clock. `from_ns` is 0 if the recording begins after --from. */
    uint64_t from_ns;
    uint64_t to_ns;
    bool needs_first_tick;
    struct record hidden_loss;   /* the latest loss of blocks before --from, or zero */
    struct record_list spanning; /* calls that began before --to and returned after it */
};

void window_add(struct window *window, const struct record *record);
/* Whether the record is a call that is before --from, or that fails the filters. */
bool window_hides_call(struct window *window, const struct record *record);
/* Tells the tracker that --from has been reached. Later calls do nothing. */
void window_enter(struct window *window);
void window_clear(struct window *window);
