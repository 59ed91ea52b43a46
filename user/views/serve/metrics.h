/* Writes the rolling statistics and the recent findings in Prometheus's text format. */
#pragma once

#include "analysis/profile/recent_findings.h"

void metrics_text(struct buf *out, const struct rolling_stats *rolling,
                  const struct recent_findings *findings);
