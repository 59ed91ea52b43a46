/* The threads view's analysis: what each thread of each GPU process is doing when the source ends. */
#pragma once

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
    const struct record *call;  /* its PENDING record, or null */
    const struct record *state; /* its THREAD record, or null */
};

/* Returns rows sorted by process, activity and thread. They point into the tracker. The caller frees the
 * array. */
struct thread_row *threads_rows(const struct tracker *tracker, size_t *count);
/* Returns whether it is a listener that only waits, as it does for the whole of a healthy run. */
bool thread_is_listening(const struct thread_row *row);
uint64_t thread_cpu_percent(const struct record *state);
