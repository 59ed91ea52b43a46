/* Writes the rolling statistics and the recent findings in Prometheus's text format. */
#pragma once

#include "analysis/profile/recent_findings.h"
#include "views/serve/history_files.h"

/* `history` is null without --history. */
void metrics_text(struct buf *out, const struct rolling_stats *rolling,
                  const struct recent_findings *findings, const struct history_files *history);
