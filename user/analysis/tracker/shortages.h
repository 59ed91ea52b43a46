/* Follows each allocation that failed for lack of memory, until a retry succeeds or the process gives up. A
 * caching allocator, such as PyTorch's, frees its cache after such a failure and tries again. */
#pragma once

#include "analysis/ledger/ledger.h"
#include "base/units.h"

/* A process that has not succeeded this long after its last failure has given up. */
#define SHORTAGE_RETRY_NS (30 * SECOND)

/* A series of failed allocations of one kind of memory on one GPU. */
struct shortage {
    struct record *call; /* the latest failure */
    uint64_t size;       /* that it asked for */
    enum memory_kind kind;
    uint32_t gpu_id;
    uint64_t held_bytes; /* what the process held of that memory then */
    uint64_t tries;
    uint64_t first_ns;     /* the start of the first failure */
    uint64_t failed_ns;    /* its end */
    uint64_t recovered_ns; /* the end of the retry that succeeded, or 0 */
    bool is_cut_short;     /* tracing ended right after the failure, while the process lived */
    bool is_shown;         /* the filters show one of the failures */
};

/* The shortages of one process that have not ended. A zeroed list is empty. */
struct shortages {
    struct shortage *items;
    size_t count;
};

/* Returns whether the call is an ALLOC of VRAM, GTT or USERPTR memory that failed with ENOMEM. */
bool shortage_is_failure(const struct record *call);
/* Takes every ALLOC that failed, and while the list is not empty, every other ALLOC too. */
void shortages_add_alloc(struct shortages *shortages, const struct record *call, const struct ledger *ledger,
                         bool is_shown);
/* Moves a shortage that is over at `now_ns` to `ended`, or returns false. The caller frees its call. */
bool shortages_take_ended(struct shortages *shortages, uint64_t now_ns, struct shortage *ended);
/* Call it when tracing ends, before the shortages are taken. */
void shortages_end_tracing(struct shortages *shortages, uint64_t now_ns);
void shortages_clear(struct shortages *shortages);
