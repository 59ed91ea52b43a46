/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Copies the arrays behind a call's pointers, and searches them, as the plan says. */
#pragma once

#include "base/maps.h"

enum search_result {
    SEARCH_NONE = -1,
    SEARCH_INCOMPLETE = -2,
    SEARCH_GOES_ON = -3,
};

/* A field past the caller's size is zero, as the driver sees it. */
static __always_inline __u32 field32(const __u8 *args, __u64 size, __u64 offset)
{
    PIN(offset);
    return offset <= PLAN_MAX_ARGS - 4 && offset + 4 <= size ? *(const __u32 *)(args + offset) : 0;
}

static __always_inline __u32 in32(const struct thread_slot *thread, __u64 offset)
{
    return field32(thread->in, thread->in_size, offset);
}

static __always_inline const void *array_address(const struct thread_slot *thread,
                                                 const struct plan_array *rule)
{
    return (const void *)(in32(thread, rule->pointer_offset) | (__u64)in32(thread, rule->pointer_offset + 4)
                                                                   << 32);
}

static __always_inline const struct plan_array *rule_of(const struct thread_slot *thread, __u64 index)
{
    PIN(index);
    return &plan_of(thread->cmd)->arrays[index % PLAN_MAX_ARRAYS];
}

/* Describes the array as it was at entry. Returns false if this rule does not apply to the call. */
static __always_inline bool describe_array(struct array_chunk *chunk, const struct thread_slot *thread,
                                           const struct plan_array *rule)
{
    if (rule->tag_offset != PLAN_NONE && in32(thread, rule->tag_offset) != rule->tag)
        return false;
    const __u64 round_up = (1ULL << rule->count_shift) - 1;
    *chunk = (struct array_chunk){
        .pointer_offset = rule->pointer_offset,
        .stride = rule->stride ? rule->stride : in32(thread, rule->stride_offset),
        .total = (in32(thread, rule->count_offset) + round_up) >> rule->count_shift,
    };
    return chunk->total && chunk->stride;
}

/* Copies as many whole elements as fit in `room`, which must be a constant. */
static __always_inline void fill_chunk(struct array_chunk *chunk, const void *address, __u32 room)
{
    const __u32 fit = room / chunk->stride;
    const __u64 size = at_most((__u64)(chunk->total < fit ? chunk->total : fit) * chunk->stride, room);
    if (bpf_probe_read_user(chunk + 1, size, address))
        chunk->flags |= CHUNK_UNREADABLE;
    else
        chunk->size = size;
    /* Zeroes the padding. It could otherwise carry an earlier call's bytes, even secrets, into a
     * recording. */
    *(__u64 *)((__u8 *)(chunk + 1) + size) = 0;
}

/* Saves the array that the driver is about to overwrite, for the exit hook to send. */
VERIFIED_ONCE int keep_entry_array(__u32 slot, __u32 index)
{
    struct thread_slot *thread = get_slot(slot);
    const struct scratch *any_bytes = this_scratch();
    struct array_chunk chunk;
    if (!thread || !any_bytes)
        return 0;
    const struct plan_array *rule = rule_of(thread, index);
    if (rule->direction != PLAN_ARRAY_BOTH || !describe_array(&chunk, thread, rule))
        return 0;
    struct entry_array *kept = bpf_map_lookup_elem(&entry_arrays, &slot);
    if (!kept) {
        bpf_map_update_elem(&entry_arrays, &slot, any_bytes, BPF_NOEXIST);
        kept = bpf_map_lookup_elem(&entry_arrays, &slot);
        if (!kept)
            return 0;
    }
    kept->chunk = chunk;
    kept->chunk.flags = CHUNK_IN;
    fill_chunk(&kept->chunk, array_address(thread, rule), PLAN_MAX_ENTRY_BYTES);
    thread->flags |= THREAD_HAS_ARRAY;
    return 0;
}

static __always_inline __u32 searched32(const struct scratch *scratch, __u64 offset)
{
    PIN(offset);
    return *(const __u32 *)(scratch->search + offset % SEARCH_BYTES);
}

/* Searches up to SEARCH_ELEMENTS elements from `first` on. Returns the index of the first exception, or an
 * enum search_result. */
VERIFIED_ONCE int search_run(__u32 slot, __u32 first)
{
    const struct thread_slot *thread = get_slot(slot);
    struct scratch *scratch = this_scratch();
    if (!thread || !scratch)
        return SEARCH_INCOMPLETE;
    const struct plan *plan = plan_of(thread->cmd);
    const struct plan_array *rule = rule_of(thread, 0);
    const __u64 total = in32(thread, rule->count_offset);
    if (first >= total)
        return SEARCH_NONE;
    const __u64 stride = rule->stride;
    const __u64 count = at_most(total - first, SEARCH_ELEMENTS);
    if (bpf_probe_read_user(scratch->search, at_most(count * stride, SEARCH_BYTES),
                            array_address(thread, rule) + first * stride))
        return SEARCH_INCOMPLETE;
    for (__u32 i = 0; i < SEARCH_ELEMENTS && i < count; i++) {
        const __u64 at = i * stride;
        if (searched32(scratch, at + plan->exception.key_offset) >= plan->exception.key_min &&
            (searched32(scratch, at + plan->exception.mark_offsets[0]) |
             searched32(scratch, at + plan->exception.mark_offsets[1])))
            return (int)(first + i);
    }
    return total - first > SEARCH_ELEMENTS ? SEARCH_GOES_ON : SEARCH_NONE;
}

/* Returns the index of the first exception from `first` on, SEARCH_NONE or SEARCH_INCOMPLETE. The caller
 * holds the scratch buffer. The verifier walks every turn of this loop, so any branch in it slows the start.
 */
VERIFIED_ONCE int find_exception(__u32 slot, __u32 first)
{
    for (__u32 run = 0; run < PLAN_MAX_SEARCH / SEARCH_ELEMENTS; run++) {
        const int found = search_run(slot, first + run * SEARCH_ELEMENTS);
        if (found != SEARCH_GOES_ON)
            return found;
    }
    return SEARCH_INCOMPLETE;
}

/* Whether the call's result says that the driver may have written exceptions. */
static __always_inline bool may_have_exception(const struct thread_slot *thread, const struct plan *plan,
                                               __s32 ret)
{
    __u32 result;
    if (!(plan->flags & PLAN_EXCEPTIONS) || ret < 0)
        return false;
    if (thread->flags & THREAD_COPIED_AT_EXIT)
        return in32(thread, plan->exception.result_offset) == plan->exception.result;
    return !bpf_probe_read_user(&result, sizeof(result),
                                (void *)thread->arg + plan->exception.result_offset) &&
           result == plan->exception.result;
}

/* Appends one element of rule 0's array as a chunk of its own. */
VERIFIED_ONCE int add_element(__u32 slot, __u32 index)
{
    const struct thread_slot *thread = get_slot(slot);
    struct scratch *scratch = this_scratch();
    if (!thread || !scratch)
        return 0;
    const struct plan_array *rule = rule_of(thread, 0);
    const __u64 at = at_most(scratch->size, BODY_EXCEPTION_START);
    const __u64 size = at_most(rule->stride, EXCEPTION_MAX_STRIDE);
    struct array_chunk *chunk = (struct array_chunk *)(scratch->body + at);
    if (describe_array(chunk, thread, rule) &&
        !bpf_probe_read_user(chunk + 1, size, array_address(thread, rule) + index * size)) {
        chunk->first = index;
        chunk->size = size;
        scratch->size = at + sizeof(*chunk) + ALIGN8(size);
    }
    return 0;
}

/* Appends the exceptions from `first` on. Returns false if there may be more. */
VERIFIED_ONCE int add_exceptions(__u32 slot, __u32 first)
{
    int found = find_exception(slot, first);
    for (__u32 i = 0; i < PLAN_MAX_EXCEPTIONS && found >= 0; i++) {
        add_element(slot, found);
        found = find_exception(slot, found + 1);
    }
    return found == SEARCH_NONE;
}

/* Appends the array of one rule as it is at exit. */
VERIFIED_ONCE int add_array(__u32 slot, __u32 index)
{
    const struct thread_slot *thread = get_slot(slot);
    struct scratch *scratch = this_scratch();
    if (!thread || !scratch)
        return 0;
    const struct plan_array *rule = rule_of(thread, index);
    const __u64 at = at_most(scratch->size, BODY_EXCEPTION_START);
    struct array_chunk *chunk = (struct array_chunk *)(scratch->body + at);
    if (!describe_array(chunk, thread, rule))
        return 0;
    if (rule->direction == PLAN_ARRAY_IN)
        chunk->flags = CHUNK_IN;
    if (rule->direction == PLAN_ARRAY_OUT) {
        const __u8 *out = scratch->body + at_most(ALIGN8(scratch->call.in_size), PLAN_MAX_ARGS);
        const __u32 written = field32(out, scratch->call.out_size, rule->count_offset);
        if (scratch->call.ret < 0 || !written)
            return 0;
        if (written < chunk->total)
            chunk->total = written;
    }
    /* After a very long array there is room only for this one's header, without elements. */
    __u64 start = at;
    PIN(start);
    if (start <= BODY_ARRAY_START)
        fill_chunk((struct array_chunk *)(scratch->body + start), array_address(thread, rule),
                   PLAN_MAX_ARRAY_BYTES);
    scratch->size = at + sizeof(*chunk) + ALIGN8(chunk->size);

    const __u32 kept = chunk->size / chunk->stride;
    if (index == 0 && kept < chunk->total &&
        may_have_exception(thread, plan_of(thread->cmd), scratch->call.ret) && !add_exceptions(slot, kept))
        chunk->flags |= CHUNK_UNSEARCHED;
    return 0;
}
