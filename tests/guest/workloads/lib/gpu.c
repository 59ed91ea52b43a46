#include "gpu.h"

#include "util.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_GPUS = 2,
    DEFAULT_PRIORITY = 7,
    /* What the runtime computes for an MI210, and what the driver demands from 6.11. */
    CONTROL_STACK_BYTES = 36 << 10,
    SAVE_AREA_BYTES = 62020 << 10,
    DEBUGGER_BYTES = 128 << 10,
};

static FILE *open_node_file(uint32_t node, const char *name)
{
    char path[96];
    snprintf(path, sizeof(path), "/sys/class/kfd/kfd/topology/nodes/%" PRIu32 "/%s", node, name);
    return fopen(path, "re");
}

/* The number after `key` at the start of a line, or 0. */
static uint32_t read_number(FILE *file, const char *key)
{
    char line[128];
    uint32_t value = 0;
    while (fgets(line, sizeof(line), file))
        if (strncmp(line, key, strlen(key)) == 0)
            value = (uint32_t)strtoul(line + strlen(key), NULL, 10);
    fclose(file);
    return value;
}

static struct gpu acquire(uint32_t id, uint32_t node)
{
    char path[32];
    require_guest();
    FILE *properties = open_node_file(node, "properties");
    if (!properties)
        err(1, "the properties of node %" PRIu32, node);
    snprintf(path, sizeof(path), "/dev/dri/renderD%" PRIu32, read_number(properties, "drm_render_minor "));
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", path);
    kfd_must(AMDKFD_IOC_ACQUIRE_VM,
             &(struct kfd_ioctl_acquire_vm_args){.drm_fd = (uint32_t)fd, .gpu_id = id});
    return (struct gpu){id, node, fd};
}

/* Linux 6.1 crashes when it restores the queues of a process that has acquired only some of the GPUs. */
const struct gpu *gpu_find(uint64_t index)
{
    static struct gpu gpus[MAX_GPUS];
    static size_t count;
    const bool is_first_use = count == 0;
    FILE *file;
    for (uint32_t node = 0; is_first_use && count < MAX_GPUS && (file = open_node_file(node, "gpu_id"));
         node++) {
        const uint32_t id = read_number(file, "");
        if (id)
            gpus[count++] = acquire(id, node);
    }
    return index < count ? &gpus[index] : NULL;
}

const struct gpu *gpu_get(uint64_t index)
{
    const struct gpu *gpu = gpu_find(index);
    if (!gpu)
        errx(1, "there is no GPU number %" PRIu64 ": see tests/guest/boot --gpus", index);
    return gpu;
}

static void *must_map(void *address, uint64_t size, int flags, int fd, uint64_t offset)
{
    address = mmap(address, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
    if (address == MAP_FAILED)
        err(1, "mmap");
    return address;
}

void *gpu_reserve(uint64_t size)
{
    return must_map(NULL, size ? size : 1, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

struct buffer gpu_allocate(const struct gpu *gpu, uint64_t size, uint32_t flags)
{
    void *address = gpu_reserve(size);
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {
        .va_addr = (uintptr_t)address,
        .size = size,
        .mmap_offset = flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR ? (uintptr_t)address : 0,
        .gpu_id = gpu->id,
        .flags = flags,
    };
    /* As in the runtime, a forked child does not get it. Its copy would cost an eviction. */
    madvise(address, size, MADV_DONTFORK);
    kfd_must(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    if (flags & KFD_IOC_ALLOC_MEM_FLAGS_GTT)
        must_map(address, size, MAP_SHARED | MAP_FIXED, gpu->render_node, args.mmap_offset);
    kfd_must(AMDKFD_IOC_MAP_MEMORY_TO_GPU,
             &(struct kfd_ioctl_map_memory_to_gpu_args){args.handle, (uintptr_t)&gpu->id, 1, 0});
    return (struct buffer){address, size, args.handle, gpu->id};
}

void gpu_free(const struct buffer *buffer)
{
    kfd_must(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU, &(struct kfd_ioctl_unmap_memory_from_gpu_args){
                                                   buffer->handle, (uintptr_t)&buffer->gpu_id, 1, 0});
    kfd_must(AMDKFD_IOC_FREE_MEMORY_OF_GPU, &(struct kfd_ioctl_free_memory_of_gpu_args){buffer->handle});
    munmap(buffer->address, buffer->size);
}

struct kfd_ioctl_create_queue_args gpu_queue_args(const struct gpu *gpu, uint32_t type,
                                                  const struct buffer *ring, const struct buffer *pointers)
{
    struct kfd_ioctl_create_queue_args args = {
        .ring_base_address = (uintptr_t)ring->address,
        .write_pointer_address = (uintptr_t)pointers->address + offsetof(struct queue_pointers, write),
        .read_pointer_address = (uintptr_t)pointers->address + offsetof(struct queue_pointers, read),
        .ring_size = (uint32_t)ring->size,
        .gpu_id = gpu->id,
        .queue_type = type,
        .queue_percentage = KFD_MAX_QUEUE_PERCENTAGE,
        .queue_priority = DEFAULT_PRIORITY,
    };
    if (type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL || type == KFD_IOC_QUEUE_TYPE_COMPUTE) {
        args.eop_buffer_size = GPU_PAGE;
        args.eop_buffer_address = (uintptr_t)gpu_allocate(gpu, GPU_PAGE, GPU_VRAM).address;
        args.ctl_stack_size = CONTROL_STACK_BYTES;
        args.ctx_save_restore_size = SAVE_AREA_BYTES;
        args.ctx_save_restore_address =
            (uintptr_t)gpu_allocate(gpu, SAVE_AREA_BYTES + DEBUGGER_BYTES, GPU_VRAM).address;
    }
    return args;
}
