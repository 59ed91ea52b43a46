/* What this machine and this user allow. Nothing that it loads into the kernel is attached or stays there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "capture/attach/signatures.h"

enum {
    DRIVER_FUNCTIONS = 3,
};

/* Whether the kernel preempts a task inside a system call. */
enum preemption {
    PREEMPTION_OFF,
    PREEMPTION_ON,
    PREEMPTION_UNKNOWN, /* it was built so that it can, and its setting cannot be read */
};

struct features {
    char release[72];
    bool amdgpu;
    bool kfd;
    /* CAP_SYS_ADMIN, or CAP_BPF with CAP_PERFMON. */
    bool may_trace;
    bool is_admin;
    bool user_namespace;
    /* The kernel's lockdown is in confidentiality mode. Integrity mode allows tracing. */
    bool locked_down;
    /* kernel.perf_event_paranoid is above 2. On Debian and Ubuntu, only root may then use kprobes. */
    bool perf_restricted;
    bool kprobes;
    bool tracefs;
    bool kernel_btf;
    bool driver_btf;
    /* The BTF ids of the driver's hooked functions, and whether they are the kernel's own and not a module's.
     */
    uint32_t functions[DRIVER_FUNCTIONS];
    bool built_in;
    /* A hooked function whose arguments, by the driver's BTF, are not those that the probes read; or null. */
    const char *changed[HOOKS_GROUPS];
    /* Programs were loaded to find the next three. Otherwise they are assumed. */
    bool helpers_tested;
    bool ring_buffer;
    /* A program can read the current task's fields directly. */
    bool typed_task;
    /* A program can find the task's user registers. */
    bool task_registers;
    /* The kernel keeps an fexit trampoline alive while the hooked function sleeps. */
    bool safe_fexit;
    /* Hash maps need no preallocation: the probes may allocate their entries. */
    bool growing_maps;
    /* The kernel's log has its tracepoint in the task that logs, and a program can name kernel functions. */
    bool explaining_hooks;
    bool device_cgroups;
    bool dev_is_noexec;
    /* kprobe.multi keeps the returns of calls in progress with each task, and not in a small shared pool. */
    bool returns_per_task;
    bool kprobe_multi;
    /* The BTF id of bpf_session_is_return, or 0. */
    uint32_t session_is_return;
    enum preemption preemption;
    /* A task can be preempted inside a program on a raw tracepoint. */
    bool preemptible_tracepoints;
    /* Maps are charged to a cgroup, and not against RLIMIT_MEMLOCK. */
    bool memory_accounted;
    uint64_t memlock_bytes;
};

void features_detect(struct features *features);
/* `version` is what `uname -v` prints. `setting` is the text of sched/preempt in debugfs, or null. */
enum preemption features_preemption(const char *version, const char *setting);
/* The BTF id of kfd_ioctl, kfd_open or kfd_mmap; 0 if it has none. */
uint32_t features_function(const struct features *features, const char *name);
