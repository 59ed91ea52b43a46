/* Finds the groups of a report that have a process's calls. With --by gpu there can be several. */
#pragma once

#include "analysis/profile/report.h"

/* A zeroed lookup finds no group. */
struct group_lookup {
    uint32_t by;
    struct group_list *lists;
};

struct group_lookup group_lookup_new(const struct report *report);
void group_lookup_clear(struct group_lookup *lookup);
/* Returns the groups' indexes, which last as long as the lookup. There are none if `process` is null. */
const size_t *group_lookup_find(const struct group_lookup *lookup, const struct process *process,
                                size_t *count);
/* Writes the groups' indexes, separated by `separator`. It writes nothing if `process` is null. */
void group_lookup_write(struct buf *out, const struct group_lookup *lookup, const struct process *process,
                        char separator);
