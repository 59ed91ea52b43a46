/* Walks a thread's Python frames through /proc/PID/mem. Call it only from a guarded_read with LOCK_MEMORY. */
#pragma once

#include <stdint.h>

#include "wire.h"

struct python_thread {
    uint32_t tid; /* in its own PID namespace */
    /* CPython 3.10 does not store that, so there the thread is known by a part of its stack. */
    uint64_t stack_pointer;
    uint64_t stack_size;
};

/* Returns a message with its frames, which the caller frees. Its header and its thread's name are empty. */
struct wire_python *remote_walk(int memory, const struct python_target *target, struct python_thread thread);
