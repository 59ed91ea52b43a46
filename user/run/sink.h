/* A sink is the buffer of one output, and the file or stream that the buffer is flushed to. sink_open checks
 * that the file can be written, but the file is created only at the first write. An existing file of that
 * name is kept as a backup until the new one is complete. */
#pragma once

#include "base/buf.h"
#include "format/style.h"
#include "run/destination.h"

struct sink {
    struct buf buf; /* writers append here */
    const char *path;
    int fd;    /* -1 until the file is created */
    int error; /* the errno of the first failed write; nothing is written after it */

    struct destination dest;
    const struct account *owner;
    bool as_owner;
    bool is_file;
    bool is_private;
    char backup[NAME_MAX + 1]; /* the existing file's temporary name, or empty */
};

/* `path` is "-" for standard output. If `owner` is not null, the file will belong to that user. With
 * `is_private`, no other user can read it. */
int sink_open(struct sink **result, const char *path, const struct account *owner, bool is_private,
              struct error *error);
/* Whether two sinks, or a sink and an existing file, are the same file. */
bool sink_collides(const struct sink *a, const struct sink *b);
bool sink_overwrites(const struct sink *sink, const char *path);
/* Creates the file now, and returns its descriptor, which is also open for reading. On failure, it sets
 * `sink->error` and returns -1. */
int sink_begin(struct sink *sink);
void sink_flush(struct sink *sink);
/* Records an error. A writer that uses the descriptor directly reports its errors this way. A closed terminal
 * counts as a closed pipe. */
void sink_fail(struct sink *sink, int code);
/* Whether the reader closed the stream, or stopped reading it until kfdprof gave up. */
bool sink_lost_its_reader(const struct sink *sink);
/* The style has colour on a terminal, unless NO_COLOR is set, and block characters in a UTF-8 locale. */
struct style sink_style(const struct sink *sink);
/* Closes and frees the sink. If `keep` is false, the run has failed, and the backup is restored. A closed
 * pipe is not an error. */
int sink_close(struct sink *sink, bool keep, struct error *error);

/* For writers that append at every record. */
static inline void sink_flush_if_full(struct sink *sink)
{
    if (sink->buf.size >= 1 << 16)
        sink_flush(sink);
}
