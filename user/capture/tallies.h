/* Collects the tallies from the kernel. Reading a tally and then clearing it would lose counts. So there are
 * two sets, called epochs, and the probes are switched to the other one first. */
#pragma once

#include "capture/attach/misses.h"
#include "capture/process_table.h"

struct tallies {
    const struct loader *loader;
    struct process_table *table;
    struct misses *misses;
    /* No call in the tallies of each epoch returned before this time. */
    uint64_t since_ns[2];
};

/* Ends the current epoch and returns its number. Returns -1, and does nothing, if it has no tallies. */
int tallies_switch_epoch(struct tallies *tallies, uint64_t now_ns);
/* Sends and frees the tallies of an epoch that no probe writes any more. */
void tallies_collect(struct tallies *tallies, uint32_t epoch, uint64_t time_ns);
