/* One item of a process's ledger, in a recording that begins in the middle of the process's life. Together,
 * these items stand in for the calls that the recording lacks. */
#pragma once

#include <stdint.h>

/* Recordings store these numbers. Each comment names the members that the item uses. */
enum earlier_kind {
    /* It comes first. id: the ledger's gaps; flags; size: forgotten SVM ranges; bytes: pending destroys */
    EARLIER_LEDGER,
    EARLIER_MEMORY,     /* all but `freed_ns` and `flags`; the id is the handle */
    EARLIER_MAPPING,    /* id, context, gpu_id. It follows its memory */
    EARLIER_FREED,      /* all */
    EARLIER_RANGE,      /* address, size, created_ns */
    EARLIER_QUEUE,      /* id, context, gpu_id, created_ns */
    EARLIER_EVENT,      /* id, context, created_ns */
    EARLIER_EVENT_PAGE, /* context; size: its slots */
    EARLIER_DMABUF,     /* id: the descriptor; size; flags */
    EARLIER_KINDS,
};

/* Recordings store these bits. */
enum earlier_flag {
    EARLIER_HAS_CALLED = 1 << 0,
    EARLIER_FORGOT_FREED = 1 << 1,
    EARLIER_HAD_UNADDRESSED = 1 << 2,
    EARLIER_DESTROY_PENDING = 1 << 3,
    EARLIER_EXPORTED = 1 << 4,
};

/* The record's `tid` is the thread that created the item. */
struct earlier_item {
    enum earlier_kind kind;
    uint32_t flags; /* enum earlier_flag */
    uint32_t context;
    uint32_t gpu_id;
    uint32_t memory_kind; /* the ledger's enum memory_kind */
    uint64_t id;
    uint64_t address;
    uint64_t host_address;
    uint64_t size;
    uint64_t bytes;
    uint64_t created_ns;
    uint64_t freed_ns;
};
