/* Steps that make the driver evict this process's queues, and that read the driver's own account of it. */
#include "gpu.h"
#include "steps.h"
#include "util.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REGISTERED_BYTES = 1 << 20,
    POLL_US = 1000,
    DEADLINE_POLLS = 60 * 1000,
    SETTLE_US = 20 * 1000,
    OUTER_ALONE_US = 300 * 1000,
    SMI_READ_BYTES = 1024,
    SMI_LINE_BYTES = 128,
};

static int smi = -1;
static atomic_uint evictions, restores;

/* A line is `EVENT NANOSECONDS -PID GPU [TRIGGER]`, in hex but for the time and the PID. */
static void take_smi_line(const char *line)
{
    const unsigned long event = strtoul(line, NULL, 16);
    const char *pid = strstr(line, " -");
    /* A restore that ends in R was only put off. */
    if (!pid || strstr(line, " R"))
        return;
    printf("smi %s", line);
    if (strtol(pid + 2, NULL, 10) != getpid())
        return;
    if (event == KFD_SMI_EVENT_QUEUE_EVICTION)
        evictions++;
    else
        restores++;
}

/* The driver drops what does not fit its small buffer, so this thread runs before all others. */
static void *read_smi(void *unused)
{
    char bytes[SMI_READ_BYTES];
    char line[SMI_LINE_BYTES];
    size_t used = 0;
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    while (poll(&(struct pollfd){.fd = smi, .events = POLLIN}, 1, -1) > 0) {
        const ssize_t size = read(smi, bytes, sizeof(bytes));
        for (ssize_t i = 0; i < size; i++) {
            if (bytes[i] && used < sizeof(line) - 1)
                line[used++] = bytes[i];
            if (bytes[i] == '\n') {
                line[used] = '\0';
                take_smi_line(line);
                used = 0;
            }
        }
    }
    return unused;
}

static void watch(const struct invocation *step)
{
    (void)step;
    if (smi >= 0)
        return;
    struct kfd_ioctl_smi_events_args args = {.gpuid = gpu_get(0)->id};
    kfd_must(AMDKFD_IOC_SMI_EVENTS, &args);
    smi = (int)args.anon_fd;
    const uint64_t wanted =
        KFD_SMI_EVENT_MASK_FROM_INDEX(KFD_SMI_EVENT_QUEUE_EVICTION) |
        KFD_SMI_EVENT_MASK_FROM_INDEX(KFD_SMI_EVENT_QUEUE_RESTORE) |
        (**step->position == 's' ? KFD_SMI_EVENT_MASK_FROM_INDEX(KFD_SMI_EVENT_ALL_PROCESS) : 0);
    if (write(smi, &wanted, sizeof(wanted)) < 0)
        err(1, "choosing SMI events");
    pthread_detach(start_thread(read_smi, NULL));
}

static void await_count(const atomic_uint *count, unsigned wanted)
{
    for (int polls = 0; *count < wanted; polls++) {
        if (polls == DEADLINE_POLLS)
            errx(1, "the driver has reported %u evictions and %u restores", evictions, restores);
        sleep_us(POLL_US);
    }
}

static char *registered_memory(void)
{
    static char *memory;
    if (!memory) {
        memory = gpu_allocate(gpu_get(0), REGISTERED_BYTES, GPU_USERPTR).address;
        madvise(memory, REGISTERED_BYTES, MADV_DOFORK);
    }
    return memory;
}

static void by_madvise(void)
{
    madvise(registered_memory(), GPU_PAGE, MADV_DONTNEED);
}

static void by_mprotect(void)
{
    mprotect(registered_memory(), GPU_PAGE, PROT_READ);
    mprotect(registered_memory(), GPU_PAGE, PROT_READ | PROT_WRITE);
}

/* The driver restores the queues only if there is memory at that address again. */
static void by_munmap(void)
{
    munmap(registered_memory(), GPU_PAGE);
    if (mmap(registered_memory(), GPU_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) == MAP_FAILED)
        err(1, "mmap");
}

/* Reading a range that is in VRAM migrates it back. */
static void by_touch(void)
{
    *(volatile char *)svm_range = 2;
}

static void by_svm(void)
{
    madvise(svm_range, GPU_PAGE, MADV_DONTNEED);
}

static void fork_and_wait(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

/* The fork write-protects the registered memory. On some kernels the child's exit, which closes the inherited
 * render nodes, makes TTM evict as well. */
static void by_fork(void)
{
    registered_memory();
    fork_and_wait();
}

static void fork_without_memory(const struct invocation *step)
{
    (void)step;
    madvise(registered_memory(), REGISTERED_BYTES, MADV_DONTFORK);
    fork_and_wait();
}

/* The driver evicts every process when debugfs asks it to empty VRAM. */
static void by_ttm(void)
{
    char answer[32];
    static const char path[] = "/sys/kernel/debug/dri/0/amdgpu_evict_vram";
    FILE *file = fopen(path, "re");
    if (!file || !fgets(answer, sizeof(answer), file))
        err(1, "%s", path);
    fclose(file);
}

/* The driver cannot restore memory that is read-only, so that eviction outlasts the TTM one within it. */
static void by_nesting(void)
{
    const unsigned before = restores;
    mprotect(registered_memory(), GPU_PAGE, PROT_READ);
    by_ttm();
    await_count(&restores, before + 1);
    sleep_us(OUTER_ALONE_US);
    mprotect(registered_memory(), GPU_PAGE, PROT_READ | PROT_WRITE);
}

static const struct {
    const char *name;
    void (*cause)(void);
} causes[] = {{"madvise", by_madvise}, {"fork", by_fork},   {"mprotect", by_mprotect}, {"munmap", by_munmap},
              {"svm", by_svm},         {"touch", by_touch}, {"nested", by_nesting}};

static void evict(const struct invocation *step)
{
    size_t i = 0;
    while (strcmp(causes[i].name, step->arguments[0]) != 0)
        if (++i == LENGTH(causes))
            errx(2, "'%s' is no cause: see --help", step->arguments[0]);
    watch(step);
    for (uint64_t left = argument(step, 1, 1); left; left--) {
        const unsigned before = evictions;
        causes[i].cause();
        await_count(&evictions, before + 1);
        await_count(&restores, evictions);
        /* The driver reports a restore before it has finished it, and until then it would not evict again. */
        sleep_us(SETTLE_US);
    }
}

/* The kernel can reclaim pages after MADV_FREE, although the guest has no swap. It can join small pages after
 * MADV_HUGEPAGE. */
static void register_memory(const struct invocation *step)
{
    const uint64_t size = argument(step, 0, 0);
    const char *kind = step->count > 1 ? step->arguments[1] : "";
    const struct gpu *gpu = gpu_get(0);
    char *memory = gpu_reserve(size);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    if (strcmp(kind, "reclaimable") == 0)
        madvise(memory, size, MADV_FREE);
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {.va_addr = (uintptr_t)memory,
                                                      .size = size,
                                                      .mmap_offset = (uintptr_t)memory,
                                                      .gpu_id = gpu->id,
                                                      .flags = GPU_USERPTR};
    kfd_must(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    kfd_must(AMDKFD_IOC_MAP_MEMORY_TO_GPU,
             &(struct kfd_ioctl_map_memory_to_gpu_args){args.handle, (uintptr_t)&gpu->id, 1, 0});
    if (strcmp(kind, "huge") == 0)
        madvise(memory, size, MADV_HUGEPAGE);
    printf("register %p\n", (void *)memory);
}

static void await_eviction(const struct invocation *step)
{
    watch(step);
    /* NUMA balancing scans only the memory of a task that runs. */
    const uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + 60 * 1000000000ULL;
    while (!evictions && clock_ns(CLOCK_MONOTONIC) < deadline)
        sched_yield();
    await_count(&evictions, 1);
    await_count(&restores, 1);
}

static void unmap_svm(const struct invocation *step)
{
    munmap(svm_range, argument(step, 0, 0));
}

static atomic_bool stop_invalidating;

static void *invalidate(void *data)
{
    const struct buffer *range = data;
    while (!stop_invalidating)
        madvise(range->address, range->size, MADV_DONTNEED);
    return NULL;
}

static void contend(const struct invocation *step)
{
    const uint64_t size = argument(step, 0, 0);
    const uint64_t end = clock_ns(CLOCK_MONOTONIC) + argument(step, 1, 0) * 1000000;
    void *memory = gpu_reserve(size);
    const struct kfd_ioctl_alloc_memory_of_gpu_args wanted = {.va_addr = (uintptr_t)memory,
                                                              .size = size,
                                                              .mmap_offset = (uintptr_t)memory,
                                                              .gpu_id = gpu_get(0)->id,
                                                              .flags = GPU_USERPTR};
    const pthread_t thread = start_thread(invalidate, &(struct buffer){.address = memory, .size = size});
    int ret;
    do {
        struct kfd_ioctl_alloc_memory_of_gpu_args args = wanted;
        stop_invalidating = clock_ns(CLOCK_MONOTONIC) > end;
        ret = kfd_call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
    } while (ret == -EAGAIN);
    stop_invalidating = true;
    pthread_join(thread, NULL);
    printf("contend %d\n", ret);
}

const struct step eviction_steps[] = {
    {"smi", "", "print `smi LINE` for the driver's eviction events, of any process", 0, watch},
    {"evict", "=CAUSE[,N]", "madvise, mprotect, munmap, fork, svm, touch or nested; prints `smi LINE`", 1,
     evict},
    {"register", "=SIZE[,reclaimable|huge]", "register host memory; prints `register ADDRESS`", 1,
     register_memory},
    {"evicted", "", "wait until this process has been evicted and restored; put `smi` before it", 0,
     await_eviction},
    {"unsvm", "=SIZE", "munmap the start of the last SVM range", 1, unmap_svm},
    {"dontfork", "", "like evict=fork, but with MADV_DONTFORK on the memory", 0, fork_without_memory},
    {"contend", "=SIZE,MS", "register memory that a thread keeps discarding; retry on EAGAIN", 2, contend},
    {0},
};
