/* The threads view's writers. */
#pragma once

#include "format/style.h"
#include "views/threads/threads.h"

void threads_text(struct buf *out, const struct thread_listing *listing, const struct style *style,
                  bool with_host);
void threads_json(struct buf *out, const struct thread_listing *listing, const struct losses *lost);
