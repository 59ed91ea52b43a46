/* Does work in a child process, because the driver may block it in a way that no signal ends. */
#pragma once

#include "base/buf.h"

/* Calls `work` in a child that has none of kfdprof's files, and appends what that appended to `answer`.
 * Returns 0 once the child has exited, or an errno. After ETIMEDOUT, the answer may be complete all the same,
 * since the driver can also block the child's exit. */
int child_ask(void (*work)(struct buf *answer, const void *input), const void *input, uint64_t timeout_ns,
              struct buf *answer);
