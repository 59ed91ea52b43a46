/*
 * Gives a queue of the stand-in driver a packet whose code address is not mapped, and lets an event thread
 * receive the memory exception. The address is wild, 256 bytes past the end of the code, or inside code that
 * has been freed. Usage: bad-dispatch [wild|past|freed]
 */
#include "gpu.h"
#include "util.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

#define WILD_ADDRESS 0xdead0000b000

static void *await_fault(void *events)
{
    if (kfd_wait(events, 2, KFD_FOREVER) != KFD_IOC_WAIT_RESULT_COMPLETE)
        errx(1, "the event thread's wait failed");
    return NULL;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "wild";
    bool past = strcmp(mode, "past") == 0;
    bool freed = strcmp(mode, "freed") == 0;
    if (!past && !freed && strcmp(mode, "wild") != 0)
        errx(2, "usage: bad-dispatch [wild|past|freed]");
    kfd_counts_init();
    gpu_start();

    struct kfd_event_data events[2] = {0};
    events[0].event_id = kfd_create_event(KFD_IOC_EVENT_SIGNAL, true);
    events[1].event_id = kfd_create_event(KFD_IOC_EVENT_MEMORY, false);
    /* Mappings grow downwards, so in this order no other allocation follows the code. */
    pthread_t event_thread = start_thread(await_fault, events);
    struct buffer code = gpu_allocate(STANDIN_GPU_0, 1 << 20, GPU_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE);
    struct queue queue = gpu_create_queue(STANDIN_GPU_0, KFD_IOC_QUEUE_TYPE_COMPUTE_AQL, 1 << 20);
    printf("code 0x%llx %p %lu\n", (unsigned long long)code.handle, code.address, code.size);

    uint64_t address = WILD_ADDRESS;
    if (past || freed)
        address = (uintptr_t)code.address + (past ? code.size : 0) + 256;
    if (freed)
        gpu_free(&code);
    gpu_submit(&queue, (struct standin_packet){.address = address});
    pthread_join(event_thread, NULL);
    printf("fault 0x%x 0x%llx\n", events[1].memory_exception_data.gpu_id, events[1].memory_exception_data.va);

    gpu_destroy_queue(&queue);
    if (!freed)
        gpu_free(&code);
    kfd_destroy_event(events[1].event_id);
    kfd_destroy_event(events[0].event_id);
    kfd_counts_print();
    return 0;
}
