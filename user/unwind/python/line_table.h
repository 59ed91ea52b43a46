/* Reads a Python code object's table of lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The bytes are untrusted, and may be only the start of the table. */
struct line_table {
    const uint8_t *bytes;
    size_t size;
    int32_t first_line;
    uint64_t minor; /* of Python's version */
};

/* Returns the line of the instruction at `offset` bytes, or 0 if it has none or the table does not reach it.
 */
uint32_t line_table_find(const struct line_table *table, int32_t offset);
