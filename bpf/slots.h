/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives each traced thread a slot from its first call to its exit, and finds that slot cheaply. */
#pragma once

#include "identity.h"

enum {
    CACHE_TID_SHIFT = 16,
    CACHE_TID_MASK = (1 << (GENERATION_SHIFT - CACHE_TID_SHIFT)) - 1,
    /* An entry for no thread. Unlike 0, it means that a thread with the same low bits may still have a
     * slot. */
    CACHE_RELEASED = SLOT_IGNORED,
};

static __always_inline __u64 *tid_cache_entry(__u64 tid)
{
    PIN(tid);
    return &tid_cache[tid % TID_CACHE_SIZE];
}

static __always_inline bool entry_is_for(__u64 cached, __u32 tid)
{
    return (cached >> CACHE_TID_SHIFT & CACHE_TID_MASK) == tid;
}

static __always_inline void set_slot_owner(struct thread_slot *thread, __u32 slot,
                                           const struct wire_identity *who)
{
    const __u64 *was = (const __u64 *)thread->who.comm;
    const __u64 *is = (const __u64 *)who->comm;
    /* A tally keeps the identity that it was created with, so a new identity needs new tallies. */
    if (!thread->tid || was[0] != is[0] || was[1] != is[1] || thread->who.cgroup_id != who->cgroup_id)
        thread->owner = (thread->owner | slot) + (1 << 16);
    thread->who = *who;
    thread->tid = current_tid_in_our_ns();
}

/* The lowest slot ends up on top, so the slots in use are always among the first `slots_used`. */
static __always_inline int list_free_slot(void)
{
    const __u32 slot = state.unlisted_slots - 1;
    if (state.unlisted_slots && !bpf_map_push_elem(&free_slots, &slot, BPF_ANY))
        state.unlisted_slots = slot;
    return 0;
}

/* Returns the current thread's slot, SLOT_OVERFLOW or SLOT_IGNORED. */
VERIFIED_ONCE int assign_slot(__u32 tid)
{
    struct wire_identity who;
    if (!identify(&who, true))
        return SLOT_IGNORED;
    struct slot_ref *ref = bpf_map_lookup_elem(&slot_by_tid, &tid);
    if (!ref) {
        const struct slot_ref no_slot = {.slot = SLOT_OVERFLOW};
        bpf_map_update_elem(&slot_by_tid, &tid, &no_slot, BPF_NOEXIST);
        ref = bpf_map_lookup_elem(&slot_by_tid, &tid);
        if (!ref)
            return SLOT_OVERFLOW;
    }
    __u32 slot = ref->slot;
    if (slot == SLOT_OVERFLOW && (ref->start_ns || bpf_map_pop_elem(&free_slots, &slot)))
        return SLOT_OVERFLOW;
    struct thread_slot *thread = get_slot(slot);
    if (!thread)
        return SLOT_OVERFLOW;
    ref->slot = slot;
    if (!thread->owner)
        __sync_fetch_and_add(&state.slots_used, 1);
    set_slot_owner(thread, slot, &who);
    track_process(&who);
    return (int)slot;
}

static __always_inline __u64 slot_at_entry(__u32 tid)
{
    __u64 *cached = tid_cache_entry(tid);
    const __u64 stamp = state.generation | (__u64)tid << CACHE_TID_SHIFT;
    const __u64 known = *cached ^ stamp;
    if (LIKELY(known <= SLOT_IGNORED))
        return known;
    if (!state.running)
        return SLOT_IGNORED;
    const __u16 slot = assign_slot(tid);
    *cached = stamp | slot;
    return slot;
}

static __always_inline __u64 slot_at_exit(__u32 tid)
{
    const __u64 cached = *tid_cache_entry(tid);
    if (LIKELY(entry_is_for(cached, tid)))
        return (__u16)cached;
    if (!cached)
        return SLOT_IGNORED;
    const __u32 key = tid;
    const struct slot_ref *ref = bpf_map_lookup_elem(&slot_by_tid, &key);
    return ref ? ref->slot : SLOT_IGNORED;
}

/* Called when the thread exits, before its id can be reused. */
static __noinline void release_slot(__u32 tid)
{
    __u64 *cached = tid_cache_entry(tid);
    const __u64 known = *cached;
    if (!known)
        return;
    if (entry_is_for(known, tid))
        *cached = CACHE_RELEASED;
    const struct slot_ref *ref = bpf_map_lookup_elem(&slot_by_tid, &tid);
    if (!ref)
        return;
    const __u32 slot = ref->slot;
    struct thread_slot *thread = get_slot(slot);
    if (thread && thread->start_ns) {
        thread->start_ns = 0;
        count_one(&state.lost_calls);
    } else if (!thread && ref->start_ns) {
        __sync_fetch_and_add(&state.overflow_calls, -1);
        count_one(&state.lost_calls);
    }
    bpf_map_delete_elem(&slot_by_tid, &tid);
    if (thread) {
        thread->tid = 0;
        thread->waits_to_skip = 0;
        bpf_map_delete_elem(&entry_arrays, &slot);
        bpf_map_push_elem(&free_slots, &slot, BPF_ANY);
    }
}
