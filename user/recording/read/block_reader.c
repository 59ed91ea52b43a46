#include "recording/read/block_reader.h"

#include <errno.h>
#include <stdlib.h>

#include "base/mem.h"
#include "recording/read/block_search.h"
#include "recording/read/other_formats.h"

struct block_reader {
    struct block_search search;
    struct recording_start start;
    /* The bytes before this offset have been read, or reported as skipped. */
    uint64_t unread_offset;
    uint64_t next_sequence;
    /* A wrapped recording is read in two passes: from `oldest_offset` to the end, then from the start up to
     * `oldest_offset`. */
    uint64_t oldest_offset;
    bool second_pass;
    bool has_ended;
    /* Another recording follows, and has no reader yet. */
    bool has_following;
    struct recording_start following;
};

bool block_reader_wrapped(const struct block_reader *reader)
{
    return reader->start.header.flags & FILE_WRAPPED;
}

static void seek(struct block_reader *reader, uint64_t offset)
{
    byte_source_seek(&reader->search.bytes, offset);
    reader->unread_offset = offset;
    reader->search.has_start = reader->search.oversized = false;
}

/* Returns true if the intact block at the position begins another recording. */
static bool find_following(struct block_reader *reader, const struct block_header *header)
{
    if (!block_search_is_next_recording(&reader->search, header))
        return false;
    reader->has_following = true;
    reader->following = reader->search.start;
    return true;
}

/* Goes through a regular file's headers to find where the recording ends and, in case it has wrapped, where
 * its newest block ends. It decompresses only the blocks that have no successor, as they may be cut short. */
static void find_extent(struct block_reader *reader)
{
    struct block_search *search = &reader->search;
    uint64_t newest = 0;
    reader->oldest_offset = reader->start.blocks_offset;
    seek(reader, reader->start.blocks_offset);
    for (struct block_header header; block_search_header(search, &header);) {
        const bool continues =
            search->has_recording && !search->has_start && header.recording == search->recording;
        if (!(continues && block_search_has_successor(search, &header)) &&
            !block_search_decompress(search, &header)) {
            byte_source_advance(&search->bytes, 1);
            continue;
        }
        if (find_following(reader, &header)) {
            search->bytes.end = reader->following.offset;
            break;
        }
        /* The earlier file header was that of a recording with no whole block. */
        if (search->has_start)
            reader->start.header = search->start.header;
        block_search_accept(search, &header);
        if (header.sequence >= newest) {
            newest = header.sequence;
            reader->oldest_offset = search->bytes.position;
        }
    }
    search->has_recording = false;
    block_search_drop_buffers(search);
    seek(reader, block_reader_wrapped(reader) ? reader->oldest_offset : reader->start.blocks_offset);
}

static int check_readable(const struct block_reader *reader, const char *name, struct error *error)
{
    const struct file_header *header = &reader->start.header;
    if (header->major > FORMAT_MAJOR)
        return error_set(
            error, ENOTSUP,
            "%s is a recording of version %u.%u, and this kfdprof reads version %u. Use a newer kfdprof.",
            name, header->major, header->minor, FORMAT_MAJOR);
    if (block_reader_wrapped(reader) && !reader->search.bytes.is_file)
        return error_set(
            error, ESPIPE,
            "%s was recorded with --max-size, so it cannot be read from a pipe. Save it to a file first.",
            name);
    return 0;
}

/* Takes over the byte source's buffer. */
static int open_at(struct block_reader **reader, struct byte_source bytes, struct recording_start start,
                   const char *name, struct error *error)
{
    struct block_reader *opened = mem_alloc(1, sizeof(*opened));
    *opened =
        (struct block_reader){.search.bytes = bytes, .start = start, .unread_offset = start.blocks_offset};
    const int status = check_readable(opened, name, error);
    if (status) {
        block_reader_free(opened);
        return status;
    }
    if (bytes.is_file)
        find_extent(opened);
    *reader = opened;
    return 0;
}

static int read_file_header(struct byte_source *bytes, struct file_header *header, const char *name,
                            struct error *error)
{
    const size_t size = byte_source_fill(bytes, sizeof(*header));
    if (bytes->error)
        return error_set(error, bytes->error, "cannot read %s: %s", name, strerror(bytes->error));
    if (!size)
        return error_set(error, EINVAL, "%s is empty, so it is not a kfdprof recording", name);
    memcpy(header, byte_source_data(bytes), MIN(size, sizeof(*header)));
    if (size < sizeof(*header) || !file_header_is_valid(header)) {
        const size_t known = byte_source_fill(bytes, OTHER_FORMAT_BYTES);
        return error_set(error, EINVAL, "%s %s", name, other_format_advice(byte_source_data(bytes), known));
    }
    byte_source_advance(bytes, sizeof(*header));
    return 0;
}

int block_reader_open(struct block_reader **reader, int fd, const char *name, struct error *error)
{
    struct byte_source bytes = byte_source_new(fd);
    struct recording_start start = {.blocks_offset = sizeof(start.header)};
    const int status = read_file_header(&bytes, &start.header, name, error);
    if (!status)
        return open_at(reader, bytes, start, name, error);
    byte_source_drop_buffer(&bytes);
    return status;
}

bool block_reader_has_following(const struct block_reader *reader)
{
    return reader->has_following;
}

int block_reader_open_following(struct block_reader **reader, struct block_reader *earlier, const char *name,
                                struct error *error)
{
    struct byte_source bytes = earlier->search.bytes;
    bytes.end = UINT64_MAX;
    earlier->search.bytes.buffer = (struct buf){0};
    byte_source_drop_buffer(&earlier->search.bytes);
    earlier->has_following = false;
    return open_at(reader, bytes, earlier->following, name, error);
}

struct block_reader *block_reader_open_again(const struct block_reader *first)
{
    struct byte_source bytes = first->search.bytes;
    bytes.buffer = (struct buf){0};
    struct block_reader *reader = NULL;
    struct error error;
    if (bytes.is_file)
        open_at(&reader, bytes, first->start, "", &error);
    return reader;
}

void block_reader_use_path(struct block_reader *reader, const char *path)
{
    reader->search.bytes.path = path;
}

void block_reader_free(struct block_reader *reader)
{
    if (!reader)
        return;
    block_search_drop_buffers(&reader->search);
    free(reader);
}

/* Advances to the next intact block of this recording that starts before `end`. */
static bool find_block(struct block_reader *reader, struct block_header *header, uint64_t end)
{
    struct block_search *search = &reader->search;
    while (block_search_header(search, header) && search->bytes.position < end) {
        if (block_search_decompress(search, header)) {
            /* A wrapped recording is not read in the order of the file. find_extent has found its end. */
            if (!block_reader_wrapped(reader) && find_following(reader, header))
                return false;
            if (header->sequence >= reader->next_sequence &&
                (!search->has_recording || header->recording == search->recording))
                return true;
        }
        /* Bytes may be missing from a damaged block, so the next block can start before its stated end. */
        byte_source_advance(&search->bytes, 1);
    }
    return false;
}

static bool next_in_pass(struct block_reader *reader, struct block *block)
{
    struct block_search *search = &reader->search;
    const uint64_t start = reader->unread_offset;
    uint64_t end = reader->second_pass ? reader->oldest_offset : UINT64_MAX;
    struct block_header header;
    const bool found = find_block(reader, &header, end);
    if (reader->has_following)
        end = MIN(end, reader->following.offset);
    block->offset = MAX(start, MIN(search->bytes.position, end));
    if (!block->skipped_bytes)
        block->skipped_from = start;
    block->skipped_bytes += block->offset - start;
    block->oversized |= search->oversized;
    if (!found)
        return false;
    block->bytes = (const uint8_t *)search->decompressed.data;
    block->size = header.size;
    block->sequence = header.sequence;
    block_search_accept(search, &header);
    reader->next_sequence = header.sequence + 1;
    reader->unread_offset = search->bytes.position;
    return true;
}

bool block_reader_next(struct block_reader *reader, struct block *block)
{
    *block = (struct block){0};
    bool found = !reader->has_ended && next_in_pass(reader, block);
    if (!found && block_reader_wrapped(reader) && !reader->second_pass) {
        reader->second_pass = true;
        seek(reader, reader->start.blocks_offset);
        found = next_in_pass(reader, block);
    }
    block->read_error = reader->search.bytes.error;
    reader->has_ended = !found;
    if (found)
        return true;
    buf_free(&reader->search.decompressed);
    /* The following recording needs the bytes that were read ahead from a pipe. */
    if (!reader->has_following)
        byte_source_drop_buffer(&reader->search.bytes);
    return false;
}
