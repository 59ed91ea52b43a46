/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The settings, variables and map values that the probes and user space share. */
#pragma once

#include "buckets.h"
#include "wire.h"

enum {
    MAX_COMMS = 8,
    CGROUP_NAME_WORDS = 16,
    MAX_SLOTS = 0xfff0,
    /* Special slot numbers: no slot was free, so the thread counts under "other"; or it is not traced. */
    SLOT_OVERFLOW = 0xfffe,
    SLOT_IGNORED = 0xffff,
    /* The default view sends a call that took longer than this, unless it is a wait. Of the waits, it sends
     * one in SEND_ONE_WAIT_IN. That number is odd, because ROCm's waits alternate between two kinds. */
    SEND_SLOWER_THAN_NS = 1000000,
    SEND_ONE_WAIT_IN = 1023,
    /* After a call that took less than this, a thread's next call may skip the copy at entry. */
    QUICK_CALL_NS = 50000,
    /* The tallies of "other" are the first in the array, so that they have room when the rest is full. */
    OTHER_TALLIES = 4096,
    MAX_THREAD_TALLIES = 1 << 17,
    /* User space reads only the groups of tallies that the probes have marked. */
    TALLY_GROUP_SIZE = 16,
    TALLY_GROUPS = (OTHER_TALLIES + MAX_THREAD_TALLIES) / TALLY_GROUP_SIZE,
    /* An entry of `tid_cache` has the generation from this bit up, then a 22-bit thread id and a 16-bit
     * slot. */
    GENERATION_SHIFT = 38,
};

/* These are constant once loaded, so the verifier removes the code of each option that is off. */
struct settings {
    __u64 slower_than_ns;
    __u64 why_slow_ns; /* with `why`, a call that takes this long is explained */
    __u64 wake_bytes;  /* user space is woken when the ring holds this much */
    __u64 salt;        /* for hash_pointer, which keeps kernel addresses out of records */
    __u64 comms[MAX_COMMS][2];
    /* With --await-cgroup: the id of the cgroup's parent, and its own name, padded with zeros. */
    __u64 cgroup_parent;
    __u64 cgroup_name[CGROUP_NAME_WORDS];
    __u32 comm_count;
    __u32 pid_namespace; /* kfdprof's; 0 for the initial one */
    __u32 tally_mask;    /* the number of the threads' tallies, which is a power of two, minus one */
    __u8 send_all;
    __u8 by_gpu;
    __u8 count_switches; /* see call_is_doubtful */
    __u8 only_failed;
    __u8 by_pid;
    __u8 failed_opens; /* opens of /dev/kfd that never reach the driver are reported too */
    __u8 refusals;
    __u8 causes;
    __u8 by_cgroup;
    __u8 stacks;
    __u8 other_ioctl;
    __u8 why;
};

struct state {
    /* Raised when a name or a cgroup may have changed, which makes all of `tid_cache` stale. Both sides add
     * to it atomically. A probe that reads the old value only makes a cache entry that is already stale. */
    __u64 generation;
    /* Only user space writes it. It is set after every hook is attached. After clearing it, user space waits
     * for the running probes, so none that saw the old value is left when it reads the results. */
    __u32 running;
    /* The probes add to the tallies of this epoch, 0 or 1. Only user space writes it, and waits for the
     * running probes before it reads the tallies of the other epoch. */
    __u32 epoch;
    /* The device number of /dev/kfd. User space writes it whenever the driver has been loaded. */
    __u32 kfd_device;
    /* Keeps the fields above, which every call reads, out of the cache lines of the fields below. */
    __u8 padding[108];
    /* A probe sets it when it wakes user space, which clears it when the ring is empty. A race only adds or
     * delays a wake-up, because user space also polls. */
    __u32 wake_sent;
    /* The number of slots that were ever taken. The probes add to it atomically before a slot's first call.
     */
    __u32 slots_used;
    /* The slots below this number have yet to be put in `free_slots`. It is 0 before any hook is attached. */
    __u32 unlisted_slots;
    /* The calls in progress of threads that have no slot. The probes add to it atomically. */
    __u32 overflow_calls;
    /* The probes set only the current epoch's flags, and user space clears only the other's. */
    __u8 used_tally_groups[2][TALLY_GROUPS];
    /* The probes add to these atomically. User space only reads them, each as one aligned word. */
    __u64 ring_full;
    __u64 lost_calls;
    __u64 unmatched_returns; /* returns of calls whose entry hook did not run */
    __u64 lost_owners;
    __u64 lost_events;
    __u64 lost_children;
    __u64 lost_stacks;
    __u64 lost_messages;
    __u64 lost_svm_events;
    __u64 lost_why_records;
};

enum thread_flag {
    THREAD_IN_UNREADABLE = 1 << 0,
    THREAD_SAMPLED = 1 << 1,
    THREAD_HAS_ARRAY = 1 << 2,
    /* `in` does not hold this call's struct yet: see PLAN_COPY_AT_EXIT. */
    THREAD_NOT_COPIED = 1 << 3,
    THREAD_COPIED_AT_EXIT = 1 << 4,
    THREAD_DOUBTFUL = 1 << 5,
    /* `file` holds the file's private_data instead. */
    THREAD_HAS_CONTEXT = 1 << 6,
    /* The driver has logged a message during the call. */
    THREAD_HAS_LOGGED = 1 << 7,
};

/* A slot holds one thread's call from its entry to its exit. Only that thread writes it. It writes `start_ns`
 * last at entry and clears it at exit, which lets user space copy the slot without a lock: see
 * thread_slots_read. */
struct thread_slot {
    __u64 start_ns; /* 0 outside a call */
    __u64 arg;
    __u64 file;
    __u64 last_duration_ns;
    /* The slot's number in the low 16 bits, and above them a count that goes up when `who` changes. */
    __u64 owner;
    __u32 cmd;
    __u32 flags;         /* enum thread_flag */
    __u32 switches;      /* the thread's context switches before the call */
    __u32 waits_to_skip; /* before the next one that is sent */
    __u32 in_size;
    __u32 tid; /* in kfdprof's namespace */
    __u64 registers;
    struct wire_identity who;
    __u8 in[PLAN_MAX_ARGS];
};

/* The value in `slot_by_tid`. If `slot` is SLOT_OVERFLOW, the thread keeps its call here. Only that thread
 * writes it. */
struct slot_ref {
    __u64 start_ns;
    __u32 cmd;
    __u32 switches;
    __u32 slot;
    __u32 padding;
};

/* The parts of a tally's key. The ioctl number is in the low 8 bits. */
enum tally_key {
    TALLY_OCTAVE_SHIFT = 8,
    TALLY_OCTAVE_MASK = 0x3f,
    TALLY_EPOCH_SHIFT = 14,
    TALLY_USED = 1 << 15,
    TALLY_RING_FULL = 1 << 16,
    TALLY_DOUBTFUL = 1 << 17,
    TALLY_ERRNO_SHIFT = 18,
    TALLY_ERRNO_MASK = 0xfff,
    TALLY_GPU_SHIFT = 32, /* the driver's ids have 16 bits */
};

/* An entry of the array `tallies`. One thread writes it, so it needs no atomic operation. User space frees it
 * by clearing `key` and then `claims`. */
struct tally_value {
    __u64 key;   /* enum tally_key; 0 if it is free */
    __u64 owner; /* that of the slot; under "other", the CPU */
    __u64 total_ns;
    __u64 min_ns;
    __u64 max_ns;
    __u64 counts[BUCKET_STEPS];
    struct wire_identity who;
    __u64 claims; /* see try_lock */
    __u32 tid;
    /* With a size of 256, threads share no cache line, and an index becomes an address with one shift. */
    __u8 padding[12];
};
