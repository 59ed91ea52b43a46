/* Tells the probes which processes run Python. Each function accepts null sets. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "python_wire.h"

/* The entry of a traced process is the last to be replaced. A zeroed target says that the process has no
 * Python. */
void python_sets_put(struct python_set *sets, uint32_t pid, const struct python_target *target,
                     bool is_traced);
/* A child has its parent's target, or none. */
void python_sets_fork(struct python_set *sets, uint32_t parent_pid, uint32_t pid);
/* The process is no longer traced. Its entry stays, because it may be of the program that the process has
 * just executed. */
void python_sets_release(struct python_set *sets, uint32_t pid);
void python_sets_exec(struct python_set *sets, uint32_t pid);
/* Returns whether the process has an interpreter there. */
bool python_sets_has(struct python_set *sets, uint32_t pid);
