/* Keeps track of the hooks that the kernel has skipped. It skips a hook while another task on that CPU is
 * preempted inside it, or inside a system call on a map. It does not say which task it skipped, so each count
 * is an upper bound. */
#pragma once

#include "capture/attach/hooks.h"
#include "capture/attach/loader.h"

/* Zero it before the first use. */
struct misses {
    uint64_t skipped[MISS_KINDS];
    /* When each count was last seen to have risen. No hook of that kind was skipped from then to `read_ns`.
     */
    uint64_t rose_ns[MISS_KINDS];
    uint64_t read_ns;
    /* The forks and exits that both a hook and its backup may have missed. */
    uint64_t forks;
    uint64_t exits;
    /* Calls that were dropped because their start may be that of an earlier call. */
    uint64_t dropped_calls;
};

/* Brings the totals up to date. */
void misses_read(struct misses *misses, const struct loader *loader);
/* For calls that the probes marked as doubtful: returns true, and counts them as dropped, if an entry hook
 * may have been skipped between the two times. */
bool misses_drop_doubtful(struct misses *misses, const struct loader *loader, uint64_t start_ns,
                          uint64_t end_ns, uint64_t calls);
