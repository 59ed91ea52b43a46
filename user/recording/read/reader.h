/* Reads a recording as a stream of records. Even for a truncated or damaged file, the stream begins with
 * START, has every intact record, and finishes with END. LOSS_BLOCKS records mark the missing parts and
 * any bytes that were not read. Ticks never go back in time. */
#pragma once

#include "base/error.h"
#include "record/record.h"

/* Receives warnings about missing data. Each is a sentence that begins with the file's name. */
struct reader_listener {
    void (*warn)(void *self, const char *text);
    void *self;
};

struct reader;

/* Fails if the file is not a recording, is too new, or has no intact block. The caller still owns `fd` and
 * `name`. */
int reader_open(struct reader **reader, int fd, const char *name, struct reader_listener listener,
                struct error *error);
/* Whether another recording follows in the same file, and has no reader yet. For a regular file, that is
 * known at once. For a pipe, it is known only after the END. */
bool reader_has_following(const struct reader *reader);
/* Skips to the end of the recording without decoding it. reader_next then returns null. */
void reader_skip_rest(struct reader *reader);
/* Opens the recording that follows. The two readers are then independent, but share the descriptor. */
int reader_open_following(struct reader **reader, struct reader *earlier, const char *name,
                          struct error *error);
/* Makes the reader of a regular file open `path` for each read, so that the caller can close `fd`. */
void reader_use_path(struct reader *reader, const char *path);
/* Reads a regular file up to the first tick after `until_ns`, or to its END, and adds the clock steps to the
 * source. The reader keeps its position. Returns the time of that tick or END, or 0 for a pipe. */
uint64_t reader_find_clock_steps(struct reader *reader, uint64_t until_ns);
/* Also frees the capture_info, so the reader's processes must no longer be in use. */
void reader_free(struct reader *reader);
struct capture_info *reader_source(const struct reader *reader);
/* Returns the next record, which is valid until the next call, or null after the END. */
const struct record *reader_next(struct reader *reader);
