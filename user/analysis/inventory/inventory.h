/* The inventory is what `kfdprof info` shows: each source, and the processes that it had. Their facts are in
 * the sources and processes themselves. */
#pragma once

#include "abi/abi.h"
#include "analysis/tracker/tracker.h"

struct inventory_host {
    const struct capture_info *source;
    /* What a GET_VERSION call returned, or empty. A recording with no facts can still have this. */
    char abi[ABI_VERSION_SIZE];
    /* After inventory_finish, those with equal libraries are next to each other, and among them those with
     * equal variables. */
    struct process **processes;
    size_t process_count;
    size_t left_out; /* processes past `max_processes` */
};

/* Zero it, and set `max_processes`. */
struct inventory {
    size_t max_processes;
    struct inventory_host *hosts; /* in the order of their STARTs */
    size_t host_count;
    size_t process_count;
    struct inventory_member *members; /* the processes that were added and are not forgotten yet */
};

void inventory_clear(struct inventory *inventory);
void inventory_add(struct inventory *inventory, const struct event *event);
/* These two are for a source that has no events. `host` is an index in `hosts`. */
void inventory_add_host(struct inventory *inventory, const struct capture_info *source);
void inventory_add_process(struct inventory *inventory, size_t host, struct process *process);
/* Adds the tracker's processes that have had no event, and sorts. */
void inventory_finish(struct inventory *inventory, const struct tracker *tracker);
