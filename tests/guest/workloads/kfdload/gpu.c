/* Steps for memory and queues, one call each. They succeed on the stand-in driver, and a failure is only
 * counted. */
#include "gpu.h"
#include "steps.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void alloc(const struct invocation *step)
{
    static uint64_t next_address = 0x7e0000000000;
    const uint64_t spacing = 2 << 20;
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {
        .size = argument(step, 0, 0),
        .flags = (uint32_t)argument(step, 1, GPU_VRAM),
        .gpu_id = (uint32_t)argument(step, 2, STANDIN_GPU_0),
        .va_addr = argument(step, 3, next_address),
    };
    next_address += (args.size / spacing + 2) * spacing;
    if (args.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)
        args.mmap_offset = args.va_addr;
    int ret = kfd_call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    printf("alloc %d 0x%llx 0x%llx\n", ret, args.handle, args.va_addr);
}

static void import(const struct invocation *step)
{
    struct kfd_ioctl_import_dmabuf_args args = {.va_addr = argument(step, 0, 0),
                                                .gpu_id = (uint32_t)argument(step, 1, STANDIN_GPU_0)};
    int ret = kfd_call(AMDKFD_IOC_IMPORT_DMABUF, &args);
    printf("import %d 0x%llx\n", ret, args.handle);
}

static void map_or_unmap(const struct invocation *step)
{
    bool map = **step->position == 'm';
    uint32_t gpus[MAX_ARGUMENTS];
    for (size_t i = 1; i < step->count; i++)
        gpus[i - 1] = (uint32_t)argument(step, i, 0);
    /* Both calls' structs have this layout. */
    struct kfd_ioctl_map_memory_to_gpu_args args = {argument(step, 0, 0), (uintptr_t)gpus,
                                                    (uint32_t)step->count - 1, 0};
    int ret = kfd_call(map ? AMDKFD_IOC_MAP_MEMORY_TO_GPU : AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU, &args);
    printf("%s %d %u\n", map ? "map" : "unmap", ret, args.n_success);
}

static void free_step(const struct invocation *step)
{
    struct kfd_ioctl_free_memory_of_gpu_args args = {argument(step, 0, 0)};
    printf("free %d\n", kfd_call(AMDKFD_IOC_FREE_MEMORY_OF_GPU, &args));
}

static void svm(const struct invocation *step)
{
    gpu_register_svm(argument(step, 0, 0), argument(step, 1, 0), (uint32_t)argument(step, 2, STANDIN_GPU_0));
}

/* A real GPU would be handed a ring that does not exist, so only the stand-in may get this far. */
static void queue(const struct invocation *step)
{
    gpu_require_standin();
    struct kfd_ioctl_create_queue_args args = {
        .queue_type = (uint32_t)argument(step, 0, KFD_IOC_QUEUE_TYPE_COMPUTE_AQL),
        .gpu_id = (uint32_t)argument(step, 1, STANDIN_GPU_0),
        .ring_base_address = 0x7d0000000000,
        .ring_size = 1 << 20,
        .queue_percentage = KFD_MAX_QUEUE_PERCENTAGE,
        .queue_priority = 7,
    };
    int ret = kfd_call(AMDKFD_IOC_CREATE_QUEUE, &args);
    printf("queue %d %u 0x%llx\n", ret, args.queue_id, args.doorbell_offset);
}

static void unqueue(const struct invocation *step)
{
    struct kfd_ioctl_destroy_queue_args args = {.queue_id = (uint32_t)argument(step, 0, 0)};
    printf("unqueue %d\n", kfd_call(AMDKFD_IOC_DESTROY_QUEUE, &args));
}

static void mmap_step(const struct invocation *step)
{
    void *address = mmap(NULL, argument(step, 1, 0), PROT_READ | PROT_WRITE, MAP_SHARED, kfd_fd(),
                         (off_t)argument(step, 0, 0));
    printf("mmap %d\n", address == MAP_FAILED ? -errno : 0);
}

static void control(const struct invocation *step)
{
    int fd = open(STANDIN_CONTROL, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, step->text, strlen(step->text)) < 0)
        err(1, "%s: %s", STANDIN_CONTROL, step->text);
    close(fd);
}

const struct step gpu_steps[] = {
    {"alloc", "=SIZE[,FLAGS[,GPU[,VA]]]", "prints `alloc RESULT HANDLE VA`", 1, alloc},
    {"import", "=VA[,GPU]", "IMPORT_DMABUF; prints `import RESULT HANDLE`", 1, import},
    {"map", "=HANDLE,GPU...", "prints `map RESULT N_SUCCESS`", 2, map_or_unmap},
    {"unmap", "=HANDLE,GPU...", "prints `unmap RESULT N_SUCCESS`", 2, map_or_unmap},
    {"free", "=HANDLE", "prints `free RESULT`", 1, free_step},
    {"svm", "=VA,SIZE[,GPU]", "register a range with six attributes", 2, svm},
    {"queue", "[=TYPE[,GPU]]", "prints `queue RESULT ID DOORBELL_OFFSET`", 0, queue},
    {"unqueue", "=ID", "prints `unqueue RESULT`", 1, unqueue},
    {"mmap", "=OFFSET,SIZE", "map /dev/kfd; prints `mmap RESULT`", 2, mmap_step},
    {"standin", "=COMMAND", "give the stand-in driver a command", 1, control},
    {0},
};
