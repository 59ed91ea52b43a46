/* What happened to one process in a report's time that only the rules need: its death, its children's,
 * its shortages of memory and of queue slots, and what it was refused. */
#pragma once

#include "analysis/tracker/events.h"
#include "record/record_copy.h"

/* The latest death, of `count` that had the same signal from the same kind of sender. */
struct deaths {
    struct death latest;
    uint64_t count;
};

/* The latest shortage, of `count` that had the same outcome. */
struct shortage_totals {
    struct shortage latest;
    uint64_t count;
    uint64_t cost_ns;   /* from each first failure to the end of its successful retry */
    uint64_t failed_ns; /* the end of the earliest failure */
};

/* A zeroed struct is empty. */
struct incidents {
    struct deaths own;
    struct deaths *children;
    size_t child_kind_count;
    struct shortage_totals recovered;
    struct shortage_totals given_up;
    struct record_list refusals;
    struct gpu_holders *oversubscribed; /* the reading with the most queues, or null */
};

/* Takes an EVENT_DEATH, EVENT_CHILD_DEATH, EVENT_SHORTAGE, EVENT_REFUSAL or EVENT_OVERSUBSCRIPTION. */
void incidents_add(struct incidents *incidents, const struct event *event);
void incidents_clear(struct incidents *incidents);
