#include "capture/attach/features.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/mem.h"
#include "sys/privileges.h"
#include "sys/procfs.h"

static const char *const function_names[DRIVER_FUNCTIONS] = {"kfd_ioctl", "kfd_open", "kfd_mmap"};

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void find_privileges(struct features *features)
{
    struct buf text = {0};
    features->is_admin = privileges_has(CAP_SYS_ADMIN);
    features->may_trace = features->is_admin || (privileges_has(CAP_BPF) && privileges_has(CAP_PERFMON));
    features->user_namespace = procfs_namespace("user") != 0;
    features->locked_down =
        procfs_read(&text, "/sys/kernel/security/lockdown") && strstr(text.data, "[confidentiality]");
    features->perf_restricted =
        procfs_read(&text, "/proc/sys/kernel/perf_event_paranoid") && strtol(text.data, NULL, 10) > 2;
    struct rlimit limit;
    features->memlock_bytes = getrlimit(RLIMIT_MEMLOCK, &limit) ? 0 : limit.rlim_max;
    buf_free(&text);
}

/* A program loads the same with and without these features, so each is detected by a type or function that
 * came with it. Versions would not do, as distributions backport features. All are found in one pass, because
 * the kernel has about 150,000 types. */
static void find_features(struct features *features, const struct btf *btf, uint32_t first_id)
{
    const struct {
        const char *name;
        bool *found;
    } markers[] = {
        {"bpf_tramp_image", &features->safe_fexit},
        {"bpf_mem_alloc", &features->growing_maps},
        {"bpf_mem_alloc", &features->explaining_hooks}, /* Linux 6.1 has both */
        {"devcgroup_check_permission", &features->device_cgroups},
        {"register_fprobe", &features->kprobe_multi},
        {"fprobe_hlist", &features->returns_per_task},
        {"bpf_ktime_get_coarse_ns", &features->memory_accounted}, /* Linux 5.11 brought both */
        {"trace_call_bpf_faultable", &features->preemptible_tracepoints},
    };
    const uint32_t count = btf__type_cnt(btf);
    for (uint32_t id = first_id; id < count; id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        if (!btf_is_struct(type) && !btf_is_func(type))
            continue;
        const char *name = btf__name_by_offset(btf, type->name_off);
        if (!name)
            continue;
        for (size_t i = 0; i < COUNT_OF(markers); i++)
            *markers[i].found |= same_name(name, markers[i].name);
        for (size_t i = 0; i < DRIVER_FUNCTIONS && btf_is_func(type); i++)
            features->functions[i] = same_name(name, function_names[i]) ? id : features->functions[i];
        if (btf_is_func(type) && same_name(name, "bpf_session_is_return"))
            features->session_is_return = id;
        if (btf_is_func(type))
            signatures_check(btf, type, features->changed);
    }
}

static void read_btf(struct features *features, struct btf *kernel)
{
    find_features(features, kernel, 1);
    features->built_in = features->functions[0] != 0;
    struct btf *module = btf__parse_raw_split("/sys/kernel/btf/amdgpu", kernel);
    if (module)
        find_features(features, module, btf__type_cnt(kernel));
    btf__free(module);
    features->driver_btf = features->functions[0] != 0;
}

uint32_t features_function(const struct features *features, const char *name)
{
    for (size_t i = 0; i < DRIVER_FUNCTIONS; i++) {
        if (strcmp(name, function_names[i]) == 0)
            return features->functions[i];
    }
    return 0;
}

static bool has_helper(const struct features *features, enum bpf_func_id helper)
{
    return !features->helpers_tested ||
           libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, helper, NULL) != 0;
}

static void find_helpers(struct features *features)
{
    features->helpers_tested = features->may_trace && !features->user_namespace && !features->locked_down &&
                               (features->kfd || features->kprobes);
    features->ring_buffer = has_helper(features, BPF_FUNC_ringbuf_output);
    features->typed_task = has_helper(features, BPF_FUNC_get_current_task_btf);
    features->task_registers = has_helper(features, BPF_FUNC_task_pt_regs);
}

enum preemption features_preemption(const char *version, const char *setting)
{
    if (!strstr(version, "PREEMPT"))
        return PREEMPTION_OFF;
    if (!strstr(version, "PREEMPT_DYNAMIC") && !setting)
        return PREEMPTION_ON;
    if (!setting || !strchr(setting, '('))
        return PREEMPTION_UNKNOWN;
    return strstr(setting, "(none)") || strstr(setting, "(voluntary)") ? PREEMPTION_OFF : PREEMPTION_ON;
}

void features_detect(struct features *features)
{
    *features = (struct features){
        .amdgpu = exists("/sys/module/amdgpu"),
        .kfd = exists("/sys/class/kfd/kfd"),
        .kprobes = exists("/sys/bus/event_source/devices/kprobe"),
        .tracefs = exists("/sys/kernel/tracing/events") || exists("/sys/kernel/debug/tracing/events"),
    };
    struct statvfs dev;
    features->dev_is_noexec = statvfs("/dev", &dev) == 0 && (dev.f_flag & ST_NOEXEC);
    struct utsname name = {0};
    uname(&name);
    snprintf(features->release, sizeof(features->release), "%s", name.release);
    struct buf setting = {0};
    features->preemption = features_preemption(
        name.version, procfs_read(&setting, "/sys/kernel/debug/sched/preempt") ? setting.data : NULL);
    buf_free(&setting);
    find_privileges(features);

    const libbpf_print_fn_t log = libbpf_set_print(NULL);
    find_helpers(features);
    struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");
    features->kernel_btf = btf != NULL;
    if (btf)
        read_btf(features, btf);
    libbpf_set_print(log);
    btf__free(btf);
}
