/* Steps that take from other processes what they need of a GPU, or that deny it to them. */
#include "gpu.h"
#include "steps.h"
#include "util.h"

#include <err.h>
#include <fcntl.h>
#include <libdrm/amdgpu_drm.h>
#include <linux/bpf.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    MAX_DOORBELL_HOLDERS = 600,
};

static void must_ask(int fd, unsigned long request, void *args)
{
    if (ioctl(fd, request, args))
        err(1, "the render node's ioctl %#lx", request);
}

static void graphics(const struct invocation *step)
{
    require_guest();
    const int fd = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
    for (uint64_t left = argument(step, 1, 1); left; left--) {
        union drm_amdgpu_gem_create create = {.in = {.bo_size = argument(step, 0, 0),
                                                     .domains = AMDGPU_GEM_DOMAIN_VRAM,
                                                     .domain_flags = AMDGPU_GEM_CREATE_NO_CPU_ACCESS}};
        must_ask(fd, DRM_IOCTL_AMDGPU_GEM_CREATE, &create);
        /* Up to Linux 6.12, fdinfo counts only the buffers that are mapped to the GPU. */
        struct drm_amdgpu_gem_va map = {.handle = create.out.handle,
                                        .operation = AMDGPU_VA_OP_MAP,
                                        .flags = AMDGPU_VM_PAGE_READABLE,
                                        .va_address = left * argument(step, 0, 0),
                                        .map_size = argument(step, 0, 0)};
        must_ask(fd, DRM_IOCTL_AMDGPU_GEM_VA, &map);
    }
}

/* The packet polls memory for a value that never comes. The emulated GPU has no address spaces for graphics
 * clients, so its ring stops even earlier, at a fault. */
static void hang_ring(const struct invocation *step)
{
    (void)step;
    require_guest();
    const uint32_t address = 16 << 20;
    const uint32_t packet[8] = {0xb0000008, address + GPU_PAGE / 2, 0, 1, UINT32_MAX, 0x0fff000a};
    const int fd = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
    union drm_amdgpu_gem_create create = {.in = {.bo_size = GPU_PAGE,
                                                 .domains = AMDGPU_GEM_DOMAIN_GTT,
                                                 .domain_flags = AMDGPU_GEM_CREATE_VM_ALWAYS_VALID}};
    must_ask(fd, DRM_IOCTL_AMDGPU_GEM_CREATE, &create);
    union drm_amdgpu_gem_mmap offset = {.in.handle = create.out.handle};
    must_ask(fd, DRM_IOCTL_AMDGPU_GEM_MMAP, &offset);
    void *page = mmap(NULL, GPU_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset.out.addr_ptr);
    if (page == MAP_FAILED)
        err(1, "mmap");
    memcpy(page, packet, sizeof(packet));
    must_ask(fd, DRM_IOCTL_AMDGPU_GEM_VA,
             &(struct drm_amdgpu_gem_va){.handle = create.out.handle,
                                         .operation = AMDGPU_VA_OP_MAP,
                                         .flags = AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_EXECUTABLE,
                                         .va_address = address,
                                         .map_size = GPU_PAGE});
    union drm_amdgpu_ctx context = {.in.op = AMDGPU_CTX_OP_ALLOC_CTX};
    must_ask(fd, DRM_IOCTL_AMDGPU_CTX, &context);
    const struct drm_amdgpu_cs_chunk_ib commands = {
        .va_start = address, .ib_bytes = sizeof(packet), .ip_type = AMDGPU_HW_IP_DMA};
    const struct drm_amdgpu_cs_chunk chunk = {AMDGPU_CHUNK_ID_IB, sizeof(commands) / sizeof(uint32_t),
                                              (uintptr_t)&commands};
    const uint64_t chunks[] = {(uintptr_t)&chunk};
    must_ask(fd, DRM_IOCTL_AMDGPU_CS,
             &(union drm_amdgpu_cs){
                 .in = {.ctx_id = context.out.alloc.ctx_id, .num_chunks = 1, .chunks = (uintptr_t)chunks}});
}

static void fill(const struct invocation *step)
{
    const struct gpu *gpu = gpu_get(0);
    const uint64_t size = argument(step, 0, 0);
    for (;;) {
        void *address = gpu_reserve(size);
        struct kfd_ioctl_alloc_memory_of_gpu_args args = {
            .va_addr = (uintptr_t)address, .size = size, .gpu_id = gpu->id, .flags = GPU_VRAM};
        if (kfd_call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args))
            return;
        if (mmap(address, size, PROT_NONE, MAP_SHARED | MAP_FIXED, gpu->render_node,
                 (off_t)args.mmap_offset) == MAP_FAILED)
            err(1, "mmap");
        if (argument(step, 2, 0))
            kfd_must(AMDKFD_IOC_FREE_MEMORY_OF_GPU, &(struct kfd_ioctl_free_memory_of_gpu_args){args.handle});
        sleep_us(argument(step, 1, 0) * 1000);
    }
}

static void hold_doorbells(int answer)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {.va_addr = (uintptr_t)gpu_reserve(GPU_DOORBELL_BYTES),
                                                      .size = GPU_DOORBELL_BYTES,
                                                      .gpu_id = gpu_get(0)->id,
                                                      .flags =
                                                          GPU_WRITABLE | KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL};
    const bool has_any = kfd_call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args) == 0;
    if (write(answer, &has_any, sizeof(has_any)) > 0 && has_any)
        pause();
    _exit(0);
}

static void doorbells(const struct invocation *step)
{
    (void)step;
    bool has_any = true;
    for (int count = 0; has_any; count++) {
        int answer[2];
        if (count == MAX_DOORBELL_HOLDERS || pipe(answer))
            errx(1, "the doorbells did not run out");
        if (fork() == 0)
            hold_doorbells(answer[1]);
        close(answer[1]);
        if (read(answer[0], &has_any, sizeof(has_any)) <= 0)
            errx(1, "a child failed");
        close(answer[0]);
    }
}

/* Under cgroup v2, container engines and Slurm deny devices with a program like this one. */
static void deny(const struct invocation *step)
{
    require_guest();
    struct stat device;
    if (stat(step->arguments[1], &device))
        err(1, "%s", step->arguments[1]);
    const struct bpf_insn program[] = {
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 1},
        {BPF_LDX | BPF_MEM | BPF_W, BPF_REG_2, BPF_REG_1, offsetof(struct bpf_cgroup_dev_ctx, major), 0},
        {BPF_LDX | BPF_MEM | BPF_W, BPF_REG_3, BPF_REG_1, offsetof(struct bpf_cgroup_dev_ctx, minor), 0},
        {BPF_JMP | BPF_JNE | BPF_K, BPF_REG_2, 0, 2, (int)major(device.st_rdev)},
        {BPF_JMP | BPF_JNE | BPF_K, BPF_REG_3, 0, 1, (int)minor(device.st_rdev)},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    request.insns = (uintptr_t)program;
    request.insn_cnt = LENGTH(program);
    request.license = (uintptr_t) "MIT";
    const long loaded = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
    memset(&request, 0, sizeof(request));
    request.target_fd = (uint32_t)open(step->arguments[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    request.attach_bpf_fd = (uint32_t)loaded;
    request.attach_type = BPF_CGROUP_DEVICE;
    request.attach_flags = BPF_F_ALLOW_MULTI;
    if (loaded < 0 || syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof(request)))
        err(1, "denying %s", step->arguments[1]);
}

static void map_executable(const struct invocation *step)
{
    (void)step;
    const struct gpu *gpu = gpu_get(0);
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {
        .va_addr = (uintptr_t)gpu_reserve(GPU_PAGE), .size = GPU_PAGE, .gpu_id = gpu->id, .flags = GPU_GTT};
    kfd_must(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    if (mmap(NULL, GPU_PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, gpu->render_node, (off_t)args.mmap_offset) ==
        MAP_FAILED)
        err(1, "mmap");
}

const struct step sharing_steps[] = {
    {"graphics", "=SIZE[,N]", "N buffers in VRAM, through the first render node alone", 1, graphics},
    {"hang-ring", "", "as a graphics client, give a copy engine work that never ends", 0, hang_ring},
    {"fill", "=SIZE,MS[,FREE]", "allocate and mmap until that fails; FREE frees each, but keeps the mapping",
     2, fill},
    {"doorbells", "", "children take doorbells until none are left, and stay until this process ends", 0,
     doorbells},
    {"deny", "=CGROUP,DEVICE", "deny a device file to a cgroup's directory", 2, deny},
    {"map-executable", "", "map a page of GTT with PROT_EXEC, or exit", 0, map_executable},
    {0},
};
