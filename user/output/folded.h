/* Folded stacks, as flame graph tools read them: `comm;outermost;...;innermost;IOCTL nanoseconds`. */
#ifndef KFDPROF_OUTPUT_FOLDED_H
#define KFDPROF_OUTPUT_FOLDED_H

#include "analysis/folded.h"
#include "base/buf.h"

/* Sorted, and no two lines have the same frames. */
void folded_text(struct buf *out, const struct folded *folded);

#endif
