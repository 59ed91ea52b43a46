/* Loads the probes with a request's settings and attaches them, trying one attach mode after another. */
#pragma once

#include "base/error.h"
#include "capture/attach/features.h"
#include "capture/attach/request.h"

/* The attached probes. They do nothing until `state->running` is set. Nothing is pinned, so the kernel
 * removes them when this process ends, even if it is killed. */
struct loader {
    struct probes *probes;
    enum attach_mode mode;
    /* The CAPTURES_ flags of the optional hooks that were loaded, and of those that attached. */
    uint32_t loaded_hooks;
    uint32_t optional_hooks;
    /* The sysfs_driver_instance that the hooks are attached to, or 0 if the driver was not loaded. */
    uint64_t driver;
    bool has_backups;
    /* The kernel may skip or drop the exit hook of an ioctl. */
    bool can_miss_returns;
    volatile struct state *state;
    const volatile struct thread_slot *thread_slots;
    uint32_t slot_count;
    volatile struct tally_value *tallies;
    uint32_t tally_count;
    struct python_set *python_sets; /* null without --stack */
    int session_link;               /* see hooks_attach */
    /* The maps' file descriptors. */
    int ring;
    int slot_by_tid;
    int targets;
    int earlier_processes;
    int sync_map;
    int sync_inner_map;
};

/* `cgroup` is the directory of the request's cgroup, or null. */
int loader_open(struct loader **loader, const struct features *features, const struct request *request,
                const char *cgroup, struct error *error);
void loader_close(struct loader *loader);
/* Attaches the kprobes to the driver that is loaded now. `features` must be of that driver. */
int loader_attach_driver(struct loader *loader, const struct features *features);
/* Returns once every probe that was running when it was called has finished. */
void loader_wait_for_probes(const struct loader *loader);
/* Returns a name such as `amdgpu_flush [amdgpu]`, which is valid until the next call. For an address in no
 * function it may return that address, so the result must reach no record. It needs CAPTURES_CAUSES or
 * CAPTURES_WHY. */
const char *loader_function_at(const struct loader *loader, uint64_t address);
/* Makes the probes' thread cache stale, so that they apply the process filters again. */
void loader_invalidate(const struct loader *loader);
