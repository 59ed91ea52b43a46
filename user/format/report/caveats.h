/* Says what a report's counts do not include. */
#pragma once

#include "analysis/profile/report.h"

/* Writes one line for each kind of omission, or nothing if the counts are complete. */
void report_caveats(struct buf *out, const struct report *report);
/* Returns the sentence for a report with no error or warning. It says if a problem could have been missed. */
const char *report_all_clear(const struct report *report);
bool report_has_losses(const struct report *report);
