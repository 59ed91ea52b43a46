#include "capture/attach/select_mode.h"

#include <errno.h>

#include "abi/abi.h"

const char *attach_mode_name(enum attach_mode mode)
{
    static const char *const names[] = {"fentry", "kprobe", "kprobe-multi", "kprobe-sysexit", "auto"};
    return names[mode];
}

static const char *unmet_driver(const struct features *features)
{
    if (features->changed[HOOKS_OF_IOCTLS])
        return "this driver's kfd_ioctl takes other arguments than kfdprof reads, so its calls would be "
               "misread. Use a newer kfdprof.";
    if (features->kfd)
        return NULL;
    if (features->amdgpu)
        return "amdgpu is loaded, but has no KFD (there is no /sys/class/kfd). Use a kernel built with "
               "CONFIG_HSA_AMD, or AMD's DKMS driver.";
    return "the amdgpu driver is not loaded, so there is no KFD to trace. Load it with `sudo modprobe "
           "amdgpu`; in a container, /sys must be mounted. If you have no AMD GPU, `make demo` runs kfdprof "
           "in a virtual machine.";
}

static const char *unmet_privileges(const struct features *features)
{
    if (features->user_namespace)
        return "this is a user namespace, as in a rootless container, and its root may not trace. Run "
               "kfdprof on the host, where it sees containers' processes too.";
    if (!features->may_trace)
        return "tracing needs root, or both CAP_BPF and CAP_PERFMON. Run it with sudo; in a container, add "
               "those capabilities or run it on the host.";
    return NULL;
}

const char *unmet_requirement(const struct features *features, enum requirement requirement)
{
    switch (requirement) {
    case REQUIRES_DRIVER:
        return unmet_driver(features);
    case REQUIRES_BTF:
        return features->kernel_btf
                   ? NULL
                   : "the kernel has no BTF (/sys/kernel/btf/vmlinux cannot be read). Use a kernel "
                     "built with CONFIG_DEBUG_INFO_BTF, as those of current distributions are.";
    case REQUIRES_KERNEL:
        return features->ring_buffer
                   ? NULL
                   : "the kernel is too old: it has no BPF ring buffer. Use Linux 5.8 or later, or a kernel "
                     "to which it was backported.";
    case REQUIRES_NO_LOCKDOWN:
        return features->locked_down
                   ? "the kernel is in lockdown, in confidentiality mode, which forbids tracing even to "
                     "root. Boot with lockdown=integrity, which allows it, or with Secure Boot off."
                   : NULL;
    default:
        return unmet_privileges(features);
    }
}

const char *attach_mode_obstacle(const struct features *features, enum attach_mode mode, bool stacks)
{
    if (attach_mode_holds_module(mode) && !features->kfd)
        return "it cannot wait for the amdgpu driver, which is not loaded";
    if (mode == ATTACH_FENTRY && !features->driver_btf)
        return "the amdgpu module has no BTF, as is usual with DKMS and before Linux 5.11";
    if (mode != ATTACH_FENTRY && !features->kprobes)
        return "the kernel has no kprobe events (CONFIG_KPROBE_EVENTS)";
    if (mode == ATTACH_MULTI && !(features->returns_per_task && features->session_is_return))
        return "this kernel has no kprobe.multi that keeps the returns of all sleeping calls (Linux 6.14 "
               "has)";
    if ((mode == ATTACH_FENTRY || mode == ATTACH_KPROBE) && !features->safe_fexit)
        return "this kernel's fexit is not safe on a function that sleeps (fixed in Linux 5.12)";
    if (mode == ATTACH_FENTRY && stacks && !features->task_registers)
        return "--stack with fentry needs Linux 5.15";
    return NULL;
}

static uint32_t unless_changed(const struct features *features, enum hooks_group group, uint32_t flag)
{
    return features->changed[group] ? 0 : flag;
}

uint32_t select_optional_hooks(const struct features *features)
{
    uint32_t hooks = unless_changed(features, HOOKS_OF_OPENS, CAPTURES_OPENS);
    if (features->kprobes)
        hooks |= unless_changed(features, HOOKS_OF_EVICTIONS, CAPTURES_EVICTIONS);
    if (!features->kprobes || !features->explaining_hooks)
        return hooks;
    if (hooks & CAPTURES_EVICTIONS)
        hooks |= unless_changed(features, HOOKS_OF_CAUSES, CAPTURES_CAUSES);
    return hooks | CAPTURES_MESSAGES | CAPTURES_WHY | unless_changed(features, HOOKS_OF_SVM, CAPTURES_SVM) |
           unless_changed(features, HOOKS_OF_RESETS, CAPTURES_RESETS) |
           (features->device_cgroups ? CAPTURES_DENIALS : 0);
}

bool attach_mode_can_lose_calls(const struct features *features, enum attach_mode mode)
{
    if (features->preemption == PREEMPTION_OFF || mode == ATTACH_MULTI)
        return false;
    return mode != ATTACH_SYSEXIT || (features->preemptible_tracepoints && !features->tracefs);
}

bool attach_mode_holds_module(enum attach_mode mode)
{
    return mode == ATTACH_FENTRY || mode == ATTACH_MULTI;
}

enum {
    PENALTY_HOLDS_MODULE = 1,
    PENALTY_LOSES_CALLS = 2,
    MAX_PENALTY = PENALTY_HOLDS_MODULE + PENALTY_LOSES_CALLS,
};

static int penalty_of(const struct features *features, const struct request *request, enum attach_mode mode)
{
    return (attach_mode_can_lose_calls(features, mode) ? PENALTY_LOSES_CALLS : 0) +
           (request->as_service && attach_mode_holds_module(mode) ? PENALTY_HOLDS_MODULE : 0);
}

int select_modes(const struct features *features, const struct request *request,
                 enum attach_mode modes[ATTACH_MODES], struct error *error)
{
    const enum attach_mode wanted = request->mode;
    const bool stacks = request->stacks;
    const bool can_wait = request->as_service && !features->kfd && features->kprobes;
    for (enum requirement requirement = 0; requirement < REQUIREMENT_COUNT; requirement++) {
        if (unmet_requirement(features, requirement) && !(requirement == REQUIRES_DRIVER && can_wait))
            return error_set(error, ENOTSUP, "%s", unmet_requirement(features, requirement));
    }
    int count = 0;
    for (int penalty = 0; penalty <= MAX_PENALTY; penalty++) {
        for (enum attach_mode mode = 0; mode < ATTACH_MODES; mode++) {
            if ((wanted == ATTACH_AUTO || wanted == mode) && !attach_mode_obstacle(features, mode, stacks) &&
                penalty_of(features, request, mode) == penalty)
                modes[count++] = mode;
        }
    }
    if (count)
        return count;
    if (wanted != ATTACH_AUTO)
        return error_set(error, ENOTSUP,
                         "cannot attach with %s: %s. Leave out --attach to let kfdprof choose.",
                         attach_mode_name(wanted), attach_mode_obstacle(features, wanted, stacks));
    return error_set(error, ENOTSUP, "no attach mode works: %s, and %s. Use a kernel that has one of them.",
                     attach_mode_obstacle(features, ATTACH_FENTRY, stacks),
                     attach_mode_obstacle(features, ATTACH_SYSEXIT, stacks));
}

const char *attach_mode_refusal(const struct features *features, enum attach_mode mode, int code)
{
    const bool denied = code == EPERM || code == EACCES;
    if (code == EPERM && !features->memory_accounted && features->memlock_bytes < (UINT64_C(1) << 30))
        return "This kernel counts BPF maps as locked memory, and the limit is too low. Raise it with "
               "`ulimit -l unlimited`, or grant CAP_SYS_RESOURCE.";
    if (!features->is_admin && mode == ATTACH_FENTRY)
        return "Finding a module's BTF takes CAP_SYS_ADMIN. Run it with sudo, or let kfdprof choose a "
               "kprobe.";
    if (!features->is_admin && denied && features->perf_restricted)
        return "kernel.perf_event_paranoid is above 2, which allows kprobes only to root. Run it with sudo, "
               "or `sysctl kernel.perf_event_paranoid=2`.";
    if (denied)
        return "A seccomp filter, a security module or kernel lockdown may forbid it: look in dmesg. In a "
               "container, run it privileged or on the host.";
    if (code == EOPNOTSUPP && mode == ATTACH_MULTI)
        return "It was built without CONFIG_FPROBE. kprobe-sysexit does not need that.";
    if (code == ENOTSUPP && mode != ATTACH_SYSEXIT)
        return "It has no fentry or fexit for this processor, which is the case for arm64 on Linux 6.1. "
               "kprobe-sysexit needs neither.";
    if (code == ENOMEM || code == E2BIG)
        return "There is too little memory for the maps. Lower --buffer-size or --max-threads.";
    if (code == EMFILE)
        return "It needs about 100 file descriptors. Raise the limit with `ulimit -n`.";
    return "--verbose shows libbpf's log.";
}
