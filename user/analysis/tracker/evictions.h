/* Combines a process's eviction records into stops. The driver reports each eviction once for each GPU, and
 * evictions can overlap. A stop is a period in which at least one eviction is active. Each moment of a stop
 * is counted under the trigger (the driver's reason) of the latest eviction that is still active. */
#pragma once

#include "record/record.h"

enum {
    /* The driver's six triggers, and one for any that it adds later. */
    EVICTION_TRIGGERS = 7,
};

struct eviction_stats {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns; /* this trigger's largest share of any one stop */
};

/* A zeroed state means that the process's queues are running. */
struct eviction_state {
    uint64_t depth;  /* active evictions */
    uint32_t device; /* the GPU that began the stop; other GPUs' records are ignored */
    struct active_trigger {
        uint64_t count;
        uint64_t order; /* highest for the trigger that evicted last */
        uint64_t share_ns;
        /* Of its latest eviction. */
        struct eviction_origin origin;
        uint64_t time_ns;
    } triggers[EVICTION_TRIGGERS];
    uint64_t last_order;
    uint32_t seen;             /* a bit for each trigger that has evicted, in any stop */
    uint64_t since_ns;         /* the stop's start */
    uint64_t counted_until_ns; /* `share_ns` includes the time up to here */
};

enum eviction_step {
    /* The record repeats another GPU's, ends one of several active evictions, or ends an eviction that began
     * before tracing. */
    EVICTION_NO_EVENT,
    EVICTION_BEGAN,
    EVICTION_NESTED,
    /* The queues run again. The state still describes the stop that ended. */
    EVICTION_ENDED,
};

/* Both add to `stats`, which has one item for each trigger. eviction_add_time adds the stopped time up to
 * `now_ns`, which a report in the middle of a stop needs. */
enum eviction_step eviction_step(struct eviction_state *state, const struct record *record,
                                 struct eviction_stats *stats);
void eviction_add_time(struct eviction_state *state, uint64_t now_ns, struct eviction_stats *stats);
/* Returns the trigger with the largest share of the stop. */
uint32_t eviction_main_trigger(const struct eviction_state *state);
/* Returns "SVM", "USERPTR", "TTM", "SUSPEND", "CRIU_CHECKPOINT", "CRIU_RESTORE" or "OTHER". */
const char *eviction_trigger_name(uint32_t trigger);
