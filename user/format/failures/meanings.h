/* Writes the explanation of a failed call, for the report and for `diff`. */
#pragma once

#include "analysis/stats/failures.h"

/* Writes a wrapped paragraph and the driver's messages, indented to go below the call's line. */
void meanings_paragraph(struct buf *out, const struct failure_cause *cause);
/* Adds the members that describe a failure, with each of its causes. */
void meanings_failure_json(struct buf *out, const struct failure *failure);
