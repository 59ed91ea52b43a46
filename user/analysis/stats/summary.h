/* A summary has the statistics of one process, or of one group of processes, for the time of one report. */
#pragma once

#include "plan.h"

#include "analysis/stats/driver_work.h"
#include "analysis/stats/failures.h"
#include "analysis/stats/histogram.h"
#include "analysis/stats/slow_calls.h"
#include "analysis/tracker/events.h"

enum {
    SUMMARY_MAX_SLOWEST = 5,
    SUMMARY_MAX_FAULTS = 8,
};

struct ioctl_stats {
    uint32_t nr;
    uint32_t plan_flags;
    struct histogram latency;
    uint64_t failed;
    uint64_t interrupted; /* by a signal, which does not count as a failure */
    uint64_t in_progress;
    /* The total size and duration of the successful memory calls whose size is known, and the number of those
     * whose size is unknown. */
    uint64_t bytes;
    uint64_t bytes_ns;
    uint64_t unsized;
};

struct slow_call {
    struct record *call;
    struct ledger_bytes memory;
};

/* A zeroed summary is empty. */
struct summary {
    /* For a group, `process` is the first process that was added. `gpu_id` is set only with --by gpu. */
    struct process *process;
    size_t process_count;
    uint32_t gpu_id;
    uint64_t start_unix_ns;
    uint64_t end_unix_ns;

    /* In a report's group: the position of its first error or warning among the findings, from 1; or 0. */
    size_t first_problem;
    struct process_exit exit; /* it means nothing in a group of several processes */

    struct ioctl_stats *ioctls;
    size_t ioctl_count;
    /* WAIT_EVENTS, which is also in `ioctls`, split by the role of the thread. */
    struct ioctl_stats waits[ROLE_COUNT];
    struct failures failures;
    /* The slowest calls that have records, and the max latency of the tallied calls. Neither includes
     * waits. */
    struct slow_call slowest[SUMMARY_MAX_SLOWEST];
    size_t slowest_count;
    uint64_t slowest_tallied_ns;
    struct slow_calls slow;
    struct record_list at_start; /* the calls in progress when tracing began */
    struct record_list at_end;
    struct eviction_stats evictions[EVICTION_TRIGGERS];
    struct driver_work work;
    bool still_evicted;
    struct fault *faults;
    size_t fault_count;
    uint64_t faults_left_out;
    uint64_t opens;
    /* The time in which the process was busy but made no calls, and the CPU time that it used then. */
    uint64_t busy_ns;
    uint64_t busy_cpu_ns;

    uint16_t positions[PLAN_NUMBERS]; /* by ioctl number: its index in `ioctls` plus 1, or 0 */
};

struct summary_totals {
    uint64_t calls;
    uint64_t failed;
    uint64_t expected; /* the part of `failed` that healthy runtimes make too */
    uint64_t work_ns;
    uint64_t wait_ns; /* without the waits of the runtime's listeners */
    struct eviction_stats evictions;
};

void summary_clear(struct summary *summary);
/* Returns the ioctl's statistics, and adds them if they are missing. */
struct ioctl_stats *summary_ioctl(struct summary *summary, uint32_t nr);
/* Returns null if the summary has no such calls. */
const struct ioctl_stats *summary_find(const struct summary *summary, uint32_t nr);
/* Takes the EVENT_CALL of a KFD ioctl. */
void summary_add_call(struct summary *summary, const struct event *event);
void summary_add_tally(struct summary *summary, const struct event *event);
/* Adds a call that is in progress at the end. */
void summary_add_in_progress(struct summary *summary, const struct record *call);
void summary_add_fault(struct summary *summary, const struct fault *fault);
/* `more` has one item for each trigger. */
void summary_add_evictions(struct summary *summary, const struct eviction_stats *more);
/* Adds the statistics of `more`. It does not change `process`, `process_count` or `gpu_id`. */
void summary_merge(struct summary *summary, const struct summary *more);
/* Sorts every list for display. The ioctls go by total time, with waits last. */
void summary_sort(struct summary *summary);
struct summary_totals summary_totals(const struct summary *summary);
/* Returns how many of the ioctl's failed calls are expected. */
uint64_t summary_expected_calls(const struct summary *summary, uint32_t nr);
bool summary_is_empty(const struct summary *summary);
/* Returns the bytes per second of time spent in the calls, or 0 if there are no bytes. */
uint64_t ioctl_bytes_per_second(const struct ioctl_stats *stats);
