/* Buffered reading of a file or a pipe. Several byte sources can read one regular file, each at its own
 * position. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buf.h"

struct byte_source {
    int fd;
    bool is_file; /* a regular file, so it can seek */
    /* If it is set, `fd` is unused and each read opens this path. */
    const char *path;
    dev_t device;
    ino_t inode;
    /* The offset in the file of position 0. A shell may have read a part of standard input already. */
    uint64_t base;

    uint64_t position;
    uint64_t end; /* nothing is read from this position on */
    int error;    /* the errno of a failed read, or 0 */
    bool at_end;
    /* The byte at `position` is at index `used`. */
    struct buf buffer;
    size_t used;
};

/* The caller still owns `fd`. */
struct byte_source byte_source_new(int fd);
/* Frees the buffer. A regular file can still be read afterwards. */
void byte_source_drop_buffer(struct byte_source *bytes);
/* Reads until `size` bytes are buffered or the data ends. Returns the number of bytes that are buffered. */
size_t byte_source_fill(struct byte_source *bytes, size_t size);

/* These two are only for regular files. byte_source_peek does not change the position. */
void byte_source_seek(struct byte_source *bytes, uint64_t position);
bool byte_source_peek(const struct byte_source *bytes, uint64_t position, void *out, size_t size);

static inline const char *byte_source_data(const struct byte_source *bytes)
{
    return bytes->buffer.data + bytes->used;
}

/* The bytes must be buffered. */
static inline void byte_source_advance(struct byte_source *bytes, size_t size)
{
    bytes->used += size;
    bytes->position += size;
}
