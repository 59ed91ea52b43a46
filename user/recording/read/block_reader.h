/* Reads the intact blocks of a recording, oldest first, and skips damaged bytes between them. A file may
 * have several recordings, one after another, and each has its own reader. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct block {
    const uint8_t *bytes; /* followed by FORMAT_PADDING zeros; valid until the next block is read */
    size_t size;
    uint64_t sequence;
    uint64_t offset; /* in the file; the end of the data if no block was found */
    /* The bytes that were skipped before this block. */
    uint64_t skipped_from;
    uint64_t skipped_bytes;
    bool oversized; /* a header with a correct hash exceeded the format's limits */
    int read_error; /* the errno that ended the file early, or 0 */
};

struct block_reader;

/* Checks the file header. The caller still owns `fd`. It may be a pipe, unless the file has wrapped. `name`
 * is used in messages. */
int block_reader_open(struct block_reader **reader, int fd, const char *name, struct error *error);
/* Whether another recording follows that has no reader yet. For a pipe, that is known only at the end. */
bool block_reader_has_following(const struct block_reader *reader);
int block_reader_open_following(struct block_reader **reader, struct block_reader *earlier, const char *name,
                                struct error *error);
/* Returns a second reader of the same recording, at its start. Returns null unless the file is a regular one.
 */
struct block_reader *block_reader_open_again(const struct block_reader *first);
/* See reader_use_path. */
void block_reader_use_path(struct block_reader *reader, const char *path);
void block_reader_free(struct block_reader *reader);
/* Returns false at the end of the recording. Even then, `block` reports the skipped bytes. */
bool block_reader_next(struct block_reader *reader, struct block *block);
bool block_reader_wrapped(const struct block_reader *reader);
