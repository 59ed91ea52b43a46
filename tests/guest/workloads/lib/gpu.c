#include "gpu.h"

#include "util.h"

#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define DRM_AMDGPU_INFO _IOW('d', 0x45, char[32])

enum {
    PAGE = 4096,
    FIRST_RENDER_MINOR = 128,
};

struct queue_pointers {
    _Atomic uint64_t read;
    _Atomic uint64_t write;
};

static void *must_map(size_t size, int flags, int fd, uint64_t offset)
{
    void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
    if (address == MAP_FAILED)
        err(1, "mmap");
    return address;
}

static void acquire(uint32_t gpu_id, int render_minor)
{
    char path[32];
    snprintf(path, sizeof(path), "/dev/dri/renderD%d", render_minor);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || ioctl(fd, DRM_AMDGPU_INFO, (char[32]){0}))
        err(1, "%s", path);
    kfd_must(AMDKFD_IOC_ACQUIRE_VM,
             &(struct kfd_ioctl_acquire_vm_args){.drm_fd = (uint32_t)fd, .gpu_id = gpu_id});
    struct kfd_ioctl_set_memory_policy_args policy = {
        .alternate_aperture_base = 0x200000,
        .alternate_aperture_size = 0x7fffffe00000,
        .gpu_id = gpu_id,
        .default_policy = KFD_IOC_CACHE_POLICY_NONCOHERENT,
    };
    kfd_must(AMDKFD_IOC_SET_MEMORY_POLICY, &policy);
}

void gpu_require_standin(void)
{
    if (access(STANDIN_CONTROL, F_OK))
        errx(1, "this workload runs only on the stand-in driver: see tests/guest/boot --standin");
}

void gpu_start(void)
{
    gpu_require_standin();
    kfd_must(AMDKFD_IOC_GET_VERSION, &(struct kfd_ioctl_get_version_args){0});

    struct kfd_process_device_apertures apertures[STANDIN_GPUS] = {0};
    struct kfd_ioctl_get_process_apertures_new_args args = {(uintptr_t)apertures, STANDIN_GPUS, 0};
    kfd_must(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW, &args);
    for (uint32_t i = 0; i < args.num_of_nodes; i++)
        acquire(apertures[i].gpu_id, FIRST_RENDER_MINOR + (int)i);
}

struct buffer gpu_allocate(uint32_t gpu_id, uint64_t size, uint32_t flags)
{
    struct buffer buffer = {
        .address = must_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
        .size = size,
        .gpus = {gpu_id, gpu_id == STANDIN_GPU_0 ? STANDIN_GPU_1 : STANDIN_GPU_0},
        .gpu_count = flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM ? 1 : STANDIN_GPUS,
    };
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {
        .va_addr = (uintptr_t)buffer.address,
        .size = size,
        .mmap_offset = flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR ? (uintptr_t)buffer.address : 0,
        .gpu_id = gpu_id,
        .flags = flags,
    };
    kfd_must(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    buffer.handle = args.handle;
    struct kfd_ioctl_map_memory_to_gpu_args map = {args.handle, (uintptr_t)buffer.gpus, buffer.gpu_count, 0};
    kfd_must(AMDKFD_IOC_MAP_MEMORY_TO_GPU, &map);
    return buffer;
}

void gpu_free(const struct buffer *buffer)
{
    struct kfd_ioctl_unmap_memory_from_gpu_args unmap = {buffer->handle, (uintptr_t)buffer->gpus,
                                                         buffer->gpu_count, 0};
    kfd_must(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU, &unmap);
    kfd_must(AMDKFD_IOC_FREE_MEMORY_OF_GPU, &(struct kfd_ioctl_free_memory_of_gpu_args){buffer->handle});
    munmap(buffer->address, buffer->size);
}

void gpu_register_svm(uint64_t address, uint64_t size, uint32_t gpu_id)
{
    const uint32_t flags =
        KFD_IOCTL_SVM_FLAG_HOST_ACCESS | KFD_IOCTL_SVM_FLAG_GPU_EXEC | KFD_IOCTL_SVM_FLAG_GPU_ALWAYS_MAPPED;
    const struct kfd_ioctl_svm_attribute attributes[] = {
        {KFD_IOCTL_SVM_ATTR_PREFETCH_LOC, gpu_id}, {KFD_IOCTL_SVM_ATTR_PREFERRED_LOC, 0},
        {KFD_IOCTL_SVM_ATTR_CLR_FLAGS, ~flags},    {KFD_IOCTL_SVM_ATTR_SET_FLAGS, flags},
        {KFD_IOCTL_SVM_ATTR_ACCESS, gpu_id},       {KFD_IOCTL_SVM_ATTR_GRANULARITY, 0xff},
    };
    struct kfd_ioctl_svm_args *args = allocate(1, sizeof(*args) + sizeof(attributes));
    *args = (struct kfd_ioctl_svm_args){.start_addr = address, .size = size, .nattr = LENGTH(attributes)};
    memcpy(args->attrs, attributes, sizeof(attributes));
    kfd_call(AMDKFD_IOC_SVM + (sizeof(attributes) << _IOC_SIZESHIFT), args);
    free(args);
}

struct queue gpu_create_queue(uint32_t gpu_id, uint32_t type, uint32_t ring_size)
{
    struct queue queue = {.ring = gpu_allocate(gpu_id, ring_size, GPU_USERPTR)};
    queue.pointers = gpu_allocate(gpu_id, PAGE, GPU_GTT);
    struct queue_pointers *pointers = queue.pointers.address;
    struct kfd_ioctl_create_queue_args args = {
        .ring_base_address = (uintptr_t)queue.ring.address,
        .write_pointer_address = (uintptr_t)&pointers->write,
        .read_pointer_address = (uintptr_t)&pointers->read,
        .ring_size = ring_size,
        .gpu_id = gpu_id,
        .queue_type = type,
        .queue_percentage = KFD_MAX_QUEUE_PERCENTAGE,
        .queue_priority = 7,
    };
    kfd_must(AMDKFD_IOC_CREATE_QUEUE, &args);
    uint64_t within = args.doorbell_offset % STANDIN_DOORBELL_BYTES;
    queue.id = args.queue_id;
    queue.doorbell_page =
        must_map(STANDIN_DOORBELL_BYTES, MAP_SHARED, kfd_fd(), args.doorbell_offset - within);
    queue.doorbell = (uint64_t *)queue.doorbell_page + within / sizeof(uint64_t);
    return queue;
}

void gpu_destroy_queue(const struct queue *queue)
{
    kfd_must(AMDKFD_IOC_DESTROY_QUEUE, &(struct kfd_ioctl_destroy_queue_args){.queue_id = queue->id});
    munmap(queue->doorbell_page, STANDIN_DOORBELL_BYTES);
    gpu_free(&queue->pointers);
    gpu_free(&queue->ring);
}

void gpu_submit(struct queue *queue, struct standin_packet packet)
{
    struct standin_packet *ring = queue->ring.address;
    struct queue_pointers *pointers = queue->pointers.address;
    ring[queue->written++ % (queue->ring.size / sizeof(packet))] = packet;
    pointers->write = queue->written;
    *queue->doorbell = queue->written;
}

bool gpu_is_idle(const struct queue *queue)
{
    struct queue_pointers *pointers = queue->pointers.address;
    return pointers->read == queue->written;
}
