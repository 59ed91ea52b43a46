/* Steps for queues, which run no packet. */
#include "gpu.h"
#include "steps.h"

#include <stdio.h>

enum {
    AQL_PACKET_WORDS = 16,
    AQL_INVALID_HEADER = 1,
};

static struct kfd_ioctl_create_queue_args last;
static uint32_t *last_ring;
static struct queue_pointers *last_pointers;

static void queue(const struct invocation *step)
{
    const struct gpu *gpu = gpu_get(argument(step, 1, 0));
    const struct buffer ring = gpu_allocate(gpu, GPU_PAGE, GPU_GTT);
    const struct buffer pointers = gpu_allocate(gpu, GPU_PAGE, GPU_GTT);
    struct kfd_ioctl_create_queue_args args =
        gpu_queue_args(gpu, (uint32_t)argument(step, 0, KFD_IOC_QUEUE_TYPE_SDMA), &ring, &pointers);
    args.ring_size = (uint32_t)argument(step, 2, args.ring_size);
    const int ret = kfd_call(AMDKFD_IOC_CREATE_QUEUE, &args);
    printf("queue %d %u\n", ret, args.queue_id);
    last = args;
    last_ring = ring.address;
    last_pointers = pointers.address;
}

/* No doorbell is rung. An AQL queue stops at a packet that its writer has not finished. */
static void indices(const struct invocation *step)
{
    for (size_t i = 0; last.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL && i < GPU_PAGE / sizeof(*last_ring);
         i += AQL_PACKET_WORDS)
        last_ring[i] = AQL_INVALID_HEADER;
    last_pointers->read = argument(step, 0, 0);
    last_pointers->write = argument(step, 1, 0);
}

static void pause_queue(const struct invocation *step)
{
    (void)step;
    kfd_must(AMDKFD_IOC_UPDATE_QUEUE,
             &(struct kfd_ioctl_update_queue_args){.ring_base_address = last.ring_base_address,
                                                   .queue_id = last.queue_id,
                                                   .ring_size = last.ring_size,
                                                   .queue_priority = last.queue_priority});
}

static void unqueue(const struct invocation *step)
{
    struct kfd_ioctl_destroy_queue_args args = {.queue_id = (uint32_t)argument(step, 0, 0)};
    printf("unqueue %d\n", kfd_call(AMDKFD_IOC_DESTROY_QUEUE, &args));
}

const struct step queue_steps[] = {
    {"queue", "[=TYPE[,GPU[,RING_SIZE]]]", "SDMA by default, in two pages of GTT; prints `queue RESULT ID`",
     0, queue},
    {"indices", "=READ,WRITE", "set those of the last queue", 2, indices},
    {"pause", "", "take the last queue off the GPU", 0, pause_queue},
    {"unqueue", "=ID", "prints `unqueue RESULT`", 1, unqueue},
    {0},
};
