/* What the live processes of one group hold in the driver, at the end of a report. */
#pragma once

#include "analysis/ledger/ledger.h"

enum {
    /* The first so many of enum memory_kind are memory that the process itself has allocated. */
    OWNED_KINDS = MEMORY_USERPTR + 1,
};

struct gpu_memory {
    uint32_t gpu_id;
    uint64_t bytes[OWNED_KINDS];
};

/* A zeroed struct is empty. */
struct group_holdings {
    struct gpu_memory *gpus; /* each one that the group has ever used */
    size_t gpu_count;
    size_t queues[QUEUE_STATES];
    uint64_t longest_stuck_ns;
    /* Of the process that has the most. The limit is 0 if it is unknown. */
    uint64_t signal_events;
    uint64_t signal_limit;
    size_t partial_ledgers;
};

void group_holdings_clear(struct group_holdings *holdings);
/* Zeroes every amount, and keeps the list of GPUs. */
void group_holdings_reset(struct group_holdings *holdings);
/* `gpu` is one of the ledger's. */
void group_holdings_add_memory(struct group_holdings *holdings, const struct ledger_totals *totals,
                               const struct ledger_gpu *gpu);
/* Takes a QUEUE record. */
void group_holdings_add_queue(struct group_holdings *holdings, const struct record *sample);
/* Adds what belongs to no single GPU. */
void group_holdings_add_process(struct group_holdings *holdings, const struct ledger_totals *totals);
