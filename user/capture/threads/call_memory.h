/* Reads what the probes did not copy of a call in progress from the caller's memory: its struct, and the
 * arrays that the struct points to. */
#pragma once

#include "bpf_state.h"

#include "base/buf.h"
#include "record/stack.h"
#include "sys/deadline.h"

/* A zeroed struct belongs to no call. */
struct call_memory {
    uint64_t start_ns; /* of the call */
    struct buf args;   /* empty if the probes copied the struct, or if it is unreadable */
    struct buf chunks;
    /* With --stack, the thread is read once, when the call has become long. */
    bool has_tried_stack;
    struct stack *stack;
};

struct call_read {
    struct guard guard; /* with PID 0 if the caller is not in /proc */
    struct thread_slot call;
    struct call_memory memory;
};

/* Returns whether there is anything to read. */
bool call_memory_is_needed(const struct thread_slot *call);
/* Fills in each `memory`, which the caller then owns. Whatever cannot be read is marked as unreadable. */
void call_memory_read(struct call_read *reads, size_t count);
/* Gives `call` its struct, if the probes did not copy that. */
void call_memory_apply(const struct call_memory *memory, struct thread_slot *call);
void call_memory_clear(struct call_memory *memory);
