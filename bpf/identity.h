/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Identifies the current task, decides whether it is traced, and reports a process's first call. */
#pragma once

#include "base/maps.h"

enum {
    MAX_NAMESPACE_DEPTH = 33,
    MAX_CGROUP_DEPTH = 64,
    HIGHEST_PID = 1 << 22,
};

static __always_inline const struct upid *upid_at(const struct pid *pid, __u64 level)
{
    return (const void *)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid);
}

/* A task's id in kfdprof's PID namespace, or 0 if it has none there. */
VERIFIED_ONCE int id_in_our_ns(__u64 task_address)
{
    const struct task_struct *task = (const void *)task_address;
    if (!settings.pid_namespace)
        return BPF_CORE_READ(task, pid);
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 0; level < MAX_NAMESPACE_DEPTH && level <= deepest; level++) {
        const struct upid *number = upid_at(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 pid_in_our_ns(const struct task_struct *task)
{
    return id_in_our_ns((__u64)BPF_CORE_READ(task, group_leader));
}

static __always_inline __u32 current_tid_in_our_ns(void)
{
    const __u32 tid = id_in_our_ns(bpf_get_current_task());
    return tid ? tid : (__u32)bpf_get_current_pid_tgid();
}

static __always_inline bool is_target(__u32 pid)
{
    return bpf_map_lookup_elem(&targets, &pid);
}

static __always_inline bool is_chosen_name(const __u64 comm[2])
{
#pragma unroll
    for (__u32 i = 0; i < MAX_COMMS; i++) {
        if (i < settings.comm_count && comm[0] == settings.comms[i][0] && comm[1] == settings.comms[i][1])
            return true;
    }
    return !settings.comm_count;
}

/* Whether the current task is in or below the awaited cgroup. That may be made, and made again, at any time,
 * so only its name and its parent identify it. */
VERIFIED_ONCE int is_in_awaited_cgroup(void)
{
    const struct task_struct *task = current_task();
    const struct cgroup *child = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    for (__u32 depth = 0;; depth++) {
        /* `self` is a cgroup's first member. */
        const struct cgroup *parent = (const void *)BPF_CORE_READ(child, self.parent);
        if (!parent || depth == MAX_CGROUP_DEPTH)
            return false;
        if (BPF_CORE_READ(parent, kn, id) == settings.cgroup_parent)
            break;
        child = parent;
    }
    __u64 name[CGROUP_NAME_WORDS] = {0};
    __u64 difference = 0;
    bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(child, kn, name));
#pragma unroll
    for (__u32 i = 0; i < CGROUP_NAME_WORDS; i++)
        difference |= name[i] ^ settings.cgroup_name[i];
    return !difference;
}

static __always_inline __u32 innermost_id(const struct pid *pid)
{
    const struct upid *innermost = upid_at(pid, BPF_CORE_READ(pid, level));
    return BPF_CORE_READ(innermost, nr);
}

static __always_inline __u64 start_time_of(const struct task_struct *leader)
{
    if (bpf_core_field_exists(leader->start_boottime))
        return BPF_CORE_READ(leader, start_boottime);
    return BPF_CORE_READ((const struct task_struct___old *)leader, real_start_time);
}

/* Fills in the current process's identity. With `filter`, it returns false if the filters leave it out. */
static __noinline bool identify(struct wire_identity *who, bool filter)
{
    const struct task_struct *task = current_task();
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    *who = (struct wire_identity){.generation = state.generation, .pid = id_in_our_ns((__u64)leader)};
    if (filter && settings.by_pid && !is_target(who->pid))
        return false;
    if (filter && settings.by_cgroup && bpf_current_task_under_cgroup(&cgroup, 0) != 1)
        return false;
    if (filter && settings.cgroup_parent && !is_in_awaited_cgroup())
        return false;
    BPF_CORE_READ_STR_INTO(&who->comm, leader, comm);
    if (filter && !is_chosen_name((const __u64 *)who->comm))
        return false;

    who->start_ns = start_time_of(leader);
    const struct pid *thread = BPF_CORE_READ(task, thread_pid);
    who->ns_pid = innermost_id(BPF_CORE_READ(leader, thread_pid));
    who->ns_tid = BPF_CORE_READ(thread, level) ? innermost_id(thread) : 0;
    who->host_pid = bpf_get_current_pid_tgid() >> 32;
    who->parent_pid = pid_in_our_ns(BPF_CORE_READ(leader, real_parent));
    who->cgroup_id = bpf_get_current_cgroup_id();
    return true;
}

/* The driver's event functions get a process's PID, or from Linux 7.2 a pointer to its leader. DKMS builds
 * have no BTF to say which, so this decides by the value. Returns 0 if it is neither. */
static __always_inline __u32 subject_pid(__u64 subject)
{
    const struct task_struct *task = (const void *)subject;
    if ((__s64)subject < 0)
        return BPF_CORE_READ(task, group_leader) == task ? BPF_CORE_READ(task, tgid) : 0;
    return subject <= HIGHEST_PID ? subject : 0;
}

/* Fills in only `host_pid` if the probes have not seen the process use the driver. Returns that PID. */
static __always_inline __u32 identify_subject(struct wire_identity *who, __u64 subject)
{
    const __u32 pid = subject_pid(subject);
    const struct wire_identity *known = bpf_map_lookup_elem(&processes, &pid);
    if (known)
        *who = *known;
    who->host_pid = pid;
    return pid;
}

static __noinline bool emit_lifecycle(enum wire_type type, const struct wire_identity *who)
{
    struct wire_header *header = bpf_ringbuf_reserve(&ring, sizeof(*header), 0);
    if (!header)
        return false;
    *header = (struct wire_header){.type = type, .time_ns = bpf_ktime_get_boot_ns(), .who = *who};
    bpf_ringbuf_submit(header, type == WIRE_NEW_PROCESS ? BPF_RB_FORCE_WAKEUP : wake_flag());
    return true;
}

/* Remembers that the process has used the driver, so that its exec and its exit are reported. */
static __always_inline void track_process(const struct wire_identity *who)
{
    if (bpf_map_lookup_elem(&processes, &who->host_pid))
        return;
    /* Before Linux 6.4, a map's error is not sign-extended to the long that the helper declares. */
    const int result = (int)bpf_map_update_elem(&processes, &who->host_pid, who, BPF_NOEXIST);
    if (!result)
        emit_lifecycle(WIRE_NEW_PROCESS, who);
    else if (result != -EEXIST)
        count_one(&state.lost_events);
}
