/* Steps for GPU memory. A failure is only counted. */
#include "gpu.h"
#include "steps.h"
#include "util.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libdrm/amdgpu_drm.h>
#include <linux/userfaultfd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_HANDLES = 256
};

void *svm_range;
static uint64_t handles[MAX_HANDLES];
static size_t handle_count;

static void keep_handle(uint64_t handle)
{
    if (handle_count < MAX_HANDLES)
        handles[handle_count++] = handle;
}

static uint64_t handle_argument(const struct invocation *step)
{
    const uint64_t number = argument(step, 0, 0);
    return number < handle_count ? handles[number] : number;
}

static uint32_t gpu_id_argument(const struct invocation *step, size_t index)
{
    const uint64_t number = argument(step, index, 0);
    const struct gpu *gpu = gpu_find(number);
    return gpu ? gpu->id : (uint32_t)number;
}

static void alloc(const struct invocation *step)
{
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {
        .size = argument(step, 0, 0),
        .flags = (uint32_t)argument(step, 1, GPU_VRAM),
        .gpu_id = gpu_id_argument(step, 2),
    };
    args.va_addr = (uintptr_t)gpu_reserve(args.size);
    if (args.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)
        args.mmap_offset = args.va_addr;
    const uint64_t before = clock_ns(CLOCK_MONOTONIC);
    const int ret = kfd_call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    printf("alloc %d 0x%llx 0x%llx %lu\n", ret, args.handle, args.va_addr,
           clock_ns(CLOCK_MONOTONIC) - before);
    keep_handle(args.handle);
}

/* As the runtime does, this asks for the buffer's size first. */
static void import_dmabuf(int fd, uint32_t gpu_id)
{
    struct kfd_ioctl_get_dmabuf_info_args info = {.dmabuf_fd = (uint32_t)fd};
    kfd_must(AMDKFD_IOC_GET_DMABUF_INFO, &info);
    struct kfd_ioctl_import_dmabuf_args args = {
        .va_addr = (uintptr_t)gpu_reserve(info.size), .gpu_id = gpu_id, .dmabuf_fd = (uint32_t)fd};
    const int ret = kfd_call(AMDKFD_IOC_IMPORT_DMABUF, &args);
    printf("import %d 0x%llx 0x%llx\n", ret, args.handle, args.va_addr);
    keep_handle(args.handle);
    close(fd);
}

static void import(const struct invocation *step)
{
    const struct gpu *gpu = gpu_get(argument(step, 1, 0));
    union drm_amdgpu_gem_create create = {
        .in = {.bo_size = argument(step, 0, 0), .domains = AMDGPU_GEM_DOMAIN_GTT}};
    if (ioctl(gpu->render_node, DRM_IOCTL_AMDGPU_GEM_CREATE, &create))
        err(1, "GEM_CREATE");
    struct drm_prime_handle prime = {.handle = create.out.handle, .flags = DRM_CLOEXEC | DRM_RDWR};
    if (ioctl(gpu->render_node, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime))
        err(1, "PRIME_HANDLE_TO_FD");
    import_dmabuf(prime.fd, gpu->id);
}

static void share(const struct invocation *step)
{
    struct kfd_ioctl_export_dmabuf_args args = {.handle = handle_argument(step), .flags = O_CLOEXEC};
    kfd_must(AMDKFD_IOC_EXPORT_DMABUF, &args);
    import_dmabuf((int)args.dmabuf_fd, gpu_id_argument(step, 1));
}

static void map_or_unmap(const struct invocation *step)
{
    const bool map = **step->position == 'm';
    uint32_t gpus[MAX_ARGUMENTS];
    for (size_t i = 1; i < step->count; i++)
        gpus[i - 1] = gpu_id_argument(step, i);
    /* Both calls' structs have this layout. */
    struct kfd_ioctl_map_memory_to_gpu_args args = {handle_argument(step), (uintptr_t)gpus,
                                                    (uint32_t)step->count - 1, 0};
    const int ret = kfd_call(map ? AMDKFD_IOC_MAP_MEMORY_TO_GPU : AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU, &args);
    printf("%s %d %u\n", map ? "map" : "unmap", ret, args.n_success);
}

/* The driver blocks when it reads the list of GPUs, from a page whose fault nobody serves. */
static void stall(const struct invocation *step)
{
    const size_t size = (size_t)getpagesize();
    const void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    struct uffdio_api api = {.api = UFFD_API};
    struct uffdio_register range = {.range = {(uintptr_t)page, size}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    if (ioctl(faults, UFFDIO_API, &api) || ioctl(faults, UFFDIO_REGISTER, &range))
        err(1, "userfaultfd");
    kfd_call(AMDKFD_IOC_MAP_MEMORY_TO_GPU,
             &(struct kfd_ioctl_map_memory_to_gpu_args){handle_argument(step), (uintptr_t)page, 1, 0});
}

static void free_step(const struct invocation *step)
{
    struct kfd_ioctl_free_memory_of_gpu_args args = {handle_argument(step)};
    printf("free %d\n", kfd_call(AMDKFD_IOC_FREE_MEMORY_OF_GPU, &args));
}

static void svm(const struct invocation *step)
{
    const uint64_t size = argument(step, 0, 0);
    const uint32_t gpu_id = gpu_id_argument(step, 1);
    const struct kfd_ioctl_svm_attribute attributes[] = {
        {KFD_IOCTL_SVM_ATTR_ACCESS, gpu_id},
        {KFD_IOCTL_SVM_ATTR_PREFETCH_LOC, argument(step, 2, 0) ? gpu_id : KFD_IOCTL_SVM_LOCATION_SYSMEM},
    };
    struct kfd_ioctl_svm_args *args = allocate(1, sizeof(*args) + sizeof(attributes));
    svm_range = memset(gpu_reserve(size), 1, size);
    *args = (struct kfd_ioctl_svm_args){
        .start_addr = (uintptr_t)svm_range, .size = size, .nattr = LENGTH(attributes)};
    memcpy(args->attrs, attributes, sizeof(attributes));
    printf("svm %d\n", kfd_call(AMDKFD_IOC_SVM + (sizeof(attributes) << _IOC_SIZESHIFT), args));
    free(args);
}

/* The page comes with the first signal event, which is then destroyed again. */
static void event_page(const struct invocation *step)
{
    (void)step;
    const struct gpu *gpu = gpu_find(0);
    if (!gpu)
        return;
    struct kfd_ioctl_create_event_args args = {
        .event_page_offset = gpu_allocate(gpu, KFD_SIGNAL_EVENT_LIMIT * sizeof(uint64_t), GPU_GTT).handle};
    kfd_must(AMDKFD_IOC_CREATE_EVENT, &args);
    kfd_destroy_event(args.event_id);
}

static void mmap_step(const struct invocation *step)
{
    const void *address = mmap(NULL, argument(step, 1, 0), PROT_READ | PROT_WRITE, MAP_SHARED, kfd_fd(),
                               (off_t)argument(step, 0, 0));
    printf("mmap %d\n", address == MAP_FAILED ? -errno : 0);
}

const struct step memory_steps[] = {
    {"alloc", "=SIZE[,FLAGS[,GPU]]", "prints `alloc RESULT HANDLE VA NANOSECONDS`", 1, alloc},
    {"import", "=SIZE[,GPU]", "a render node's dma-buf; prints `import RESULT HANDLE VA`", 1, import},
    {"share", "=HANDLE[,GPU]", "export it and import it again; prints the same", 1, share},
    {"map", "=HANDLE,GPU...", "prints `map RESULT N_SUCCESS`", 2, map_or_unmap},
    {"unmap", "=HANDLE,GPU...", "prints `unmap RESULT N_SUCCESS`", 2, map_or_unmap},
    {"stall", "=HANDLE", "a MAP that stays in the driver until SIGKILL", 1, stall},
    {"free", "=HANDLE", "prints `free RESULT`", 1, free_step},
    {"svm", "=SIZE[,GPU[,TO_VRAM]]", "register a range, and prefetch it; prints `svm RESULT`", 1, svm},
    {"event-page", "", "give the driver 32 KiB of GTT for signal events, as 7.x demands", 0, event_page},
    {"mmap", "=OFFSET,SIZE", "map /dev/kfd; prints `mmap RESULT`", 2, mmap_step},
    {0},
};
