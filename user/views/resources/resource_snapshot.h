/* A copy of a process's ledger at one moment: its totals, its growth, and its largest and oldest
 * allocations. */
#pragma once

#include "analysis/ledger/ledger.h"

/* The live allocations that were made from one stack. */
struct caller {
    struct stack *stack;
    uint64_t bytes;
    uint64_t count;
    uint64_t first_ns;
};

struct growth {
    struct series series; /* up to the snapshot's time */
    struct trend trend;
};

/* A snapshot owns, or has a reference to, everything that it points to. So it can outlive its ledger. */
struct resource_snapshot {
    struct process *process;
    uint64_t time_ns;            /* the time of the exit, if the process has ended */
    struct ledger_totals totals; /* its GPUs are sorted by id */
    struct growth bytes;
    struct growth events;
    size_t live_count;
    size_t listed_count; /* the length of `largest` and of `oldest` */
    struct allocation *largest;
    struct allocation *oldest;
    struct caller *callers; /* sorted by bytes, largest first */
    size_t caller_count;
    struct line_use *lines; /* sorted by bytes, largest first */
    size_t line_count;
    uint64_t other_line_bytes;      /* the rest of the live memory */
    struct line_use *growing_lines; /* the fastest first */
    size_t growing_count;
    struct gpu_holders *outgrown; /* as in its tracked_process */
};

/* Each list in the snapshot has at most `max_listed` items. */
struct resource_snapshot *resource_snapshot_new(struct process *process, const struct ledger *ledger,
                                                uint64_t now_ns, size_t max_listed);
void resource_snapshot_free(struct resource_snapshot *snapshot);
/* Returns the live bytes, or the driver's count of the process's VRAM if that is larger. */
uint64_t resource_snapshot_size(const struct resource_snapshot *snapshot);
