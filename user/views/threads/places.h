/* Groups the processes whose main threads are at the same place in the user's code, so that the odd one
 * stands out. */
#pragma once

#include "format/style.h"
#include "views/threads/threads.h"

/* Both write nothing unless at least two processes' main threads were read. */
void places_text(struct buf *out, const struct thread_listing *listing, const struct style *style,
                 bool with_host);
void places_json(struct buf *out, const struct thread_listing *listing);
