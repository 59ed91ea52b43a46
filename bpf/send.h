/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sends a call through the ring buffer, with its snapshots and, on request, a copy of its stack. */
#pragma once

#include "arrays.h"
#include "call_state.h"
#include "python.h"

enum {
    /* A struct up to this size, with no arrays, is written straight into the ring. */
    SMALL_ARGS = 48,
};

static __always_inline __u64 wake_flag_for(__s32 ret)
{
    return UNLIKELY(ret == -ENOMEM) ? wake_at_once() : wake_flag();
}

static __always_inline bool send_stack_within(const struct thread_slot *thread, __u64 sp, __u64 size,
                                              __u64 room)
{
    struct wire_stack *stack = bpf_ringbuf_reserve(&ring, sizeof(*stack) + room, 0);
    if (!stack)
        return false;
    fill_header(&stack->header, WIRE_STACK, thread);
    bpf_probe_read_kernel(stack->registers, REGISTERS_SIZE, (const void *)thread->registers);
    stack->size = bpf_probe_read_user(stack + 1, at_most(size, room), (const void *)sp) ? 0 : size;
    bpf_ringbuf_submit(stack, wake_flag());
    return true;
}

VERIFIED_ONCE int send_stack(__u32 slot)
{
    const struct thread_slot *thread = get_slot(slot);
    /* Stacks are large, so the last quarter of the ring is kept for the calls themselves. */
    if (!thread ||
        bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 4 * 3 ||
        !send_python(slot))
        return false;
    const struct pt_regs___call *registers = (const void *)thread->registers;
    const __u64 sp = BPF_CORE_READ(registers, sp);
    __u64 size = WIRE_STACK_PAGE - sp % WIRE_STACK_PAGE;
    __u8 byte;
    for (__u32 page = 1; page < WIRE_STACK_PAGES && !bpf_probe_read_user(&byte, 1, (void *)sp + size); page++)
        size += WIRE_STACK_PAGE;
    if (size <= 4ULL * WIRE_STACK_PAGE)
        return send_stack_within(thread, sp, size, 4ULL * WIRE_STACK_PAGE);
    return send_stack_within(thread, sp, size, (__u64)WIRE_STACK_PAGES * WIRE_STACK_PAGE);
}

VERIFIED_ONCE int add_arrays(__u32 slot)
{
    const struct thread_slot *thread = get_slot(slot);
    struct scratch *scratch = this_scratch();
    if (!thread || !scratch)
        return 0;
    const struct entry_array *kept =
        thread->flags & THREAD_HAS_ARRAY ? bpf_map_lookup_elem(&entry_arrays, &slot) : NULL;
    if (kept) {
        const __u64 at = at_most(scratch->size, 2ULL * PLAN_MAX_ARGS);
        const __u64 size = at_most(sizeof(kept->chunk) + ALIGN8(kept->chunk.size), sizeof(*kept));
        bpf_probe_read_kernel(scratch->body + at, size, kept);
        scratch->size = at + size;
    }
    const __u32 count = plan_of(thread->cmd)->array_count;
    for (__u32 index = 0; index < PLAN_MAX_ARRAYS && index < count; index++)
        add_array(slot, index);
    return 0;
}

/* Fills in all but the bytes of the struct at entry and the arrays. `room`, the most that one snapshot may
 * take, must be a constant. */
static __always_inline void fill_call(struct wire_call *call, const struct thread_slot *thread, __s32 ret,
                                      __u64 in_size, __u64 room)
{
    const struct file *file = (const void *)thread->file;
    fill_header(&call->header, WIRE_CALL, thread);
    call->header.duration_ns = thread->last_duration_ns;
    call->arg = thread->arg;
    call->ring_full = state.ring_full;
    call->cmd = thread->cmd;
    call->ret = ret;
    call->context = hash_pointer(
        thread->flags & THREAD_HAS_CONTEXT ? thread->file : (__u64)BPF_CORE_READ(file, private_data));
    call->flags = (thread->flags & THREAD_IN_UNREADABLE ? WIRE_IN_UNREADABLE : 0) |
                  (thread->flags & THREAD_DOUBTFUL ? WIRE_DOUBTFUL : 0);
    call->in_size = in_size;
    call->chunks_size = 0;
    const __u64 size = at_most(CMD_SIZE(thread->cmd), room);
    call->out_size = size;
    if (size && bpf_probe_read_user((__u8 *)(call + 1) + at_most(ALIGN8(in_size), room), size,
                                    (const void *)thread->arg)) {
        call->flags |= WIRE_OUT_UNREADABLE;
        call->out_size = 0;
    }
}

static __always_inline __u64 sent_in_size(const struct thread_slot *thread)
{
    return at_most(thread->flags & THREAD_IN_UNREADABLE ? 0 : thread->in_size, PLAN_MAX_ARGS);
}

VERIFIED_ONCE int send_large_call(__u32 slot, __s32 ret)
{
    const struct thread_slot *thread = get_slot(slot);
    struct scratch *scratch = this_scratch();
    if (!thread || !scratch || !try_lock(&scratch->users))
        return false;
    struct wire_call *call = &scratch->call;
    const __u64 in_size = sent_in_size(thread);
    bpf_probe_read_kernel(scratch->body, in_size, thread->in);
    fill_call(call, thread, ret, in_size, PLAN_MAX_ARGS);
    const __u64 snapshots_size = ALIGN8(call->in_size) + ALIGN8(call->out_size);
    scratch->size = snapshots_size;
    if (plan_of(thread->cmd)->array_count)
        add_arrays(slot);
    const __u64 size = at_most(scratch->size, BODY_SIZE);
    call->chunks_size = size - snapshots_size;
    const bool sent = !bpf_ringbuf_output(&ring, call, sizeof(*call) + size, wake_flag_for(ret));
    unlock(&scratch->users);
    return sent;
}

/* Returns false if the ring is full. */
static __always_inline bool send_call(const struct thread_slot *thread, __u32 slot, __s32 ret)
{
    if (settings.why)
        send_call_state(thread, ret);
    if (settings.stacks && !send_stack(slot))
        count_one(&state.lost_stacks);
    if (CMD_SIZE(thread->cmd) > SMALL_ARGS || plan_of(thread->cmd)->array_count)
        return send_large_call(slot, ret);
    struct wire_call *call = bpf_ringbuf_reserve(&ring, sizeof(*call) + 2ULL * SMALL_ARGS, 0);
    if (!call)
        return false;
    __builtin_memcpy((__u64 *)(call + 1), (const __u64 *)thread->in, SMALL_ARGS);
    fill_call(call, thread, ret, sent_in_size(thread), SMALL_ARGS);
    bpf_ringbuf_submit(call, wake_flag_for(ret));
    return true;
}

/* Also true if the array could not be searched to its end. The call is then sent with CHUNK_UNSEARCHED. */
static __always_inline bool returned_exception(__u32 slot)
{
    struct scratch *scratch = this_scratch();
    if (!scratch || !try_lock(&scratch->users))
        return true;
    const bool found = find_exception(slot, 0) != SEARCH_NONE;
    unlock(&scratch->users);
    return found;
}
