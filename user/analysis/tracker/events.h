/* An event is what the tracker passes to the views: a record, plus what is known from earlier records. */
#pragma once

#include "abi/read.h"
#include "analysis/ledger/ledger.h"
#include "analysis/messages/known_messages.h"
#include "analysis/tracker/evictions.h"
#include "analysis/tracker/roles.h"
#include "analysis/tracker/shortages.h"

/* A GPU exception that a wait returned, and the memory that was at its address at that time. */
struct fault {
    struct process *process;
    uint64_t time_ns;
    uint64_t count;
    struct abi_exception exception;
    struct location location; /* for a memory exception */
    uint32_t gaps;            /* enum ledger_gap: the ledger's gaps at that time */
};

/* A process that ended with a signal or a non-zero code. */
struct death {
    struct process *process;
    struct process *parent; /* null unless the parent uses the driver too */
    uint64_t time_ns;       /* of the signal if that is known, and otherwise of the exit */
    uint64_t exit_ns;
    struct process_exit exit;
    /* If the address of a fault is in a known allocation: its owner, which is one of the two processes. */
    struct process *owner;
    struct location location;
};

enum event_type {
    EVENT_START,
    /* A process is new, or its identity has changed. This comes before its next call or eviction. */
    EVENT_PROCESS,
    /* A system call has returned: a KFD ioctl, an open, an mmap or another device's ioctl. */
    EVENT_CALL,
    /* A call was in progress when its source began or ended. */
    EVENT_IN_PROGRESS,
    EVENT_FAULT,
    EVENT_EVICTION,
    /* The last active eviction has ended, and the queues run again. */
    EVENT_RESTORE,
    /* A process has called exec, or has exited. */
    EVENT_EXEC_OR_EXIT,
    /* A signal has ended a child that has no other event. `tracked` is its parent. */
    EVENT_CHILD_DEATH,
    EVENT_SVM,
    /* The first refusal of its kind for one process and one device. */
    EVENT_REFUSAL,
    /* A message from outside any traced call, or about the whole GPU. A call has its own in its notes. */
    EVENT_MESSAGE,
    EVENT_RESET,
    EVENT_LOSS,
    EVENT_CLOCK_STEP,
    EVENT_END,
    /* The rest only add to totals, and a trace has no line for them. */
    EVENT_TALLY,
    /* A sample of a process's CPU time, or of the driver's totals. */
    EVENT_SAMPLE,
    /* A process's eviction counts and stopped time since the last event of this type. */
    EVENT_EVICTION_STATS,
    /* A process has ended with a signal or a non-zero code. */
    EVENT_DEATH,
    /* A series of allocations that failed for lack of memory has ended. */
    EVENT_SHORTAGE,
    /* The process has compute queues on a GPU that has more of them than slots. */
    EVENT_OVERSUBSCRIPTION,
    /* No later event refers to this process. Its ledger frees its allocations after this event. */
    EVENT_FORGET,
};

/* An event and what it points to are valid until the listener returns. */
struct event {
    enum event_type type;
    const struct record *record;
    struct tracked_process *tracked; /* null for START, MESSAGE, RESET, LOSS, CLOCK_STEP and END */
    union {
        struct ledger_bytes bytes; /* CALL */
        struct {
            bool at_start;
            bool at_end;
        }; /* IN_PROGRESS: both are true if the source had no tick between the two */
        const struct fault *fault;
        struct {
            uint32_t trigger;    /* RESTORE: the trigger with the largest share of the stop */
            uint64_t stopped_ns; /* RESTORE; RESET: how long it took, if it is done and that is known */
        };
        const struct eviction_stats *evictions; /* EVICTION_STATS: one for each trigger */
        const struct death *death;              /* DEATH, CHILD_DEATH */
        const struct shortage *shortage;
        struct gpu_holders *holders; /* OVERSUBSCRIPTION */
        struct {
            const struct known_message *known; /* or null */
            bool is_traced;                    /* a traced process logged it */
            bool follows_fault;                /* it came right after the first line on a GPU fault */
            bool follows_reset;                /* a reset began or ended in the minute before it */
            uint64_t left_out;                 /* further lines of its call, which is lost */
        };                                     /* MESSAGE */
    };
    enum thread_role role; /* CALL, TALLY: ROLE_RUNTIME for the waits of the runtime's listeners */
};

/* Returns whether a trace has a line for the event. */
static inline bool event_is_line(const struct event *event)
{
    return event->type <= EVENT_END;
}
