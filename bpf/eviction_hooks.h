/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Evictions of a process's queues, their causes, and their restores. None need run in the evicted process.
 * The hooked functions' arguments do not say enough, so hooks on their callers leave notes. */
#pragma once

#include "identity.h"
#include "task_notes.h"

enum {
    MEMORY_TRIGGERS = 1 << TRIGGER_SVM | 1 << TRIGGER_USERPTR,
    MIN_MOVE_GAP_NS = 5000000,
};

static __always_inline int set_eviction_note(enum note_kind kind, __u64 note)
{
    if (!set_note(kind, note))
        count_one(&state.lost_events);
    return 0;
}

/* Sends the current task and its kernel stack. If that fails, the eviction's cause is only unknown. */
static __always_inline int send_cause(void *context, __u32 victim, __u64 address)
{
    if (!settings.causes || !state.running || !ring_is_half_empty())
        return 0;
    struct wire_cause *cause = bpf_ringbuf_reserve(&ring, sizeof(*cause), 0);
    if (!cause)
        return 0;
    struct wire_identity who;
    identify(&who, false);
    cause->header = (struct wire_header){.type = WIRE_CAUSE,
                                         .tid = bpf_get_current_pid_tgid(),
                                         .time_ns = bpf_ktime_get_boot_ns(),
                                         .who = who};
    cause->victim = victim;
    cause->address = address;
    bpf_get_stack(context, cause->frames, sizeof(cause->frames), 0);
    bpf_ringbuf_submit(cause, wake_flag());
    return 0;
}

/* Called when pages of memory that is registered with a GPU change. */
static __always_inline int note_address(const struct mmu_interval_notifier *registered,
                                        const struct mmu_notifier_range *changed)
{
    const __u64 first_registered = BPF_CORE_READ(registered, interval_tree.start);
    const __u64 first_changed = BPF_CORE_READ(changed, start);
    set_note(NOTE_INVALIDATED_ADDRESS, first_registered > first_changed ? first_registered : first_changed);
    return 0;
}

/* Exit and exec invalidate a whole address space, and the driver evicts its queues as for any other
 * invalidation. Such evictions are not reported. They run in the last task to use the address space, which
 * can belong to another process. */
static __always_inline int note_invalidation(void *context, const struct mm_struct *mm)
{
    const bool is_teardown = BPF_CORE_READ(mm, mm_users.counter) == 0;
    if (!is_teardown)
        send_cause(context, 0, take_note(NOTE_INVALIDATED_ADDRESS));
    return set_eviction_note(NOTE_TEARING_DOWN, is_teardown);
}

/* TTM, the GPU memory manager, asks for an eviction in the task that needs it. A worker does it later. */
static __always_inline int eviction_requested(void *context, const struct mm_struct *mm)
{
    const __u32 victim = bpf_core_field_exists(mm->owner) ? BPF_CORE_READ(mm, owner, tgid) : 0;
    return victim ? send_cause(context, victim, 0) : 0;
}

/* If TTM moves a buffer out with the GPU's copy engine, the GPU's scheduler asks for the eviction. Only this
 * hook runs in the task that needs the room. One allocation can move thousands of buffers, so not each is
 * sent. */
static __always_inline int buffer_moved_out(void *context)
{
    if (elapsed_since(get_note(NOTE_LAST_MOVE)) < MIN_MOVE_GAP_NS)
        return 0;
    set_note(NOTE_LAST_MOVE, bpf_ktime_get_boot_ns());
    return send_cause(context, VICTIM_OF_MOVE, 0);
}

/* User space applies the filters, because the current task need not be in the evicted process. */
static __always_inline int send_eviction(enum wire_type type, __u64 device, __u64 victim, __u32 trigger)
{
    if (!state.running)
        return 0;
    struct wire_event event = {
        .header = {.type = type, .time_ns = bpf_ktime_get_boot_ns()},
        .values = {hash_pointer(device), trigger, (__u32)bpf_get_current_pid_tgid()},
    };
    if (!identify_subject(&event.header.who, victim) ||
        bpf_ringbuf_output(&ring, &event, sizeof(event), wake_flag()))
        count_one(&state.lost_events);
    return 0;
}

static __always_inline int evicted(void *context, __u64 device, __u64 victim, __u32 trigger)
{
    if (trigger <= TRIGGER_USERPTR && get_note(NOTE_TEARING_DOWN))
        return 0;
    /* TTM's worker may restore at once. Its thread may still have a note from earlier work that restored
     * nothing. */
    if (trigger > TRIGGER_USERPTR)
        set_note(NOTE_RESTORING, 0);
    if (trigger > TRIGGER_TTM)
        send_cause(context, 0, 0);
    return send_eviction(WIRE_EVICT, device, victim, trigger);
}

static __always_inline int note_restore_worker(enum wire_trigger trigger)
{
    return set_eviction_note(NOTE_RESTORING, 1 << trigger);
}

/* The driver does not say which eviction a restore ends, so the worker's note does. The note is removed at
 * the first GPU's restore, because the thread goes on to other work. */
static __always_inline int restored(__u64 device, __u64 victim)
{
    const __u32 triggers = take_note(NOTE_RESTORING);
    return send_eviction(WIRE_RESTORE, device, victim, triggers ? triggers : ~(__u32)MEMORY_TRIGGERS);
}

static __always_inline int gpu_reset(__u64 device, bool is_done)
{
    struct wire_event event = {
        .header = {.type = WIRE_RESET, .time_ns = bpf_ktime_get_boot_ns()},
        .values = {hash_pointer(device), is_done},
    };
    if (state.running && bpf_ringbuf_output(&ring, &event, sizeof(event), wake_flag()))
        count_one(&state.lost_events);
    return 0;
}

/* Writes the name of the kernel function at this address to `function_name`. */
static __always_inline int name_function(__u64 address)
{
    return bpf_snprintf(function_name, sizeof(function_name), function_format, &address, sizeof(address)) < 0;
}
