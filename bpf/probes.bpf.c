// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The hooks. Each only fetches its arguments. user/capture/attach/hooks.c says which are loaded together. */
#include "access_hooks.h"
#include "check_hooks.h"
#include "eviction_hooks.h"
#include "ioctl_hooks.h"
#include "lifecycle.h"
#include "log_hooks.h"
#include "svm_hooks.h"
#include "time_hooks.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline int leave_ioctl(const struct pt_regs___call *registers, __s64 ret)
{
    if (settings.other_ioctl)
        aux_leave(WIRE_OTHER_IOCTL, ret);
    return leave((struct returning_call){.knows_arguments = true,
                                         .any_device = true,
                                         .cmd = registers->CALL_ARG2,
                                         .arg = registers->CALL_ARG3,
                                         .ret = (__s32)ret,
                                         .registers = registers});
}

/* It is never attached. User space runs it once for each slot, all in one system call. */
SEC("socket")
int fill_free_slots(void *packet)
{
    return list_free_slot();
}

/* It is never attached either. User space runs it for each new address in a kernel stack. */
SEC("raw_tp")
int BPF_PROG(look_up_function, __u64 address)
{
    return name_function(address);
}

/* fentry */

SEC("driver_fentry/kfd_ioctl")
int BPF_PROG(fentry_ioctl, const struct file *file, __u32 cmd, __u64 arg)
{
    return enter(file, true, cmd, arg);
}

SEC("driver_fexit/kfd_ioctl")
int BPF_PROG(fexit_ioctl, void *file, __u32 cmd, __u64 arg, long ret)
{
    return leave((struct returning_call){.knows_arguments = true, .cmd = cmd, .arg = arg, .ret = (__s32)ret});
}

SEC("driver_fentry/kfd_open")
int BPF_PROG(fentry_open, void *inode, const struct file *file)
{
    return enter_open(file);
}

SEC("driver_fexit/kfd_open")
int BPF_PROG(fexit_open, void *inode, void *file, int ret)
{
    aux_leave(WIRE_OPEN, ret);
    return 0;
}

SEC("driver_fentry/kfd_mmap")
int BPF_PROG(fentry_mmap, void *file, const struct vm_area_struct *area)
{
    return enter_mmap(area);
}

SEC("driver_fexit/kfd_mmap")
int BPF_PROG(fexit_mmap, void *file, void *area, int ret)
{
    aux_leave(WIRE_MMAP, ret);
    return 0;
}

SEC("fexit/" SYSCALL("ioctl"))
int BPF_PROG(fexit_other_ioctl, const struct pt_regs___call *registers, long ret)
{
    aux_leave(WIRE_OTHER_IOCTL, ret);
    return 0;
}

/* kprobe-multi. It also uses the kprobes on kfd_open and kfd_mmap below. */

/* One program for the entry and the return is cheaper than two. */
SEC("driver_session/kfd_ioctl")
int BPF_KPROBE(multi_ioctl, const struct file *file, __u32 cmd, __u64 arg)
{
    if (!session_is_return(ctx))
        return enter(file, false, cmd, arg);
    return leave((struct returning_call){.ret = (__s32)PT_REGS_RC(ctx)});
}

SEC("kretprobe.multi/kfd_open")
int BPF_KRETPROBE(multi_open_ret, int ret)
{
    aux_leave(WIRE_OPEN, ret);
    return 0;
}

SEC("kretprobe.multi/kfd_mmap")
int BPF_KRETPROBE(multi_mmap_ret, int ret)
{
    aux_leave(WIRE_MMAP, ret);
    return 0;
}

SEC("kprobe.multi/" SYSCALL("ioctl"))
int BPF_KPROBE(multi_other, const struct pt_regs___call *registers)
{
    return enter_other_ioctl(registers);
}

SEC("kretprobe.multi/" SYSCALL("ioctl"))
int BPF_KRETPROBE(multi_other_ret, long ret)
{
    aux_leave(WIRE_OTHER_IOCTL, ret);
    return 0;
}

SEC("kretprobe.multi/" SYSCALL("openat"))
int BPF_KRETPROBE(multi_openat_ret, long ret)
{
    return leave_openat(current_registers(), ret);
}

/* kprobe and kprobe-sysexit. A kretprobe has only a few instances for the whole machine, and each sleeping
 * call holds one. So the exits are hooked in the callers. */

SEC("kprobe/kfd_ioctl")
int BPF_KPROBE(kprobe_ioctl, const struct file *file, __u32 cmd, __u64 arg)
{
    return enter(file, false, cmd, arg);
}

SEC("kprobe/kfd_open")
int BPF_KPROBE(kprobe_open, void *inode, const struct file *file)
{
    return enter_open(file);
}

SEC("kprobe/kfd_mmap")
int BPF_KPROBE(kprobe_mmap, void *file, const struct vm_area_struct *area)
{
    return enter_mmap(area);
}

SEC("fexit/" SYSCALL("ioctl"))
int BPF_PROG(fexit_sys_ioctl, const struct pt_regs___call *registers, long ret)
{
    return leave_ioctl(registers, ret);
}

SEC("fexit/chrdev_open")
int BPF_PROG(fexit_chrdev_open, void *inode, void *file, int ret)
{
    aux_leave(WIRE_OPEN, ret);
    return 0;
}

/* The only kretprobe. kfd_mmap does not wait, a hook in its caller would slow every mmap on the machine, and
 * a missed return is counted. */
SEC("kretprobe/kfd_mmap")
int BPF_KRETPROBE(kretprobe_mmap, int ret)
{
    aux_leave(WIRE_MMAP, ret);
    return 0;
}

static __always_inline int leave_system_call(const struct pt_regs___call *registers, __s64 ret)
{
    switch (registers->CALL_NUMBER) {
    case __NR_ioctl:
        return leave_ioctl(registers, ret);
    case __NR_mmap:
        aux_leave(WIRE_MMAP, ret);
        return 0;
#ifdef __NR_open
    case __NR_open:
#endif
#ifdef __NR_openat2
    case __NR_openat2:
#endif
        aux_leave(WIRE_OPEN, ret);
        return 0;
    case __NR_openat:
        aux_leave(WIRE_OPEN, ret);
        return leave_openat(registers, ret);
    default:
        return 0;
    }
}

SEC("tp_btf/sys_exit")
int BPF_PROG(sys_exit, const struct pt_regs___call *registers, long ret)
{
    return leave_system_call(registers, ret);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(sys_enter, const struct pt_regs___call *registers, long number)
{
    return number == __NR_ioctl ? enter_other_ioctl(registers) : 0;
}

/* Since Linux 7.2 a task can be preempted in the two hooks above. The two below attach through perf, which
 * costs more but cannot be preempted. They must return 1, or the event is hidden from other users of perf. */

SEC("tracepoint/raw_syscalls/sys_exit")
int perf_sys_exit(const struct system_call_event *event)
{
    leave_system_call(current_registers(), event->ret);
    return 1;
}

SEC("tracepoint/raw_syscalls/sys_enter")
int perf_sys_enter(const struct system_call_event *event)
{
    if (event->number == __NR_ioctl)
        enter_other_ioctl(current_registers());
    return 1;
}

/* fentry and kprobe */

SEC("fentry/" SYSCALL("ioctl"))
int BPF_PROG(fentry_other_ioctl, const struct pt_regs___call *registers)
{
    return enter_other_ioctl(registers);
}

SEC("fexit/" SYSCALL("openat"))
int BPF_PROG(fexit_openat, const struct pt_regs___call *registers, long ret)
{
    return leave_openat(registers, ret);
}

/* Every attach mode */

SEC("kprobe/kgd2kfd_quiesce_mm")
int BPF_KPROBE(quiesce, const struct mm_struct *mm)
{
    return note_invalidation(ctx, mm);
}

SEC("kprobe/kfd_smi_event_queue_eviction")
int BPF_KPROBE(evict, __u64 device, __u64 victim, __u32 trigger)
{
    return evicted(ctx, device, victim, trigger);
}

SEC("kprobe/amdgpu_amdkfd_restore_userptr_worker")
int BPF_KPROBE(userptr_worker)
{
    return note_restore_worker(TRIGGER_USERPTR);
}

SEC("kprobe/svm_range_restore_work")
int BPF_KPROBE(svm_worker)
{
    return note_restore_worker(TRIGGER_SVM);
}

SEC("kprobe/kfd_smi_event_queue_restore")
int BPF_KPROBE(restore, __u64 device, __u64 victim)
{
    return restored(device, victim);
}

SEC("kprobe/kgd2kfd_schedule_evict_and_restore_process")
int BPF_KPROBE(request_eviction, const struct mm_struct *mm)
{
    return eviction_requested(ctx, mm);
}

SEC("kprobe/amdgpu_evict_flags")
int BPF_KPROBE(move_out)
{
    return buffer_moved_out(ctx);
}

SEC("kprobe/amdgpu_hmm_invalidate_hsa")
int BPF_KPROBE(userptr_change, const void *registered, const void *changed)
{
    return note_address(registered, changed);
}

/* Its name before Linux 6.2. */
SEC("kprobe/amdgpu_mn_invalidate_hsa")
int BPF_KPROBE(old_userptr_change, const void *registered, const void *changed)
{
    return note_address(registered, changed);
}

SEC("kprobe/svm_range_cpu_invalidate_pagetables")
int BPF_KPROBE(svm_change, const void *registered, const void *changed)
{
    return note_address(registered, changed);
}

SEC("kprobe/kfd_smi_event_migration_start")
int BPF_KPROBE(migration_start)
{
    return note_svm_start(NOTE_MIGRATION_START, false);
}

SEC("kprobe/kfd_smi_event_migration_end")
int BPF_KPROBE(migration_end, __u64 device, __u64 subject, __u64 first_page, __u64 end_page, __u32 from)
{
    return migration_ended(ctx, subject, first_page, end_page, from);
}

SEC("kprobe/kfd_smi_event_page_fault_start")
int BPF_KPROBE(page_fault_start, __u64 device, __u64 subject, __u64 page, __u8 is_write)
{
    return note_svm_start(NOTE_PAGE_FAULT_START, is_write);
}

SEC("kprobe/kfd_smi_event_page_fault_end")
int BPF_KPROBE(page_fault_end, __u64 device, __u64 subject, __u64 page)
{
    return page_fault_ended(subject, page);
}

SEC("kprobe/kfd_smi_event_unmap_from_gpu")
int BPF_KPROBE(svm_unmap, __u64 device, __u64 subject, __u64 first_page, __u64 last_page, __u32 trigger)
{
    return unmapped(device, subject, first_page, last_page, trigger);
}

SEC("kprobe/kfd_smi_event_update_gpu_reset")
int BPF_KPROBE(reset, __u64 device, __u8 is_done)
{
    return gpu_reset(device, is_done);
}

SEC("kprobe/vprintk_emit")
int BPF_KPROBE(log_level, int facility, int level, const void *device, const char *format)
{
    return note_level(facility, level, format);
}

SEC("raw_tp/console")
int BPF_PROG(log_line, const char *text, __u64 size)
{
    return logged(ctx, text, size);
}

SEC("fexit/devcgroup_check_permission")
int BPF_PROG(device_cgroup, __u16 type, __u32 major, __u32 minor, __u16 access, int ret)
{
    return cgroup_answered(type, major, minor, ret);
}

SEC("kprobe/path_noexec")
int BPF_KPROBE(noexec, const struct path *path)
{
    return noexec_tested(path);
}

/* --why, in every attach mode */

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, __u8 is_preempted, const struct task_struct *from, const struct task_struct *to)
{
    return switched(ctx, is_preempted, from, to);
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, const struct task_struct *task)
{
    return woken(task);
}

SEC("raw_tp/contention_begin")
int BPF_PROG(on_contention, __u64 lock, __u32 flags)
{
    return lock_contended(lock, flags);
}

SEC("kprobe/hmm_vma_walk_test")
int BPF_KPROBE(walk_mapping, __u64 start, __u64 end, const struct mm_walk *walk)
{
    return mapping_walked(walk);
}

SEC("kprobe/hmm_vma_walk_pmd")
int BPF_KPROBE(walk_page_table, const __u64 *entry)
{
    return page_table_walked(entry);
}

SEC("kprobe/kfd_queue_buffer_get")
int BPF_KPROBE(queue_buffer, void *address_space, __u64 address, void *found, __u64 size)
{
    return buffer_checked(address, size);
}

/* user/capture/why attaches these three. */

SEC("perf_event")
int cpu_sample(void *context)
{
    return sampled(context);
}

SEC("kretprobe.multi")
int BPF_KRETPROBE(multi_return, __u64 result)
{
    return function_returned(ctx, result);
}

SEC("kretprobe")
int BPF_KRETPROBE(single_return, __u64 result)
{
    return function_returned(ctx, result);
}

/* On Linux 7.x a task can be preempted in these, and the kernel then skips the program for other tasks on
 * that CPU. A missed fork or exit leaves a map wrong for good, so there each has a backup copy. Running both
 * copies has the same effect as running one. */

SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork_backup, const struct task_struct *parent, const struct task_struct *child)
{
    forked(parent, child);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_exit_backup)
{
    return exited();
}

SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, const struct task_struct *parent, const struct task_struct *child)
{
    if (!forked(parent, child))
        count_one(&state.lost_children);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec, void *task, __u32 old_tid)
{
    return executed(old_tid);
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_exit)
{
    return exited();
}

SEC("raw_tp/signal_generate")
int BPF_PROG(on_signal, __u32 signal, __u64 info, const struct task_struct *target)
{
    return signal_sent(signal, info, target);
}

SEC("raw_tp/task_rename")
int BPF_PROG(on_rename, const struct task_struct *task)
{
    return renamed(task);
}

SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, void *destination, const char *path, const struct task_struct *task)
{
    return identity_changed(task, settings.by_cgroup);
}
