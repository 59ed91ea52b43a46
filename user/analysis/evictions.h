/* Turns the driver's eviction events, which come once for each GPU and nest, into one process's evictions. */
#ifndef KFDPROF_ANALYSIS_EVICTIONS_H
#define KFDPROF_ANALYSIS_EVICTIONS_H

#include "record/record.h"

enum {
    /* The driver's six, and one for any that it may add. */
    EVICTION_TRIGGERS = 7,
};

/* A zeroed one is that of a process whose queues run. */
struct eviction_state {
    uint32_t depth;
    uint32_t device;  /* the first GPU stands for all */
    uint32_t trigger; /* of the outermost eviction, which is charged with the time */
    uint64_t since_ns;
};

enum eviction_step {
    /* Another GPU's echo, an inner eviction's end, or the end of one that began before tracing. */
    EVICTION_NOTHING,
    EVICTION_BEGAN,
    EVICTION_NESTED,
    /* The queues run again; `trigger` and `since_ns` still describe the stop. */
    EVICTION_ENDED,
};

enum eviction_step eviction_step(struct eviction_state *state, const struct record *record);
/* Below EVICTION_TRIGGERS. */
uint32_t eviction_trigger(uint32_t raw);
/* "SVM", "USERPTR", "TTM", "SUSPEND", "CRIU_CHECKPOINT", "CRIU_RESTORE" or "OTHER". */
const char *eviction_trigger_name(uint32_t trigger);

#endif
