/* The ledger's internals, shared by the files in this directory. */
#pragma once

#include <uthash.h>

#include "analysis/ledger/ledger.h"

enum {
    LEDGER_PAGE_SIZE = 4096,
    LEDGER_MAX_CONTEXTS = 16,
    LEDGER_MAX_DMABUFS = 64,
};

enum object_class {
    OBJECT_MEMORY,
    OBJECT_QUEUE,
    OBJECT_EVENT,
};

struct object_key {
    uint64_t id;
    uint32_t context;
    uint32_t class; /* enum object_class */
};

/* An allocation, a queue or an event. A queue or an event uses only the times and the GPU of `alloc`. */
struct object {
    struct object_key key;
    struct allocation alloc;
    uint64_t mapped[LEDGER_MAX_GPUS / 64]; /* one bit for each index in the totals' `gpus` */
    UT_hash_handle hh;
};

struct freed {
    struct allocation alloc;
    uint32_t context;
    /* The driver has reused the handle, but the FREE call for this allocation has not been seen yet. */
    bool destroy_pending;
};

struct range {
    struct allocation alloc;
    struct range *prev;
    struct range *next;
};

struct event_page {
    uint32_t context;
    uint32_t slots; /* 0 until the process maps the page or passes one to CREATE_EVENT */
};

/* The size of the dma-buf behind a descriptor. */
struct dmabuf {
    uint64_t size; /* 0 after an import has used it */
    uint32_t fd;
    bool exported; /* the size is from EXPORT_DMABUF, not from GET_DMABUF_INFO */
};

struct ledger {
    struct ledger_totals totals;
    bool has_called;
    struct object *objects;
    struct object *spare; /* the last one that was removed, which the next create reuses */
    /* The number of objects whose id was reused, and whose destroy call has not been seen yet. */
    uint64_t pending_destroys;
    struct freed *freed; /* a circular buffer */
    size_t freed_count;
    size_t freed_next;
    bool forgot_freed;
    bool had_unaddressed;
    struct dmabuf *dmabufs; /* indexed by fd % LEDGER_MAX_DMABUFS; null until the first */
    void *range_tree;       /* for tsearch; no two ranges overlap */
    struct range *ranges;   /* oldest first */
    size_t range_count;
    struct event_page pages[LEDGER_MAX_CONTEXTS];
    size_t page_count;
    struct line_entry *lines;
    struct series byte_series;
    struct series event_series;
};

static inline void level_change(struct level *level, uint64_t amount, bool increase)
{
    level->live += increase ? amount : -amount;
    if (level->live > level->peak)
        level->peak = level->live;
}

/* Only a damaged recording has an allocation that reaches the end of the address space. */
static inline uint64_t allocation_end(const struct allocation *allocation)
{
    const uint64_t end = allocation->address + allocation->size;
    return end < allocation->address ? UINT64_MAX : end;
}

static inline bool object_is_mapped(const struct object *object, size_t gpu_index)
{
    return object->mapped[gpu_index / 64] >> (gpu_index % 64) & 1;
}

/* Returns the GPU's entry, and adds it if it is new. Returns null if there are already LEDGER_MAX_GPUS. The
 * pointer is valid until the next call. */
struct ledger_gpu *ledger_gpu(struct ledger *ledger, uint32_t gpu_id);

/* Both take over the references to the allocation's stacks. */
void objects_add(struct ledger *ledger, struct object_key key, struct allocation alloc, uint64_t time_ns);
void objects_add_freed(struct ledger *ledger, struct freed freed);
struct object *objects_find_key(const struct ledger *ledger, const struct object_key *key);
void objects_create(struct ledger *ledger, const struct record *record, enum object_class class, uint64_t id,
                    struct allocation alloc);
/* Returns null if no object has this id, or if that object was created after the record's call began. */
struct object *objects_find(const struct ledger *ledger, const struct record *record, enum object_class class,
                            uint64_t id);
struct ledger_bytes objects_destroy(struct ledger *ledger, const struct record *record,
                                    enum object_class class, uint64_t id);
void objects_set_mapped(struct ledger *ledger, struct object *object, uint32_t gpu_id, bool mapped);
/* Does not change the totals. */
void objects_clear(struct ledger *ledger);
struct ledger_bytes allocation_bytes(const struct allocation *allocation);

void lines_count(struct ledger *ledger, const struct allocation *alloc, bool increase, uint64_t time_ns);
void lines_clear(struct ledger *ledger);

void ranges_add(struct ledger *ledger, struct allocation alloc);
/* Does not change the totals. */
void ranges_clear(struct ledger *ledger);

/* A size of 0 marks the descriptor's size as unknown. */
void dmabufs_note(struct ledger *ledger, struct dmabuf dmabuf);
/* Returns the size and forgets it, or returns 0 if it is unknown. */
uint64_t dmabufs_take_size(struct ledger *ledger, uint32_t fd);
void dmabufs_clear(struct ledger *ledger);

struct ledger_bytes ledger_apply_call(struct ledger *ledger, const struct record *record);
void ledger_apply_mmap(struct ledger *ledger, const struct mmap_call *mapping);
void ledger_apply_item(struct ledger *ledger, const struct record *record);
void ledger_set_event_slots(struct ledger *ledger, uint32_t context, uint64_t slots);
void ledger_update_signal_limit(struct ledger *ledger);
