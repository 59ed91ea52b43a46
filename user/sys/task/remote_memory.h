/* Reads another process's memory without stopping it. The reads wait for the process's mmap lock, so call
 * these functions only from a guarded_read with LOCK_MEMORY. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"

/* Opens the memory through one thread, since the main thread may have exited. Returns -1 and sets errno if
 * that fails. */
int remote_memory_open(uint32_t pid, uint32_t tid);
/* `memory` may be -1. */
bool remote_memory_read(int memory, uint64_t address, void *bytes, size_t size);
/* Appends the start of the process's "environ" or "cmdline". Returns false if it got nothing. */
bool remote_memory_read_strings(struct buf *bytes, uint32_t pid, const char *file);
