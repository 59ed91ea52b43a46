/* Reads the indices of the traced processes' queues at each tick, and sends a QUEUE record for each queue. */
#pragma once

#include <sys/types.h>

#include "capture/process_table.h"

struct queue_watch {
    /* Read debugfs at the first tick, and not only for a process that makes no calls. */
    bool is_eager;
    pid_t blocked_reader; /* the child that still waits to read debugfs, or 0 */
};

/* Call it before process_table_read_cpu, which forgets who has made calls. */
void queue_watch_tick(struct queue_watch *watch, struct process_table *table);
