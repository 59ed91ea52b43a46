/* Writes the names of processes, groups, GPUs and errnos, as text or as JSON. */
#pragma once

#include "analysis/profile/report.h"
#include "base/buf.h"

/* `train.py`, or `train.py rank 3`. */
void names_program(struct buf *out, const struct process *process);
/* `train.py rank 3 (4242)`, `train.py (4242, 7 in its namespace) on node3`, or `other`. */
void names_process(struct buf *out, const struct process *process, bool with_host);
/* `before`, then `job 1234, container 0123456789ab`. If there is no label, writes nothing and returns false.
 */
bool names_labels(struct buf *out, const char *before, const struct process *process);
/* `GPU 0x697d (gfx942 at 0000:c2:00.0)`. */
void names_gpu(struct buf *out, const struct capture_info *source, uint32_t gpu_id);
/* Names a group by the --by keys that its processes share. */
void names_group(struct buf *out, const struct report *report, const struct summary *group);
void names_errno(struct buf *out, uint32_t error);

/* Adds the members host, pid, process_start and comm, and then any other PIDs and labels. */
void names_process_json(struct buf *out, const struct process *process);
/* Does the same for a group. A member is null if the group's processes do not share it. */
void names_group_json(struct buf *out, const struct report *report, const struct summary *group);
/* Adds the members host, kernel, attach, scope and filters, and says which optional hooks were attached. */
void names_source_json(struct buf *out, const struct capture_info *source);
/* Adds the member errno: the error's name, or null for 0. */
void names_errno_json(struct buf *out, uint32_t error);
