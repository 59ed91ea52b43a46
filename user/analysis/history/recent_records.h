/* The recent records of one job. When a record is dropped, it is applied to a second ledger of its process.
 * That ledger is thus the state at the start of the window, and stands in for all the dropped records. */
#pragma once

#include "analysis/ledger/ledger.h"
#include "record/record_copy.h"

/* Zero it, and set the first two members. */
struct recent_records {
    const struct capture_info *source;
    uint64_t start_ns; /* of the window: the time of a tick */
    size_t bytes;      /* that the kept records and their processes take */

    struct kept_record *records; /* the oldest first */
    size_t tick_count;
    struct window_process *processes;
    /* The set of calls in progress and of queues at the start, and that for the next tick to be dropped. */
    struct record_list first_set;
    struct record_list next_set;
    struct losses dropped; /* from after the start */
    uint64_t loss_ns;      /* of the latest dropped LOSS that can make a ledger partial */
};

/* The callback for a struct consumer. It ignores a START, and the types that have strings. */
void recent_records_add(void *self, const struct record *record);
/* Moves the start to the latest tick that is not after `time_ns`. */
void recent_records_drop_until(struct recent_records *recent, uint64_t time_ns);
/* Drops one record. It counts as lost until the start moves to the next tick. Returns false if there was
 * nothing to drop. */
bool recent_records_drop_oldest(struct recent_records *recent);
/* If a record counts as lost, moves the start to the next tick, unless that is after `limit_ns`. */
void recent_records_skip_loss(struct recent_records *recent, uint64_t limit_ns);
/* Sends a whole stream, from a START to an END. The latest record must be a tick. */
void recent_records_send(const struct recent_records *recent, const char *scope, struct consumer consumer);
void recent_records_clear(struct recent_records *recent);
