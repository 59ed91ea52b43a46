/* Decodes the items of a block into records. It validates every value, so that the views can trust them. */
#pragma once

#include "record/record.h"

struct decoder;

struct decoder_status {
    struct capture_info *source; /* null until a block has been opened */
    uint64_t clock_ns;           /* the block's start, the last call's end or the last tick */
    uint64_t unknown;            /* items of types from a newer version, in all blocks so far */
    bool at_block_end;
    bool malformed; /* something invalid in this block was skipped */
};

struct decoder *decoder_new(void);
/* Also frees the capture_info. */
void decoder_free(struct decoder *decoder);
/* Frees what only the decoding of blocks needs. The processes and stacks stay valid. */
void decoder_drop_block(struct decoder *decoder);
/* FORMAT_PADDING zero bytes must follow the block. Returns false if its start item is missing or invalid. */
bool decoder_open(struct decoder *decoder, const uint8_t *block, size_t size);
/* Takes the GPUs and the latest clock step from the start item of the block that was just opened. Call it if
 * earlier records were lost. */
void decoder_update_source(struct decoder *decoder);
/* Returns the next record, which is valid until the next call, or null at the block's end. It never returns a
 * START. */
const struct record *decoder_next(struct decoder *decoder);
struct decoder_status decoder_status(const struct decoder *decoder);
