/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Auxiliary calls: opens and mmaps of /dev/kfd, and ioctls on other devices. */
#pragma once

#include "identity.h"
#include "outcome.h"

VERIFIED_ONCE int aux_enter(__u32 type, __u64 first, __u64 second, __u64 third)
{
    struct wire_identity who;
    if (!state.running || !identify(&who, true))
        return 0;
    track_process(&who);
    const __u32 tid = bpf_get_current_pid_tgid();
    const struct aux_call *unfinished = bpf_map_lookup_elem(&aux_calls, &tid);
    if (unfinished && !unfinished->reported)
        count_one(&state.lost_events);
    const struct aux_call call = {
        .start_ns = bpf_ktime_get_boot_ns(), .values = {first, second, third}, .type = type};
    if (bpf_map_update_elem(&aux_calls, &tid, &call, BPF_ANY))
        count_one(&state.lost_events);
    return 0;
}

/* The process may exit before user space can read /proc, so the file's path is copied here. */
static __always_inline void add_path(struct wire_other_ioctl *other_ioctl, const struct file *file)
{
    const struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    const struct mount *mount =
        (const void *)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
    other_ioctl->depth = 0;
    other_ioctl->whole = false;
    for (__u32 step = 0; step < WIRE_PATH_DEPTH && dentry; step++) {
        other_ioctl->names[step][0] = '\0';
        other_ioctl->depth = step + 1;
        if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            const struct mount *above = BPF_CORE_READ(mount, mnt_parent);
            other_ioctl->whole = above == mount;
            dentry = above == mount ? NULL : BPF_CORE_READ(mount, mnt_mountpoint);
            mount = above;
        } else {
            const struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
            bpf_probe_read_kernel_str(other_ioctl->names[step], WIRE_PATH_NAME,
                                      BPF_CORE_READ(dentry, d_name.name));
            dentry = parent == dentry ? NULL : parent;
        }
    }
}

static __always_inline void send_aux_call(const struct aux_call *call, __s64 ret, bool with_path)
{
    struct wire_event event = {
        .header = {.type = call->type,
                   .time_ns = call->start_ns,
                   .duration_ns = elapsed_since(call->start_ns)},
        .ret = ret,
        .values = {call->values[0], call->values[1], call->values[2]},
    };
    if (!passes_filters(outcome_failed(outcome_errno((__s32)ret), 0), event.header.duration_ns) ||
        !identify(&event.header.who, true))
        return;
    event.header.tid = current_tid_in_our_ns();
    struct wire_other_ioctl *sent = bpf_ringbuf_reserve(
        &ring, with_path ? sizeof(struct wire_other_ioctl) : sizeof(struct wire_event), 0);
    if (!sent) {
        count_one(&state.lost_events);
        return;
    }
    sent->event = event;
    if (with_path)
        add_path(sent, file_of(event.values[0]));
    bpf_ringbuf_submit(sent, wake_flag());
}

/* Calls on other files may pass this exit hook too. */
VERIFIED_ONCE int aux_leave(__u32 type, __s64 ret)
{
    const __u32 tid = bpf_get_current_pid_tgid();
    struct aux_call *call = bpf_map_lookup_elem(&aux_calls, &tid);
    if (!call || call->type != type || call->reported || !state.running)
        return 0;
    if (settings.other_ioctl && type == WIRE_OTHER_IOCTL)
        send_aux_call(call, ret, true);
    else
        send_aux_call(call, ret < 0 ? ret : 0, false);
    /* The system call's own exit hook runs next, and must not report this failure as a denial. */
    if (settings.failed_opens && type == WIRE_OPEN && ret < 0)
        call->reported = true;
    else
        bpf_map_delete_elem(&aux_calls, &tid);
    return 0;
}

static __always_inline int enter_open(const struct file *file)
{
    const struct task_struct *task = current_task();
    const __u64 caller_bits = BPF_CORE_READ(task, mm, task_size) > 1ULL << 32 ? 64 : 32;
    aux_enter(WIRE_OPEN, BPF_CORE_READ(file, f_flags), caller_bits, 0);
    return 0;
}

/* The offset is in pages. User space converts it to bytes. */
static __always_inline int enter_mmap(const struct vm_area_struct *area)
{
    const __u64 start = BPF_CORE_READ(area, vm_start);
    aux_enter(WIRE_MMAP, start, BPF_CORE_READ(area, vm_end) - start, BPF_CORE_READ(area, vm_pgoff));
    return 0;
}

/* Without -p or a command, this traces the processes that have used KFD. */
static __always_inline int enter_other_ioctl(const struct pt_regs___call *registers)
{
    const __u32 pid = bpf_get_current_pid_tgid() >> 32;
    if (settings.by_pid ? !is_target(pid_in_our_ns(current_task())) : !bpf_map_lookup_elem(&processes, &pid))
        return 0;
    const __u32 fd = BPF_CORE_READ(registers, CALL_ARG1);
    const struct file *file = file_of(fd);
    if (BPF_CORE_READ(file, f_inode, i_rdev) != state.kfd_device)
        aux_enter(WIRE_OTHER_IOCTL, fd, (__u32)BPF_CORE_READ(registers, CALL_ARG2),
                  BPF_CORE_READ(registers, CALL_ARG3));
    return 0;
}
