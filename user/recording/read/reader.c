#include "recording/read/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/units.h"
#include "record/wall_clock.h"
#include "recording/format.h"
#include "recording/read/block_reader.h"
#include "recording/read/decoder.h"

enum {
    MAX_WARNINGS = 10,
};

struct reader {
    struct decoder *decoder;
    bool ended;
    struct block_reader *blocks;
    struct block block;
    uint64_t next_sequence;
    uint64_t tick_ns; /* the time of the last tick, or of the START */
    /* The records that the reader creates itself: a START or a TICK and then a LOSS, or a LOSS and then the
     * END. */
    struct record queue[2];
    size_t queued;
    size_t delivered;
    const char *name;
    struct reader_listener listener;
    unsigned warnings;
};

static __attribute__((format(printf, 2, 3))) void warn(struct reader *reader, const char *format, ...)
{
    char text[sizeof(struct error)];
    const int used = snprintf(text, sizeof(text), "%.500s ", reader->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof(text) - (size_t)used, format, arguments);
    va_end(arguments);
    reader->listener.warn(reader->listener.self, text);
}

static bool may_warn(struct reader *reader)
{
    if (++reader->warnings == MAX_WARNINGS + 1)
        warn(reader, "is damaged in more places, which are counted but not listed.");
    return reader->warnings <= MAX_WARNINGS;
}

static struct record *enqueue(struct reader *reader, enum record_type type, uint64_t time_ns)
{
    struct record *record = &reader->queue[reader->queued++];
    *record = (struct record){.type = type, .source = reader_source(reader), .time_ns = time_ns};
    return record;
}

static void enqueue_loss(struct reader *reader, uint64_t blocks)
{
    const uint64_t time_ns = MAX(reader->tick_ns, decoder_status(reader->decoder).clock_ns);
    if (blocks)
        enqueue(reader, RECORD_LOSS, time_ns)->loss = (struct loss){LOSS_BLOCKS, blocks};
}

/* Advances to the next block that can be decoded. `skipped` describes everything that was skipped. */
static bool open_block(struct reader *reader, struct block *skipped)
{
    *skipped = (struct block){0};
    for (struct block *block = &reader->block;;) {
        const bool found = block_reader_next(reader->blocks, block);
        if (!skipped->skipped_bytes)
            skipped->skipped_from = block->skipped_from;
        skipped->skipped_bytes += block->skipped_bytes;
        skipped->oversized |= block->oversized;
        if (!found || decoder_open(reader->decoder, block->bytes, block->size))
            return found;
        skipped->skipped_bytes++;
    }
}

/* Warns about blocks that are missing before the current one, and returns their number. Bytes that were
 * skipped count as at least one block. */
static uint64_t check_gap(struct reader *reader, const struct block *skipped)
{
    const uint64_t missing = MAX(reader->block.sequence - reader->next_sequence, skipped->skipped_bytes > 0);
    const char *plural = missing == 1 ? "" : "s";
    if (missing && !reader->next_sequence && block_reader_wrapped(reader->blocks))
        warn(reader,
             "reached its --max-size: it has only the newest data, and lacks the first %" PRIu64 " block%s.",
             missing, plural);
    else if (missing && may_warn(reader))
        warn(reader, "is damaged from byte %" PRIu64 " to byte %" PRIu64 ": %" PRIu64 " block%s lost.",
             skipped->skipped_from, reader->block.offset, missing, plural);
    reader->next_sequence = reader->block.sequence + 1;
    return missing;
}

static uint64_t check_malformed(struct reader *reader)
{
    const bool malformed = decoder_status(reader->decoder).malformed;
    if (malformed && may_warn(reader))
        warn(reader,
             "is damaged: the block at byte %" PRIu64 " has impossible values, and part of it is lost.",
             reader->block.offset);
    return malformed;
}

static void finish(struct reader *reader, uint64_t lost, uint64_t time_ns)
{
    const uint64_t unknown = decoder_status(reader->decoder).unknown;
    if (unknown)
        warn(reader, "has %" PRIu64 " record%s that only a newer kfdprof knows, which this one skips.",
             unknown, unknown == 1 ? "" : "s");
    enqueue_loss(reader, lost);
    enqueue(reader, RECORD_END, MAX(time_ns, reader->tick_ns));
    reader->ended = true;
    decoder_drop_block(reader->decoder);
}

/* Warns about data between the END and the next recording or the end of the file. Returns its number of
 * blocks. */
static uint64_t check_rest(struct reader *reader)
{
    struct block *block = &reader->block;
    bool found = block_reader_next(reader->blocks, block);
    const uint64_t from = block->skipped_from;
    uint64_t lost = 0;
    for (; found; found = block_reader_next(reader->blocks, block))
        lost += block->skipped_bytes ? 2 : 1;
    lost += block->skipped_bytes || block->read_error;
    if (block->read_error)
        warn(reader, "cannot be read after byte %" PRIu64 ": %s.", block->offset,
             strerror(block->read_error));
    else if (lost)
        warn(reader,
             "goes on past the recording's end, from byte %" PRIu64 " to byte %" PRIu64
             ". Those bytes are not a readable recording, and count as %s lost.",
             from, block->offset, AS_COUNTED(lost, "block"));
    return lost;
}

static void finish_complete(struct reader *reader, uint64_t time_ns)
{
    const uint64_t lost = check_malformed(reader);
    finish(reader, lost + check_rest(reader), time_ns);
}

static void finish_truncated(struct reader *reader, uint64_t lost, const struct block *skipped)
{
    const struct decoder_status status = decoder_status(reader->decoder);
    const uint64_t end_ns = MAX(status.clock_ns, reader->tick_ns);
    warn(reader, "is cut short at byte %" PRIu64 ", %s after it began: %s.", skipped->skipped_from,
         AS_TIME(end_ns - MIN(end_ns, status.source->start_ns)),
         reader->block.read_error
             ? strerror(reader->block.read_error)
             : "its recorder was killed or is still running, or the file's end is damaged");
    finish(reader, lost + 1, end_ns);
}

/* A tick at the end of a block is delivered only if another block follows. Otherwise the END replaces it, and
 * so gets its set of calls in progress. */
static void leave_block(struct reader *reader, const struct record *tick)
{
    const uint64_t lost = check_malformed(reader);
    struct block skipped;
    if (!open_block(reader, &skipped)) {
        finish_truncated(reader, lost, &skipped);
        return;
    }
    if (tick)
        enqueue(reader, RECORD_TICK, reader->tick_ns)->ends_interval = tick->ends_interval;
    const uint64_t missing = lost + check_gap(reader, &skipped);
    if (missing)
        decoder_update_source(reader->decoder);
    enqueue_loss(reader, missing);
}

/* Takes over `blocks`. */
static int open_first_block(struct reader **reader, struct block_reader *blocks, const char *name,
                            struct reader_listener listener, struct error *error)
{
    struct reader *opened = mem_alloc(1, sizeof(*opened));
    *opened = (struct reader){.decoder = decoder_new(), .blocks = blocks, .name = name, .listener = listener};
    struct block skipped;
    const bool found = open_block(opened, &skipped);
    int status = 0;
    if (skipped.oversized)
        status =
            error_set(error, EFBIG, "%s claims a block that is larger than any that kfdprof writes", name);
    else if (!found)
        status =
            error_set(error, EINVAL, "%s is cut short or damaged at byte %" PRIu64 ", and has no whole block",
                      name, skipped.skipped_from);
    if (status) {
        reader_free(opened);
        return status;
    }
    opened->tick_ns = decoder_status(opened->decoder).clock_ns;
    enqueue(opened, RECORD_START, opened->tick_ns);
    enqueue_loss(opened, check_gap(opened, &skipped));
    *reader = opened;
    return 0;
}

int reader_open(struct reader **reader, int fd, const char *name, struct reader_listener listener,
                struct error *error)
{
    struct block_reader *blocks = NULL;
    const int status = block_reader_open(&blocks, fd, name, error);
    return status ? status : open_first_block(reader, blocks, name, listener, error);
}

bool reader_has_following(const struct reader *reader)
{
    return block_reader_has_following(reader->blocks);
}

void reader_skip_rest(struct reader *reader)
{
    reader->ended = true;
    reader->delivered = reader->queued;
    decoder_drop_block(reader->decoder);
    while (block_reader_next(reader->blocks, &reader->block))
        continue;
}

int reader_open_following(struct reader **reader, struct reader *earlier, const char *name,
                          struct error *error)
{
    struct block_reader *blocks = NULL;
    const int status = block_reader_open_following(&blocks, earlier->blocks, name, error);
    return status ? status : open_first_block(reader, blocks, name, earlier->listener, error);
}

void reader_use_path(struct reader *reader, const char *path)
{
    block_reader_use_path(reader->blocks, path);
}

static void ignore_warning(void *self, const char *text)
{
    (void)self;
    (void)text;
}

uint64_t reader_find_clock_steps(struct reader *reader, uint64_t until_ns)
{
    struct block_reader *blocks = block_reader_open_again(reader->blocks);
    struct reader *second = NULL;
    struct error error;
    if (!blocks || open_first_block(&second, blocks, reader->name,
                                    (struct reader_listener){ignore_warning, NULL}, &error))
        return 0;
    uint64_t end_ns = 0;
    for (const struct record *record; end_ns <= until_ns && (record = reader_next(second));) {
        if (record_traits[record->type].is_tick)
            end_ns = record->time_ns;
    }
    const struct capture_info *source = reader_source(second);
    for (size_t i = 0; i < source->step_count; i++)
        wall_clock_add_step(reader_source(reader), source->steps[i]);
    reader_free(second);
    return end_ns;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    decoder_free(reader->decoder);
    block_reader_free(reader->blocks);
    free(reader);
}

struct capture_info *reader_source(const struct reader *reader)
{
    return decoder_status(reader->decoder).source;
}

/* Called when the decoder has returned a TICK, the END or null. */
static RARE void fill_queue(struct reader *reader, const struct record *tick)
{
    reader->queued = reader->delivered = 0;
    if (tick)
        reader->tick_ns = MAX(reader->tick_ns, tick->time_ns);
    if (tick && tick->type == RECORD_END)
        finish_complete(reader, reader->tick_ns);
    else if (!tick || decoder_status(reader->decoder).at_block_end)
        leave_block(reader, tick);
    else
        enqueue(reader, RECORD_TICK, reader->tick_ns)->ends_interval = tick->ends_interval;
}

const struct record *reader_next(struct reader *reader)
{
    while (reader->delivered == reader->queued && !reader->ended) {
        const struct record *record = decoder_next(reader->decoder);
        if (record && !record_traits[record->type].is_tick)
            return record;
        fill_queue(reader, record);
    }
    return reader->delivered < reader->queued ? &reader->queue[reader->delivered++] : NULL;
}
