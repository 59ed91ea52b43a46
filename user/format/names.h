/* Writes the names of groups as text, and identities as JSON. */
#pragma once

#include "analysis/profile/report.h"
#include "analysis/sentences/naming.h"

/* Names a group by the --by keys that its processes share. */
void names_group(struct buf *out, const struct report *report, const struct summary *group);

/* Adds the members host, pid, process_start and comm, and then any other PIDs and labels. */
void names_process_json(struct buf *out, const struct process *process);
/* Does the same for a group. A member is null if the group's processes do not share it. */
void names_group_json(struct buf *out, const struct report *report, const struct summary *group);
/* Adds the members host, kernel, attach, scope and filters, and says which optional hooks were attached. */
void names_source_json(struct buf *out, const struct capture_info *source);
/* Adds the member errno: the error's name, or null for 0. */
void names_errno_json(struct buf *out, uint32_t error);
/* Adds the member exit, which is null unless it is known how the process ended. */
void names_exit_json(struct buf *out, const struct process_exit *exit);
