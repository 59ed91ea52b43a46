#include "capture/attach/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "probes.skel.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "capture/attach/driver_hooks.h"
#include "capture/attach/hooks.h"
#include "capture/attach/select_mode.h"
#include "sys/privileges.h"
#include "sys/sysfs.h"

enum {
    /* This many threads beyond --max-threads are still timed, under "other". The calls of any more are
     * lost. */
    MAX_OVERFLOW_THREADS = 16384,
    TALLIES_PER_THREAD = 2,
    MIN_TALLIES = 1024,
    MIN_AUX_CALLS = 8192,
    MAX_TARGETS = 32768,
    MAX_EARLIER_PROCESSES = 1024,
    /* The size of `entry_arrays` where maps must be preallocated. Further waits only lack their events'
     * values at entry. */
    FIXED_ENTRY_ARRAYS = 1024,
};

__attribute__((format(printf, 2, 0))) static int show_log(enum libbpf_print_level level, const char *format,
                                                          va_list arguments)
{
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

static uint32_t thread_tally_count(uint32_t max_threads)
{
    uint32_t count = MIN_TALLIES;
    while (count < max_threads * TALLIES_PER_THREAD && count < MAX_THREAD_TALLIES)
        count *= 2;
    return count;
}

static struct plan plan_for(const struct request *request, uint32_t nr, bool reads_memory)
{
    struct plan plan = *abi_plan(nr);
    if (ioctl_set_has(&request->calls.excluded, nr))
        plan.flags |= PLAN_EXCLUDED;
    if (!reads_memory || request->calls.slower_than_ns || (request->by_gpu && plan.gpu_offset != PLAN_NONE))
        plan.flags &= (uint8_t)~PLAN_COPY_AT_EXIT;
    return plan;
}

static void configure(const struct loader *loader, const struct features *features,
                      const struct request *request)
{
    struct probes *probes = loader->probes;
    struct settings *settings = &probes->rodata->settings;
    *settings = (struct settings){
        .slower_than_ns = request->calls.slower_than_ns,
        .why_slow_ns = request->calls.slower_than_ns ? request->calls.slower_than_ns : SEND_SLOWER_THAN_NS,
        .wake_bytes = request->stacks ? 1 : request->ring_bytes / 8,
        .comm_count = (uint32_t)request->processes.comm_count,
        .pid_namespace = procfs_namespace("pid"),
        .tally_mask = loader->tally_count - OTHER_TALLIES - 1,
        .send_all = request->send_all,
        .by_gpu = request->by_gpu,
        .count_switches = loader->can_miss_returns && features->typed_task,
        .only_failed = request->calls.failed,
        .by_pid = request->processes.pid_count > 0,
        .failed_opens = hooks_see_failed_opens(request),
        .refusals = request->reasons,
        .causes = (loader->loaded_hooks & CAPTURES_CAUSES) != 0,
        .by_cgroup = request->processes.cgroup != NULL,
        .stacks = request->stacks,
        .other_ioctl = request->all_ioctls,
        .why = (loader->loaded_hooks & CAPTURES_WHY) != 0,
    };
    memcpy(settings->comms, request->processes.comms, sizeof(settings->comms));
    if (getrandom(&settings->salt, sizeof(settings->salt), GRND_NONBLOCK) < 0)
        settings->salt = procfs_boot_ns() * UINT64_C(0x9e3779b97f4a7c15);
    settings->salt |= 1;
    /* Without a copy at entry, the struct of a call in progress must be read from the caller's memory. */
    const bool reads_memory =
        !settings->pid_namespace && privileges_has(CAP_SYS_PTRACE) && privileges_has(CAP_DAC_READ_SEARCH);
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++)
        probes->rodata->plans[nr] = plan_for(request, nr, reads_memory);
}

static void size_maps(const struct loader *loader, const struct features *features,
                      const struct request *request)
{
    const struct probes *probes = loader->probes;
    const uint32_t threads = request->max_threads;
    const struct {
        struct bpf_map *map;
        uint32_t entries;
        bool grows;
    } sizes[] = {
        {probes->maps.ring, request->ring_bytes, false},
        {probes->maps.thread_slots, threads, false},
        {probes->maps.free_slots, threads, false},
        {probes->maps.slot_by_tid, threads + MAX_OVERFLOW_THREADS, false},
        {probes->maps.aux_calls, MAX(threads, MIN_AUX_CALLS), true},
        {probes->maps.processes, threads + MAX_OVERFLOW_THREADS, true},
        {probes->maps.targets,
         request->processes.follow ? MAX_TARGETS : (uint32_t)MAX(request->processes.pid_count, 1), false},
        {probes->maps.earlier_processes, MAX_EARLIER_PROCESSES, true},
        {probes->maps.entry_arrays, features->growing_maps ? threads : FIXED_ENTRY_ARRAYS, true},
        {probes->maps.call_states, loader->loaded_hooks & CAPTURES_WHY ? threads : 1, false},
        {probes->maps.tallies, loader->tally_count, false},
        {probes->maps.python_sets, request->stacks ? PYTHON_SETS : 1, false},
        {probes->maps.python_walks, request->stacks ? (uint32_t)libbpf_num_possible_cpus() : 1, false},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        bpf_map__set_max_entries(sizes[i].map, sizes[i].entries);
        if (sizes[i].grows && features->growing_maps)
            bpf_map__set_map_flags(sizes[i].map, BPF_F_NO_PREALLOC);
    }
    if (!request->stacks)
        bpf_map__set_value_size(probes->maps.python_walks, sizeof(uint64_t));
}

/* An awaited cgroup has no descriptor yet. So the probes get its parent, and its name below that. */
static int open_cgroup(struct settings *settings, const char *cgroup, bool is_awaited)
{
    const char *name = is_awaited ? strrchr(cgroup, '/') + 1 : strchr(cgroup, 0);
    char *path = mem_string(cgroup);
    path[name - cgroup] = '\0';
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    const int result = fd < 0 || fstat(fd, &status) ? -errno : fd;
    free(path);
    if (result >= 0 && is_awaited) {
        settings->cgroup_parent = status.st_ino;
        snprintf((char *)settings->cgroup_name, sizeof(settings->cgroup_name), "%s", name);
    }
    return result;
}

static int fill_free_slots(const struct loader *loader)
{
    const uint8_t packet[ETH_ZLEN] = {0};
    struct bpf_test_run_opts run = {.sz = sizeof(run), .data_in = packet, .data_size_in = sizeof(packet)};
    loader->state->unlisted_slots = loader->slot_count;
    int status;
    do {
        run.repeat = (int)loader->state->unlisted_slots;
        status = bpf_prog_test_run_opts(bpf_program__fd(loader->probes->progs.fill_free_slots), &run);
    } while (status == -EINTR);
    return status;
}

static void *map_array(const struct bpf_map *map, int protection)
{
    void *values = mmap(NULL, (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map), protection,
                        MAP_SHARED, bpf_map__fd(map), 0);
    return values == MAP_FAILED ? NULL : values;
}

static int prepare_maps(struct loader *loader, int cgroup_fd)
{
    const struct probes *probes = loader->probes;
    loader->state = &probes->bss->state;
    loader->ring = bpf_map__fd(probes->maps.ring);
    loader->slot_by_tid = bpf_map__fd(probes->maps.slot_by_tid);
    loader->targets = bpf_map__fd(probes->maps.targets);
    loader->earlier_processes = bpf_map__fd(probes->maps.earlier_processes);
    const int status = fill_free_slots(loader);
    if (status)
        return status;
    loader->thread_slots = map_array(probes->maps.thread_slots, PROT_READ);
    loader->tallies = loader->thread_slots ? map_array(probes->maps.tallies, PROT_READ | PROT_WRITE) : NULL;
    if (!loader->tallies)
        return -errno;
    if (probes->rodata->settings.stacks &&
        !(loader->python_sets = map_array(probes->maps.python_sets, PROT_READ | PROT_WRITE)))
        return -errno;

    loader->sync_inner_map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "sync_inner_map", 4, 4, 1, NULL);
    if (loader->sync_inner_map < 0)
        return loader->sync_inner_map;
    const struct bpf_map_create_opts options = {.sz = sizeof(options),
                                                .inner_map_fd = (uint32_t)loader->sync_inner_map};
    loader->sync_map = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "sync_map", 4, 4, 1, &options);
    if (loader->sync_map < 0)
        return loader->sync_map;
    const uint32_t zero = 0;
    return cgroup_fd < 0 ? 0
                         : bpf_map_update_elem(bpf_map__fd(probes->maps.cgroup), &zero, &cgroup_fd, BPF_ANY);
}

int loader_attach_driver(struct loader *loader, const struct features *features)
{
    const uint64_t driver = sysfs_driver_instance();
    const dev_t device = sysfs_device();
    loader->state->kfd_device = major(device) << 20 | minor(device);
    loader->optional_hooks = loader->loaded_hooks & select_optional_hooks(features);
    const int status = features->changed[HOOKS_OF_IOCTLS]
                           ? -ENOEXEC
                           : hooks_attach_kprobes(loader->probes, &loader->optional_hooks);
    loader->driver = status ? 0 : driver;
    return status;
}

/* The probes' object file is a part of this program, and is read only to load them. The kernel reads these
 * pages from the program's file again if they are needed. */
static void release_object_file(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size;
    const char *bytes = probes__elf_bytes(&size);
    const size_t skipped = -(uintptr_t)bytes % page;
    madvise((void *)(bytes + skipped), (size - skipped) / page * page, MADV_DONTNEED);
}

static int try_hooks(struct loader **result, const struct features *features, const struct request *request,
                     const char *cgroup, struct hook_set set)
{
    struct loader *loader = mem_alloc(1, sizeof(*loader));
    *loader =
        (struct loader){.mode = set.mode,
                        .loaded_hooks = set.optional_hooks,
                        .has_backups = set.backups,
                        /* Before Linux 7.2, nothing hides a raw tracepoint. */
                        .can_miss_returns = set.mode != ATTACH_SYSEXIT || features->preemptible_tracepoints,
                        .slot_count = request->max_threads,
                        .tally_count = OTHER_TALLIES + thread_tally_count(request->max_threads),
                        .session_link = -1,
                        .sync_map = -1,
                        .sync_inner_map = -1};
    loader->probes = probes__open();
    int status = -errno;
    if (loader->probes) {
        configure(loader, features, request);
        size_maps(loader, features, request);
        hooks_select(loader->probes, request, set);
        const int cgroup_fd =
            cgroup ? open_cgroup(&loader->probes->rodata->settings, cgroup, request->awaits_cgroup) : -1;
        status = cgroup && cgroup_fd < 0 ? cgroup_fd : probes__load(loader->probes);
        release_object_file();
        status = status ? status : prepare_maps(loader, cgroup_fd);
        if (cgroup_fd >= 0)
            close(cgroup_fd);
        status = status ? status : hooks_attach(loader->probes, &loader->loaded_hooks, &loader->session_link);
        loader->optional_hooks = loader->loaded_hooks;
        status = status || !features->kfd ? status : loader_attach_driver(loader, features);
        if (!status) {
            *result = loader;
            return 0;
        }
    }
    loader_close(loader);
    return status < 0 ? status : -EIO;
}

static uint32_t wanted_hooks(const struct request *request)
{
    if (request->ioctls_only)
        return 0;
    if (!request->reasons)
        return CAPTURES_OPENS | CAPTURES_EVICTIONS |
               (request->as_service ? CAPTURES_CAUSES | CAPTURES_SVM | CAPTURES_RESETS : 0);
    return request->why ? UINT32_MAX : ~(uint32_t)CAPTURES_WHY;
}

static int try_mode(struct loader **loader, const struct features *features, const struct request *request,
                    const char *cgroup, enum attach_mode mode)
{
    struct hook_set set = {
        .mode = mode,
        .through_perf = mode == ATTACH_SYSEXIT && features->preemptible_tracepoints && features->tracefs &&
                        features->preemption != PREEMPTION_OFF,
        .optional_hooks = wanted_hooks(request) & select_optional_hooks(features),
        .dev_is_noexec = features->dev_is_noexec,
        .has_kprobe_multi = features->kprobe_multi,
        .backups = features->preemptible_tracepoints,
    };
    int status = try_hooks(loader, features, request, cgroup, set);
    if (status && set.through_perf) {
        set.through_perf = false;
        status = try_hooks(loader, features, request, cgroup, set);
    }
    /* One missing function fails the whole load, and a driver may have renamed kfd_mmap. Try without it. */
    if (status == -ESRCH) {
        set.optional_hooks &= ~(uint32_t)CAPTURES_OPENS;
        status = try_hooks(loader, features, request, cgroup, set);
    }
    return status;
}

static void raise_memlock(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
}

int loader_open(struct loader **loader, const struct features *features, const struct request *request,
                const char *cgroup, struct error *error)
{
    enum attach_mode modes[ATTACH_MODES];
    const int count = select_modes(features, request, modes, error);
    if (count < 0)
        return count;
    libbpf_set_print(request->verbose ? show_log : NULL);
    if (!features->memory_accounted)
        raise_memlock();
    int status = -ENOTSUP;
    struct driver_hooks driver;
    driver_hooks_register(&driver, features);
    for (int i = 0; i < count && status; i++) {
        status = try_mode(loader, features, request, cgroup, modes[i]);
        if (status)
            error_set(error, -status, "the kernel refused to attach with %s: %s. %s",
                      attach_mode_name(modes[i]), status == -ENOTSUPP ? "Not supported" : strerror(-status),
                      attach_mode_refusal(features, modes[i], -status));
    }
    driver_hooks_unregister(&driver);
    return status;
}

void loader_close(struct loader *loader)
{
    if (!loader)
        return;
    if (loader->thread_slots)
        munmap((void *)loader->thread_slots, loader->slot_count * sizeof(struct thread_slot));
    if (loader->tallies)
        munmap((void *)loader->tallies, loader->tally_count * sizeof(struct tally_value));
    if (loader->python_sets)
        munmap(loader->python_sets, PYTHON_SETS * sizeof(struct python_set));
    if (loader->session_link >= 0)
        close(loader->session_link);
    if (loader->sync_map >= 0)
        close(loader->sync_map);
    if (loader->sync_inner_map >= 0)
        close(loader->sync_inner_map);
    probes__destroy(loader->probes);
    free(loader);
}

void loader_wait_for_probes(const struct loader *loader)
{
    /* Both calls wait for an RCU grace period. membarrier hides no kprobe, but it is refused with nohz_full,
     * which compute nodes use, and does not wait on a single CPU. */
    if (sysconf(_SC_NPROCESSORS_ONLN) > 1 && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) == 0)
        return;
    const uint32_t zero = 0;
    bpf_map_update_elem(loader->sync_map, &zero, &loader->sync_inner_map, BPF_ANY);
}

const char *loader_function_at(const struct loader *loader, uint64_t address)
{
    struct bpf_test_run_opts run = {.sz = sizeof(run), .ctx_in = &address, .ctx_size_in = sizeof(address)};
    const int status = bpf_prog_test_run_opts(bpf_program__fd(loader->probes->progs.look_up_function), &run);
    return status || run.retval ? "" : loader->probes->bss->function_name;
}

void loader_invalidate(const struct loader *loader)
{
    __atomic_fetch_add(&loader->state->generation, UINT64_C(1) << GENERATION_SHIFT, __ATOMIC_SEQ_CST);
}
