/* The tracker's state for one source, which is a live capture or a recording: its clock, and what its threads
 * were doing at its latest tick. */
#pragma once

#include "analysis/tracker/driver_state.h"
#include "base/hash.h"
#include "record/record_copy.h"

struct tracked_source {
    const struct capture_info *info;
    size_t index; /* in the tracker's `sources` */
    /* Its processes, in the order of their first records, until they are forgotten. */
    struct tracked_process *processes;
    /* The times of its START and of its latest tick, on the source's own clock. */
    uint64_t start_ns;
    uint64_t now_ns;
    /* The PENDING records of the latest tick, without the calls that have returned since. */
    struct record_list in_progress;
    /* The THREAD records of the latest tick. */
    struct record_list threads;
    /* The time of the latest loss that can make a ledger partial, and whether any ledger is still unaffected
     * by it. */
    uint64_t loss_ns;
    bool has_newer_ledger;
    struct driver_state driver;
    bool has_shown_tick;
    bool has_ended;
    /* The PENDING and THREAD records since the latest tick. The next tick makes them current. */
    struct record_list next_set;
    /* The links of the tracker's `current` list. */
    struct tracked_source *prev;
    struct tracked_source *next;
    UT_hash_handle hh;
};

static inline uint64_t tracked_source_start_unix_ns(const struct tracked_source *source)
{
    return capture_unix_ns(source->info, source->start_ns);
}

static inline uint64_t tracked_source_now_unix_ns(const struct tracked_source *source)
{
    return capture_unix_ns(source->info, source->now_ns);
}

/* Returns the source whose latest tick is later, or `a` if they are equal. `a` may be null. */
static inline const struct tracked_source *tracked_source_later(const struct tracked_source *a,
                                                                const struct tracked_source *b)
{
    return a && tracked_source_now_unix_ns(a) >= tracked_source_now_unix_ns(b) ? a : b;
}

void tracked_source_free(struct tracked_source *source);
/* Replaces `in_progress` and `threads` with `next_set`, at a TICK or the END. Returns false if the tick has
 * no set. */
bool tracked_source_take_set(struct tracked_source *source, const struct record *tick);
/* Sets each call in progress to the duration that it had at `time_ns`, and drops those that began later. */
void tracked_source_age_calls(struct tracked_source *source, uint64_t time_ns);
void tracked_source_note_return(struct tracked_source *source, const struct record *call);
