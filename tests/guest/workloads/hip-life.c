/*
 * The calls of a healthy HIP program, from start to finish, on the stand-in driver. It frees all that it
 * allocates. Usage: hip-life [LAUNCHES [KERNEL_US [SEED]]]
 */
#include "gpu.h"
#include "util.h"

#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    TENSORS = 16,
    EVENT_PAGE_BYTES = KFD_SIGNAL_EVENT_LIMIT * 8,
    MANAGED_BYTES = 0x2ab000,
};

/* One to eight times a power of two: from a page to 64 MiB, spread evenly over the octaves. */
static uint64_t random_size(void)
{
    uint64_t pages = 1 + (uint64_t)lrand48() % 8;
    return pages * PAGE << lrand48() % 12;
}

static struct buffer random_tensor(void)
{
    uint32_t flags = lrand48() % 4 ? GPU_VRAM : GPU_USERPTR;
    return gpu_allocate(STANDIN_GPU_0, random_size(), flags);
}

static void launch_kernels(uint64_t launches, uint32_t kernel_us, uint32_t done)
{
    struct buffer code = gpu_allocate(STANDIN_GPU_0, 2 << 20, GPU_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE);
    struct queue queue = gpu_create_queue(STANDIN_GPU_0, KFD_IOC_QUEUE_TYPE_COMPUTE_AQL, 1 << 20);
    struct buffer tensors[TENSORS];
    for (size_t i = 0; i < TENSORS; i++)
        tensors[i] = random_tensor();

    for (uint64_t i = 0; i < launches; i++) {
        if (i % 2) {
            struct buffer *tensor = &tensors[lrand48() % TENSORS];
            gpu_free(tensor);
            *tensor = random_tensor();
        }
        uint32_t work_us = kernel_us / 2 + (uint32_t)lrand48() % (kernel_us + 1);
        gpu_submit(&queue, (struct standin_packet){(uintptr_t)code.address, work_us, done});
        if (kfd_wait_one(done, KFD_FOREVER) != KFD_IOC_WAIT_RESULT_COMPLETE)
            errx(1, "launch %lu did not complete", i);
    }

    for (size_t i = 0; i < TENSORS; i++)
        gpu_free(&tensors[i]);
    gpu_destroy_queue(&queue);
    gpu_free(&code);
}

int main(int argc, char **argv)
{
    uint64_t launches = argc > 1 ? parse_number(argv[1]) : 100;
    uint32_t kernel_us = argc > 2 ? (uint32_t)parse_number(argv[2]) : 1000;
    srand48(argc > 3 ? (long)parse_number(argv[3]) : 1);
    kfd_counts_init();
    gpu_start();
    kfd_must(AMDKFD_IOC_GET_CLOCK_COUNTERS,
             &(struct kfd_ioctl_get_clock_counters_args){.gpu_id = STANDIN_GPU_0});

    struct kfd_ioctl_create_event_args done = {.event_type = KFD_IOC_EVENT_SIGNAL, .auto_reset = 1};
    kfd_must(AMDKFD_IOC_CREATE_EVENT, &done);
    void *event_page = mmap(NULL, EVENT_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, kfd_fd(),
                            (off_t)done.event_page_offset);
    void *managed = mmap(NULL, MANAGED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (event_page == MAP_FAILED || managed == MAP_FAILED)
        err(1, "mmap");
    uint32_t memory_fault = kfd_create_event(KFD_IOC_EVENT_MEMORY, false);
    uint32_t hardware_fault = kfd_create_event(KFD_IOC_EVENT_HW_EXCEPTION, false);
    gpu_register_svm((uintptr_t)managed, MANAGED_BYTES, STANDIN_GPU_0);

    launch_kernels(launches, kernel_us, done.event_id);

    munmap(managed, MANAGED_BYTES);
    kfd_destroy_event(hardware_fault);
    kfd_destroy_event(memory_fault);
    kfd_destroy_event(done.event_id);
    kfd_counts_print();
    return 0;
}
