/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sends the driver's lines of the kernel's log, and says in which traced call each was logged. */
#pragma once

#include "call_state.h"

enum {
    /* A format that begins with this byte has its level in the next one. */
    LEVEL_MARK = 1,
    /* In place of a level: a program has written the line to /dev/kmsg. */
    LEVEL_OF_PROGRAM = LEVEL_UNKNOWN + 1,
    TASK_IS_EXITING = 0x4,            /* PF_EXITING */
    TASK_IS_KERNEL_THREAD = 0x200000, /* PF_KTHREAD */
};

/* The tracepoint has the finished text, but only its caller has the level. Only a program's lines have a
 * facility. */
static __always_inline int note_level(int facility, int level, const char *format)
{
    struct scratch *scratch = this_scratch();
    char start[2] = {};
    bpf_probe_read_kernel(start, sizeof(start), format);
    if (level < 0)
        level = start[0] == LEVEL_MARK && start[1] >= '0' && start[1] <= '7' ? start[1] - '0' : LEVEL_UNKNOWN;
    if (scratch)
        scratch->log_note =
            (struct log_note){bpf_get_current_pid_tgid(), facility ? LEVEL_OF_PROGRAM : level, true};
    return 0;
}

/* The level is unknown if an interrupt has logged a line in between, or the task has moved to another CPU. */
static __always_inline __u32 take_level(void)
{
    struct scratch *scratch = this_scratch();
    if (!scratch || !scratch->log_note.is_set || scratch->log_note.tid != (__u32)bpf_get_current_pid_tgid())
        return LEVEL_UNKNOWN;
    scratch->log_note.is_set = false;
    return scratch->log_note.level;
}

/* User space decides for the lines that other drivers may have logged. */
static __always_inline bool may_be_drivers(const char *text)
{
    char start[8] = {};
    bpf_probe_read_kernel(start, sizeof(start), text);
    return STARTS_WITH(start, "amdgpu") || STARTS_WITH(start, "kfd ") || STARTS_WITH(start, "[drm") ||
           STARTS_WITH(start, "[TTM]") || STARTS_WITH(start, "WARNING:");
}

/* An interrupt from user mode stays on the task's stack on x86, where it has -1 in place of a system call's
 * number. So do a page fault, and a task that a signal ends on its way back from either. */
static __always_inline bool is_interrupt_from_user(const struct task_struct *task)
{
#ifdef __TARGET_ARCH_x86
    const struct pt_regs___call *registers = current_registers();
    return (__s32)registers->CALL_NUMBER == -1 &&
           !(BPF_CORE_READ(task, flags) & (TASK_IS_KERNEL_THREAD | TASK_IS_EXITING));
#else
    return false;
#endif
}

/* Other interrupts have stacks of their own, and a hook's context is on the stack. */
static __always_inline enum log_context context_of(const void *context)
{
    const struct task_struct *task = current_task();
    if (context < BPF_CORE_READ(task, stack) || context > (const void *)current_registers() ||
        is_interrupt_from_user(task))
        return IN_INTERRUPT;
    return BPF_CORE_READ(task, flags) & TASK_IS_KERNEL_THREAD ? IN_KERNEL_THREAD : IN_PROCESS;
}

/* The entry hook keeps nothing of a call that -e leaves out. */
static __always_inline bool is_in_excluded_call(void)
{
    const struct pt_regs___call *registers = current_registers();
    const __u32 cmd = registers->CALL_ARG2;
    const struct file *file = file_of(registers->CALL_ARG1);
    return registers->CALL_NUMBER == __NR_ioctl && (plan_of(cmd)->flags & PLAN_EXCLUDED) &&
           BPF_CORE_READ(file, f_inode, i_rdev) == state.kfd_device;
}

/* Returns when the current thread's traced call began, or 0. That call will be sent, and not tallied. */
static __always_inline __u64 mark_current_call(void)
{
    const __u32 tid = bpf_get_current_pid_tgid();
    struct thread_slot *thread = get_slot(slot_at_exit(tid));
    if (thread && thread->start_ns) {
        thread->flags |= THREAD_HAS_LOGGED;
        return thread->start_ns;
    }
    if (thread && is_in_excluded_call())
        return bpf_ktime_get_boot_ns();
    const struct aux_call *call = bpf_map_lookup_elem(&aux_calls, &tid);
    return call && !call->reported ? call->start_ns : 0;
}

static __always_inline int logged(const void *context, const char *text, __u64 size)
{
    const __u32 level = take_level();
    if (!state.running || level == LEVEL_OF_PROGRAM || !may_be_drivers(text))
        return 0;
    const enum log_context where = context_of(context);
    if (level == LEVEL_DEBUG && !(settings.why && where == IN_PROCESS && current_call_state()))
        return 0;
    struct wire_log *log = ring_is_half_empty() ? bpf_ringbuf_reserve(&ring, sizeof(*log), 0) : NULL;
    if (!log) {
        count_one(&state.lost_messages);
        return 0;
    }
    struct wire_identity who = {};
    if (where != IN_INTERRUPT)
        identify(&who, false);
    log->header = (struct wire_header){.type = WIRE_LOG,
                                       .tid = where == IN_INTERRUPT ? 0 : current_tid_in_our_ns(),
                                       .time_ns = bpf_ktime_get_boot_ns(),
                                       .who = who};
    log->call_ns = where == IN_PROCESS ? mark_current_call() : 0;
    log->level = level;
    log->context = where;
    log->size = bpf_probe_read_kernel(log->text, at_most(size, sizeof(log->text)), text) ? 0 : size;
    bpf_ringbuf_submit(log, wake_flag());
    return 0;
}
