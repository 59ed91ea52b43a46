/* A report as one HTML page that needs no other file. */
#pragma once

#include "analysis/inventory/inventory.h"
#include "analysis/profile/report.h"
#include "base/buf.h"
#include "views/html/comparison.h"
#include "views/html/group_lookup.h"
#include "views/html/heatmap.h"

enum {
    PAGE_MAX_HISTOGRAM_GROUPS = 256,
};

/* The heading under which a section folds away the listeners' waits. */
#define PAGE_LISTENERS "The runtime's own listeners, which always wait"

/* What is needed to find a finding's evidence on the page. */
struct evidence_index {
    const struct report *report;
    const struct group_lookup *groups;
    const struct comparison *comparison;
};

void page_html(struct buf *out, const struct report *report, const struct heatmap *heatmap,
               const struct inventory *inventory);

/* The sections of the page. */
void page_findings(struct buf *out, const struct evidence_index *index);
void page_processes(struct buf *out, const struct report *report);
void page_comparison(struct buf *out, const struct report *report, const struct comparison *comparison);
void page_summary(struct buf *out, const struct report *report);
void page_histograms(struct buf *out, const struct report *report);
void page_heatmap(struct buf *out, const struct report *report, const struct group_lookup *groups,
                  const struct heatmap *heatmap);
void page_memory(struct buf *out, const struct report *report, const struct group_lookup *groups);
/* Writes the failures and the slowest calls. It adds GPU faults, evictions and calls in progress if there are
 * any. */
void page_details(struct buf *out, const struct report *report);
void page_driver_log(struct buf *out, const struct report *report);
void page_info(struct buf *out, const struct inventory *inventory);

/* Writes a call's messages, and what --why has found in it. */
void page_call_notes(struct buf *out, const struct record *call);
void page_holders(struct buf *out, const struct gpu_holders *holders);
/* Writes a link to each part of the page that has evidence for the finding. */
void page_evidence(struct buf *out, const struct evidence_index *index, const struct finding *finding);
/* Returns whether the ioctl is work that takes only a small part of the group's time in the driver. */
bool page_is_minor(const struct summary *summary, const struct ioctl_stats *stats);
/* Returns whether the memory plot has a line for the process. */
bool page_plots_memory(const struct tracked_process *tracked);
