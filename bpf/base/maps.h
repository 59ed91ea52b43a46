/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The probes' maps and variables. User space sets the sizes that are 0 or missing here. docs/architecture.md
 * lists who writes and who reads each. */
#pragma once

#include "bpf_state.h"
#include "kernel.h"

enum {
    TID_CACHE_SIZE = 1 << 14,
    /* An array's bytes start no later than this in a record's body. */
    BODY_ARRAY_START = 2 * PLAN_MAX_ARGS + PLAN_MAX_ENTRY_BYTES + 1024,
    BODY_EXCEPTION_START = BODY_ARRAY_START + PLAN_MAX_ARRAY_BYTES + 512,
    EXCEPTION_MAX_STRIDE = 64,
    BODY_SIZE = BODY_EXCEPTION_START + sizeof(struct array_chunk) + EXCEPTION_MAX_STRIDE,
    SEARCH_ELEMENTS = 64,
    SEARCH_BYTES = SEARCH_ELEMENTS * EXCEPTION_MAX_STRIDE,
};

/* The level of the line that a thread is about to log. */
struct log_note {
    __u32 tid;
    __u16 level;
    __u16 is_set;
};

/* The message of a call with arrays or a large struct is built here, because a reservation in the ring must
 * have a constant size. */
struct scratch {
    __u64 users; /* it is per CPU, but some kernels let a second task enter a preempted program there */
    __u64 size;
    struct log_note log_note; /* it needs no lock */
    __u8 search[SEARCH_BYTES + 8];
    struct wire_call call;
    __u8 body[BODY_SIZE];
};

struct entry_array {
    struct array_chunk chunk;
    __u8 bytes[PLAN_MAX_ENTRY_BYTES + 8];
};

/* An auxiliary call that has not returned yet: an open, an mmap or another device's ioctl. */
struct aux_call {
    __u64 start_ns;
    __u64 values[3];
    __u32 type; /* enum wire_type */
    __u32 reported;
};

enum run_state {
    RUN_ON_CPU,
    RUN_RUNNABLE,
    RUN_BLOCKED,
};

/* What --why keeps for a slot's call. Until the call is sent, `found` has the thread's page faults before it.
 */
struct call_state {
    struct wire_found found;
    __u64 since_ns;
    __u64 lock;      /* the last that was not free, or 0 */
    __u64 depth;     /* where on the stack the last of the steps returned */
    __u32 run_state; /* enum run_state */
    __u16 lock_is_mutex;
    __u16 is_open;
};

const volatile struct settings settings = {};
const volatile struct plan plans[PLAN_NUMBERS] = {};
/* It is global because bpftool 7.1 gives a static constant the wrong offset. */
const char function_format[] = "%ps";

struct state state = {};
/* A cache of `slot_by_tid` and of the process filters' results, indexed by the low bits of the thread id. It
 * saves two hash lookups in each call, and it is all that a thread which is not traced pays for. Threads
 * share entries without a lock: an entry is one aligned word that includes the thread id, so a thread whose
 * entry was overwritten only takes the slow path. */
__u64 tid_cache[TID_CACHE_SIZE] = {};
/* The result of a program that only user space runs. */
char function_name[FUNCTION_NAME_SIZE] = {};

#define TABLE(name, map_type, key_type, value_type, entries)                                                 \
    struct {                                                                                                 \
        __uint(type, map_type);                                                                              \
        __uint(max_entries, entries);                                                                        \
        __type(key, key_type);                                                                               \
        __type(value, value_type);                                                                           \
    } name SEC(".maps")

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* User space maps it into memory to list the calls in progress. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct thread_slot);
} thread_slots SEC(".maps");

/* A hash table of our own. User space maps it into memory too, because the kernel skips kprobes on a CPU
 * while a task there is inside a system call that reads or writes a map. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct tally_value);
} tallies SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_STACK);
    __uint(value_size, sizeof(__u32));
} free_slots SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} cgroup SEC(".maps");

/* By thread id or PID in the initial namespace. */
TABLE(slot_by_tid, BPF_MAP_TYPE_HASH, __u32, struct slot_ref, 0);
TABLE(aux_calls, BPF_MAP_TYPE_HASH, __u32, struct aux_call, 0);
TABLE(processes, BPF_MAP_TYPE_HASH, __u32, struct wire_identity, 0);
/* By PID in kfdprof's namespace. */
TABLE(targets, BPF_MAP_TYPE_HASH, __u32, __u8, 0);
TABLE(earlier_processes, BPF_MAP_TYPE_HASH, __u32, __u8, 0);
/* By signal_key. It is an LRU map because most signals do not end their process. */
TABLE(signals, BPF_MAP_TYPE_LRU_HASH, __u64, struct wire_signal, 1024);
/* By slot. */
TABLE(entry_arrays, BPF_MAP_TYPE_HASH, __u32, struct entry_array, 0);
TABLE(call_states, BPF_MAP_TYPE_ARRAY, __u32, struct call_state, 0);
/* By note_key. It is an LRU map because a thread may exit and leave its notes. */
TABLE(task_notes, BPF_MAP_TYPE_LRU_HASH, __u64, __u64, 1024);
TABLE(scratches, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct scratch, 1);

static __always_inline void count_one(__u64 *counter)
{
    __sync_fetch_and_add(counter, 1);
}

static __always_inline void unlock(__u64 *users)
{
    __sync_fetch_and_add(users, -1);
}

/* Linux 5.10 has no compare-and-exchange, so the task that sees a count of 1 has the lock. If two try at the
 * same time, both may fail. */
static __always_inline bool try_lock(__u64 *users)
{
    __sync_fetch_and_add(users, 1);
    if (*(volatile __u64 *)users == 1)
        return true;
    unlock(users);
    return false;
}

static __always_inline struct thread_slot *get_slot(__u32 slot)
{
    return bpf_map_lookup_elem(&thread_slots, &slot);
}

static __always_inline struct scratch *this_scratch(void)
{
    const __u32 zero = 0;
    return bpf_map_lookup_elem(&scratches, &zero);
}

/* The plans never change once loaded. They are volatile only so that clang does not assume they are zero. */
static __always_inline const struct plan *plan_of(__u32 cmd)
{
    __u64 nr = CMD_NR(cmd);
    const struct plan *plan = (const struct plan *)&plans[nr];
    PIN(plan);
    return plan;
}

/* A wake-up costs more than the probes do, so user space polls, and is woken only when the ring fills. */
static __always_inline __u64 wake_flag(void)
{
    if (state.wake_sent || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.wake_bytes)
        return BPF_RB_NO_WAKEUP;
    state.wake_sent = 1;
    return BPF_RB_FORCE_WAKEUP;
}

/* For a failure that user space looks into, before the process exits because of it. */
static __always_inline __u64 wake_at_once(void)
{
    if (state.wake_sent)
        return BPF_RB_NO_WAKEUP;
    state.wake_sent = 1;
    return BPF_RB_FORCE_WAKEUP;
}

/* What can come in floods gets only half of the ring, so that it does not push out the calls. */
static __always_inline bool ring_is_half_empty(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 2;
}

static __always_inline void fill_header(struct wire_header *header, enum wire_type type,
                                        const struct thread_slot *thread)
{
    header->type = type;
    header->tid = thread->tid;
    header->time_ns = thread->start_ns;
    header->who = thread->who;
}

static __always_inline __u32 hash_pointer(__u64 kernel_address)
{
    return (kernel_address * settings.salt) >> 32;
}

static __always_inline __u64 elapsed_since(__u64 start_ns)
{
    /* The clock that probes may read can step back a little between CPUs. */
    const __s64 elapsed = (__s64)(bpf_ktime_get_boot_ns() - start_ns);
    return elapsed < 0 ? 0 : elapsed;
}

static __always_inline bool passes_filters(bool failed, __u64 duration_ns)
{
    return (failed || !settings.only_failed) &&
           (!settings.slower_than_ns || duration_ns > settings.slower_than_ns);
}
