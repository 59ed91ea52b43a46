/* Describes lost data, with the same words and the same keys in every view. */
#pragma once

#include "base/buf.h"
#include "record/record.h"

/* Returns "details", "calls", "owners", "events", "children", "stacks", "blocks" or "untraced_ms". */
const char *losses_key(enum loss_kind kind);
/* Writes what was lost and how to avoid it, without a newline. */
void losses_sentence(struct buf *out, enum loss_kind kind, uint64_t count);
/* Writes one line for each kind whose count is not zero. */
void losses_text(struct buf *out, const struct losses *lost);
/* Adds the member "lost", which has a count for every kind. */
void losses_json(struct buf *out, const struct losses *lost);
/* Says which optional hooks could not be attached, so that users do not read missing data as zero.
 * `features` is from struct capture_info. Returns null if no hook is missing. */
const char *losses_missing_hooks(uint32_t features);
