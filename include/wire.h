/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the probes put in the ring buffer. Both sides are built together, so it may change in any release. */
#pragma once

#include "driver_events.h"
#include "plan.h"
#include "python_wire.h"
#include "snapshot.h"

enum wire_type {
    WIRE_CALL = 1,
    /* A process has used the driver for the first time. User space can now read its /proc entry while it
     * lives. */
    WIRE_NEW_PROCESS,
    WIRE_OPEN,
    WIRE_OPEN_DENIED,
    WIRE_MMAP,
    WIRE_OTHER_IOCTL,
    WIRE_REFUSAL,
    /* Both come before the call that they belong to, in this order. */
    WIRE_PYTHON,
    WIRE_STACK,
    /* Up to here, a traced process sends them as it uses the driver. */
    WIRE_LAST_USE_OF_DRIVER = WIRE_STACK,
    WIRE_EXEC,
    WIRE_EXIT,
    WIRE_EVICT,
    WIRE_RESTORE,
    /* It comes before the eviction that it explains. */
    WIRE_CAUSE,
    WIRE_SVM,
    WIRE_RESET,
    WIRE_LOG,
    /* Both come before the call that they belong to, and have its start. */
    WIRE_SITE,
    WIRE_INSIDE,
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
    __u32 ns_tid; /* of the thread that it was read in; 0 in the initial namespace */
    __u32 padding;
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

/* The first three of the driver's eviction triggers. */
enum wire_trigger {
    TRIGGER_SVM,
    TRIGGER_USERPTR,
    TRIGGER_TTM,
};

/* What `values` holds. An open: the flags, and 32 or 64 for the caller if it reached the driver. An mmap: the
 * address, size and offset. Another device's ioctl: the descriptor, command and argument. An eviction: the
 * device, the trigger, and the current thread on the host. A restore: the device, and a bit for each trigger
 * whose eviction it may end. A reset: the device, and whether the reset is done. */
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
    WIRE_CAUSE_FRAMES = 32,
    WIRE_LOG_TEXT = 320,
    WIRE_GROUPS = 128,
    FUNCTION_NAME_SIZE = 128,
    /* The `victim` of a task that moves a buffer out, whose owner the probes cannot find. No PID is as high.
     */
    VICTIM_OF_MOVE = 1 << 30,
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

/* Followed by `size` bytes of python_frame, innermost first. */
struct wire_python {
    struct wire_header header;
    struct python_target target;
    char thread[16];
    __u32 size;
    __u32 end; /* enum python_end */
};

/* The task that causes an eviction. The header has its process, and its thread id on the host. */
struct wire_cause {
    struct wire_header header;
    __u64 address; /* in the evicted process, of the first page that changed; or 0 */
    __u64 victim;  /* its PID on the host, if another task will evict it; otherwise 0 */
    /* Kernel addresses, which must reach no record. The innermost is first, and unused ones are 0. */
    __u64 frames[WIRE_CAUSE_FRAMES];
};

struct wire_svm {
    struct wire_header header;
    __u64 first_page;
    __u64 pages;
    __u32 kind; /* enum svm_kind */
    __u32 trigger;
    __u32 from;
    __u32 to;
};

/* A line of the kernel's log. The header has the task that logged it, which need not be traced. */
struct wire_log {
    struct wire_header header;
    __u64 call_ns; /* the start of that task's traced call, or 0 */
    __u16 level;   /* enum log_level */
    __u16 context; /* enum log_context */
    __u32 size;    /* of the whole line, which may not fit */
    char text[WIRE_LOG_TEXT];
};

struct wire_refusal {
    struct wire_header header;
    __u32 kind; /* enum refusal_kind */
    __u32 node; /* a render node's minor number, or NODE_KFD */
    __u32 error;
    __u32 uid;
    __u32 gid;
    __u32 group_count; /* they may not all fit */
    __u32 groups[WIRE_GROUPS];
};

enum {
    WIRE_SITE_FRAMES = 48,
    WIRE_STEPS = 6,
    /* In place of an errno: the function returned a null pointer. */
    WIRE_NULL = 0xffff,
    /* The cookie of a hook on a return has the function's number, and this flag above it. */
    COOKIE_RETURNS_POINTER = 1 << 16,
};

enum wire_lock {
    WIRE_OTHER_LOCK,
    WIRE_PROCESS_MUTEX,
    WIRE_MMAP_LOCK,
};

/* Where a call begins to wait, or where a timer has found it on a CPU. */
struct wire_site {
    struct wire_header header;
    __u32 slot;
    __u32 wait;       /* its number in the call, from 1; or 0 for the timer */
    __u64 blocked_ns; /* in the call's earlier waits */
    /* These four are of the last lock that the call had to wait for. This wait may be for something else. */
    __u16 lock; /* enum wire_lock */
    __u16 holder_is_own;
    __u32 holder_tid;
    char holder[16];
    __u64 frames[WIRE_SITE_FRAMES]; /* as in wire_cause */
};

struct wire_step {
    __u16 function;
    __u16 error;
};

/* What the hooks of --why have found in one call. */
struct wire_found {
    __u64 runnable_ns;
    __u64 blocked_ns;
    __u64 minor_faults;
    __u64 major_faults;
    __u64 buffer_address; /* of the last buffer of a queue that the driver checked */
    __u64 buffer_size;
    __u32 waits;
    __u16 slot;
    __u16 has_buffer;
    __u32 backing; /* enum backing */
    __u32 step_count;
    struct wire_step steps[WIRE_STEPS]; /* a function that failed, and then its callers that did */
};

struct wire_inside {
    struct wire_header header;
    struct wire_found found;
    __u32 error; /* 0 unless the call failed */
    __u32 is_slow;
};
