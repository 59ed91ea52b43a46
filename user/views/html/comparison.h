/* Chooses which groups of a report are compared with each other. */
#pragma once

#include "views/html/group_lookup.h"

/* At least two groups: the ranks of one launch, or all the groups that are in no such set. */
struct compared_set {
    size_t *groups;
    size_t count;
    bool are_ranks;
};

struct comparison {
    struct compared_set *sets; /* in the order of their first groups, with the ranks first */
    size_t count;
    bool *is_compared; /* for each group */
};

struct comparison comparison_new(const struct report *report, const struct group_lookup *groups);
void comparison_clear(struct comparison *comparison);
