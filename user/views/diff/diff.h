/* Compares two reports, A and B, that are grouped by process name. */
#pragma once

#include "analysis/profile/report.h"
#include "views/diff/diff_programs.h"

enum diff_side {
    DIFF_A,
    DIFF_B,
    DIFF_SIDES,
};

enum diff_measure {
    DIFF_CALLS,
    DIFF_FAILED,
    DIFF_TOTAL,
    DIFF_P50,
    DIFF_P90,
    DIFF_P99,
    DIFF_MAX,
    DIFF_BYTES,
    DIFF_MEASURES,
};

enum {
    /* A smaller increase never exceeds the threshold, because a few short calls can easily take twice as long
     * by chance. */
    DIFF_NOISE_NS = 1000000,
};

/* One ioctl of all processes with one name. The values are zero on a side that has no such calls. */
struct diff_row {
    const char *comm;
    uint32_t nr;
    bool is_wait;
    uint64_t values[DIFF_SIDES][DIFF_MEASURES];
    /* The parts of `values` by the role of the thread. They are zero unless the ioctl is WAIT_EVENTS. */
    uint64_t waits[ROLE_COUNT][DIFF_SIDES][DIFF_MEASURES];
    uint64_t expected[DIFF_SIDES]; /* the part of the failed calls that healthy runtimes make too */
    bool above;                    /* the increase exceeds the threshold */
};

/* An errno that an ioctl returned in B but never in A. */
struct diff_failure {
    const char *comm;
    const struct failure *failure;
};

/* The evictions with one trigger, of all processes with one name. At least one side has some. */
struct diff_evictions {
    const char *comm;
    uint32_t trigger;
    struct eviction_stats sides[DIFF_SIDES];
};

/* A diff points into both reports, so they must outlive it. */
struct diff {
    const struct report *reports[DIFF_SIDES];
    /* The caller may fill these in, and owns them. */
    struct diff_programs programs[DIFF_SIDES];
    /* The findings that only one side has, and those of B that A has too, each with the worst first. They are
     * shallow copies. */
    struct findings own_findings[DIFF_SIDES];
    struct findings shared_findings;
    /* The GPU faults that only one side has, and the number that a side's report does not list. */
    const struct fault **own_faults[DIFF_SIDES];
    size_t own_fault_count[DIFF_SIDES];
    uint64_t faults_left_out[DIFF_SIDES];
    struct diff_evictions *evictions;
    size_t eviction_count;
    /* Sorted by the change in total time, largest first. */
    struct diff_row *rows;
    size_t row_count;
    struct diff_failure *new_failures;
    size_t new_failure_count;
    /* The names that only one side has. */
    const char **unmatched[DIFF_SIDES];
    size_t unmatched_count[DIFF_SIDES];
    /* Each side has only one process name, so the two are compared although their names differ. */
    bool renamed;
    bool has_threshold;
    double threshold_percent;
    size_t above_count;
};

static inline enum diff_side diff_other_side(enum diff_side side)
{
    return side == DIFF_A ? DIFF_B : DIFF_A;
}

/* Without calls, the percentiles and the max are undefined. */
static inline bool diff_has_value(const struct diff_row *row, enum diff_side side, enum diff_measure measure)
{
    return row->values[side][DIFF_CALLS] || measure < DIFF_P50 || measure > DIFF_MAX;
}

struct diff *diff_new(const struct report *a, const struct report *b);
void diff_free(struct diff *diff);
/* For diff_new. It fills in the lists of findings, once `reports` and `renamed` are set. */
void diff_compare_findings(struct diff *diff);
/* For diff_new. It adds the faults and evictions of the processes with one name. One group may be null. */
void diff_compare_incidents(struct diff *diff, const struct summary *const groups[DIFF_SIDES],
                            const char *comm);
/* Returns whether a side's lack of evictions means that there were none. */
bool diff_sees_evictions(const struct diff *diff, enum diff_side side);
/* Returns whether this side has the evictions, and the other is known to have none. */
bool diff_evictions_only_in(const struct diff *diff, const struct diff_evictions *evictions,
                            enum diff_side side);
/* Returns the programs of the side that names a row: B, unless only A has processes with this name. */
const struct diff_programs *diff_programs_of(const struct diff *diff, const char *comm);
/* Sorts by the change in total time, largest first. */
void diff_sort_rows(struct diff_row *rows, size_t count);
/* Marks the rows whose total time grew by more than this percentage of their time in A. If A has no calls of
 * the ioctl, the percentage is of A's time in all ioctls. */
void diff_apply_threshold(struct diff *diff, double threshold_percent);
