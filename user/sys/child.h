/* Does work in a child process, as when the driver may block it in a way that no signal ends. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/* Like fork, but the child has only this one descriptor, and every signal blocked. */
pid_t child_fork(int kept_fd);
/* Calls `work` in a child that has none of kfdprof's files, and appends what that appended to `answer`.
 * Returns 0 once the child has exited, or an errno. After ETIMEDOUT, the answer may be complete all the same,
 * since the driver can also block the child's exit. `killed` is then the child, which has not been reaped. */
int child_ask(void (*work)(struct buf *answer, const void *input), const void *input, uint64_t timeout_ns,
              struct buf *answer, pid_t *killed);
