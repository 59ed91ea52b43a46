/* The diff view's writers. */
#pragma once

#include "format/style.h"
#include "views/diff/diff.h"

/* `names` are the file names of the two recordings. */
void diff_text(struct buf *out, const struct diff *diff, const char *const names[DIFF_SIDES],
               const struct style *style);
/* Writes the part of the text on findings, GPU faults and evictions. */
void diff_problems_text(struct buf *out, const struct diff *diff, const struct style *style);
/* Says whether any ioctl exceeded the threshold. */
void diff_verdict(struct buf *out, const struct diff *diff);
void diff_csv(struct buf *out, const struct diff *diff);
/* Writes one line of JSON. */
void diff_json(struct buf *out, const struct diff *diff, const char *const names[DIFF_SIDES]);
