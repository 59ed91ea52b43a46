/* Decides when to read who holds the GPUs. A full reading opens files of other processes, so it is made only
 * when there is something to explain. docs/resources.md has the rules. */
#pragma once

#include "capture/attach/request.h"
#include "capture/holders/holder_records.h"

/* Zero it, and set the first two members. */
struct holder_watch {
    struct holder_sender sender;
    enum holder_reads reads;
    struct watched_gpu *gpus; /* in the order of the source's */
    size_t gpu_count;
    /* The earliest times of the next readings, at a tick and for a failure. */
    uint64_t next_tick_ns;
    uint64_t next_failure_ns;
};

/* `is_periodic` is for the first and the last tick, the end of an interval, and one tick in ten. */
void holder_watch_tick(struct holder_watch *watch, bool is_periodic);
/* Call it before sending the record of a failure that the holders may explain. */
void holder_watch_failure(struct holder_watch *watch);
void holder_watch_clear(struct holder_watch *watch);
