/* Writes the samples of one metric family, in Prometheus's text format. */
#pragma once

#include "analysis/profile/recent_findings.h"
#include "views/serve/history_files.h"

struct series_writer {
    struct buf *out;
    const struct rolling_stats *rolling;
    const struct recent_findings *findings;
    const struct history_files *history; /* or null */
    const char *family;
    const struct rolling_group *group; /* null for a family about the node */
    /* Each label ends in a comma. To drop the latest ones, restore the size. */
    struct buf labels;
};

/* Adds nothing if the value is null or empty. */
void series_label(struct series_writer *writer, const char *name, const char *value);
void series_label_gpu(struct series_writer *writer, uint32_t gpu_id);
/* These write one sample. The suffix follows the family's name. */
void series_count(const struct series_writer *writer, const char *suffix, uint64_t value);
void series_seconds(const struct series_writer *writer, const char *suffix, uint64_t ns);
