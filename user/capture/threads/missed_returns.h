/* A call stays in its slot if the kernel skips or drops its exit hook, and would look like a hang. This asks
 * /proc whether the threads are still in their calls. */
#pragma once

#include "capture/attach/misses.h"

/* Zero it before the first use. */
struct missed_returns {
    struct slot_check *checks; /* by slot */
    size_t count;
    uint32_t next_slot;
};

enum call_state {
    CALL_IN_PROGRESS,
    CALL_RETURNED,
    /* An exit hook was skipped, and /proc has not shown since that this call goes on. */
    CALL_UNCONFIRMED,
};

void missed_returns_free(struct missed_returns *missed);
/* Checks every call that a skipped hook may have ended. The kernel does not count the hooks that it drops
 * when another tracer starts or stops, so this also checks up to `others` other calls, in turn. */
void missed_returns_check(struct missed_returns *missed, const struct loader *loader,
                          const struct misses *misses, uint32_t others);
enum call_state missed_returns_state(const struct missed_returns *missed, const struct misses *misses,
                                     uint32_t slot, uint64_t start_ns);
