/* The tracker's part for the records about the driver as a whole, and for refusals. */
#pragma once

#include "analysis/tracker/tracker.h"

/* Returns the latest process with this PID that passes the filters and is not forgotten, or null. */
struct tracked_process *tracker_find_pid(const struct tracked_source *source, uint32_t pid);
/* Takes a MESSAGE, RESET, HOLDER or GPU_USE. */
void track_driver_record(const struct tracker *tracker, struct tracked_source *source,
                         const struct record *record, bool is_shown);
/* Shows the messages whose calls were lost. */
void track_driver_tick(const struct tracker *tracker, struct tracked_source *source,
                       const struct record *tick, bool is_shown);
/* Returns false if the process has had this refusal before. A runtime asks many times. */
bool track_refusal(struct tracked_process *tracked, const struct refusal *refusal);
