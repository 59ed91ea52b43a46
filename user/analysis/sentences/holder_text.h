/* Sentences on who holds a GPU. Each function that writes sentences begins them with a space. */
#pragma once

#include "base/buf.h"
#include "record/driver/gpu_holders.h"

/* Returns its program or its name, which is not escaped. */
const char *holder_name(const struct holder *holder);
/* `comm engine-core, user ada, job 77, orphaned, not traced`, after `before`. It may write nothing. */
void holder_details(struct buf *out, const char *before, const struct holder *holder);
/* `serve.py (412, user ada, not traced)`. */
void holder_text(struct buf *out, const struct holder *holder);

/* Whom the sentences are about. They date the reading from `moment_ns`, unless that is 0. */
struct holder_subject {
    uint32_t pid;
    uint64_t moment_ns;
    /* It held memory at that moment, which may have been half released when the GPU was read. */
    bool held_memory;
};

void holders_vram_text(struct buf *out, const struct gpu_holders *holders, struct holder_subject subject);
void holders_gtt_text(struct buf *out, const struct gpu_holders *holders, struct holder_subject subject);
/* Says how many processes and queues there were. */
void holders_queue_counts_text(struct buf *out, const struct gpu_holders *holders,
                               struct holder_subject subject);
/* Names those with the most queues of one kind. */
void holders_queue_owners_text(struct buf *out, const struct gpu_holders *holders, uint32_t pid,
                               bool of_sdma);
/* It writes nothing if every process could be read. */
void holders_unread_text(struct buf *out, const struct gpu_use *use);
/* The holder must have a holder_outgrowth. */
void holder_outgrowth_text(struct buf *out, const struct holder *holder);
