/* The tracker turns the sources' records into events for the views. It keeps the state that spans records:
 * each process's ledger and evictions, each source's calls in progress, and the loss totals. */
#pragma once

#include "analysis/tracker/events.h"
#include "analysis/tracker/hang_samples.h"
#include "analysis/tracker/tracked_source.h"

/* Replay's filters choose this for each record. A hidden record still updates the tracker's state. */
enum visibility {
    VISIBILITY_SHOWN,
    /* The record is hidden, but its process passes the filters. */
    VISIBILITY_RECORD_HIDDEN,
    VISIBILITY_PROCESS_HIDDEN,
};

struct tracked_process {
    struct process *process;
    struct tracked_source *source;
    struct ledger *ledger;
    struct eviction_state eviction;
    struct listeners listeners;
    struct shortages shortages;
    /* After a signal or a non-zero code, the process keeps the samples of its last tick. */
    struct hang_samples hang;
    /* The latest reading in which its use of VRAM had outgrown its ledger, or null. */
    struct gpu_holders *outgrown;
    uint64_t *refusals; /* a key for each that it has had */
    size_t refusal_count;
    struct process_exit exit; /* zeroed until it exits */
    /* It has a rank only because it inherited the variables of that rank's process. */
    bool is_rank_child;
    /* The process has used KFD, and has passed the process filters. */
    bool is_selected;
    /* The process exited before the current interval, or before --from. */
    bool exited_earlier;
    bool is_forgotten;

    bool has_process_event;
    uint32_t emitted_revision;
    uint32_t references;
    /* The links of the source's `processes`. */
    struct tracked_process *prev;
    struct tracked_process *next;
    UT_hash_handle hh;
};

struct tracker_listener {
    void (*on_event)(void *self, const struct event *event);
    /* Called when an interval of -i has ended. It may be null. */
    void (*on_interval)(void *self);
    void *self;
};

/* Zero it, and set `listener`. Views only read it. */
struct tracker {
    struct tracker_listener listener;
    /* There are several sources. Set it before the first START if that is known. */
    bool is_merged;
    struct tracked_source **sources; /* in the order of their STARTs */
    size_t source_count;
    /* The sources that the current interval covers: they have begun, and did not end in an earlier interval.
     * Work that is done at each interval uses this list, so that it does not grow with the other sources. */
    struct tracked_source *current;
    struct tracked_process *processes; /* in the order of their first records, until they are forgotten */
    struct losses lost;
    struct losses lost_in_interval;

    /* The argument of tracker_end_interval while that calls the listener. Otherwise 0. */
    uint64_t interval_end_unix_ns;
    struct tracked_process *latest;
    struct tracked_source *sources_by_info;
    size_t begun_count; /* the first so many of `sources` have been added to `current` */
};

void tracker_clear(struct tracker *tracker);
void tracker_add(struct tracker *tracker, const struct record *record, enum visibility visibility);
/* Adds a TICK at --from or an END at --to, which the recording itself does not have. The calls in progress
 * come from the latest set, with the durations that they had at this record's time. */
void tracker_add_boundary(struct tracker *tracker, const struct record *tick);
/* Ends an interval for all sources, at a time that need not match any tick. */
void tracker_end_interval(struct tracker *tracker, uint64_t unix_ns);
/* Both return the moment up to which every call has been added: as capture_unix_ns does, and as a date. */
uint64_t tracker_now_unix_ns(const struct tracker *tracker);
uint64_t tracker_now_date_ns(const struct tracker *tracker);
/* Returns null for a process that has had no record, or that is forgotten. */
struct tracked_process *tracker_find(const struct tracker *tracker, const struct process *process);

/* A view takes a reference so that it can read the ledger's totals after the process is forgotten. */
struct tracked_process *tracked_process_hold(struct tracked_process *tracked);
void tracked_process_release(struct tracked_process *tracked);

/* The fault takes no references. Its process and stack are valid until the process's next record. */
struct fault fault_of(const struct ledger *ledger, const struct record *wait,
                      const struct abi_exception *exception);
