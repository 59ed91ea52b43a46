/* Finds how the tracked processes of one source are related: parents and children, and ranks. */
#pragma once

#include "analysis/tracker/tracker.h"

/* Returns the process's parent, or null unless that is tracked and alive. */
struct tracked_process *family_parent(const struct tracked_source *source, const struct process *child);
/* Call it for a new process. It sets `is_rank_child` of that process, or of those that it started. */
void family_find_rank_children(struct tracked_process *tracked);
/* Describes an EXIT record. `tracked` and `parent` are the process and its parent, and either may be null. */
struct death family_death(const struct record *exit, const struct tracked_process *tracked,
                          const struct tracked_process *parent);
