/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counts a call in the kernel. There is one tally for each thread, ioctl, result, GPU, octave of latency and
 * epoch. User space frees the tallies of one epoch while the probes add to the other, so a search can stop at
 * a free entry before it reaches its key. It then makes a second tally with that key, which does no harm. */
#pragma once

#include "arrays.h"

enum {
    TALLY_SEARCH_LENGTH = 16,
};

static __always_inline struct tally_value *get_tally(__u32 index)
{
    return bpf_map_lookup_elem(&tallies, &index);
}

/* `details` has the errno, the GPU and the flags. */
static __always_inline __u64 tally_key(__u64 cmd, __u64 bucket, __u64 details)
{
    return CMD_NR(cmd) | bucket / BUCKET_STEPS << TALLY_OCTAVE_SHIFT |
           (__u64)state.epoch << TALLY_EPOCH_SHIFT | TALLY_USED | details;
}

static __always_inline __u64 tally_hash(__u64 owner, __u64 key)
{
    return ((owner << 24) + key) * 0x9e3779b97f4a7c15ULL >> 40;
}

/* Returns the index of the tally, or -1 if there is no room. `slot` is SLOT_OVERFLOW for "other". */
VERIFIED_ONCE int find_or_add_tally(__u32 slot, __u64 owner, __u64 key)
{
    const struct thread_slot *thread = get_slot(slot);
    const __u32 first = thread ? OTHER_TALLIES : 0;
    const __u32 mask = thread ? settings.tally_mask : OTHER_TALLIES - 1;
    const __u32 hash = tally_hash(owner, key);
    struct tally_value *tally = NULL;
    __u32 index = 0;
#pragma nounroll
    for (__u32 step = 0;; step++) {
        index = first + ((hash + step) & mask);
        tally = get_tally(index);
        if (!tally || step == TALLY_SEARCH_LENGTH)
            return -1;
        if (tally->key == key && tally->owner == owner)
            return (int)index;
        if (!tally->claims && try_lock(&tally->claims))
            break;
    }
    state.used_tally_groups[at_most(key >> TALLY_EPOCH_SHIFT & 1, 1)]
                           [at_most(index / TALLY_GROUP_SIZE, TALLY_GROUPS - 1)] = 1;
    tally->total_ns = 0;
    tally->min_ns = ~0ULL;
    tally->max_ns = 0;
    __builtin_memset(tally->counts, 0, sizeof(tally->counts));
    if (thread) {
        tally->who = thread->who;
        tally->tid = thread->tid;
    }
    tally->owner = owner;
    tally->key = key;
    return (int)index;
}

static __always_inline void update_min_max(struct tally_value *tally, __u64 duration_ns)
{
    if (UNLIKELY(duration_ns < tally->min_ns))
        tally->min_ns = duration_ns;
    if (UNLIKELY(duration_ns > tally->max_ns))
        tally->max_ns = duration_ns;
}

/* The part of a key that names the call's GPU. */
static __always_inline __u64 gpu_details(const struct thread_slot *thread)
{
    const __u64 gpu_id = settings.by_gpu ? in32(thread, plan_of(thread->cmd)->gpu_offset) : 0;
    return gpu_id > 0xffff ? 0 : gpu_id << TALLY_GPU_SHIFT;
}

/* Returns false if there is no room. */
static __always_inline bool add_to_tally(const struct thread_slot *thread, __u64 details, __u64 duration_ns)
{
    const __u64 bucket = bucket_of(duration_ns);
    const __u64 key = tally_key(thread->cmd, bucket, details);
    const __u64 owner = thread->owner;
    struct tally_value *tally = get_tally(OTHER_TALLIES + (tally_hash(owner, key) & settings.tally_mask));
    if (UNLIKELY(!tally || tally->key != key || tally->owner != owner)) {
        tally = get_tally(find_or_add_tally((__u16)owner, owner, key));
        if (!tally)
            return false;
    }
    tally->counts[bucket % BUCKET_STEPS]++;
    tally->total_ns += duration_ns;
    update_min_max(tally, duration_ns);
    return true;
}

/* The last resort: counts the call under "other", or else as lost. The tasks on one CPU share these tallies,
 * so the count and the total are added atomically. Min and max are not, and can miss one value if the kernel
 * lets a task enter this program while another is preempted in it. */
VERIFIED_ONCE int tally_other(__u32 cmd, __u64 details, __u64 duration_ns)
{
    const __u32 bucket = bucket_of(duration_ns);
    struct tally_value *tally = get_tally(
        find_or_add_tally(SLOT_OVERFLOW, bpf_get_smp_processor_id(), tally_key(cmd, bucket, details)));
    if (!tally) {
        count_one(&state.lost_calls);
        return 0;
    }
    __u64 step = bucket;
    PIN(step);
    count_one(&tally->counts[step % BUCKET_STEPS]);
    __sync_fetch_and_add(&tally->total_ns, duration_ns);
    update_min_max(tally, duration_ns);
    count_one(&state.lost_owners);
    return 0;
}
