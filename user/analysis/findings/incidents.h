/* What happened to one process in a report's time that only the rules need: its death, its children's, and
 * its shortages of memory. */
#pragma once

#include "analysis/tracker/events.h"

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
};

/* Takes an EVENT_DEATH, EVENT_CHILD_DEATH or EVENT_SHORTAGE. */
void incidents_add(struct incidents *incidents, const struct event *event);
void incidents_clear(struct incidents *incidents);
