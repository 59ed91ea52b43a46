/* Says how a process ended. */
#pragma once

#include "analysis/tracker/events.h"
#include "base/buf.h"

/* `exited`, `exited with code 1` or `was killed by SIGABRT`. */
void exit_phrase(struct buf *out, const struct process_exit *exit);
/* `bash (4200)`. The signal's origin must be ORIGIN_PROCESS. */
void exit_sender(struct buf *out, const struct process_exit *exit);
/* Writes whole sentences on where the signal came from, and on the memory at the address of a fault. */
void exit_origin_text(struct buf *out, const struct death *death);
