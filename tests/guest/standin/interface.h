/* What workloads need to know of the stand-in driver: its control file, its GPUs and their packets. */
#ifndef STANDIN_INTERFACE_H
#define STANDIN_INTERFACE_H

#include <linux/types.h>

#define STANDIN_CONTROL_NAME "kfd-standin"
#define STANDIN_CONTROL "/proc/" STANDIN_CONTROL_NAME

enum {
    STANDIN_GPUS = 2,
    STANDIN_GPU_0 = 0x697d,
    STANDIN_GPU_1 = 0x66a4,
    STANDIN_DOORBELL_BYTES = 8192,
};

/*
 * Queues of every type take this packet, which is no real GPU's. The doorbell and both of a queue's pointers
 * count packets. The GPU faults unless `address` is mapped to it; otherwise it works, advances the read
 * pointer and signals.
 */
struct standin_packet {
    __u64 address;
    __u32 work_us;
    __u32 event_id; /* 0 for none */
};

#endif
