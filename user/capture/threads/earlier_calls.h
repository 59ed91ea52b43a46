/* The calls that began before tracing, which no probe sees. Only /proc shows them, and only while their
 * threads sleep. A call that polls in the driver sleeps only at times, so a thread that runs is asked again.
 */
#pragma once

#include "capture/threads/call_memory.h"
#include "record/process.h"
#include "sys/procfs.h"
#include "sys/task/task_syscall.h"

struct earlier_call {
    struct process *process;
    uint32_t tid;
    /* At the last update it slept in the call, or it ran and had not been in user space since it last did. */
    bool is_in_call;
    /* The rest is set once the thread has been seen in a call. Until then it has been running. */
    bool is_found;
    struct task_syscall call;
    struct call_memory memory;
    uint64_t since_ns;
    uint64_t user_ns; /* the thread's CPU time in user space, when it last slept in the call */
};

/* A zeroed list is empty. */
struct earlier_calls {
    struct earlier_call *items;
    size_t count;
};

/* Adds each of the process's threads, as one that may be in a call. */
void earlier_calls_add_process(struct earlier_calls *calls, struct process *process);
/* Finds calls, and drops the threads that are in none. */
void earlier_calls_update(struct earlier_calls *calls);
/* Drops the threads for which `is_over` returns true. */
void earlier_calls_drop(struct earlier_calls *calls,
                        bool (*is_over)(const struct earlier_call *, const void *), const void *context);
/* Returns the call as a slot would have it. Its struct is in `memory`. */
struct thread_slot earlier_call_slot(const struct earlier_call *earlier);
void earlier_calls_clear(struct earlier_calls *calls);
