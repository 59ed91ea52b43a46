/* A record is one item of the stream that a source (a live capture or a recording) produces. Records are the
 * only input of the analysis. */
#pragma once

#include "buckets.h"
#include "snapshot.h"

#include "record/driver/call_notes.h"
#include "record/driver/queue_sample.h"
#include "record/earlier_state.h"
#include "record/process.h"
#include "record/process_exit.h"
#include "record/stack.h"
#include "record/stored_field.h"

/* Recordings store these numbers. A stream begins with START and finishes with END. */
enum record_type {
    RECORD_START = 1,
    RECORD_END = 2,
    /* Comes about once a second, and at the end of each interval. Every call up to this time has been
     * delivered. */
    RECORD_TICK = 3,
    RECORD_CALL = 4,
    /* A call in progress. The complete set of them comes before each TICK and before the END. The first TICK
     * comes right after the START. */
    RECORD_PENDING = 5,
    RECORD_TALLY = 6,
    RECORD_LOSS = 7,
    /* After either of these, the process's address space and all its driver resources are gone. */
    RECORD_EXEC = 8,
    RECORD_EXIT = 9, /* also of a process with no other record, if it is a child that a signal ended */
    /* No later record refers to this process, because its last tallies have arrived. */
    RECORD_FORGET = 10,
    RECORD_OPEN = 11,
    RECORD_MMAP = 12,
    RECORD_OTHER_IOCTL = 13,
    RECORD_EVICTION = 14,
    RECORD_USAGE = 15,
    RECORD_CPU = 16,
    RECORD_THREAD = 17,
    /* The machine has changed. The record's source has the change already. */
    RECORD_CLOCK_STEP = 18,
    RECORD_GPU = 19,
    /* As with PENDING, the complete set of these two comes before a TICK or the END. */
    RECORD_QUEUE = 20,
    RECORD_KERNEL_STACK = 21, /* where a thread sleeps; the frames are in `stack` */
    RECORD_MESSAGE = 22,      /* it comes before the call in which it was logged */
    RECORD_RESET = 23,
    RECORD_SVM = 24,
    RECORD_REFUSAL = 25,
    RECORD_HOLDER = 26, /* of the GPU of the next GPU_USE */
    RECORD_GPU_USE = 27,
    RECORD_CALL_TIME = 28,
    RECORD_CALL_SITE = 29,
    RECORD_FAILED_STEP = 30,
    RECORD_USER_STACK = 31, /* like KERNEL_STACK, and in the same set */
    RECORD_EARLIER = 32,    /* these come right after the START */
};

enum {
    RECORD_TYPE_LIMIT = RECORD_EARLIER + 1,
};

/* The properties of one record type, for code that handles every type. */
struct record_traits {
    const char *name; /* the `type` of its lines in a trace */
    bool has_process;
    bool has_snapshot; /* it is a KFD ioctl, and uses the member `call` */
    bool is_tick;      /* it ends a set of calls in progress */
    bool is_in_set;    /* it is kept until the tick after the next one */
    /* For a system call that has returned, the offset of its result in struct record. Otherwise 0. */
    uint16_t result_offset;
    /* The fields that a recording stores. Null for the types that have a special encoding. */
    const struct stored_field *fields;
};

extern const struct record_traits record_traits[RECORD_TYPE_LIMIT];

struct call {
    struct snapshot snapshot;
    /* An opaque id that distinguishes the KFD contexts of one process, or 0 if unknown. */
    uint32_t context;
    /* The pending call began before tracing, so its time_ns is only the latest possible start. */
    bool began_earlier;
};

/* Similar calls that the probes counted in the kernel, and that have no records of their own. Their latencies
 * are all in one octave, which is the range from one power of two to the next. */
struct tally {
    uint64_t counts[BUCKET_STEPS];
    uint64_t total_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    uint32_t octave;
    uint32_t nr;
    uint32_t error; /* the errno, or 0 */
    uint32_t gpu_id;
    /* The probes would have sent these calls, but the ring was full. */
    bool ring_full;
};

/* Recordings store these numbers. */
enum loss_kind {
    /* Calls that found the ring full. They are in tallies, so only their details are lost. */
    LOSS_DETAILS = 0,
    /* Calls that are counted nowhere else. */
    LOSS_CALLS = 1,
    /* Calls that are counted under "other", because the thread slots or the tallies were full. */
    LOSS_OWNERS = 2,
    /* Opens, mmaps, other devices' ioctls, refusals, evictions, resets, execs and exits. */
    LOSS_EVENTS = 3,
    /* Descendants that were not followed. */
    LOSS_CHILDREN = 4,
    LOSS_STACKS = 5,
    /* Blocks of a recording that were damaged, or dropped to keep it within its size. */
    LOSS_BLOCKS = 6,
    /* An upper bound of the milliseconds for which amdgpu was loaded, but the probes were not yet attached.
     * The record's time is the end of that gap. */
    LOSS_UNTRACED_MS = 7,
    LOSS_MESSAGES = 8,
    LOSS_SVM_EVENTS = 9,
    /* Waits, samples and whole explanations of --why. */
    LOSS_WHY_RECORDS = 10,
    LOSS_KINDS,
};

struct losses {
    uint64_t counts[LOSS_KINDS];
};

struct loss {
    enum loss_kind kind;
    uint64_t count;
};

/* These use bits that open(2) does not, and recordings store them. Neither is set in older recordings, or for
 * an open that did not reach the driver. */
enum open_flag {
    OPEN_BY_32_BIT = 1 << 29,
    OPEN_BY_64_BIT = 1 << 30,
};

struct open_call {
    int32_t ret;
    uint32_t flags; /* those of open(2), and enum open_flag */
    /* False if the open failed before it reached the driver: permission was denied, or the file is
     * missing. */
    bool reached_driver;
};

/* Returns 32 or 64, or 0 if unknown. */
static inline uint32_t open_caller_bits(const struct open_call *open)
{
    return open->flags & OPEN_BY_32_BIT ? 32 : open->flags & OPEN_BY_64_BIT ? 64 : 0;
}

/* Returns the value for open_call.flags. */
static inline uint32_t open_flags(uint32_t passed, uint32_t caller_bits)
{
    const uint32_t caller = caller_bits == 32 ? OPEN_BY_32_BIT : caller_bits == 64 ? OPEN_BY_64_BIT : 0;
    return (passed & ~(uint32_t)(OPEN_BY_32_BIT | OPEN_BY_64_BIT)) | caller;
}

struct mmap_call {
    int32_t ret;
    uint64_t address;
    uint64_t size;
    uint64_t offset;
};

/* An ioctl on some other device. */
struct other_ioctl {
    int32_t ret;
    int32_t fd;
    uint32_t cmd;
    uint64_t arg;
    const char *path; /* empty if unknown */
};

/* The driver stopped (evicted) or restored the process's queues on one GPU. Evictions can nest. */
struct eviction {
    bool restore;
    /* For an eviction, the driver's trigger number. For a restore, one bit for each trigger whose eviction it
     * may end, or 0 if unknown. */
    uint32_t trigger;
    uint32_t device; /* an opaque id of the GPU, not a gpu_id */
    struct eviction_origin origin;
};

/* The driver's own totals for a process and a GPU, from sysfs. */
struct usage {
    uint32_t gpu_id;
    uint32_t queues;
    uint64_t vram_bytes;
    uint64_t evicted_ms;
};

/* What a thread of a GPU process was doing during the record's duration. */
struct thread_state {
    char name[16];
    char state;  /* as in /proc: R, S, D, ... */
    bool called; /* it made KFD calls in that time */
    uint64_t cpu_ns;
};

/* The wall clock was stepped. Both dates are those of the record's time. */
struct clock_change {
    uint64_t old_date_ns;
    uint64_t new_date_ns;
};

/* A record and the bytes that it points to are valid until the consumer returns. */
struct record {
    enum record_type type;
    uint32_t tid;
    /* For a system call, the thread's id in its own PID namespace. It is 0 if that is the initial one, or
     * unknown. */
    uint32_t ns_tid;
    const struct capture_info *source;
    struct process *process;  /* null unless the type has_process */
    struct stack *stack;      /* a call's user stack, a thread's stack, or null */
    struct call_notes *notes; /* null in every record that comes from a source */
    uint64_t time_ns;         /* CLOCK_BOOTTIME; for a call, its start */
    uint64_t duration_ns;     /* for a pending call, the time so far */
    union {
        struct call call;   /* CALL, PENDING */
        bool ends_interval; /* TICK: an interval of -i ends here */
        struct tally tally;
        struct loss loss;
        struct process_exit exit;
        struct open_call open;
        struct mmap_call mmap;
        struct other_ioctl other_ioctl;
        struct eviction eviction;
        struct usage usage;
        uint64_t cpu_ns; /* CPU: the CPU time that the process used during `duration_ns` */
        struct thread_state thread;
        struct queue_sample queue;
        char reason[REASON_SIZE];  /* KERNEL_STACK, USER_STACK: why it has no frames */
        struct clock_change clock; /* CLOCK_STEP */
        struct gpu gpu;            /* GPU: it is new, has changed or is gone */
        struct driver_message message;
        struct gpu_reset reset;
        struct svm_event svm;
        struct refusal refusal;
        struct holder holder;
        struct gpu_use gpu_use;
        struct call_time call_time;
        struct call_site site;
        struct failed_step step;
        struct earlier_item earlier;
    };
};

static inline uint64_t record_end_ns(const struct record *record)
{
    return record->time_ns + record->duration_ns;
}

/* Returns the result of a system call that has returned, or 0 for any other record. */
int32_t record_result(const struct record *record);
uint64_t tally_calls(const struct tally *tally);
/* Applies a CLOCK_STEP or a GPU record to the source, and ignores other records. Whatever produces such a
 * record calls this before it passes the record on. */
void record_update_source(const struct record *record, struct capture_info *source);

struct consumer {
    void (*consume)(void *self, const struct record *record);
    void *self;
};
