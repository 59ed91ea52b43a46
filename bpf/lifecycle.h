/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Follows threads and processes through fork, exec and exit, so that no map keeps an id that can be reused.
 */
#pragma once

#include "exits.h"
#include "slots.h"

/* Makes every thread read its process's name and cgroup again, if this task's can matter. Each exec on the
 * machine is a rename, so most cannot. */
static __always_inline int identity_changed(const struct task_struct *task, bool is_filter)
{
    const __u32 pid = BPF_CORE_READ(task, tgid);
    if (is_filter || bpf_map_lookup_elem(&processes, &pid))
        __sync_fetch_and_add(&state.generation, 1ULL << GENERATION_SHIFT);
    return 0;
}

/* A process has the name of its first thread. */
static __always_inline int renamed(const struct task_struct *task)
{
    const bool is_leader = BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
    return is_leader ? identity_changed(task, settings.comm_count) : 0;
}

/* Returns false if the child should be followed but `targets` is full. */
static __always_inline bool forked(const struct task_struct *parent, const struct task_struct *child)
{
    const __u8 yes = 1;
    if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid) || !is_target(pid_in_our_ns(parent)))
        return true;
    const __u32 pid = pid_in_our_ns(child);
    return !bpf_map_update_elem(&targets, &pid, &yes, BPF_ANY);
}

static __always_inline void forget_thread(__u32 tid)
{
    release_slot(tid);
    const struct aux_call *call = bpf_map_lookup_elem(&aux_calls, &tid);
    if (!call)
        return;
    if (!call->reported)
        count_one(&state.lost_events);
    bpf_map_delete_elem(&aux_calls, &tid);
}

/* When a thread other than the leader calls exec, it takes over the leader's id. */
static __always_inline int executed(__u32 old_tid)
{
    const __u32 pid = bpf_get_current_pid_tgid() >> 32;
    if (!state.running)
        return 0;
    if (old_tid != pid)
        forget_thread(old_tid);
    const struct wire_identity *who = bpf_map_lookup_elem(&processes, &pid);
    if (who && !emit_lifecycle(WIRE_EXEC, who))
        count_one(&state.lost_events);
    return 0;
}

static __always_inline int exited(void)
{
    const struct task_struct *task = current_task();
    /* After the stop, the slots must stay as they were: they hold the calls in progress. */
    if (state.running)
        forget_thread((__u32)bpf_get_current_pid_tgid());
    if (BPF_CORE_READ(task, signal, live.counter))
        return 0;
    const __u32 pid = pid_in_our_ns(task);
    report_exit(task, pid);
    if (settings.by_pid)
        bpf_map_delete_elem(&targets, &pid);
    return 0;
}
