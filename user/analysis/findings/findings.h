/* A finding is something that went wrong in a process, with its evidence and a next step. */
#pragma once

#include "analysis/tracker/events.h"
#include "base/buf.h"
#include "record/record_copy.h"

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE,
    SEVERITY_COUNT,
};

/* Findings of one severity are listed in this order. */
enum rule_id {
    RULE_HARDWARE_EXCEPTION,
    RULE_GPU_RESET,
    RULE_GPU_FAULT,
    RULE_STUCK_CALL,
    RULE_OVERSUBSCRIPTION,
    RULE_STUCK_QUEUE,
    RULE_IDLE_WAIT,
    RULE_SLOW_HOST,
    RULE_SLOW_PROCESS,
    RULE_OUT_OF_MEMORY,
    RULE_REFUSED_OPEN,
    RULE_GPU_ACCESS,
    RULE_FAILED_CALL,
    RULE_RUNTIME_AHEAD,
    RULE_RANK_FAILED,
    RULE_KILLED,
    RULE_DRIVER_WARNING,
    RULE_SLOW_CALL,
    RULE_EVICTION_STORM,
    RULE_MEMORY_GROWTH,
    RULE_RETRY_STORM,
    RULE_EVENT_SLOTS,
    RULE_WAIT_SPIN,
    RULE_BUSY_WITHOUT_CALLS,
    RULE_COUNT,
};

enum {
    FINDING_NO_IOCTL = UINT16_MAX,
};

enum {
    /* The `kind` of an eviction storm has the cause from this bit on, and the trigger below it. */
    STORM_CAUSE_SHIFT = 8,
};

/* Its text is safe to print: it is kfdprof's own, or has been through text_safe. It holds a reference to each
 * process and stack that it points to. */
struct finding {
    enum rule_id rule;
    enum severity severity;
    const char *title; /* "GPU fault" */
    const struct capture_info *source;
    struct process *process; /* null if it is about a whole host */
    /* The process in the report that it belongs to: `process`, or the parent of a child that made no call. */
    struct process *owner;
    /* The text is terminated once the list is sorted. The first completes a sentence that begins with the
     * name of the process or the host: "was killed by SIGABRT". */
    struct buf statement;
    struct buf evidence;
    struct buf next_step;
    struct record *call;         /* an example call, or null */
    struct stack *allocated_by;  /* of the memory that the evidence names, or null */
    struct stack *freed_by;      /* of the same memory, or null */
    struct stack *line;          /* has the user's line that the evidence names, or is null */
    struct record *kernel_stack; /* the KERNEL_STACK record of the call's thread, or null */
    struct record_list queues;   /* all of the process's, if the finding is about them */
    struct gpu_holders *holders; /* that the evidence names, or null */
    uint32_t nr;                 /* the ioctl that it is about, or FINDING_NO_IOCTL */
    uint32_t gpu_id;             /* the GPU that it is about, or 0 */
    uint64_t time_ns;            /* when it happened; 0 if it is about the whole time */
    uint64_t cost_ns;            /* the time that it cost, or 0 */
    /* Findings with the same rule, severity and non-zero `kind` say the same of different processes. */
    uint32_t kind;
    struct process_exit exit; /* of `process`; zeroed unless the finding includes its end */
    size_t more_children;     /* of `owner`, which ended as `process` did */
    uint64_t rank_exit_ns;    /* set if `owner` is a rank, and the finding includes its end */
    /* The other processes that a launcher ended as a consequence. */
    struct process **also_ended;
    size_t also_ended_count;
    bool is_dropped; /* another finding includes it, and sorting removes it */
};

/* A zeroed list is empty. */
struct findings {
    struct finding *items;
    size_t count;
};

/* Returns the key for scripts: "gpu_fault". */
const char *rule_name(enum rule_id rule);
/* Returns whether the rule describes the moment at which the report ends, and not the time before it. */
bool rule_is_about_now(enum rule_id rule);
/* Returns "error", "warning" or "note". */
const char *severity_name(enum severity severity);

/* Adds a finding with no text. The pointer is valid until the next one is added. */
struct finding *findings_add(struct findings *findings, enum rule_id rule, enum severity severity,
                             struct process *process);
/* Sets the example, and the ioctl if it is one. Accepts null. */
void finding_set_call(struct finding *finding, const struct record *call);
/* Puts the worst first. */
void findings_sort(struct findings *findings);
size_t findings_count(const struct findings *findings, enum severity severity);
void findings_clear(struct findings *findings);
