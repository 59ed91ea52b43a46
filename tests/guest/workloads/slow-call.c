/* slow-call CASE...: makes one slow call for each case, with one known cause. For each it prints a line of
 * JSON with the kernel's own account of that thread during the call. For the guest only. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gpu.h"
#include "util.h"

enum {
    SMALL = 32 << 20,
    LARGE = 512 << 20,
    HUGE_PAGE = 2 << 20,
    FAULT_DELAY_US = 3000000,
};

struct account {
    uint64_t time_ns;
    uint64_t runnable_ns;
    uint64_t faults;
};

static const char *current_case;
static atomic_bool is_done;

static struct account read_account(void)
{
    char text[128] = "";
    const int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
        err(1, "schedstat");
    close(fd);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (struct account){clock_ns(CLOCK_BOOTTIME), strtoull(text + strcspn(text, " "), NULL, 10),
                            (uint64_t)(usage.ru_minflt + usage.ru_majflt)};
}

static void measured_call(uint32_t cmd, void *args)
{
    const struct account before = read_account();
    kfd_must(cmd, args);
    const struct account after = read_account();
    printf("{\"case\":\"%s\",\"tid\":%d,\"from_ns\":%" PRIu64 ",\"to_ns\":%" PRIu64
           ",\"runnable_ns\":%" PRIu64 ",\"faults\":%" PRIu64 "}\n",
           current_case, gettid(), before.time_ns, after.time_ns, after.runnable_ns - before.runnable_ns,
           after.faults - before.faults);
}

static char *map(size_t size, int flags, int fd, int advice)
{
    char *address = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    if (address == MAP_FAILED)
        err(1, "mmap for %s", current_case);
    madvise(address, size, advice);
    return address;
}

static void register_range(const char *address, size_t size, void (*call)(uint32_t, void *))
{
    struct kfd_ioctl_alloc_memory_of_gpu_args args = {.va_addr = (uintptr_t)address,
                                                      .size = size,
                                                      .mmap_offset = (uintptr_t)address,
                                                      .gpu_id = gpu_get(0)->id,
                                                      .flags = GPU_USERPTR};
    call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &args);
}

static void private_pages(void)
{
    register_range(map(SMALL, MAP_PRIVATE, -1, MADV_NOHUGEPAGE), SMALL, measured_call);
}

static void shared_pages(void)
{
    register_range(map(SMALL, MAP_SHARED, -1, MADV_NOHUGEPAGE), SMALL, measured_call);
}

static void file_pages(void)
{
    FILE *file = tmpfile();
    if (!file || ftruncate(fileno(file), SMALL))
        err(1, "tmpfile");
    register_range(map(SMALL, MAP_PRIVATE, fileno(file), MADV_NOHUGEPAGE), SMALL, measured_call);
    fclose(file);
}

static void reserved_huge_pages(void)
{
    register_range(map(SMALL, MAP_PRIVATE | MAP_HUGETLB, -1, MADV_NORMAL), SMALL, measured_call);
}

static void transparent_huge_pages(void)
{
    register_range(map(SMALL + HUGE_PAGE, MAP_PRIVATE, -1, MADV_HUGEPAGE), SMALL, measured_call);
}

/* A thread spins on a lock, and does not sleep, while the holder runs on another CPU. */
static void use_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(0, &one);
    if (sched_setaffinity(0, sizeof(one), &one))
        err(1, "sched_setaffinity");
}

static void *spin(void *unused)
{
    while (!is_done)
        continue;
    return unused;
}

static void busy_cpu(void)
{
    use_one_cpu();
    pthread_t others[4];
    for (size_t i = 0; i < LENGTH(others); i++)
        others[i] = start_thread(spin, NULL);
    register_range(map(LARGE / 4, MAP_PRIVATE, -1, MADV_NOHUGEPAGE), LARGE / 4, measured_call);
    is_done = true;
    for (size_t i = 0; i < LENGTH(others); i++)
        pthread_join(others[i], NULL);
}

static void await_first_page(char *range)
{
    for (unsigned char is_present = 0; !mincore(range, 1, &is_present) && !(is_present & 1);)
        sleep_us(1000);
}

static void *register_large(void *range)
{
    prctl(PR_SET_NAME, "registrar");
    register_range(range, LARGE, kfd_must);
    return NULL;
}

static void process_mutex(void)
{
    use_one_cpu();
    char *range = map(LARGE, MAP_PRIVATE, -1, MADV_NOHUGEPAGE);
    const pthread_t other = start_thread(register_large, range);
    await_first_page(range);
    measured_call(AMDKFD_IOC_AVAILABLE_MEMORY,
                  &(struct kfd_ioctl_get_available_memory_args){.gpu_id = gpu_get(0)->id});
    pthread_join(other, NULL);
}

static void *populate(void *range)
{
    madvise(range, LARGE, MADV_POPULATE_WRITE);
    return NULL;
}

/* A process's first registration needs the lock for writing, so this case must come first. */
static void mmap_lock(void)
{
    use_one_cpu();
    char *range = map(LARGE, MAP_PRIVATE, -1, MADV_NOHUGEPAGE);
    char *page = map(GPU_PAGE, MAP_SHARED, -1, MADV_NORMAL);
    const pthread_t other = start_thread(populate, range);
    await_first_page(range);
    register_range(page, GPU_PAGE, measured_call);
    pthread_join(other, NULL);
}

static void *serve_fault_late(void *descriptor)
{
    const int faults = *(int *)descriptor;
    static _Alignas(GPU_PAGE) uint32_t ids[GPU_PAGE / sizeof(uint32_t)];
    struct uffd_msg fault;
    if (read(faults, &fault, sizeof(fault)) != sizeof(fault))
        err(1, "userfaultfd");
    sleep_us(FAULT_DELAY_US);
    ids[0] = gpu_get(0)->id;
    if (ioctl(faults, UFFDIO_COPY,
              &(struct uffdio_copy){
                  .dst = fault.arg.pagefault.address, .src = (uintptr_t)ids, .len = GPU_PAGE}))
        err(1, "UFFDIO_COPY");
    return NULL;
}

/* The driver reads the list of GPUs from a page that comes late. */
static void late_page(void)
{
    const struct buffer buffer = gpu_allocate(gpu_get(0), GPU_PAGE, GPU_VRAM);
    const char *page = map(GPU_PAGE, MAP_PRIVATE, -1, MADV_NORMAL);
    int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    struct uffdio_register range = {.range = {(uintptr_t)page, GPU_PAGE},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) ||
        ioctl(faults, UFFDIO_REGISTER, &range))
        err(1, "userfaultfd");
    const pthread_t other = start_thread(serve_fault_late, &faults);
    measured_call(AMDKFD_IOC_MAP_MEMORY_TO_GPU,
                  &(struct kfd_ioctl_map_memory_to_gpu_args){buffer.handle, (uintptr_t)page, 1, 0});
    pthread_join(other, NULL);
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"private", private_pages},
    {"shared", shared_pages},
    {"file", file_pages},
    {"hugetlb", reserved_huge_pages},
    {"transparent_huge", transparent_huge_pages},
    {"busy_cpu", busy_cpu},
    {"process_mutex", process_mutex},
    {"mmap_lock", mmap_lock},
    {"late_page", late_page},
};

int main(int argc, char **argv)
{
    kfd_counts_init();
    gpu_get(0);
    for (int i = 1; i < argc; i++) {
        size_t found = 0;
        while (found < LENGTH(cases) && strcmp(cases[found].name, argv[i]) != 0)
            found++;
        if (found == LENGTH(cases))
            errx(2, "unknown case '%s'", argv[i]);
        current_case = argv[i];
        cases[found].run();
    }
    return 0;
}
