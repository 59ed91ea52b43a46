/* Words for what --why found inside calls. */
#pragma once

#include "analysis/stats/slow_calls.h"
#include "base/buf.h"

struct site_words {
    const char *key;    /* for JSON: "mmap_lock" */
    const char *text;   /* for people: "the mmap lock" */
    const char *advice; /* or null */
};

extern const struct site_words site_words[SITE_KINDS];

struct backing_words {
    uint32_t flag; /* enum backing; 0 ends the list */
    const char *key;
    const char *text;
};

extern const struct backing_words backing_words[];

/* `private memory and transparent huge pages`. */
void backing_text(struct buf *out, uint32_t backing);
/* `2.1 ms on CPU, 40 us runnable, 1.20 s blocked; 512 page faults; in private memory`. */
void time_split_text(struct buf *out, const struct slow_stats *stats);
/* `blocked on the mmap lock in amdgpu_ttm_tt_get_user_pages, held by its thread loader (4243)`. */
void site_text(struct buf *out, const struct call_site *site);
/* Appends sentences on where the time went, after a blank. Returns advice, or null. */
const char *slow_stats_sentences(struct buf *out, const struct slow_stats *stats);
/* `lookup (null) < check < handler`. */
void failed_steps_text(struct buf *out, const struct call_notes *notes);
