/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What every attach mode does at the entry and the exit of kfd_ioctl. A call that passes the filters is in
 * exactly one place: its slot, the ring, a tally, or the count of lost calls. */
#pragma once

#include "outcome.h"
#include "send.h"
#include "slots.h"
#include "tally.h"

struct caller {
    __u32 tid;
    __u32 switches;
};

static __always_inline struct caller current_caller(void)
{
    if (!settings.count_switches)
        return (struct caller){.tid = bpf_get_current_pid_tgid()};
    const struct task_struct *task = bpf_get_current_task_btf();
    return (struct caller){task->pid, task->nvcsw + task->nivcsw};
}

/* If the kernel skips one call's exit hook and the next call's entry hook, a start is paired with the wrong
 * return. A hook is skipped only while another task is preempted on that CPU, so this takes two context
 * switches: one before the skips, and one after. User space counts such a call as lost if the kernel did skip
 * an entry hook in that time. */
static __always_inline bool call_is_doubtful(__u32 switches_before, __u32 switches_now)
{
    return switches_now - switches_before >= 2;
}

static __always_inline __u64 result_details(__s32 ret, bool doubtful)
{
    return outcome_errno(ret) << TALLY_ERRNO_SHIFT | (doubtful ? TALLY_DOUBTFUL : 0);
}

VERIFIED_ONCE int enter_overflow(__u32 cmd)
{
    const struct caller caller = current_caller();
    struct slot_ref *ref = bpf_map_lookup_elem(&slot_by_tid, &caller.tid);
    if (!state.running)
        return 0;
    if (!ref || ref->start_ns)
        count_one(&state.lost_calls);
    else
        __sync_fetch_and_add(&state.overflow_calls, 1);
    if (ref) {
        ref->cmd = cmd;
        ref->switches = caller.switches;
        ref->start_ns = bpf_ktime_get_boot_ns();
    }
    return 0;
}

/* `cmd` counts only if the hook knows it. */
VERIFIED_ONCE int leave_overflow(__u32 knows_cmd, __u32 cmd, __s32 ret)
{
    const struct caller caller = current_caller();
    struct slot_ref *ref = bpf_map_lookup_elem(&slot_by_tid, &caller.tid);
    if (!ref || !ref->start_ns || !state.running)
        return 0;
    const __u64 duration_ns = elapsed_since(ref->start_ns);
    ref->start_ns = 0;
    __sync_fetch_and_add(&state.overflow_calls, -1);
    if (knows_cmd && ref->cmd != cmd)
        count_one(&state.lost_calls);
    else if (passes_filters(outcome_failed(outcome_errno(ret), plan_of(ref->cmd)->flags), duration_ns))
        tally_other(ref->cmd, result_details(ret, call_is_doubtful(ref->switches, caller.switches)),
                    duration_ns);
    return 0;
}

static __always_inline bool read_args(struct thread_slot *thread)
{
    const __u64 size = at_most(CMD_SIZE(thread->cmd), PLAN_MAX_ARGS);
    thread->in_size = size;
    if (LIKELY(!size || !bpf_probe_read_user(thread->in, size, (const void *)thread->arg)))
        return true;
    thread->in_size = 0;
    return false;
}

/* Makes the copy that the entry hook left out. */
static __always_inline void copy_at_exit(struct thread_slot *thread, __s32 ret)
{
    const bool has_inputs = read_args(thread) && ret != -OUTCOME_ERESTARTSYS;
    thread->flags =
        (thread->flags & THREAD_HAS_LOGGED) | (has_inputs ? THREAD_COPIED_AT_EXIT : THREAD_IN_UNREADABLE);
}

VERIFIED_ONCE int keep_entry_arrays(__u32 slot, __u32 count)
{
    for (__u32 index = 0; index < PLAN_MAX_ARRAYS && index < count; index++)
        keep_entry_array(slot, index);
    return 0;
}

static __always_inline bool is_sampled_wait(struct thread_slot *thread)
{
    if (LIKELY(thread->waits_to_skip--))
        return false;
    thread->waits_to_skip = SEND_ONE_WAIT_IN - 1;
    return true;
}

/* The verifier lets only fentry read through `file` directly, which is much cheaper. */
static __always_inline int enter(const struct file *file, bool is_typed, __u32 cmd, __u64 arg)
{
    const struct caller caller = current_caller();
    const __u64 slot = slot_at_entry(caller.tid);
    if (slot == SLOT_IGNORED)
        return 0;
    const __u32 plan_flags = plan_of(cmd)->flags;
    if (UNLIKELY(plan_flags & PLAN_EXCLUDED))
        return 0;
    struct thread_slot *thread = get_slot(slot);
    if (UNLIKELY(!thread)) {
        enter_overflow(cmd);
        return 0;
    }
    if (UNLIKELY(thread->start_ns)) {
        /* Tracing has just stopped, or else the kernel skipped the last call's exit hook. */
        if (!state.running)
            return 0;
        thread->start_ns = 0;
        count_one(&state.lost_calls);
    }
    thread->file = (__u64)file;
    thread->cmd = cmd;
    thread->arg = arg;
    thread->switches = caller.switches;
    if (settings.send_all || (plan_flags & PLAN_SEND) ||
        ((plan_flags & PLAN_WAIT) && is_sampled_wait(thread))) {
        thread->flags = THREAD_SAMPLED | (read_args(thread) ? 0 : THREAD_IN_UNREADABLE);
        if (is_typed) {
            thread->file = (__u64)file->private_data;
            thread->flags |= THREAD_HAS_CONTEXT;
        }
        const __u32 array_count = plan_of(thread->cmd)->array_count;
        if (array_count)
            keep_entry_arrays((__u16)thread->owner, array_count);
    } else if (LIKELY((plan_flags & PLAN_COPY_AT_EXIT) && thread->last_duration_ns < QUICK_CALL_NS)) {
        thread->flags = THREAD_NOT_COPIED;
    } else {
        thread->flags = read_args(thread) ? 0 : THREAD_IN_UNREADABLE;
    }
    if (settings.why)
        open_call_state(thread, plan_flags);
    thread->start_ns = bpf_ktime_get_boot_ns();
    return 0;
}

/* Tallies a call that the ring had no room for. */
VERIFIED_ONCE int tally_unsent(__u32 slot, __s32 ret, __u32 wanted)
{
    const struct thread_slot *thread = get_slot(slot);
    if (!thread)
        return 0;
    const __u64 details = result_details(ret, thread->flags & THREAD_DOUBTFUL);
    if (wanted &&
        add_to_tally(thread, details | gpu_details(thread) | TALLY_RING_FULL, thread->last_duration_ns))
        count_one(&state.ring_full);
    else
        tally_other(thread->cmd, details, thread->last_duration_ns);
    return 0;
}

static __always_inline bool is_wanted(const struct thread_slot *thread, __u32 slot, __s32 ret, bool failed)
{
    const struct plan *plan = plan_of(thread->cmd);
    if (settings.send_all || failed || (thread->flags & (THREAD_SAMPLED | THREAD_HAS_LOGGED)))
        return true;
    if (!(plan->flags & PLAN_WAIT))
        return thread->last_duration_ns > SEND_SLOWER_THAN_NS || is_slow_for_why(thread);
    return may_have_exception(thread, plan, ret) && returned_exception(slot);
}

/* Sends or tallies any call. */
VERIFIED_ONCE int account(__u32 slot, __s32 ret, __u32 switches)
{
    struct thread_slot *thread = get_slot(slot);
    if (!thread)
        return 0;
    const bool failed = outcome_failed(outcome_errno(ret), plan_of(thread->cmd)->flags);
    if (!passes_filters(failed, thread->last_duration_ns))
        return 0;
    if (thread->flags & THREAD_NOT_COPIED)
        copy_at_exit(thread, ret);
    /* The driver has faulted the page in by now. These bytes are used to find the arrays, and are not
     * sent. */
    else if (UNLIKELY(thread->flags & THREAD_IN_UNREADABLE))
        read_args(thread);
    if (call_is_doubtful(thread->switches, switches))
        thread->flags |= THREAD_DOUBTFUL;
    const bool wanted = is_wanted(thread, slot, ret, failed);
    if (!wanted &&
        add_to_tally(thread, result_details(ret, thread->flags & THREAD_DOUBTFUL) | gpu_details(thread),
                     thread->last_duration_ns))
        return 0;
    if (!send_call(thread, slot, ret))
        tally_unsent(slot, ret, wanted);
    return 0;
}

/* The short path, for a quick call that succeeded and needs no decoding. Returns false for any other. A call
 * whose GPU is wanted, or that must be sent, has been copied at entry. */
static __always_inline bool tally_plain_call(struct thread_slot *thread, __s32 ret, __u32 switches,
                                             __u64 duration_ns)
{
    if (settings.only_failed)
        return false;
    if (UNLIKELY(ret || thread->flags != THREAD_NOT_COPIED || thread->switches != switches ||
                 duration_ns > SEND_SLOWER_THAN_NS || is_slow_for_why(thread)))
        return false;
    const struct plan *plan = plan_of(thread->cmd);
    if (plan->flags & PLAN_EXCEPTIONS) {
        copy_at_exit(thread, 0);
        if (in32(thread, plan->exception.result_offset) == plan->exception.result)
            return false;
    }
    return add_to_tally(thread, 0, duration_ns);
}

/* The call is listed as in progress at the end of the run, but its struct will soon be gone. */
VERIFIED_ONCE int leave_after_stop(__u32 slot, __s32 ret)
{
    struct thread_slot *thread = get_slot(slot);
    if (thread && (thread->flags & THREAD_NOT_COPIED))
        copy_at_exit(thread, ret);
    return 0;
}

/* What an exit hook knows. In the kprobe modes, the ioctls of every device pass that hook. */
struct returning_call {
    bool knows_arguments;
    bool any_device; /* only then are `registers` set */
    __u32 cmd;
    __u64 arg;
    __s32 ret;
    const struct pt_regs___call *registers;
};

/* Before Linux 6.7, the kernel does not count the kprobes that it skips. A seccomp filter or a security
 * module can refuse a call before it reaches the driver, and that is no skip. */
VERIFIED_ONCE int count_unmatched_return(__u32 fd, __u32 cmd, __s32 ret)
{
    const struct file *file = file_of(fd);
    if (state.running && !(plan_of(cmd)->flags & PLAN_EXCLUDED) && ret != -EPERM && ret != -EACCES &&
        ret != -ENOSYS && BPF_CORE_READ(file, f_inode, i_rdev) == state.kfd_device)
        count_one(&state.unmatched_returns);
    return 0;
}

static __always_inline int leave(const struct returning_call call)
{
    const struct caller caller = current_caller();
    const __u64 slot = slot_at_exit(caller.tid);
    if (slot == SLOT_IGNORED)
        return 0;
    struct thread_slot *thread = get_slot(slot);
    if (UNLIKELY(!thread)) {
        leave_overflow(call.knows_arguments, call.cmd, call.ret);
        return 0;
    }
    if (UNLIKELY(!thread->start_ns)) {
        if (call.any_device && CMD_TYPE(call.cmd) == 'K')
            count_unmatched_return(call.registers->CALL_ARG1, call.cmd, call.ret);
        return 0;
    }
    const bool is_same_call = !call.knows_arguments || (thread->cmd == call.cmd && thread->arg == call.arg);
    if (UNLIKELY(!state.running)) {
        if (is_same_call)
            leave_after_stop((__u16)thread->owner, call.ret);
        return 0;
    }
    if (UNLIKELY(!is_same_call)) {
        thread->start_ns = 0;
        count_one(&state.lost_calls);
        return 0;
    }
    if (settings.stacks)
        thread->registers = (__u64)(call.any_device ? call.registers : current_registers());
    if (settings.why)
        close_call_state(thread);
    const __u64 duration_ns = elapsed_since(thread->start_ns);
    thread->last_duration_ns = duration_ns;
    if (!tally_plain_call(thread, call.ret, caller.switches, duration_ns))
        account((__u16)thread->owner, call.ret, caller.switches);
    thread->start_ns = 0;
    return 0;
}
