/* Replays recordings for -r and for diff. It merges them by wall-clock time, and applies the filters. */
#pragma once

#include "run/run.h"

struct replay;

/* If a file cannot be read, this prints the error, marks the run as failed, and returns null. */
struct replay *replay_open(struct run *run, struct string_list files);
/* Sends every START to the tracker, then the other records, and ends each interval of -i. If it is
 * interrupted, if a later recording in a pipe cannot be read, or if --from and --to select nothing, it prints
 * why, marks the run as failed, and returns false. */
bool replay_play(struct replay *replay, struct tracker *tracker);
/* Also frees each recording's capture_info. Accepts null. */
void replay_close(struct replay *replay);
/* Does a whole run with -r: replays the recordings, and then finishes and closes the run. */
void replay_run(struct run *run);
