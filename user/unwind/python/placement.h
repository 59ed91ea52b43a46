/* Finds the place of each Python frame among the native ones. Each call of the interpreter leaves a record on
 * the C stack, so the record's address says which native frame runs that call's Python frames. */
#pragma once

#include "unwind/python/python_frames.h"

struct native_frames {
    const uint64_t *stack_pointers; /* of each frame, innermost first */
    size_t count;
    bool is_whole;
    size_t first_eval; /* the innermost frame of the interpreter's loop that has a name, or `count` */
};

/* Sets, for each link, the number of native frames that are further in. Returns false if the chain is not of
 * this stack. */
bool place_python_frames(const struct python_chain *chain, const struct native_frames *native,
                         uint8_t *places);
