/* A series is the history of a level, such as live bytes, in fixed memory. Its trend says whether the level
 * grows steadily. A zeroed series is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SERIES_SPANS = 128,
    SERIES_COARSE_SPANS = 32,
    TREND_PARTS = 4,
};

/* The min and max of the level during one period. */
struct span {
    uint64_t low;
    uint64_t high;
};

/* The spans have equal width, and start at the first change. When all are used, adjacent pairs are merged. */
struct series {
    uint64_t start_ns;
    uint64_t width_ns;
    uint64_t level;
    uint32_t count;
    struct span spans[SERIES_SPANS];
};

struct trend {
    /* The floor is the min level in each quarter of the time. It stays flat if memory is allocated and freed
     * in cycles, and it stops rising after a warm-up. */
    uint64_t floors[TREND_PARTS];
    uint64_t duration_ns; /* since the first change */
    uint64_t steady_ns;   /* the last part of that time, which the other members describe */
    /* The floor rose in every quarter, at a similar rate except for start-up, and the level is still above
     * the last floor. The caller decides whether the size and the duration are enough to matter. */
    bool steady;
    /* How fast the floor rose from the second quarter to the last, or 0 if it did not rise. */
    uint64_t per_second;
};

/* A time before the latest span is counted in that span. */
void series_set(struct series *series, uint64_t time_ns, uint64_t level);
/* Returns a copy that is extended to `now_ns` at the current level. */
struct series series_until(const struct series *series, uint64_t now_ns);
/* Returns a copy with at most SERIES_COARSE_SPANS spans. */
struct series series_coarse(struct series series);
/* Judges the whole time. If that has no steady growth, it looks for growth that began later and has not
 * stopped. That must cover at least the last eighth to sixteenth of the time. */
struct trend series_trend(const struct series *series, uint64_t now_ns);
