/* Encodes records as the items of a block. Each block includes the capture_info, and describes every process
 * and stack that it refers to. */
#pragma once

#include "base/buf.h"
#include "record/record.h"

struct encoder;

/* A block ends when it reaches about `max_size` bytes, or earlier. Facts are written when they change. Unless
 * `max_size` is SIZE_MAX, old blocks may be overwritten, so facts are also repeated after twice that size of
 * other data, and at a process's last mention. */
struct encoder *encoder_new(size_t max_size);
void encoder_free(struct encoder *encoder);
/* Returns true if the block is full. The caller must then call encoder_take. */
bool encoder_add(struct encoder *encoder, const struct record *record);
/* Ends the block and returns its bytes, which are valid until the next record. They are empty if no record
 * was added. */
const struct buf *encoder_take(struct encoder *encoder);
