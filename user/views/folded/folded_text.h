/* Folded stacks, as flame graph tools read them: `comm;outermost;...;innermost;IOCTL nanoseconds`. */
#pragma once

#include "base/buf.h"
#include "views/folded/folded.h"

/* Writes the lines in sorted order, and merges those with the same frames. */
void folded_text(struct buf *out, const struct folded *folded);
/* Writes a line with no time for each kind of loss that leaves calls out of the other lines. */
void folded_losses(struct buf *out, const struct losses *lost);
