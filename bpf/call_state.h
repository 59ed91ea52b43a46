/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For --why: starts, ends and sends what the hooks inside a call have found. */
#pragma once

#include "outcome.h"
#include "slots.h"

/* Returns the state of this thread's call in progress, or null. A wait has none, since it is meant to sleep.
 */
static __always_inline struct call_state *state_of_thread(__u32 tid)
{
    /* An idle task has the id 0, which an empty entry of `tid_cache` would match. */
    const __u32 slot = tid ? slot_at_exit(tid) : SLOT_IGNORED;
    struct call_state *call = bpf_map_lookup_elem(&call_states, &slot);
    const struct thread_slot *thread = get_slot(slot);
    return call && call->is_open && thread && thread->start_ns ? call : NULL;
}

static __always_inline struct call_state *current_call_state(void)
{
    return state_of_thread(bpf_get_current_pid_tgid());
}

static __always_inline struct call_state *state_of_slot(const struct thread_slot *thread)
{
    const __u32 slot = (__u16)thread->owner;
    return bpf_map_lookup_elem(&call_states, &slot);
}

/* Call it before the slot gets its `start_ns`. */
static __always_inline void open_call_state(const struct thread_slot *thread, __u32 plan_flags)
{
    struct call_state *call = state_of_slot(thread);
    if (!call)
        return;
    const struct task_struct *task = bpf_get_current_task_btf();
    *call = (struct call_state){
        .found = {.slot = (__u16)thread->owner, .minor_faults = task->min_flt, .major_faults = task->maj_flt},
        .is_open = !(plan_flags & PLAN_WAIT)};
}

/* Call it before the call's duration is taken, so that the parts cannot exceed it. */
static __always_inline void close_call_state(const struct thread_slot *thread)
{
    struct call_state *call = state_of_slot(thread);
    if (call)
        call->is_open = false;
}

static __always_inline bool is_slow_for_why(const struct thread_slot *thread)
{
    return settings.why && thread->last_duration_ns >= settings.why_slow_ns &&
           !(plan_of(thread->cmd)->flags & PLAN_WAIT);
}

/* Call it right before the call is sent. */
static __always_inline void send_call_state(const struct thread_slot *thread, __s32 ret)
{
    const struct call_state *call = state_of_slot(thread);
    const bool is_slow = is_slow_for_why(thread);
    const bool has_failed = outcome_failed(outcome_errno(ret), plan_of(thread->cmd)->flags);
    if (!call || !(is_slow || (has_failed && call->found.step_count)))
        return;
    struct wire_inside *inside = bpf_ringbuf_reserve(&ring, sizeof(*inside), 0);
    if (!inside) {
        count_one(&state.lost_why_records);
        return;
    }
    const struct task_struct *task = bpf_get_current_task_btf();
    inside->header = (struct wire_header){.type = WIRE_INSIDE,
                                          .tid = thread->tid,
                                          .time_ns = thread->start_ns,
                                          .duration_ns = thread->last_duration_ns};
    inside->found = call->found;
    inside->found.minor_faults = task->min_flt - call->found.minor_faults;
    inside->found.major_faults = task->maj_flt - call->found.major_faults;
    inside->error = has_failed ? outcome_errno(ret) : 0;
    inside->is_slow = is_slow;
    bpf_ringbuf_submit(inside, wake_flag());
}
