/* A report as one HTML page that needs no other file. */
#pragma once

#include "analysis/inventory/inventory.h"
#include "analysis/profile/report.h"
#include "base/buf.h"
#include "views/html/group_lookup.h"
#include "views/html/heatmap.h"

void page_html(struct buf *out, const struct report *report, const struct heatmap *heatmap,
               const struct inventory *inventory);

/* The sections of the page. */
void page_summary(struct buf *out, const struct report *report);
void page_heatmap(struct buf *out, const struct report *report, const struct group_lookup *groups,
                  const struct heatmap *heatmap);
void page_histograms(struct buf *out, const struct report *report);
/* Writes the failures and the slowest calls. It adds GPU faults, evictions and calls in progress if there are
 * any. */
void page_details(struct buf *out, const struct report *report);
void page_info(struct buf *out, const struct inventory *inventory);
