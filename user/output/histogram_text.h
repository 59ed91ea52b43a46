/* A histogram as bars, one for each power of two. */
#ifndef KFDPROF_OUTPUT_HISTOGRAM_TEXT_H
#define KFDPROF_OUTPUT_HISTOGRAM_TEXT_H

#include "analysis/histogram.h"
#include "output/style.h"

void histogram_text(struct buf *out, const struct histogram *histogram, const struct style *style);

#endif
