/* What is known of where one process may hang: its queues, its threads' stacks and its longest wait,
 * as of its source's latest tick. */
#pragma once

#include "record/record_copy.h"

/* A zeroed struct is empty. */
struct hang_samples {
    struct record_list queues;
    struct record_list stacks; /* by thread and type */
    /* The application's longest wait in progress, or null. It is kept only if there are queues. */
    struct record *wait;
    /* The records since that tick. The next tick makes them current. */
    struct record_list next;
};

struct queue_counts {
    size_t by_state[QUEUE_STATES];
    const struct record *longest_stuck; /* or null */
    /* If the process has used a queue, and all its queues are idle: for how long they all were. Otherwise 0.
     */
    uint64_t all_idle_ns;
};

void hang_samples_clear(struct hang_samples *samples);
/* Makes `next` current, and forgets the wait. */
void hang_samples_advance(struct hang_samples *samples);
/* Takes a PENDING record of the process. */
void hang_samples_add_pending(struct hang_samples *samples, const struct record *call);
struct queue_counts hang_samples_count(const struct hang_samples *samples);
/* Returns the thread's record of the type KERNEL_STACK or USER_STACK, or null. */
const struct record *hang_samples_stack_of(const struct hang_samples *samples, uint32_t tid,
                                           enum record_type type);
