/* The findings that `top` and `serve` show. An interval of one second is enough to see a fault or a death,
 * but too short to judge a rate or to compare ranks. So a second profile covers a longer window. Its findings
 * replace those of the window's intervals, which also joins a cause to a consequence that came in a later
 * interval. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/profile/rolling_stats.h"

enum {
    RECENT_MAX_FINDINGS = 256,
};

struct recent_finding {
    struct finding *finding; /* an error or a warning, which has an owner */
    uint64_t unix_ns;        /* the end of the report that had it */
    uint64_t span_ns;        /* the duration of that report */
    bool awaits_window;      /* it is from an interval of the window that has not ended */
    /* The groups that it marks, with its process's own first. None if it is about the whole host. */
    uint64_t *serials;
    size_t serial_count;
};

/* Zero it, and set `window` to a profile by process. */
struct recent_findings {
    struct profile *window;
    /* A group stays while it has a finding. Otherwise a finding is left with no group if that is dropped. */
    bool keeps_groups;
    uint64_t window_ns;           /* the time that `window` has covered so far */
    struct recent_finding *items; /* the worst first */
    size_t count;
    /* When a finding was last dropped for lack of room, or 0 if it would have expired by now. */
    uint64_t dropped_unix_ns;
    bool window_overflowed; /* the last one had too many processes to judge them all */
};

void recent_findings_clear(struct recent_findings *findings);
/* Call it after rolling_stats_add. It moves findings out of the interval's report. */
void recent_findings_update(struct recent_findings *findings, struct report *interval,
                            struct rolling_stats *rolling);
bool recent_finding_marks(const struct recent_finding *kept, const struct rolling_group *group);
/* Returns the group's worst finding about this ioctl, or null. PLAN_NUMBERS matches any finding. */
const struct recent_finding *recent_findings_worst(const struct recent_findings *findings,
                                                   const struct rolling_group *group, uint32_t nr);
