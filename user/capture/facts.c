#include "capture/facts.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/procfs.h"

/* By number, as older headers lack two of them. */
enum capability {
    CAPABILITY_SYS_ADMIN = 21,
    CAPABILITY_PERFMON = 38,
    CAPABILITY_BPF = 39,
};

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void find_privileges(struct facts *facts)
{
    struct buf text = {0};
    uint64_t held = geteuid() == 0 ? UINT64_MAX : 0;
    const char *value = procfs_read(&text, "/proc/self/status") ? procfs_value(text.data, "CapEff") : NULL;
    if (value)
        held = strtoull(value, NULL, 16);
    facts->is_admin = held >> CAPABILITY_SYS_ADMIN & 1;
    facts->may_trace = facts->is_admin || (held >> CAPABILITY_BPF & held >> CAPABILITY_PERFMON & 1);
    facts->user_namespace = procfs_namespace("user") != 0;
    facts->locked_down =
        procfs_read(&text, "/sys/kernel/security/lockdown") && strstr(text.data, "[confidentiality]");
    facts->perf_restricted =
        procfs_read(&text, "/proc/sys/kernel/perf_event_paranoid") && strtol(text.data, NULL, 10) > 2;
    struct rlimit limit;
    facts->memlock_bytes = getrlimit(RLIMIT_MEMLOCK, &limit) ? 0 : limit.rlim_max;
    buf_free(&text);
}

/* Distributions backport freely, so a feature is known by a type or function that came with it. One pass
 * serves all, as the kernel has some 150,000 types. */
static void find_features(struct facts *facts, const struct btf *btf)
{
    bool coarse_clock = false;
    const struct {
        const char *name;
        bool *found;
    } marks[] = {
        {"bpf_ringbuf", &facts->ring_buffer},       {"bpf_tramp_image", &facts->safe_fexit},
        {"bpf_mem_alloc", &facts->growing_maps},    {"bpf_task_pt_regs", &facts->task_registers},
        {"bpf_ktime_get_coarse_ns", &coarse_clock}, {"kfd_ioctl", &facts->driver_btf},
    };
    const uint32_t count = btf__type_cnt(btf);
    for (uint32_t id = 1; id < count; id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        if (!btf_is_struct(type) && !btf_is_func(type))
            continue;
        const char *name = btf__name_by_offset(btf, type->name_off);
        if (!name || (name[0] != 'b' && name[0] != 'k'))
            continue;
        for (size_t i = 0; i < sizeof(marks) / sizeof(marks[0]); i++)
            *marks[i].found |= strcmp(name, marks[i].name) == 0;
    }
    /* Linux 5.11 brought both that clock and the accounting of maps to cgroups. */
    facts->memlock_applies = !coarse_clock;
}

void facts_find(struct facts *facts)
{
    *facts = (struct facts){
        .amdgpu = exists("/sys/module/amdgpu"),
        .kfd = exists("/sys/class/kfd/kfd"),
        .kprobes = exists("/sys/bus/event_source/devices/kprobe"),
        .driver_btf = exists("/sys/kernel/btf/amdgpu"),
    };
    struct utsname name;
    if (uname(&name) == 0)
        snprintf(facts->release, sizeof(facts->release), "%s", name.release);
    find_privileges(facts);

    const libbpf_print_fn_t log = libbpf_set_print(NULL);
    struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");
    libbpf_set_print(log);
    facts->kernel_btf = btf != NULL;
    if (btf)
        find_features(facts, btf);
    btf__free(btf);
}
