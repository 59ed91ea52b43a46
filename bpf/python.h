/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sends the Python frames of the thread that is in a call. */
#pragma once

#include "base/maps.h"

struct python_walk;

static __always_inline bool python_read(const struct python_walk *walk, void *to, __u64 size, __u64 address)
{
    return !bpf_probe_read_user(to, size, (const void *)address);
}

#include "python_walk.h"

enum {
    /* Python knows a thread by its pthread_t. That is the thread pointer on x86-64, and a little below it on
     * arm64. */
    MAX_THREAD_HEADER = 4095,
};

/* User space maps it into memory to write it. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct python_set);
} python_sets SEC(".maps");

/* By CPU. A value is too large for a per-CPU map. Without --stack, user space makes it small. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct python_walk));
} python_walks SEC(".maps");

static __always_inline struct python_walk *this_walk(void)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&python_walks, &cpu);
}

/* The verifier checks a global function even if no option uses it, and then the walk has no room. */
VERIFIED_ONCE int step_python_thread(void)
{
    struct python_walk *walk = settings.stacks ? this_walk() : NULL;
    return walk && python_step_thread(walk);
}

VERIFIED_ONCE int step_python_frame(void)
{
    struct python_walk *walk = settings.stacks ? this_walk() : NULL;
    return walk && python_step_frame(walk);
}

VERIFIED_ONCE int find_python_thread(void)
{
    for (__u32 i = 0; settings.stacks && i < PYTHON_MAX_THREADS && step_python_thread(); i++)
        continue;
    return 0;
}

VERIFIED_ONCE int add_python_frames(void)
{
    for (__u32 i = 0; settings.stacks && i < PYTHON_MAX_STEPS && step_python_frame(); i++)
        continue;
    return 0;
}

static __always_inline const struct python_target *python_target_of(__u32 pid)
{
    const __u32 index = pid % PYTHON_SETS;
    const struct python_set *set = bpf_map_lookup_elem(&python_sets, &index);
    for (__u32 i = 0; set && i < PYTHON_SET_SIZE; i++) {
        if (set->processes[i].pid == pid)
            return &set->processes[i].target;
    }
    return NULL;
}

/* Returns false if the process runs Python, and the frames could not be sent. */
VERIFIED_ONCE int send_python(__u32 slot)
{
    const struct thread_slot *thread = settings.stacks ? get_slot(slot) : NULL;
    if (!thread)
        return false;
    const struct python_target *target = python_target_of(thread->who.pid);
    /* User space may not have seen the fork yet. */
    if (!target)
        target = python_target_of(thread->who.parent_pid);
    if (!target || !target->runtime)
        return true;
    struct python_walk *walk = this_walk();
    if (!walk || !try_lock(&walk->users))
        return false;
    struct wire_python *message = &walk->message;
    fill_header(&message->header, WIRE_PYTHON, thread);
    message->target = *target;
    bpf_get_current_comm(message->thread, sizeof(message->thread));
    walk->test =
        (struct python_thread_test){thread_pointer() - MAX_THREAD_HEADER, MAX_THREAD_HEADER, THREAD_ID};
    if (python_begin(walk))
        find_python_thread();
    if (walk->frame)
        add_python_frames();
    const bool sent = !bpf_ringbuf_output(
        &ring, message, sizeof(*message) + at_most(message->size, sizeof(walk->frames)), BPF_RB_NO_WAKEUP);
    unlock(&walk->users);
    return sent;
}
