/* Writes a group's failures, GPU faults, evictions and calls in progress, as sections of the default view. */
#pragma once

#include "analysis/stats/summary.h"
#include "format/style.h"

void problems_text(struct buf *out, const struct summary *summary, const struct style *style);
