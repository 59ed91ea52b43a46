/* Makes one wrong call for each cause of failure that can be provoked on the real driver, with an emulated
 * MI210. It prints `CASE RESULT` for each, in order, and makes no other call that fails. RESULT is an errno's
 * name, or OK where this driver takes the call. For the guest only: it uses up the GPU's queues. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kfd.h"
#include "util.h"

/* Calls that Debian 12's header lacks. */
struct export_args {
    uint64_t handle;
    uint32_t flags;
    uint32_t dmabuf_fd;
};

struct runtime_args {
    uint64_t r_debug;
    uint32_t mode_mask;
    uint32_t capabilities_mask;
};

struct debug_args {
    uint32_t pid;
    uint32_t op;
    uint64_t exception_mask;
    uint64_t rinfo_ptr;
    uint32_t rinfo_size;
    uint32_t dbg_fd;
};

struct ipc_export_args {
    uint64_t handle;
    uint32_t share_handle[4];
    uint32_t gpu_id;
    uint32_t flags;
};

#define IOC_EXPORT_DMABUF AMDKFD_IOWR(0x24, struct export_args)
#define IOC_RUNTIME_ENABLE AMDKFD_IOWR(0x25, struct runtime_args)
#define IOC_DBG_TRAP AMDKFD_IOWR(0x26, struct debug_args)
#define IOC_CREATE_PROCESS AMDKFD_IO(0x27)
#define IOC_IPC_EXPORT_HANDLE AMDKFD_IOWR(0x81, struct ipc_export_args)
#define IOC_UNKNOWN AMDKFD_IO(0x70)
#define IOC_OF_ANOTHER_DEVICE _IO('d', 0x70)

struct svm_args {
    uint64_t start_addr;
    uint64_t size;
    uint32_t op;
    uint32_t nattr;
    struct kfd_ioctl_svm_attribute attribute;
};

#define IOC_SVM_WITH_ATTRIBUTE AMDKFD_IOWR(_IOC_NR(AMDKFD_IOC_SVM), struct svm_args)

#define KIND(name) (KFD_IOC_ALLOC_MEM_FLAGS_##name | (uint32_t)KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE)
#define MMAP_DOORBELL (UINT64_C(3) << 62)
#define MMAP_EVENTS (UINT64_C(2) << 62)
#define MMAP_MMIO UINT64_C(0)
#define MMAP_GPU(id) ((uint64_t)(id) << 46)
#define KERNEL_ADDRESS UINT64_C(0xffff900000000000)
#define MORE_THAN_ANY_MEMORY (UINT64_C(1) << 40)

enum {
    PAGE = 4096,
    EVENT_PAGE = KFD_SIGNAL_EVENT_LIMIT * 8,
    MOST_GPUS = 8,
    MOST_QUEUES = 256,
    NO_SUCH_GPU = 1,
    NO_SUCH_ID = 777,
    CLOSED_FD = 999,
    UNKNOWN_VALUE = 99,
    UNMAPPED_ADDRESS = 0x10000,
    NOBODY = 65534,
    KERNEL_ENOTSUPP = 524,
    DEBUG_ENABLE = 0,
    DEBUG_DISABLE = 1,
    RUNTIME_ENABLE = 1,
    SIGNAL_TRIES = 20,
    SIGNAL_DELAY_STEP_US = 200,
    CHILD_IS_DONE = 3,
};

struct gpu {
    uint32_t id;
    char properties[128]; /* the file's path */
};

static struct gpu gpus[MOST_GPUS];
static size_t gpu_count;
static uint32_t gpu_id; /* the first's */

/* The topology */

static void find_gpus(void)
{
    glob_t nodes;
    if (glob("/sys/class/kfd/kfd/topology/nodes/*/gpu_id", 0, NULL, &nodes))
        errx(1, "there is no KFD topology");
    for (size_t i = 0; i < nodes.gl_pathc && gpu_count < MOST_GPUS; i++) {
        char *path = nodes.gl_pathv[i];
        char text[16];
        FILE *file = fopen(path, "r");
        if (!file || !fgets(text, sizeof(text), file))
            err(1, "%s", path);
        fclose(file);
        struct gpu *gpu = &gpus[gpu_count];
        gpu->id = (uint32_t)strtoul(text, NULL, 10);
        *strrchr(path, '/') = '\0';
        snprintf(gpu->properties, sizeof(gpu->properties), "%s/properties", path);
        gpu_count += gpu->id != 0;
    }
    globfree(&nodes);
    if (!gpu_count)
        errx(1, "there is no GPU");
    gpu_id = gpus[0].id;
}

static uint32_t property(const struct gpu *gpu, const char *name)
{
    char line[128];
    const size_t length = strlen(name);
    uint32_t value = 0;
    FILE *file = fopen(gpu->properties, "r");
    if (!file)
        err(1, "%s", gpu->properties);
    while (fgets(line, sizeof(line), file)) {
        if (strncmp(line, name, length) == 0 && line[length] == ' ')
            value = (uint32_t)strtoul(line + length, NULL, 10);
    }
    fclose(file);
    if (!value)
        errx(1, "the GPU has no %s", name);
    return value;
}

static uint32_t must_open(const char *path)
{
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", path);
    return (uint32_t)fd;
}

static uint32_t open_render_node(const struct gpu *gpu)
{
    char path[64];
    snprintf(path, sizeof(path), "/dev/dri/renderD%u", property(gpu, "drm_render_minor"));
    return must_open(path);
}

/* Making calls */

static bool report(const char *name, int error)
{
    printf("%s %s\n", name, !error ? "OK" : error == KERNEL_ENOTSUPP ? "ENOTSUPP" : strerrorname_np(error));
    return !error;
}

/* A call with no name must succeed. */
static bool call(const char *name, uint32_t cmd, void *args)
{
    if (name)
        return report(name, -kfd_call(cmd, args));
    kfd_must(cmd, args);
    return true;
}

#define CALL(name, IOCTL, type, ...)                                                                         \
    call(name, AMDKFD_IOC_##IOCTL, &(struct kfd_ioctl_##type##_args){__VA_ARGS__})

/* Repeats a call until it fails. */
static void exhaust(const char *name, uint32_t cmd, const void *args, size_t most)
{
    void *copy = allocate(1, _IOC_SIZE(cmd));
    int ret = 0;
    for (size_t i = 0; i <= most && !ret; i++)
        ret = kfd_call(cmd, memcpy(copy, args, _IOC_SIZE(cmd)));
    free(copy);
    report(name, -ret);
}

/* Returns its exit status, which is 0 or CHILD_IS_DONE. */
static int in_child(void (*body)(void))
{
    const pid_t pid = fork();
    if (pid == 0) {
        body();
        _exit(0);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) == EXIT_FAILURE)
        errx(1, "a child failed");
    return WEXITSTATUS(status);
}

static void *host_memory(uint64_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

static uint64_t new_range(uint64_t size)
{
    return (uintptr_t)host_memory(size, PROT_READ | PROT_WRITE);
}

static uint64_t alloc(const char *name, uint64_t address, uint64_t size, uint32_t flags)
{
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {
        .va_addr = address,
        .size = size,
        .mmap_offset = flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR ? address : 0,
        .gpu_id = gpu_id,
        .flags = flags,
    };
    call(name, AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    return args.handle;
}

static void map(const char *name, uint64_t handle, uint32_t id)
{
    CALL(name, MAP_MEMORY_TO_GPU, map_memory_to_gpu, .handle = handle, .device_ids_array_ptr = (uintptr_t)&id,
         .n_devices = 1);
}

static void unmap(const char *name, uint64_t handle)
{
    CALL(name, UNMAP_MEMORY_FROM_GPU, unmap_memory_from_gpu, .handle = handle,
         .device_ids_array_ptr = (uintptr_t)&gpu_id, .n_devices = 1);
}

static void release(const char *name, uint64_t handle)
{
    CALL(name, FREE_MEMORY_OF_GPU, free_memory_of_gpu, .handle = handle);
}

struct buffer {
    uint64_t address;
    uint64_t handle;
};

static struct buffer mapped_buffer(uint64_t size, uint32_t flags)
{
    struct buffer buffer = {.address = new_range(size)};
    buffer.handle = alloc(NULL, buffer.address, size, flags);
    map(NULL, buffer.handle, gpu_id);
    return buffer;
}

/* The device file */

static void try_open(const char *name)
{
    report(name, open("/dev/kfd", O_RDWR) < 0 ? errno : 0);
}

static void try_mmap(const char *name, uint64_t offset, size_t size)
{
    report(name, mmap(NULL, size, PROT_READ, MAP_SHARED, kfd_fd(), (off_t)offset) == MAP_FAILED ? errno : 0);
}

static void open_as_nobody(void)
{
    if (setresgid(NOBODY, NOBODY, NOBODY) || setresuid(NOBODY, NOBODY, NOBODY))
        err(1, "setresuid");
    try_open("open_as_nobody");
}

static void open_without_descriptors(void)
{
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}))
        err(1, "setrlimit");
    try_open("open_without_descriptors");
}

static void open_by_32_bit_system_call(void)
{
#ifdef __x86_64__
    enum {
        I386_OPEN = 5
    };
    static const char device[] = "/dev/kfd";
    void *path = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    if (path == MAP_FAILED)
        err(1, "mmap");
    memcpy(path, device, sizeof(device));
    int ret = I386_OPEN;
    __asm__ volatile("int $0x80" : "+a"(ret) : "b"(path), "c"(O_RDWR) : "r8", "r9", "r10", "r11", "memory");
    report("open_by_32_bit_system_call", ret < 0 ? -ret : 0);
#endif
}

static void on_signal(int number)
{
    (void)number;
}

static uint32_t signal_delay_us;

/* The signal must come after the system call begins and before the driver has registered the process. */
static void race_open_with_signal(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);
    ualarm(signal_delay_us, 0);
    if (open("/dev/kfd", O_RDWR) < 0) {
        report("open_with_signal", errno);
        _exit(CHILD_IS_DONE);
    }
}

static void open_with_signal(void)
{
    for (int try = 1; try <= SIGNAL_TRIES; try++) {
        signal_delay_us = (uint32_t)try * SIGNAL_DELAY_STEP_US;
        if (in_child(race_open_with_signal) == CHILD_IS_DONE)
            return;
    }
    report("open_with_signal", 0);
}

static void use_inherited_descriptor(void)
{
    CALL("forked_ioctl", GET_VERSION, get_version, 0);
    CALL("forked_dmabuf_info", GET_DMABUF_INFO, get_dmabuf_info, .dmabuf_fd = STDOUT_FILENO);
    try_mmap("forked_mmap", MMAP_MMIO | MMAP_GPU(gpu_id), PAGE);
}

static void misuse_file(void)
{
    in_child(open_as_nobody);
    in_child(open_without_descriptors);
    in_child(open_by_32_bit_system_call);
    open_with_signal();
    kfd_fd();
    in_child(use_inherited_descriptor);
    try_mmap("mmap_doorbell_size", MMAP_DOORBELL | MMAP_GPU(gpu_id), PAGE);
    try_mmap("mmap_wrong_gpu", MMAP_DOORBELL | MMAP_GPU(NO_SUCH_GPU), PAGE);
    try_mmap("mmap_mmio_size", MMAP_MMIO | MMAP_GPU(gpu_id), (size_t)2 * PAGE);
    try_mmap("mmap_events_early", MMAP_EVENTS, PAGE);
}

static void misuse_any_ioctl(void)
{
    call("bad_struct", AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, (void *)UNMAPPED_ADDRESS);
    call("read_only_struct", AMDKFD_IOC_GET_CLOCK_COUNTERS, host_memory(PAGE, PROT_READ));
    call("unknown_number", IOC_UNKNOWN, NULL);
    call("other_device", IOC_OF_ANOTHER_DEVICE, NULL);
    call("ipc_export", IOC_IPC_EXPORT_HANDLE, &(struct ipc_export_args){.gpu_id = gpu_id});
    CALL("old_debugger", DBG_REGISTER_DEPRECATED, dbg_register, .gpu_id = gpu_id);
}

/* Setting up */

static void misuse_before_acquiring(void)
{
    alloc("alloc_without_vm", new_range(PAGE), PAGE, KIND(VRAM));
    CALL("queue_without_vm", CREATE_QUEUE, create_queue, .gpu_id = gpu_id);
    CALL("scratch_without_vm", SET_SCRATCH_BACKING_VA, set_scratch_backing_va, .gpu_id = gpu_id);
    CALL("acquire_negative_fd", ACQUIRE_VM, acquire_vm, .drm_fd = UINT32_MAX, .gpu_id = gpu_id);
    CALL("acquire_closed_fd", ACQUIRE_VM, acquire_vm, .drm_fd = CLOSED_FD, .gpu_id = gpu_id);
    CALL("acquire_other_file", ACQUIRE_VM, acquire_vm, .drm_fd = must_open("/dev/null"), .gpu_id = gpu_id);
    CALL("acquire_wrong_gpu", ACQUIRE_VM, acquire_vm, .drm_fd = open_render_node(gpus),
         .gpu_id = NO_SUCH_GPU);
}

static uint32_t first_render_node;

static void acquire_parents_vm(void)
{
    kfd_close();
    CALL("acquire_parents_vm", ACQUIRE_VM, acquire_vm, .drm_fd = first_render_node, .gpu_id = gpu_id);
}

/* Linux 6.1 crashes when it restores the queues of a process that has not acquired every GPU. */
static void acquire_gpus(void)
{
    first_render_node = open_render_node(gpus);
    for (size_t i = 0; i < gpu_count; i++)
        CALL(NULL, ACQUIRE_VM, acquire_vm, .drm_fd = i ? open_render_node(&gpus[i]) : first_render_node,
             .gpu_id = gpus[i].id);
}

static void misuse_process(void)
{
    in_child(acquire_parents_vm);
    CALL("acquire_twice", ACQUIRE_VM, acquire_vm, .drm_fd = open_render_node(gpus), .gpu_id = gpu_id);
    CALL("policy_unknown", SET_MEMORY_POLICY, set_memory_policy, .gpu_id = gpu_id,
         .default_policy = UNKNOWN_VALUE);
    CALL("policy_wrong_gpu", SET_MEMORY_POLICY, set_memory_policy, .gpu_id = NO_SUCH_GPU);
    CALL("trap_wrong_gpu", SET_TRAP_HANDLER, set_trap_handler, .gpu_id = NO_SUCH_GPU);
    CALL("tiles_wrong_gpu", GET_TILE_CONFIG, get_tile_config, .gpu_id = NO_SUCH_GPU);
    CALL("smi_wrong_gpu", SMI_EVENTS, smi_events, .gpuid = NO_SUCH_GPU);
    CALL("available_wrong_gpu", AVAILABLE_MEMORY, get_available_memory, .gpu_id = NO_SUCH_GPU);
    CALL("apertures_too_many", GET_PROCESS_APERTURES_NEW, get_process_apertures_new,
         .num_of_nodes = NO_SUCH_ID);
    CALL("xnack_query", SET_XNACK_MODE, set_xnack_mode, .xnack_enabled = -1);
}

/* Memory */

static void misuse_alloc(void)
{
    const uint64_t address = new_range(PAGE);
    alloc("alloc_size_0", address, 0, KIND(VRAM));
    alloc("alloc_no_kind", address, PAGE, 0);
    CALL("alloc_wrong_gpu", ALLOC_MEMORY_OF_GPU, alloc_memory_of_gpu, .va_addr = address, .size = PAGE,
         .gpu_id = NO_SUCH_GPU, .flags = KIND(VRAM));
    alloc("alloc_doorbell_size", address, PAGE, KIND(DOORBELL));
    alloc("alloc_mmio_size", address, (uint64_t)2 * PAGE, KIND(MMIO_REMAP));
    alloc("alloc_too_much_vram", address, MORE_THAN_ANY_MEMORY, KIND(VRAM));
    alloc("alloc_too_much_gtt", address, MORE_THAN_ANY_MEMORY, KIND(GTT));
    alloc("alloc_too_much_userptr", address, MORE_THAN_ANY_MEMORY, KIND(USERPTR));
    alloc("userptr_no_address", 0, PAGE, KIND(USERPTR));
    alloc("userptr_unmapped", UNMAPPED_ADDRESS, PAGE, KIND(USERPTR));
    alloc("userptr_prot_none", (uintptr_t)host_memory(PAGE, PROT_NONE), PAGE, KIND(USERPTR));
    alloc("userptr_read_only", (uintptr_t)host_memory(PAGE, PROT_READ), PAGE, KIND(USERPTR));
}

static void misuse_map(void)
{
    const struct buffer buffer = mapped_buffer(PAGE, KIND(GTT));
    CALL("map_no_devices", MAP_MEMORY_TO_GPU, map_memory_to_gpu, .handle = buffer.handle,
         .device_ids_array_ptr = (uintptr_t)&gpu_id);
    CALL("map_past_list", MAP_MEMORY_TO_GPU, map_memory_to_gpu, .handle = buffer.handle,
         .device_ids_array_ptr = (uintptr_t)&gpu_id, .n_devices = 1, .n_success = 2);
    CALL("map_bad_list", MAP_MEMORY_TO_GPU, map_memory_to_gpu, .handle = buffer.handle,
         .device_ids_array_ptr = UNMAPPED_ADDRESS, .n_devices = 1);
    map("map_wrong_gpu", buffer.handle, NO_SUCH_GPU);
    map("map_handle_0", 0, gpu_id);
    map("map_overlap", alloc(NULL, buffer.address, PAGE, KIND(GTT)), gpu_id);
    map("map_address_0", alloc(NULL, 0, PAGE, KIND(VRAM)), gpu_id);
    map("map_unaligned", alloc(NULL, new_range(PAGE) + 1, PAGE, KIND(GTT)), gpu_id);
    map("map_past_the_end", alloc(NULL, KERNEL_ADDRESS, PAGE, KIND(GTT)), gpu_id);
    if (gpu_count > 1)
        map("map_mmio_on_peer", alloc(NULL, new_range(PAGE), PAGE, KIND(MMIO_REMAP)), gpus[1].id);
}

static void misuse_free(void)
{
    const uint64_t handle = mapped_buffer(PAGE, KIND(GTT)).handle;
    release("free_mapped", handle);
    unmap(NULL, handle);
    unmap("unmap_twice", handle);
    release(NULL, handle);
    release("free_twice", handle);
    release("free_handle_0", 0);
    map("map_freed", handle, gpu_id);
    unmap("unmap_freed", handle);
}

static void misuse_dmabufs(void)
{
    const uint32_t other_file = must_open("/dev/null");
    CALL("dmabuf_info_negative_fd", GET_DMABUF_INFO, get_dmabuf_info, .dmabuf_fd = UINT32_MAX);
    CALL("dmabuf_info_closed_fd", GET_DMABUF_INFO, get_dmabuf_info, .dmabuf_fd = CLOSED_FD);
    CALL("dmabuf_info_other_file", GET_DMABUF_INFO, get_dmabuf_info, .dmabuf_fd = other_file);
    CALL("import_closed_fd", IMPORT_DMABUF, import_dmabuf, .gpu_id = gpu_id, .dmabuf_fd = CLOSED_FD);
    CALL("import_other_file", IMPORT_DMABUF, import_dmabuf, .gpu_id = gpu_id, .dmabuf_fd = other_file);
    struct export_args args = {.handle = alloc(NULL, new_range(PAGE), PAGE, KIND(USERPTR))};
    call("export_userptr", IOC_EXPORT_DMABUF, &args);
    release(NULL, args.handle);
    call("export_freed", IOC_EXPORT_DMABUF, &args);
    call("export_handle_0", IOC_EXPORT_DMABUF, &(struct export_args){0});
}

static struct svm_args svm_args(uint64_t address, uint64_t size)
{
    return (struct svm_args){
        address, size, KFD_IOCTL_SVM_OP_SET_ATTR, 1, {KFD_IOCTL_SVM_ATTR_ACCESS, gpu_id}};
}

static bool svm(const char *name, struct svm_args args)
{
    return call(name, IOC_SVM_WITH_ATTRIBUTE, &args);
}

static void misuse_svm(void)
{
    const struct svm_args good = svm_args(new_range(PAGE), PAGE);
    if (!svm("svm", good))
        return;
    alloc("alloc_over_svm", good.start_addr, PAGE, KIND(GTT));
    svm("svm_size_0", svm_args(good.start_addr, 0));
    svm("svm_unaligned", svm_args(good.start_addr + 1, PAGE));
    svm("svm_unmapped", svm_args(UNMAPPED_ADDRESS, PAGE));
    svm("svm_over_mapping", svm_args(mapped_buffer(PAGE, KIND(GTT)).address, PAGE));
    struct svm_args args = good;
    args.nattr = 2;
    svm("svm_short_struct", args);
    args = good;
    args.op = UNKNOWN_VALUE;
    svm("svm_unknown_op", args);
    args = good;
    args.attribute.type = UNKNOWN_VALUE;
    svm("svm_unknown_attribute", args);
    args = good;
    args.attribute.value = NO_SUCH_GPU;
    svm("svm_wrong_gpu", args);
}

/* Events */

static void misuse_event_page(void)
{
    const uint64_t small = alloc(NULL, new_range(PAGE), PAGE, KIND(GTT));
    const uint64_t page = alloc(NULL, new_range(EVENT_PAGE), EVENT_PAGE, KIND(GTT));
    CALL("event_page_no_handle", CREATE_EVENT, create_event, .event_page_offset = MMAP_EVENTS);
    CALL("event_page_too_small", CREATE_EVENT, create_event, .event_page_offset = small);
    CALL(NULL, CREATE_EVENT, create_event, .event_page_offset = page);
    CALL("event_page_twice", CREATE_EVENT, create_event, .event_page_offset = page);
    release("free_event_page", page);
}

static void create_event_without_page(void)
{
    kfd_close();
    CALL("event_without_page", CREATE_EVENT, create_event, .event_type = KFD_IOC_EVENT_SIGNAL);
}

static void misuse_events(void)
{
    struct kfd_event_data *many = allocate(KFD_SIGNAL_EVENT_LIMIT + 1, sizeof(*many));
    const struct kfd_event_data unknown = {.event_id = NO_SUCH_ID};
    CALL("destroy_no_event", DESTROY_EVENT, destroy_event, .event_id = NO_SUCH_ID);
    CALL("set_no_event", SET_EVENT, set_event, .event_id = NO_SUCH_ID);
    CALL("reset_memory_event", RESET_EVENT, reset_event,
         .event_id = kfd_create_event(KFD_IOC_EVENT_MEMORY, false));
    CALL("wait_no_event", WAIT_EVENTS, wait_events, .events_ptr = (uintptr_t)&unknown, .num_events = 1);
    CALL("wait_bad_array", WAIT_EVENTS, wait_events, .events_ptr = UNMAPPED_ADDRESS, .num_events = 1);
    CALL("wait_too_many", WAIT_EVENTS, wait_events, .events_ptr = (uintptr_t)many,
         .num_events = KFD_SIGNAL_EVENT_LIMIT + 1);
    free(many);
    exhaust("event_slots", AMDKFD_IOC_CREATE_EVENT, &(struct kfd_ioctl_create_event_args){0},
            KFD_SIGNAL_EVENT_LIMIT);
}

/* Queues */

static uint32_t round_up(uint32_t size)
{
    return (size + PAGE - 1) / PAGE * PAGE;
}

/* With the sizes that the driver works out for gfx90a. */
static void add_save_area(struct kfd_ioctl_create_queue_args *args)
{
    enum {
        WAVES_PER_CU = 40,
        WAVES_PER_ENGINE = 512,
        STATE_PER_CU = 0x95000,
        STACK_PER_WAVE = 8,
        STACK_HEADER = 48,
        DEBUG_PER_WAVE = 32,
    };
    const uint32_t cus = property(gpus, "simd_count") / property(gpus, "simd_per_cu");
    const uint32_t engines = property(gpus, "array_count") / property(gpus, "simd_arrays_per_engine");
    const uint32_t waves = MIN(cus * WAVES_PER_CU, engines * WAVES_PER_ENGINE);
    args->ctl_stack_size = round_up(STACK_HEADER + waves * STACK_PER_WAVE);
    args->ctx_save_restore_size = args->ctl_stack_size + cus * STATE_PER_CU;
    args->ctx_save_restore_address =
        mapped_buffer(round_up(args->ctx_save_restore_size + waves * DEBUG_PER_WAVE), KIND(VRAM)).address;
}

/* A percentage of 0 keeps the queue off the GPU, which makes creating it quick. */
static struct kfd_ioctl_create_queue_args queue_args(uint64_t ring_address)
{
    const uint64_t pointers = mapped_buffer(PAGE, KIND(GTT)).address;
    struct kfd_ioctl_create_queue_args args = {
        .ring_base_address = ring_address,
        .ring_size = PAGE,
        .write_pointer_address = pointers,
        .read_pointer_address = pointers + sizeof(uint64_t),
        .gpu_id = gpu_id,
        .queue_type = KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
        .eop_buffer_address = mapped_buffer(PAGE, KIND(VRAM)).address,
        .eop_buffer_size = PAGE,
    };
    add_save_area(&args);
    return args;
}

/* Creates a queue that differs from a good one in one field. */
#define VARY(name, good, field, value)                                                                       \
    do {                                                                                                     \
        struct kfd_ioctl_create_queue_args varied = *(good);                                                 \
        varied.field = (value);                                                                              \
        call(name, AMDKFD_IOC_CREATE_QUEUE, &varied);                                                        \
    } while (0)

static void misuse_create_queue(const struct kfd_ioctl_create_queue_args *good)
{
    VARY("queue_percentage", good, queue_percentage, KFD_MAX_QUEUE_PERCENTAGE + 1);
    VARY("queue_priority", good, queue_priority, KFD_MAX_QUEUE_PRIORITY + 1);
    VARY("queue_ring_size", good, ring_size, PAGE - 1);
    VARY("queue_target_xcc", good, queue_percentage, UINT8_MAX + 1);
    VARY("queue_wrong_gpu", good, gpu_id, NO_SUCH_GPU);
    VARY("queue_type", good, queue_type, UNKNOWN_VALUE);
    VARY("queue_kernel_address", good, ring_base_address, KERNEL_ADDRESS);
    VARY("queue_ring_unmapped", good, ring_base_address, new_range(PAGE));
    VARY("queue_ring_mapping_size", good, ring_size, 2 * PAGE);
    VARY("queue_control_stack", good, ctl_stack_size, good->ctl_stack_size - PAGE);
    VARY("queue_write_pointer_unmapped", good, write_pointer_address, new_range(PAGE));
    VARY("queue_save_area_size", good, ctx_save_restore_size, good->ctx_save_restore_size / 2);
    VARY("queue_eop_size", good, eop_buffer_size, PAGE / 2);
}

static void misuse_queue(uint32_t id, uint64_t ring_handle)
{
    const uint32_t mask = UINT32_MAX;
    const uint32_t mask_bits = 32;
    CALL("update_priority", UPDATE_QUEUE, update_queue, .queue_id = id,
         .queue_priority = KFD_MAX_QUEUE_PRIORITY + 1);
    CALL("update_no_queue", UPDATE_QUEUE, update_queue, .queue_id = NO_SUCH_ID);
    CALL("destroy_no_queue", DESTROY_QUEUE, destroy_queue, .queue_id = NO_SUCH_ID);
    CALL("cu_mask_count", SET_CU_MASK, set_cu_mask, .queue_id = id, .num_cu_mask = mask_bits - 1,
         .cu_mask_ptr = (uintptr_t)&mask);
    CALL("cu_mask_bad_array", SET_CU_MASK, set_cu_mask, .queue_id = id, .num_cu_mask = mask_bits,
         .cu_mask_ptr = UNMAPPED_ADDRESS);
    CALL("cu_mask_no_queue", SET_CU_MASK, set_cu_mask, .queue_id = NO_SUCH_ID, .num_cu_mask = mask_bits,
         .cu_mask_ptr = (uintptr_t)&mask);
    CALL("wave_state_no_queue", GET_QUEUE_WAVE_STATE, get_queue_wave_state, .queue_id = NO_SUCH_ID);
    CALL("gws_no_queue", ALLOC_QUEUE_GWS, alloc_queue_gws, .queue_id = NO_SUCH_ID, .num_gws = 1);
    CALL("xnack_with_queue", SET_XNACK_MODE, set_xnack_mode, .xnack_enabled = 0);
    call("runtime_with_queue", IOC_RUNTIME_ENABLE, &(struct runtime_args){.mode_mask = RUNTIME_ENABLE});
    CALL("update_ring_unmapped", UPDATE_QUEUE, update_queue, .ring_base_address = new_range(PAGE),
         .queue_id = id, .ring_size = PAGE);
    unmap("unmap_ring", ring_handle);
}

static void misuse_queues(void)
{
    const struct buffer ring = mapped_buffer(PAGE, KIND(GTT));
    const struct kfd_ioctl_create_queue_args compute = queue_args(ring.address);
    struct kfd_ioctl_create_queue_args created = compute;
    struct kfd_ioctl_create_queue_args sdma = compute;
    sdma.queue_type = KFD_IOC_QUEUE_TYPE_SDMA;
    call(NULL, AMDKFD_IOC_CREATE_QUEUE, &created);
    misuse_create_queue(&compute);
    exhaust("sdma_queues", AMDKFD_IOC_CREATE_QUEUE, &sdma, MOST_QUEUES);
    exhaust("compute_queues", AMDKFD_IOC_CREATE_QUEUE, &compute, MOST_QUEUES);
    misuse_queue(created.queue_id, ring.handle);
}

/* Debugging, and secondary contexts */

static void misuse_debugger(void)
{
    const uint32_t self = (uint32_t)getpid();
    call("debug_no_process", IOC_DBG_TRAP, &(struct debug_args){.pid = INT32_MAX});
    call("debug_not_enabled", IOC_DBG_TRAP, &(struct debug_args){.pid = self, .op = DEBUG_DISABLE});
    call("debug_closed_fd", IOC_DBG_TRAP,
         &(struct debug_args){.pid = self, .op = DEBUG_ENABLE, .dbg_fd = CLOSED_FD});
}

static void debug_parent(void)
{
    kfd_close();
    call("debug_not_ptracer", IOC_DBG_TRAP,
         &(struct debug_args){.pid = (uint32_t)getppid(), .op = DEBUG_DISABLE});
}

static void use_secondary_context(void)
{
    kfd_close();
    if (!call("create_context", IOC_CREATE_PROCESS, NULL))
        return;
    call("context_twice", IOC_CREATE_PROCESS, NULL);
    alloc("context_userptr", new_range(PAGE), PAGE, KIND(USERPTR));
    svm("context_svm", svm_args(new_range(PAGE), PAGE));
    call("context_debug", IOC_DBG_TRAP, &(struct debug_args){0});
}

int main(void)
{
    require_guest();
    kfd_counts_init();
    find_gpus();
    misuse_file();
    /* These fork, which would evict the queues of a process with USERPTR memory. */
    in_child(create_event_without_page);
    in_child(debug_parent);
    in_child(use_secondary_context);
    misuse_any_ioctl();
    misuse_before_acquiring();
    acquire_gpus();
    misuse_process();
    misuse_debugger();
    misuse_alloc();
    misuse_map();
    misuse_free();
    misuse_dmabufs();
    misuse_svm();
    misuse_event_page();
    misuse_events();
    misuse_queues();
    return 0;
}
