/* Keeps the machine's facts up to date during a trace. */
#pragma once

#include "abi/abi.h"
#include "capture/machine/gpu_watch.h"

struct machine_watch {
    struct topology_version read; /* when the facts were last read */
    ino_t driver;                 /* the topology's inode at the last update */
    char abi[ABI_VERSION_SIZE];   /* of that driver, or empty */
};

struct machine_watch machine_watch_start(struct capture_info *source, const struct gpu_watch *gpus);
/* Reads the facts again if the GPUs have changed. `seen_abi` is what a traced GET_VERSION has returned since
 * the last update, or is empty. This empties it. */
void machine_watch_update(struct machine_watch *watch, struct capture_info *source,
                          const struct gpu_watch *gpus, char seen_abi[ABI_VERSION_SIZE]);
