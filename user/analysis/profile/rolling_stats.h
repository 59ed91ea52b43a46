/* Statistics for `top` and `serve`, which may run for days. A group accumulates from one report to the next.
 * The number of groups is limited, and a group is dropped some time after its last process has exited. */
#pragma once

#include "analysis/profile/group_holdings.h"
#include "analysis/profile/report.h"
#include "analysis/tracker/tracker.h"
#include "base/buf.h"

enum {
    ROLLING_RECENT_FAILURES = 8,
};

/* The calls in one report that failed with the same ioctl and errno. */
struct recent_failure {
    uint64_t unix_ns;
    uint64_t count;
    uint32_t nr;
    uint32_t error;
    bool is_expected;       /* all of them are */
    struct record *example; /* or null */
};

/* The calls of one ioctl and errno that were expected in their own report. Unlike the count that
 * failure_expected_calls derives from a total, it never falls. */
struct expected_count {
    uint32_t nr;
    uint32_t error;
    uint64_t count;
};

struct rolling_group {
    /* The identity that the group's processes share. PID 0 is "other", for all that exceeded the limits. */
    struct process *process;
    uint32_t gpu_id;
    uint64_t serial; /* a unique id that is never reused */
    /* The statistics since the group was created, and those of the last report. In both, the calls in
     * progress are those of the last report. */
    struct summary total;
    struct summary latest;
    uint64_t faults; /* summed over the reports, with those that a report left out of its list */
    struct recent_failure recent[ROLLING_RECENT_FAILURES]; /* the newest first */
    size_t recent_count;
    struct expected_count *expected;
    size_t expected_count;
    uint64_t out_of_memory; /* how often a report had a process that gave up on an allocation */

    size_t live_processes;
    uint64_t live_bytes;
    bool bytes_are_partial;
    struct group_holdings holdings;

    uint64_t seen_unix_ns;
    struct buf key;
    UT_hash_handle hh;
};

struct rolling_limits {
    size_t groups;
    /* Each group has a row for each ioctl, and for each pair of ioctl and errno. This limits the rows of all
     * groups together. "other" counts toward neither limit. */
    size_t rows;
    uint64_t linger_ns;
};

/* Zero it, and set `by` and `limits`. */
struct rolling_stats {
    uint32_t by;
    struct rolling_limits limits;
    /* The serial of a group that must not be dropped, or 0. */
    uint64_t pinned;

    struct rolling_group *groups;      /* in the order of creation */
    const struct capture_info *source; /* null before the first report */
    /* The end and the duration of the last report. */
    uint64_t end_unix_ns;
    uint64_t end_date_ns;
    uint64_t interval_ns;
    struct losses lost; /* since the run began */
    /* The calls that are counted under "other" because of the limits here or in a report. */
    uint64_t overflow_calls;
    uint64_t gpu_resets; /* that have begun */

    uint64_t last_serial;
    size_t group_count;
    size_t row_count;
};

void rolling_stats_clear(struct rolling_stats *rolling);
/* Adds a report. It must have a single source, and be grouped by the same keys. */
void rolling_stats_add(struct rolling_stats *rolling, const struct report *report,
                       const struct tracker *tracker);
/* Returns null if the group has been dropped. */
const struct rolling_group *rolling_stats_find(const struct rolling_stats *rolling, uint64_t serial);
/* Returns null if the process has no group for this GPU. `gpu_id` is 0 unless the groups are by GPU. */
const struct rolling_group *rolling_stats_group_of(const struct rolling_stats *rolling,
                                                   const struct process *process, uint32_t gpu_id);
/* Treats the process as active in the last report, so that its group stays, or is added again. Returns that
 * group, which is "other" if there is no room. */
const struct rolling_group *rolling_stats_keep(struct rolling_stats *rolling, struct process *process);
/* Returns the oldest call in progress of the threads in this role, or null. PLAN_NUMBERS matches any ioctl.
 */
const struct record *rolling_group_oldest_call(const struct rolling_group *group, uint32_t nr,
                                               enum thread_role role);
/* Returns how many calls of one of the group's failures were expected. */
uint64_t rolling_group_expected_calls(const struct rolling_group *group, const struct failure *failure);
