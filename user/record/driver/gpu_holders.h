/* Who held a GPU's memory and queues at one moment. A source sends a HOLDER record for each process that it
 * lists, and then a GPU_USE record. The tracker joins them into a `gpu_holders`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_HOLDERS = 256,
};

/* Recordings store these bits. */
enum holder_flag {
    HOLDER_USES_KFD = 1 << 0, /* otherwise it uses only the DRM device, as graphics clients do */
    HOLDER_ORPHANED = 1 << 1,
    HOLDER_EXITED = 1 << 2,  /* the driver has yet to release what it held */
    HOLDER_OUTSIDE = 1 << 3, /* of kfdprof's PID namespace, so `pid` is its PID on the host */
    HOLDER_HAS_UID = 1 << 4,
    HOLDER_TRACED = 1 << 5, /* only the tracker sets it */
};

/* The strings are empty if unknown, and are not escaped. */
struct holder {
    uint32_t pid; /* 0 if --private hides who it is */
    uint32_t uid;
    uint32_t flags; /* enum holder_flag */
    uint32_t compute_queues;
    uint32_t sdma_queues;
    uint64_t vram_bytes; /* it includes the next two */
    uint64_t kfd_bytes;  /* what it has allocated through KFD, and not freed */
    uint64_t kept_bytes; /* freed memory that its mappings of the render node probably keep */
    uint64_t gtt_bytes;
    const char *comm;
    const char *program;
    const char *user;
    const char *job;
    const char *container;
};

static inline bool holder_has_anything(const struct holder *holder)
{
    return holder->vram_bytes || holder->gtt_bytes || holder->compute_queues || holder->sdma_queues;
}

/* Returns how much more VRAM a process uses than it has allocated through KFD, or 0 if that is no more than
 * page tables explain. */
uint64_t holder_outgrowth(const struct holder *holder);

struct gpu_use {
    uint32_t gpu_id;
    uint32_t compute_slots; /* how many compute queues the hardware runs at once */
    /* These five add up all the holders, listed or not. */
    uint32_t compute_queues;
    uint32_t sdma_queues;
    uint32_t holder_count;
    uint64_t vram_held;
    uint64_t gtt_held;
    uint32_t kfd_processes;    /* on all GPUs */
    uint32_t unread_processes; /* whose render nodes could not be read */
    uint64_t vram_total;
    /* The next three are unknown for a partition of a GPU, and on an APU. */
    bool has_use;
    uint64_t vram_used;
    uint64_t gtt_total;
    uint64_t gtt_used;
};

static inline bool gpu_use_is_oversubscribed(const struct gpu_use *use)
{
    return use->compute_slots && use->compute_queues > use->compute_slots;
}

/* Returns the VRAM in use that no holder accounts for. */
static inline uint64_t gpu_use_unaccounted(const struct gpu_use *use)
{
    return use->has_use && use->vram_used > use->vram_held ? use->vram_used - use->vram_held : 0;
}

/* It is reference-counted, and owns its holders' strings. */
struct gpu_holders {
    uint64_t time_ns;
    struct gpu_use use;
    struct holder *items; /* those with the most VRAM first */
    size_t count;
    uint32_t references;
};

static inline uint64_t gpu_holders_left_out(const struct gpu_holders *holders)
{
    return holders->use.holder_count > holders->count ? holders->use.holder_count - holders->count : 0;
}

struct gpu_holders *gpu_holders_new(void);
/* Copies the holder, unless there are MAX_HOLDERS already. */
void gpu_holders_add(struct gpu_holders *holders, const struct holder *holder);
/* Both accept null. */
struct gpu_holders *gpu_holders_hold(struct gpu_holders *holders);
void gpu_holders_release(struct gpu_holders *holders);
/* Returns the traced process with this PID, unless it had exited. Accepts null. */
const struct holder *gpu_holders_find(const struct gpu_holders *holders, uint32_t pid);
