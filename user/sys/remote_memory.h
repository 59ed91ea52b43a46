/* Reads another process's memory without stopping it, and without hanging on one that is stuck. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"

/* Opens /proc/PID/task/TID/`file`, such as "mem". Returns -1 if that is not allowed, or if a
 * test read times out. Reads wait for the process's mmap lock, which a hung process may hold forever. */
int remote_memory_open(uint32_t pid, uint32_t tid, const char *file);
bool remote_memory_read(int memory, uint64_t address, void *bytes, size_t size);
/* Replaces `bytes` with the start of the process's "environ" or "cmdline". Returns false if it got nothing.
 */
bool remote_memory_read_strings(struct buf *bytes, uint32_t pid, const char *file);
