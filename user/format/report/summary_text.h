/* Writes one group's statistics as the text sections of the default view. Each starts with an empty line. */
#pragma once

#include "analysis/stats/summary.h"
#include "format/style.h"

enum section {
    SECTION_TABLE = 1 << 0,
    SECTION_HISTOGRAMS = 1 << 1,
    SECTION_DETAILS = 1 << 2,  /* bytes and the slowest calls */
    SECTION_PROBLEMS = 1 << 3, /* failures, faults, evictions and calls in progress */
};

/* SECTION_HISTOGRAMS writes every ioctl's. */
void summary_text(struct buf *out, const struct summary *summary, uint32_t sections,
                  const struct style *style);
/* Writes every section, but only the histograms of the ioctls that take the time, and of those only as many
 * as fit in `max_lines`. There is always at least one. With --all it writes them all. */
void summary_text_fitted(struct buf *out, const struct summary *summary, size_t max_lines,
                         const struct style *style);
