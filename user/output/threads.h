/* The threads view's writers. */
#ifndef KFDPROF_OUTPUT_THREADS_H
#define KFDPROF_OUTPUT_THREADS_H

#include "analysis/threads.h"
#include "output/style.h"

void threads_text(struct buf *out, const struct thread_row *rows, size_t count, const struct style *style,
                  bool with_host);
void threads_json(struct buf *out, const struct thread_row *rows, size_t count,
                  const uint64_t lost[LOSS_KINDS]);

#endif
