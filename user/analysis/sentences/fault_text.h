/* Says what a GPU exception was, and what is known about its address. */
#pragma once

#include "analysis/tracker/events.h"
#include "base/buf.h"

/* Writes complete sentences, without a newline. */
void fault_text(struct buf *out, const struct fault *fault);
/* Completes a sentence with the address's offset into the allocation that contains it. */
void fault_offset_text(struct buf *out, const struct fault *fault);
