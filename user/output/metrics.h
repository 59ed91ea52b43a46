/* A board in Prometheus's text format. */
#ifndef KFDPROF_OUTPUT_METRICS_H
#define KFDPROF_OUTPUT_METRICS_H

#include "analysis/board.h"

void metrics_text(struct buf *out, const struct board *board);

#endif
