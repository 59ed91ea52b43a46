/* Writes to a descriptor whose reader may be slow, or may have stopped reading. Signal handlers can call
 * these functions. */
#pragma once

#include <stddef.h>

/* Returns 0 or a negative errno. A signal alone does not end the write. */
int write_fully(int fd, const void *bytes, size_t size);
/* From now on, write_fully fails with -EINTR if the reader takes nothing for a second. That includes a write
 * that the current signal has interrupted. */
void write_limit_waiting(void);
/* Writes a short text only if that will not block. */
void write_if_ready(int fd, const char *text);
