/* Turns a copy of a thread's registers and stack into named frames. The copy's bytes are not passed on. */
#pragma once

#include "wire.h"

#include "record/process.h"
#include "record/stack.h"

struct unwinder;

/* Call it before tracing starts and before a launched command runs. It never fails: if perf cannot report new
 * mappings, it uses /proc alone. `sets` is the probes' array, or null. */
struct unwinder *unwinder_new(struct python_set *sets);
void unwinder_free(struct unwinder *unwinder);
/* Looks for Python in these running processes, or with a count of 0 in all. */
void unwinder_find_pythons(struct unwinder *unwinder, const uint32_t *pids, size_t count);
/* Called before each pass over the ring, at least eight times a second. */
void unwinder_poll(struct unwinder *unwinder);
/* Call it at a process's first use of the driver, while /proc probably still has the process. */
void unwinder_add_process(struct unwinder *unwinder, const struct process *process);
/* Call it at a process's exec or exit, after all its stacks have been unwound. */
void unwinder_forget(struct unwinder *unwinder, const struct process *process);
/* Returns a new reference, never null. The stack's bytes follow `copy` in memory. `python` is of the same
 * moment, or null. */
struct stack *unwinder_unwind(struct unwinder *unwinder, const struct process *process,
                              const struct wire_stack *copy, const struct wire_python *python);
/* Reads a thread as it is now, and leaves it running. Returns a new reference, or else null and sets the
 * reason. */
struct stack *unwinder_read_thread(struct unwinder *unwinder, const struct process *process, uint32_t tid,
                                   const char **reason);
