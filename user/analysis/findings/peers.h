/* Finds a process or a host that spends much more time in an ioctl than its peers. Peers are the ranks of one
 * launch that run the same program. In merged recordings, so are the other processes that have the same name.
 */
#pragma once

#include "analysis/findings/rules.h"

enum {
    PEERS_MAX_FINDINGS = 10,
};

/* A zeroed list is empty. */
struct peers {
    struct peer *items;
    size_t count;
};

/* Keeps what it needs of the evidence, if the process can have peers. */
void peers_add(struct peers *peers, const struct evidence *evidence, bool is_merged);
/* Adds a finding for each slow host or process, about the ioctl that cost it the most time. That replaces its
 * slow_call. Empties `peers`. */
void peers_find_outliers(struct peers *peers, struct findings *findings, bool is_merged);
