/* The threads view's analysis: what each thread and queue of each GPU process is doing when the source ends.
 */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/tracker/tracker.h"

enum activity {
    /* The thread stays in one KFD call. */
    ACTIVITY_IN_CALL,
    /* It uses CPU time, but makes no calls. */
    ACTIVITY_SPINNING,
    /* It makes calls, and they return. */
    ACTIVITY_CALLING,
    /* It is in an uninterruptible sleep outside KFD, or stopped. */
    ACTIVITY_BLOCKED,
    ACTIVITY_IDLE,
};

struct thread_row {
    const struct process *process;
    uint32_t tid;
    enum activity activity;
    enum thread_role role;
    const struct record *call;       /* its PENDING record, or null */
    const struct record *state;      /* its THREAD record, or null */
    const struct record *place;      /* its KERNEL_STACK record, or null */
    const struct record *user_stack; /* its USER_STACK record, or null */
};

struct process_threads {
    const struct process *process;
    const struct thread_row *rows; /* by activity and thread */
    size_t count;
    const struct record_list *queues; /* null if the source did not read queues */
};

/* It points into the tracker. */
struct thread_listing {
    struct thread_row *rows;
    struct process_threads *processes;
    size_t count;
    struct findings findings; /* those on stuck calls and on queues */
};

struct thread_listing threads_list(const struct tracker *tracker);
void thread_listing_free(struct thread_listing *listing);
/* Returns whether it is a listener that only waits, as it does for the whole of a healthy run. */
bool thread_is_listening(const struct thread_row *row);
uint64_t thread_cpu_percent(const struct record *state);
/* Returns the next frame of Python or of the user's native code, or null, and moves `index` past it. Native
 * libraries are left out, because ranks that spin in one call are each at another instruction there. */
const struct frame *next_own_frame(const struct stack *stack, size_t *index);
/* Returns whether its stack was read, and has such a frame. */
bool thread_is_in_user_code(const struct thread_row *row);
