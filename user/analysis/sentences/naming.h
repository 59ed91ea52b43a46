/* Names processes, GPUs, errnos and signals in text for people. */
#pragma once

#include "base/buf.h"
#include "record/process.h"

/* `train.py`, or `train.py rank 3`. */
void names_program(struct buf *out, const struct process *process);
/* `train.py rank 3 (4242)`, `train.py (4242, 7 in its namespace) on node3`, or `other`. */
void names_process(struct buf *out, const struct process *process, bool with_host);
/* `job 1234`, or `no job`. */
void names_label(struct buf *out, const struct process *process, enum process_label label);
/* `before`, then `job 1234, container 0123456789ab`. If there is no label, writes nothing and returns false.
 */
bool names_labels(struct buf *out, const char *before, const struct process *process);
/* `GPU 0x697d (gfx942 at 0000:c2:00.0)`. */
void names_gpu(struct buf *out, const struct capture_info *source, uint32_t gpu_id);
void names_errno(struct buf *out, uint32_t error);
/* `SIGABRT`, or `SIG34` for a signal that has no name. */
void names_signal(struct buf *out, uint32_t signal);
