/* Words for the driver's messages, the causes of evictions, and the events of SVM. */
#pragma once

#include "analysis/ledger/ledger.h"
#include "base/buf.h"

struct cause_words {
    const char *key;  /* for JSON: "numa_balancing"; null for the unknown cause */
    const char *text; /* for people: "NUMA balancing" */
    const char *advice;
};

extern const struct cause_words cause_words[EVICTION_CAUSES];

/* `kcompactd0 (52)`. */
void task_text(struct buf *out, const struct task_name *task);
/* `madvise in app (4242), on 1.00 MiB of USERPTR at 0x7f3b19000000`. `memory` has the size 0 if unknown. */
void eviction_origin_text(struct buf *out, const struct eviction_origin *origin,
                          const struct allocation *memory);
static inline bool eviction_origin_is_known(const struct eviction_origin *origin)
{
    return origin->cause != CAUSE_UNKNOWN || origin->by.comm[0];
}

/* Writes the text in quotation marks. */
void message_quote(struct buf *out, const struct driver_message *message);
/* Appends a full stop, unless a quotation has just ended the sentence. */
void message_end_sentence(struct buf *out);
/* Appends ` The error came from FUNCTION. The driver logged "...".`, as far as they are known. Accepts null.
 */
void call_notes_text(struct buf *out, const struct call_notes *notes);
/* Returns "error", "warning" or "info", or null if the level is unknown. */
const char *log_level_name(uint32_t level);

/* Returns "migration", "page_fault" or "unmap". */
const char *svm_kind_key(enum svm_kind kind);
/* Returns the driver's name without its prefix, such as "PREFETCH"; "READ" or "WRITE"; or "OTHER". */
const char *svm_trigger_name(const struct svm_event *event);
/* `SVM migration of 4.00 MiB at 0x7f3b19000000 from the host to GPU 0x39b6 (PREFETCH), in 2.1 ms`. */
void svm_event_text(struct buf *out, const struct record *record);
