/* Parses a process's labels from the text of its cgroup paths and of its environment. */
#pragma once

#include "base/buf.h"
#include "record/process.h"

/* A zeroed struct is empty. */
struct labels {
    char *values[LABEL_COUNT]; /* null if unknown */
    /* The cgroup is a step of a Slurm job, whether or not its path has the job's id. */
    bool in_slurm_step;
};

void labels_clear(struct labels *labels);
/* Each of these fills only what is still missing. */
void labels_parse_path(struct labels *labels, const char *path);
/* The text of /proc/PID/cgroup, with hierarchies of either version. */
void labels_parse_cgroups(struct labels *labels, const char *text);
/* The bytes of /proc/PID/environ: strings that each end with a zero byte. */
void labels_parse_environment(struct labels *labels, const struct buf *bytes);
