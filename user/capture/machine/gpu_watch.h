/* Keeps a source's GPUs up to date with the driver's topology, which any user can read. */
#pragma once

#include <sys/types.h>

#include "record/record.h"

/* Both members are 0 while amdgpu is not loaded. */
struct topology_version {
    uint64_t generation;
    /* A reloaded driver counts its generations again, but makes a new file for them. */
    ino_t inode;
};

struct gpu_watch {
    const char *topology; /* the directory in sysfs */
    struct topology_version version;
    unsigned ticks_left; /* that will read the GPUs even if the version stays the same */
};

/* Adds the present GPUs to the source. The caller still owns `topology`. */
struct gpu_watch gpu_watch_start(struct capture_info *source, const char *topology);
/* Call this before reading the ring, so that a GPU is known at its first call. It updates the source, and
 * sends a GPU record for each GPU that is new, has changed or is gone. While the topology stays the same, it
 * reads one small file. */
void gpu_watch_check(struct gpu_watch *watch, struct capture_info *source, struct consumer consumer);
/* Does the same at a tick, and also completes a change that was read too early. */
void gpu_watch_tick(struct gpu_watch *watch, struct capture_info *source, struct consumer consumer);
