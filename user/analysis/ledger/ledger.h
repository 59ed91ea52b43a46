/* A ledger tracks the memory, queues and events that one process holds in the driver. It is built from the
 * calls that create and destroy them. */
#pragma once

#include "analysis/ledger/series.h"
#include "record/record.h"

enum {
    /* The max numbers of freed allocations and of SVM ranges that a ledger remembers. */
    LEDGER_MAX_FREED = 512,
    LEDGER_MAX_RANGES = 16384,
    /* GPUs beyond this limit count only in the process's totals. */
    LEDGER_MAX_GPUS = 128,
    /* The memory of further lines of code counts only in the process's totals. */
    LEDGER_MAX_LINES = 1024,
    /* An address is near an allocation if the distance between them is less than this. */
    LEDGER_NEAR_BYTES = 2 << 20,
};

/* Recordings store these numbers, and those of the gaps. */
enum memory_kind {
    MEMORY_VRAM,
    MEMORY_GTT,
    MEMORY_USERPTR,
    /* Imported bytes belong to the exporter, so no total includes them. Only some imports have a known
     * size. */
    MEMORY_IMPORTED,
    /* Doorbell and MMIO pages have handles but are not memory, so they have a count but no bytes. */
    MEMORY_REGISTERS,
    /* An SVM range ends with munmap, which is not a KFD call. So this counts all that was ever registered. */
    MEMORY_SVM,
    MEMORY_KINDS,
};

/* A gap is a reason why the ledger may differ from the driver. A ledger with any gap is partial. */
enum ledger_gap {
    GAP_LATE = 1 << 0,
    GAP_LOST = 1 << 1,
    GAP_FILTERED = 1 << 2,
    GAP_UNREADABLE = 1 << 3,
    /* An object was used or destroyed, but its creation was not seen. */
    GAP_UNSEEN = 1 << 4,
    GAP_END = 1 << 5,
    /* These gaps can hide a call on an allocation that the ledger knows. */
    GAPS_DURING_TRACING = GAP_LOST | GAP_FILTERED | GAP_UNREADABLE,
};

/* An amount that goes up and down: its current value and its max so far. */
struct level {
    uint64_t live;
    uint64_t peak;
};

/* What a process holds, either in total or on one GPU. */
struct holdings {
    struct level bytes[MEMORY_KINDS];
    struct level counts[MEMORY_KINDS];
    struct level total_bytes; /* VRAM, GTT and user pointers together */
    struct level queues;
    bool had_unsized_import;
};

static inline bool holdings_have_bytes(const struct holdings *held, enum memory_kind kind)
{
    if (kind == MEMORY_IMPORTED)
        return held->bytes[kind].peak && !held->had_unsized_import;
    return kind != MEMORY_REGISTERS;
}

struct ledger_gpu {
    uint32_t id;
    struct holdings held;
    /* The bytes of the process's allocations that are mapped to this GPU, wherever they were allocated. */
    struct level mapped_bytes;
    bool has_usage;
    struct usage usage; /* the driver's own latest totals */
};

struct ledger_totals {
    struct holdings held; /* SVM is counted only here, since a range is not tied to one GPU */
    struct level signal_events;
    struct level other_events;
    uint64_t signal_limit; /* 0 if unknown */
    /* The oldest SVM ranges beyond LEDGER_MAX_RANGES. They stay in the totals, but cannot be located. */
    uint64_t forgotten_ranges;
    uint32_t gaps; /* enum ledger_gap; 0 if the ledger is complete */
    /* After an exit, the driver has freed everything, but `live` keeps what the process held at the end. */
    bool exited;
    uint64_t exit_ns;
    struct ledger_gpu *gpus; /* in the order of first use */
    size_t gpu_count;
};

struct allocation {
    uint64_t address;      /* on the GPU; 0 if mapped through the render node, which KFD does not see */
    uint64_t host_address; /* for USERPTR memory; otherwise 0 */
    uint64_t size;         /* of the address range, in whole pages; 0 for an import of unknown size */
    uint64_t bytes;        /* of the memory behind that range */
    uint64_t handle;
    uint64_t created_ns;    /* when the creating call returned */
    uint64_t freed_ns;      /* when the freeing call began; 0 while it is live */
    struct stack *stack;    /* of the creating call, or null */
    struct stack *freed_by; /* of the freeing call, or null */
    uint32_t gpu_id;
    uint32_t tid;
    enum memory_kind kind;
};

/* A copy that is kept needs references to its stacks. */
static inline void allocation_hold(const struct allocation *allocation)
{
    stack_hold(allocation->stack);
    stack_hold(allocation->freed_by);
}

static inline void allocation_release(const struct allocation *allocation)
{
    stack_release(allocation->stack);
    stack_release(allocation->freed_by);
}

/* Only for USERPTR and SVM memory. */
static inline uint64_t allocation_host_address(const struct allocation *allocation)
{
    return allocation->host_address ? allocation->host_address : allocation->address;
}

static inline bool allocation_is_unsized(const struct allocation *allocation)
{
    return allocation->kind == MEMORY_IMPORTED && !allocation->size;
}

static inline bool allocation_has_bytes(const struct allocation *allocation)
{
    return allocation->kind != MEMORY_REGISTERS && !allocation_is_unsized(allocation);
}

/* The memory that a call worked on. A zeroed struct stands for a call that is not about memory. */
struct ledger_bytes {
    uint64_t bytes; /* 0 if the call failed */
    bool unknown;   /* the call succeeded, but its size is unknown */
    /* The call failed to allocate an MMIO page, or failed on the handle of an MMIO or doorbell page. */
    bool failed_on_registers;
    enum memory_kind kind; /* valid if there are bytes */
};

/* Where an address is, relative to an allocation. */
enum place {
    PLACE_NOWHERE, /* not in or near any known allocation */
    PLACE_INSIDE,
    PLACE_FREED,
    PLACE_BEFORE, /* the address is `distance` bytes below the allocation's first byte */
    PLACE_AFTER,  /* it is `distance` bytes past its end: 0 for the first byte outside */
    /* It is the host address of live or freed USERPTR memory whose GPU address is different. */
    PLACE_HOST,
    /* It is above the start of a live or freed import of unknown size, with no allocation in between. */
    PLACE_MAYBE_INSIDE,
};

/* A doubt is a kind of memory whose addresses the ledger does not know, so any address may be in it. */
enum doubt {
    DOUBT_UNADDRESSED = 1 << 0,
    DOUBT_UNSEEN = 1 << 1,
    DOUBT_FORGOTTEN_RANGE = 1 << 2,
    DOUBT_FORGOTTEN_FREE = 1 << 3,
    DOUBT_END = 1 << 4,
};

struct location {
    enum place place;
    /* The address's offset in the allocation, except for PLACE_BEFORE and PLACE_AFTER. */
    uint64_t distance;
    uint32_t doubts; /* enum doubt */
    /* The address is in a live allocation, but no call was seen that maps it to the given GPU. */
    bool unmapped;
    /* This is a copy. Its stacks are valid until the next record, unless the caller takes a reference. */
    struct allocation allocation;
};

/* Returns whether the address may be in live memory other than the location's allocation. */
static inline bool location_is_in_doubt(const struct location *location)
{
    return location->doubts & ~(uint32_t)DOUBT_FORGOTTEN_FREE;
}

static inline bool location_is_beside(const struct location *location)
{
    return location->place == PLACE_BEFORE || location->place == PLACE_AFTER;
}

/* The live memory that one line of the user's code has allocated, or one thread without Python frames. */
struct line_use {
    struct stack *stack; /* any one that has the line */
    uint64_t bytes;
    uint64_t count;
    uint64_t first_ns;
    /* As in a trend; both are 0 unless it grows steadily. */
    uint64_t per_second;
    uint64_t steady_ns;
};

/* Takes the flags of an ALLOC. */
enum memory_kind memory_kind_of_flags(uint32_t flags);

struct ledger;

/* The ledger keeps no pointer to the process. */
struct ledger *ledger_new(const struct process *process);
/* Accepts null. */
void ledger_free(struct ledger *ledger);
/* Drops the list of freed allocations, which is needed only to locate later faults. */
void ledger_drop_freed(struct ledger *ledger);
/* Pass it every record of its process in stream order, and every LOSS. At FORGET, the ledger frees everything
 * except its totals, series and lines. */
struct ledger_bytes ledger_apply(struct ledger *ledger, const struct record *record);
/* Sends the EARLIER records from which a new ledger gets this one's contents, without its stacks and peaks.
 */
void ledger_send_items(const struct ledger *ledger, struct process *process, uint64_t time_ns,
                       struct consumer consumer);
/* Adds gaps that the ledger's own records do not show, such as a loss before the ledger was created. */
void ledger_add_gaps(struct ledger *ledger, uint32_t gaps);
/* Returns GAP_LOST if this kind of loss can hide a change to a ledger. Otherwise returns 0. */
uint32_t ledger_gaps_of_loss(enum loss_kind kind);

const struct ledger_totals *ledger_totals(const struct ledger *ledger);
/* These return the history of held.total_bytes, and of the number of events of both kinds. */
const struct series *ledger_byte_series(const struct ledger *ledger);
const struct series *ledger_event_series(const struct ledger *ledger);
/* Returns the live allocations, oldest first, without SVM ranges. The caller frees the array. Its items are
 * valid until the next record. */
const struct allocation **ledger_allocations(const struct ledger *ledger, size_t *count);
/* Returns the lines that hold memory. The caller frees the array. Its stacks are valid until the next record.
 */
struct line_use *ledger_lines(const struct ledger *ledger, uint64_t now_ns, size_t *count);
/* Returns the live allocation that a MAP, UNMAP or FREE names, or null. It is valid until the next record. */
const struct allocation *ledger_allocation_of(const struct ledger *ledger, const struct record *call);
/* Returns what was at an address at `time_ns`, by the rules in docs/resources.md. For a fault, pass the time
 * when its wait returned. The cost is linear in the number of live objects. */
struct location ledger_locate(const struct ledger *ledger, uint64_t address, uint32_t gpu_id,
                              uint64_t time_ns);

/* Returns the USERPTR memory or the SVM range that had this host address, or one with the size 0. */
struct allocation ledger_host_memory_at(const struct ledger *ledger, uint64_t address, uint64_t time_ns);

struct name_pair {
    const char *key;  /* for JSON: "vram", "lost" */
    const char *text; /* for people: "VRAM", "records were lost" */
};

extern const struct name_pair memory_kinds[MEMORY_KINDS];
/* Takes a single gap. */
struct name_pair ledger_gap_names(enum ledger_gap gap);
