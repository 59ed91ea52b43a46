/* Reads the indices of the traced processes' queues at each tick, and sends a QUEUE record for each queue. */
#pragma once

#include "capture/process_table.h"

struct queue_watch {
    /* Read debugfs at the first tick, and not only for a process that makes no calls. */
    bool is_eager;
    bool is_debugfs_blocked;
};

/* Call it before process_table_read_cpu, which forgets who has made calls. */
void queue_watch_tick(struct queue_watch *watch, struct process_table *table);
