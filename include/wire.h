/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the probes put in the ring buffer. Both sides are built together, so it may change in any release. */
#pragma once

#include "plan.h"
#include "snapshot.h"

enum wire_type {
    WIRE_CALL = 1,
    /* A process has used the driver for the first time. User space can now read its /proc entry while it
     * lives. */
    WIRE_NEW_PROCESS,
    WIRE_EXEC,
    WIRE_EXIT,
    WIRE_OPEN,
    WIRE_OPEN_DENIED,
    WIRE_MMAP,
    WIRE_OTHER_IOCTL,
    WIRE_EVICT,
    WIRE_RESTORE,
    /* It comes before the call that it belongs to. */
    WIRE_STACK,
};

/* Every message and tally carries this, so none depends on an earlier message. */
struct wire_identity {
    __u64 start_ns;
    __u64 cgroup_id;
    __u32 host_pid;
    __u32 pid; /* in kfdprof's namespace; 0 if it cannot be seen from there */
    __u32 ns_pid;
    __u32 parent_pid;
    char comm[16];
    __u64 generation; /* of two identities of one process, the higher is the newer */
};

struct wire_header {
    __u32 type; /* enum wire_type */
    __u32 tid;
    __u64 time_ns;
    __u64 duration_ns;
    struct wire_identity who;
};

enum wire_call_flag {
    WIRE_IN_UNREADABLE = 1 << 0,
    WIRE_OUT_UNREADABLE = 1 << 1,
    WIRE_DOUBTFUL = 1 << 2, /* see call_is_doubtful */
};

/* Followed by the struct at entry and at exit, each padded to 8 bytes, and then by array chunks. The
 * message may be longer than that. */
struct wire_call {
    struct wire_header header;
    __u64 arg;
    __u64 ring_full; /* calls that found the ring full so far; it shows where the gaps are */
    __u32 cmd;
    __s32 ret;
    __u32 context;
    __u32 flags; /* enum wire_call_flag */
    __u16 in_size;
    __u16 out_size;
    __u32 chunks_size;
};

/* The latest signal of one number that a process was sent. */
struct wire_signal {
    __u64 time_ns;
    __u64 address;
    __u32 origin; /* enum signal_origin */
    __u32 sender_pid;
    char sender[16];
};

enum wire_exit_flag {
    WIRE_FORKED = 1 << 0,
    /* The probes never saw the process use the driver, and did not apply the process filters to it. */
    WIRE_UNFILTERED = 1 << 1,
};

struct wire_exit {
    struct wire_header header;
    __u32 status; /* as from wait(2) */
    __u32 flags;  /* enum wire_exit_flag */
    struct wire_signal signal;
};

/* The first two of the driver's eviction triggers. */
enum wire_trigger {
    TRIGGER_SVM,
    TRIGGER_USERPTR,
};

/* What `values` holds. An open: the flags, and 32 or 64 for the caller if it reached the driver. An mmap: the
 * address, size and offset. Another device's ioctl: the descriptor, command and argument. An eviction: the
 * device and trigger. A restore: the device, and a bit for each trigger whose eviction it may end. */
struct wire_event {
    struct wire_header header;
    __s64 ret;
    __u64 values[3];
};

enum {
    WIRE_PATH_DEPTH = 10,
    WIRE_PATH_NAME = 64,
    WIRE_REGISTERS = 34,
    WIRE_STACK_PAGE = 4096,
    WIRE_STACK_PAGES = 16,
};

struct wire_other_ioctl {
    struct wire_event event;
    __u32 depth;
    __u32 whole;                                 /* the names reach the root */
    char names[WIRE_PATH_DEPTH][WIRE_PATH_NAME]; /* the file's own name first */
};

/* Followed by `size` bytes from the stack pointer up. */
struct wire_stack {
    struct wire_header header;
    __u64 registers[WIRE_REGISTERS]; /* the start of struct pt_regs */
    __u64 size;
};
