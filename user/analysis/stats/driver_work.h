/* What the driver did to a process outside its calls: evictions by their cause, and the events of SVM. */
#pragma once

#include "analysis/tracker/events.h"

/* The evictions with one trigger and one cause, by tasks of one name. */
struct cause_stats {
    uint32_t trigger;
    struct eviction_origin origin; /* of the first */
    struct allocation memory;      /* likewise; its size is 0 if unknown */
    uint64_t count;
    uint64_t total_ns;
};

/* The trigger of the row for the events of a kind that found no row of their own. It has no direction. */
#define SVM_ANY_TRIGGER UINT32_MAX

/* The events with one kind, trigger and direction. */
struct svm_stats {
    struct svm_event like; /* its bytes are the total */
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
};

/* A zeroed struct is empty. */
struct driver_work {
    struct cause_stats *causes;
    size_t cause_count;
    struct svm_stats *svm;
    size_t svm_count;
};

/* Takes an EVENT_EVICTION_STATS. */
void driver_work_add_evictions(struct driver_work *work, const struct event *event);
void driver_work_add_svm(struct driver_work *work, const struct record *record);
void driver_work_merge(struct driver_work *work, const struct driver_work *more);
/* Puts what took the most time first. */
void driver_work_sort(struct driver_work *work);

/* All the rows of one trigger and cause. */
struct main_cause {
    const struct cause_stats *largest; /* null if the trigger has none */
    uint64_t count;
    uint64_t total_ns;
};

/* Returns the cause with the largest share of this trigger's time. */
struct main_cause driver_work_main_cause(const struct driver_work *work, uint32_t trigger);
void driver_work_clear(struct driver_work *work);
