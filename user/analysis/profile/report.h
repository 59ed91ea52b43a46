/* A report is what the default view shows: a summary for each group of processes, the losses and the
 * findings. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/findings/peers.h"
#include "analysis/profile/grouping.h"
#include "analysis/stats/driver_log.h"
#include "analysis/stats/summary.h"
#include "record/wall_clock.h"

struct report {
    uint32_t by;
    uint64_t start_unix_ns;
    uint64_t end_unix_ns;
    /* The same two moments, by the wall clock of the source that ran last. */
    struct date_range dates;
    /* The sources that ran in this time, earliest first. */
    const struct capture_info **sources;
    size_t source_count;
    bool is_merged; /* the run has several sources, even if this time does not */
    /* Sorted by the time spent in calls other than waits, largest first. Each holds a reference to its
     * process. */
    struct summary **groups;
    size_t group_count;
    uint64_t calls;
    uint64_t failed;
    uint64_t expected; /* the part of `failed` that healthy runtimes make too */
    uint64_t in_progress;
    uint64_t listeners; /* the part of `in_progress` that is the waits of the runtime's listeners */
    /* The processes of all the groups, without "other". The report holds a reference to each. */
    struct tracked_process **processes;
    size_t process_count;
    /* One for each source whose driver logged anything, earliest source first. */
    struct driver_log *logs;
    size_t log_count;
    struct losses lost;
    /* The calls that are counted under "other" because there were more than `max_processes` processes. */
    uint64_t overflow_calls;
    size_t max_processes;
    struct findings findings;
    /* These are used only while the report is built. report_finish frees them. */
    struct group_index *index;
    struct peers peers;
};

struct report *report_new(uint32_t by);
void report_free(struct report *report);
/* Adds one process's summary to its group. If the group is new, this moves the contents and leaves `summary`
 * empty. */
void report_add(struct report *report, struct summary *summary);
/* Computes the totals, compares peers, and sorts everything. Call it once, after the last report_add. */
void report_finish(struct report *report);
/* Returns the groups in the order of their findings, and then in the report's order. The caller frees it. */
const struct summary **report_worst_first(const struct report *report);

/* Returns whether all the processes of a group have the same value for this key of enum grouping. */
static inline bool report_shares(const struct report *report, uint32_t grouping)
{
    return report->by & (BY_PROCESS | grouping);
}

/* Returns whether all the processes of a group are on the same host. */
static inline bool report_has_host(const struct report *report)
{
    return !report->is_merged || report_shares(report, BY_HOST | BY_GPU);
}
