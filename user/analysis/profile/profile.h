/* A profile adds up the tracker's events for each process, and turns the totals into a report. */
#pragma once

#include "analysis/profile/report.h"
#include "analysis/tracker/tracker.h"

struct profile;

/* `by` is a mask of enum grouping. Processes beyond `max_processes` in one report count under "other". */
struct profile *profile_new(const struct tracker *tracker, uint32_t by, size_t max_processes);
void profile_free(struct profile *profile);
void profile_add(struct profile *profile, const struct event *event);
/* Returns a report of everything since the last report, and resets the totals. `lost` is the tracker's total
 * for that time. The caller frees the report. */
struct report *profile_report(struct profile *profile, const struct losses *lost);
/* For a profile that has made no report. It also covers the sources that ended in earlier intervals. */
struct report *profile_report_whole_run(struct profile *profile);
