/* Finds the addresses of queues' indices in the driver's dumps in debugfs: `mqds`, which has each queue's
 * descriptor (MQD), and `rls`, which has the lists of queues that the GPUs run. */
#pragma once

#include <stdio.h>

#include "capture/queues/queue_progress.h"

struct descriptor {
    /* Both addresses are 0 for a generation of GPU whose descriptors kfdprof does not know. */
    struct queue_layout layout;
    uint32_t pid;
    uint32_t doorbell; /* of an SDMA queue */
};

/* A process's descriptors are in the order of the dump, which has the newest queue first. */
struct descriptors {
    struct descriptor *items;
    size_t count;
};

/* `source` gives each GPU's generation. */
struct descriptors descriptors_parse(FILE *mqds, const struct capture_info *source);
/* Before gfx11, an SDMA queue's descriptor lacks the write index's address. Only the run list has it. */
bool descriptors_need_run_lists(const struct descriptors *descriptors);
void descriptors_add_run_lists(struct descriptors *descriptors, FILE *rls);
