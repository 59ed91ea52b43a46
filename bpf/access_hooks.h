/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reports a process that is denied /dev/kfd or a render node before the driver is asked. */
#pragma once

#include "aux_calls.h"
#include "exits.h"

#define RENDER_NODE "/dev/dri/renderD"

enum {
    DRM_MAJOR = 226,
    FIRST_RENDER_MINOR = 128,
    MINOR_BITS = 20,
    MOUNT_NOEXEC = 0x04,        /* MNT_NOEXEC */
    MAP_EXECUTABLE_PAGES = 0x4, /* PROT_EXEC */
    MAX_MINOR_DIGITS = 7,
};

/* A render node matters only to a process that uses KFD. The process may exit before user space can read its
 * groups, so they are copied here. */
VERIFIED_ONCE int send_refusal(__u32 kind, __u32 node, __u32 error)
{
    const struct task_struct *task = current_task();
    struct wire_identity who;
    if (!settings.refusals || !state.running || (node != NODE_KFD && !uses_driver(task)) ||
        !identify(&who, true))
        return 0;
    track_process(&who);
    struct wire_refusal *refusal =
        ring_is_half_empty() ? bpf_ringbuf_reserve(&ring, sizeof(*refusal), 0) : NULL;
    if (!refusal) {
        count_one(&state.lost_events);
        return 0;
    }
    const struct cred *cred = BPF_CORE_READ(task, cred);
    const struct group_info *groups = BPF_CORE_READ(cred, group_info);
    const __u64 group_count = (__u32)BPF_CORE_READ(groups, ngroups);
    refusal->header = (struct wire_header){
        .type = WIRE_REFUSAL, .tid = current_tid_in_our_ns(), .time_ns = bpf_ktime_get_boot_ns(), .who = who};
    refusal->kind = kind;
    refusal->node = node;
    refusal->error = error;
    refusal->uid = BPF_CORE_READ(cred, fsuid.val);
    refusal->gid = BPF_CORE_READ(cred, fsgid.val);
    refusal->group_count = group_count;
    bpf_core_read(refusal->groups, at_most(group_count, WIRE_GROUPS) * sizeof(__u32), &groups->gid);
    bpf_ringbuf_submit(refusal, wake_at_once());
    return 0;
}

static __always_inline int device_refused(enum refusal_kind kind, __u32 device)
{
    const __u32 minor = device & ((1 << MINOR_BITS) - 1);
    if (device == state.kfd_device)
        send_refusal(kind, NODE_KFD, EPERM);
    else if (device >> MINOR_BITS == DRM_MAJOR && minor >= FIRST_RENDER_MINOR)
        send_refusal(kind, minor, EPERM);
    return 0;
}

/* The driver asks the cgroup too, and hides the GPUs that it denies. So no open need fail. */
static __always_inline int cgroup_answered(__u16 type, __u32 major, __u32 minor, int ret)
{
    const __u16 character_device = 2; /* DEVCG_DEV_CHAR */
    return ret && type == character_device ? device_refused(REFUSED_BY_CGROUP, major << MINOR_BITS | minor)
                                           : 0;
}

/* The kernel is about to find that this mount forbids execution. */
static __always_inline int noexec_tested(const struct path *path)
{
    if (!(BPF_CORE_READ(path, mnt, mnt_flags) & MOUNT_NOEXEC))
        return 0;
    const struct pt_regs___call *registers = current_registers();
    if (registers->CALL_NUMBER != __NR_mmap || !(registers->CALL_ARG3 & MAP_EXECUTABLE_PAGES))
        return 0;
    return device_refused(REFUSED_NOEXEC, BPF_CORE_READ(path, dentry, d_inode, i_rdev));
}

/* Returns 0 unless the text is a number. */
static __always_inline __u32 parse_minor(const char *digits)
{
    __u32 minor = 0;
#pragma unroll
    for (__u32 i = 0; i < MAX_MINOR_DIGITS; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return digits[i] ? 0 : minor;
        minor = minor * 10 + (digits[i] - '0');
    }
    return 0;
}

/* Called when an openat fails. If it left an entry in `aux_calls`, the driver itself refused. */
VERIFIED_ONCE int open_failed(__u64 path, __u64 flags, __s64 ret)
{
    char name[sizeof(RENDER_NODE) + MAX_MINOR_DIGITS] = {};
    const __u32 tid = bpf_get_current_pid_tgid();
    if (!state.running || !bpf_map_delete_elem(&aux_calls, &tid))
        return 0;
    bpf_probe_read_user_str(name, sizeof(name), (const void *)path);
    if (STARTS_WITH(name, "/dev/kfd\0")) {
        send_refusal(REFUSED_OPEN, NODE_KFD, -ret);
        aux_enter(WIRE_OPEN_DENIED, flags, 0, 0);
        aux_leave(WIRE_OPEN_DENIED, ret);
    } else if (STARTS_WITH(name, RENDER_NODE)) {
        const __u32 minor = parse_minor(name + sizeof(RENDER_NODE) - 1);
        if (minor >= FIRST_RENDER_MINOR)
            send_refusal(REFUSED_OPEN, minor, -ret);
    }
    return 0;
}

static __always_inline int leave_openat(const struct pt_regs___call *registers, __s64 ret)
{
    if (settings.failed_opens && ret < 0)
        open_failed(registers->CALL_ARG2, registers->CALL_ARG3, ret);
    return 0;
}
