/* Copies the registers, the stack and the Python frames of a thread that is in no traced call, without
 * stopping or signalling it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire.h"

struct thread_copy {
    struct wire_stack *stack;   /* with its bytes; null if there is a problem */
    struct wire_python *python; /* with its frames, or null */
    const char *problem;
    /* The thread ran, so another copy may be better. */
    bool has_run;
};

/* `target` is zeroed for a process without Python. */
struct thread_copy thread_copy_take(uint32_t pid, uint32_t tid, const struct python_target *target);
void thread_copy_clear(struct thread_copy *copy);
