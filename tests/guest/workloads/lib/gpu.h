/* Memory and queues on the stand-in driver's GPUs, used in the order in which the ROCm runtime uses them. */
#ifndef WORKLOAD_GPU_H
#define WORKLOAD_GPU_H

#include "../../standin/interface.h"
#include "kfd.h"

#include <stddef.h>

/* The header's WRITABLE is `1 << 31`, which overflows an int. */
#define GPU_WRITABLE 0x80000000U
#define GPU_VRAM (GPU_WRITABLE | KFD_IOC_ALLOC_MEM_FLAGS_NO_SUBSTITUTE | KFD_IOC_ALLOC_MEM_FLAGS_VRAM)
#define GPU_HOST                                                                                             \
    (GPU_WRITABLE | KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE | KFD_IOC_ALLOC_MEM_FLAGS_NO_SUBSTITUTE |             \
     KFD_IOC_ALLOC_MEM_FLAGS_COHERENT)
#define GPU_GTT (GPU_HOST | KFD_IOC_ALLOC_MEM_FLAGS_GTT)
#define GPU_USERPTR (GPU_HOST | KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)

struct buffer {
    void *address;
    uint64_t size;
    uint64_t handle;
    uint32_t gpus[STANDIN_GPUS];
    uint32_t gpu_count;
};

struct queue {
    struct buffer ring;
    struct buffer pointers;
    void *doorbell_page;
    volatile uint64_t *doorbell;
    uint64_t written;
    uint32_t id;
};

/* Exits unless the driver is the stand-in: its packets would harm a real GPU. */
void gpu_require_standin(void);

/* Opens the stand-in driver and sets up both GPUs. */
void gpu_start(void);

/* Allocates and maps: VRAM to its own GPU, host memory to both. */
struct buffer gpu_allocate(uint32_t gpu_id, uint64_t size, uint32_t flags);
void gpu_free(const struct buffer *buffer);

void gpu_register_svm(uint64_t address, uint64_t size, uint32_t gpu_id);

struct queue gpu_create_queue(uint32_t gpu_id, uint32_t type, uint32_t ring_size);
void gpu_destroy_queue(const struct queue *queue);
void gpu_submit(struct queue *queue, struct standin_packet packet);
bool gpu_is_idle(const struct queue *queue);

#endif
