/* Finds v2 cgroups in the file system. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"

/* Where the hierarchy is mounted, or null. */
const char *cgroup_mount(void);
/* Finds the directory for `name`, which is a directory or a path as /proc/PID/cgroup shows it. */
int cgroup_resolve(struct buf *directory, const char *name, struct error *error);
/* The same, but only its parent must exist. */
int cgroup_resolve_awaited(struct buf *directory, const char *name, size_t max_name, struct error *error);
/* A process's path within the hierarchy. */
bool cgroup_of(struct buf *path, uint32_t pid);
