/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For --why: follows a call on and off the CPU, and notes what it waits for and which pages it takes. */
#pragma once

#include "call_state.h"

enum {
    /* The flags of contention_begin. */
    CONTENDED_SPIN = 1 << 0,
    CONTENDED_READ = 1 << 1,
    CONTENDED_WRITE = 1 << 2,
    CONTENDED_MUTEX = 1 << 5,
    /* The low bits of a lock's owner are flags. In a read-write lock, this one means that readers have it. */
    OWNER_FLAGS = 7,
    OWNED_BY_READERS = 1 << 0,
    /* The process's mutex is the only lock this near the start of struct kfd_process. */
    PROCESS_MUTEX_WITHIN = 256,
    MAPPING_IS_SHARED = 0x80,      /* VM_MAYSHARE */
    MAPPING_IS_HUGETLB = 0x400000, /* VM_HUGETLB */
};

static __always_inline int lock_contended(__u64 lock, __u32 flags)
{
    const bool is_mutex = flags & CONTENDED_MUTEX;
    struct call_state *call = is_mutex || !(flags & CONTENDED_SPIN) ? current_call_state() : NULL;
    if (call) {
        call->lock = is_mutex || flags == CONTENDED_READ || flags == CONTENDED_WRITE ? lock : 0;
        call->lock_is_mutex = is_mutex;
    }
    return 0;
}

static __always_inline const struct task_struct *holder_of_lock(const struct call_state *call)
{
    const struct mutex *mutex = (const void *)call->lock;
    const struct rw_semaphore *semaphore = (const void *)call->lock;
    /* A real-time kernel has neither member. */
    if (!bpf_core_field_exists(mutex->owner) || !bpf_core_field_exists(semaphore->owner))
        return NULL;
    const __u64 owner =
        call->lock_is_mutex ? BPF_CORE_READ(mutex, owner.counter) : BPF_CORE_READ(semaphore, owner.counter);
    return call->lock_is_mutex || !(owner & OWNED_BY_READERS) ? (const void *)(owner & ~(__u64)OWNER_FLAGS)
                                                              : NULL;
}

static __always_inline void describe_lock(struct wire_site *site, const struct call_state *call,
                                          const struct thread_slot *thread)
{
    const struct task_struct *task = current_task();
    const struct file *file = (const void *)thread->file;
    const __u64 process =
        thread->flags & THREAD_HAS_CONTEXT ? thread->file : (__u64)BPF_CORE_READ(file, private_data);
    if (call->lock - process < PROCESS_MUTEX_WITHIN)
        site->lock = WIRE_PROCESS_MUTEX;
    else if (call->lock ==
             (__u64)BPF_CORE_READ(task, mm) + bpf_core_field_offset(struct mm_struct, mmap_lock))
        site->lock = WIRE_MMAP_LOCK;
    const struct task_struct *holder = holder_of_lock(call);
    if (!holder || holder == task)
        return;
    site->holder_tid = id_in_our_ns((__u64)holder);
    site->holder_is_own = BPF_CORE_READ(holder, tgid) == BPF_CORE_READ(task, tgid);
    bpf_core_read(site->holder, sizeof(site->holder), &holder->comm);
}

/* Sends the current task's kernel stack. */
static __always_inline int send_site(void *context, const struct call_state *call, bool is_wait)
{
    const struct thread_slot *thread = get_slot(call->found.slot);
    if (!thread || !state.running)
        return 0;
    struct wire_site *site = ring_is_half_empty() ? bpf_ringbuf_reserve(&ring, sizeof(*site), 0) : NULL;
    if (!site) {
        count_one(&state.lost_why_records);
        return 0;
    }
    __builtin_memset(site, 0, __builtin_offsetof(struct wire_site, frames));
    site->header.type = WIRE_SITE;
    site->header.time_ns = thread->start_ns;
    site->slot = call->found.slot;
    if (is_wait) {
        site->wait = call->found.waits;
        site->blocked_ns = call->found.blocked_ns;
        describe_lock(site, call, thread);
    }
    bpf_get_stack(context, site->frames, sizeof(site->frames), 0);
    bpf_ringbuf_submit(site, wake_flag());
    return 0;
}

/* The scheduler's hooks run with the lock of the thread's run queue, so only one at a time changes this. */
static __always_inline void change_run_state(struct call_state *call, enum run_state next)
{
    const __u64 now_ns = bpf_ktime_get_boot_ns();
    const __u64 elapsed_ns = now_ns > call->since_ns ? now_ns - call->since_ns : 0;
    if (call->run_state == RUN_BLOCKED)
        call->found.blocked_ns += elapsed_ns;
    else if (call->run_state == RUN_RUNNABLE)
        call->found.runnable_ns += elapsed_ns;
    call->run_state = next;
    call->since_ns = now_ns;
}

static __always_inline int switched(void *context, bool is_preempted, const struct task_struct *from,
                                    const struct task_struct *to)
{
    struct call_state *call = state_of_thread(to->pid);
    if (call)
        change_run_state(call, RUN_ON_CPU);
    call = state_of_thread(from->pid);
    if (!call)
        return 0;
    const bool is_blocked = !is_preempted && from->__state;
    change_run_state(call, is_blocked ? RUN_BLOCKED : RUN_RUNNABLE);
    if (!is_blocked)
        return 0;
    call->found.waits++;
    return send_site(context, call, true);
}

/* A thread can be woken before it has left the CPU. */
static __always_inline int woken(const struct task_struct *task)
{
    struct call_state *call = state_of_thread(task->pid);
    if (call && call->run_state == RUN_BLOCKED)
        change_run_state(call, RUN_RUNNABLE);
    return 0;
}

static __always_inline int sampled(void *context)
{
    const struct call_state *call = current_call_state();
    return call ? send_site(context, call, false) : 0;
}

/* Called for each mapping of the range whose pages the driver takes. */
static __always_inline int mapping_walked(const struct mm_walk *walk)
{
    struct call_state *call = current_call_state();
    if (!call)
        return 0;
    const struct vm_area_struct *area = BPF_CORE_READ(walk, vma);
    const struct file *file = BPF_CORE_READ(area, vm_file);
    const __u64 flags = BPF_CORE_READ(area, vm_flags);
    if (flags & MAPPING_IS_HUGETLB)
        call->found.backing |= BACKED_BY_HUGETLB;
    else if (!file || !BPF_CORE_READ(area, vm_ops))
        call->found.backing |= BACKED_BY_PRIVATE;
    else if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) == TMPFS_MAGIC && (flags & MAPPING_IS_SHARED))
        call->found.backing |= BACKED_BY_SHARED;
    else
        call->found.backing |= BACKED_BY_FILE;
    return 0;
}

/* Called for each entry of that range, in the level of the page tables that can map a huge page. */
static __always_inline int page_table_walked(const __u64 *address)
{
    struct call_state *call = current_call_state();
    __u64 entry = 0;
    if (call && !bpf_probe_read_kernel(&entry, sizeof(entry), address) && IS_HUGE_ENTRY(entry))
        call->found.backing |= BACKED_BY_TRANSPARENT_HUGE;
    return 0;
}
