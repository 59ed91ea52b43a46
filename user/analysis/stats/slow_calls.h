/* Where the time of the slow calls went, for each ioctl. Only a run with --why has such calls. */
#pragma once

#include "record/record.h"

struct slow_stats {
    uint32_t nr;
    uint64_t count;
    uint64_t total_ns;
    struct call_time time;
    struct call_site *sites;
    size_t site_count;
};

/* A zeroed struct is empty. */
struct slow_calls {
    struct slow_stats *items;
    size_t count;
};

/* Returns the statistics of this call alone, which point into its notes. The count is 0 if it has none. */
struct slow_stats slow_stats_of(const struct record *call);
void slow_calls_add(struct slow_calls *calls, const struct slow_stats *more);
/* Returns null if the ioctl has none. */
const struct slow_stats *slow_calls_find(const struct slow_calls *calls, uint32_t nr);
/* Puts the ioctls and the sites that took the most time first. */
void slow_calls_sort(struct slow_calls *calls);
void slow_calls_clear(struct slow_calls *calls);
