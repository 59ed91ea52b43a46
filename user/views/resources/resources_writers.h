/* The resources view's writers. */
#pragma once

#include "format/style.h"
#include "views/resources/resources.h"

/* With `is_interval`, this is one of the reports of -i, and its heading has the date. */
void resources_text(struct buf *out, const struct resources_report *report, const struct style *style,
                    bool is_interval);
/* Its first part, which ends with an empty line if there is any GPU. */
void resources_gpus_text(struct buf *out, const struct resources_report *report, const struct style *style);
/* Writes one line of JSON. */
void resources_json(struct buf *out, const struct resources_report *report);
