/* Where each version of CPython keeps what a walk needs. `generate-layouts` makes the table from the
 * interpreters' headers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "python_wire.h"

struct python_layout {
    uint32_t minor;
    /* If this is set, the first PYTHON_DEBUG_FIELDS offsets are those of words in _PyRuntime, which hold the
     * real ones. */
    bool has_debug_offsets;
    uint16_t offsets[PYTHON_FIELDS];
};

/* By version. */
extern const struct python_layout python_layouts[];
extern const size_t python_layout_count;
