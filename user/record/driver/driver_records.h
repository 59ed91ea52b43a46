/* The bodies of the records about what the driver does besides calls. Their text is not escaped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "driver_events.h"

/* The driver logs this when more queues or processes are active than the hardware runs at once. */
#define OVERSUBSCRIPTION_WORDS "Runlist is getting oversubscribed"

enum {
    ACCOUNT_NAME_SIZE = 33,
};

/* A process or a kernel thread, which need not be traced. A zeroed name is unknown. */
struct task_name {
    uint32_t pid; /* 0 if it is outside kfdprof's PID namespace */
    char comm[16];
};

/* Recordings store these numbers. */
enum eviction_cause {
    CAUSE_UNKNOWN,
    CAUSE_MUNMAP,
    CAUSE_MPROTECT,
    CAUSE_MADVISE,
    CAUSE_FORK,
    CAUSE_COPY_ON_WRITE,
    CAUSE_NUMA_BALANCING,
    CAUSE_COMPACTION,
    CAUSE_HUGE_PAGES,
    CAUSE_MEMORY_PRESSURE,
    CAUSE_PAGE_MIGRATION,
    CAUSE_SVM_MIGRATION,
    CAUSE_GPU_MEMORY_PRESSURE,
    CAUSE_CLOSED_RENDER_NODE,
    CAUSE_SUSPEND,
    CAUSE_GPU_RESET,
    CAUSE_CHECKPOINT,
    EVICTION_CAUSES,
};

/* Why the driver evicted a process. A zeroed origin is unknown. */
struct eviction_origin {
    enum eviction_cause cause;
    struct task_name by;
    uint64_t address; /* of the first page of host memory that changed, or 0 */
};

/* A line of the kernel's log, with no kernel address in it. */
struct driver_message {
    const char *text;
    uint64_t call_ns; /* the start of the traced call during which its thread logged it, or 0 */
    uint8_t level;    /* enum log_level */
    enum log_context context;
    struct task_name by;
};

struct svm_event {
    enum svm_kind kind;
    uint32_t trigger; /* the driver's number; for a page fault, 1 if it was a write */
    uint64_t address;
    uint64_t bytes; /* 0 for a page fault */
    /* For a migration: each is a gpu_id, or 0 for host memory. */
    uint32_t from;
    uint32_t to;
};

struct gpu_reset {
    bool is_done;
    uint32_t device; /* as in an eviction */
};

/* Recordings store these numbers. */
enum node_view {
    NODE_UNSEEN,
    NODE_OF_PROCESS,
    NODE_OF_HOST, /* the process had exited, so this is the file that kfdprof has at that path */
    NODE_VIEWS,
};

/* A process was denied /dev/kfd or the render node of a GPU. The names are those of kfdprof's machine, and
 * empty if unknown. */
struct refusal {
    enum refusal_kind kind;
    uint32_t node;   /* the render node's minor number, or NODE_KFD */
    uint32_t gpu_id; /* 0 for /dev/kfd */
    uint32_t error;
    uint32_t uid;
    char user[ACCOUNT_NAME_SIZE];
    /* The rest is read only for EACCES. */
    enum node_view view;
    uint32_t mode;
    uint32_t group_id;
    char group[ACCOUNT_NAME_SIZE];
    bool is_owner;
    bool lacks_group;
};
