/* Finds a process's labels: its cgroup, Slurm job, container, pod and systemd unit, and its program and rank.
 */
#pragma once

#include "record/process.h"

struct labeller;

struct labeller *labeller_new(void);
void labeller_free(struct labeller *labeller);
/* `cgroup_id` is the v2 cgroup in which the probes saw the process, or 0. It gives labels even if the process
 * has exited or is not `in_proc`. If nothing can be found out, the process keeps the labels that it has. */
void labeller_describe(struct labeller *labeller, struct process *process, uint64_t cgroup_id, bool in_proc);
/* Reads the program and the rank from /proc. If the process has exited, it changes nothing. */
void labeller_read_command(struct process *process);
