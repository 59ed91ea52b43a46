#include "recording/read/block_search.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/mem.h"

static size_t stored_size(const struct block_header *header)
{
    return sizeof(*header) + header->compressed_size;
}

static bool has_block_magic_and_hash(const struct block_header *header)
{
    return memcmp(header->magic, FORMAT_BLOCK_MAGIC, sizeof(header->magic)) == 0 &&
           header->check == block_header_check(header);
}

static void note_file_header(struct block_search *search)
{
    struct file_header header;
    memcpy(&header, byte_source_data(&search->bytes), sizeof(header));
    if (!file_header_is_valid(&header))
        return;
    const uint64_t offset = search->bytes.position;
    search->start = (struct recording_start){offset, offset + sizeof(header), header};
    search->has_start = true;
}

bool block_search_header(struct block_search *search, struct block_header *header)
{
    struct byte_source *bytes = &search->bytes;
    size_t size;
    while ((size = byte_source_fill(bytes, sizeof(*header))) >= sizeof(*header)) {
        const char *data = byte_source_data(bytes);
        memcpy(header, data, sizeof(*header));
        if (has_block_magic_and_hash(header)) {
            if (MAX(header->size, header->compressed_size) <= FORMAT_MAX_BLOCK &&
                header->sequence < STORED_MAX_COUNT)
                return true;
            search->oversized = true;
        }
        note_file_header(search);
        size_t skipped = 1;
        while (skipped < size && data[skipped] != *FORMAT_BLOCK_MAGIC && data[skipped] != *FORMAT_MAGIC)
            skipped++;
        byte_source_advance(bytes, skipped);
    }
    byte_source_advance(bytes, size);
    return false;
}

/* ZSTD_decompress keeps no context, which would take 94 KiB for each recording of a merge. */
bool block_search_decompress(struct block_search *search, const struct block_header *header)
{
    if (byte_source_fill(&search->bytes, stored_size(header)) < stored_size(header))
        return false;
    char *out = buf_room(&search->decompressed, header->size + FORMAT_PADDING);
    const size_t size = ZSTD_decompress(out, header->size, byte_source_data(&search->bytes) + sizeof(*header),
                                        header->compressed_size);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        mem_exhausted();
    memset(out + header->size, 0, FORMAT_PADDING);
    return size == header->size;
}

bool block_search_is_next_recording(struct block_search *search, const struct block_header *header)
{
    if (!search->has_recording || (!search->has_start && header->recording == search->recording))
        return false;
    if (!search->has_start) {
        const uint64_t offset = search->bytes.position;
        search->start = (struct recording_start){offset, offset, {.major = FORMAT_MAJOR}};
    }
    return true;
}

void block_search_accept(struct block_search *search, const struct block_header *header)
{
    struct byte_source *bytes = &search->bytes;
    search->has_recording = true;
    search->recording = header->recording;
    search->has_start = false;
    if (stored_size(header) <= bytes->buffer.size - bytes->used)
        byte_source_advance(bytes, stored_size(header));
    else
        byte_source_seek(bytes, bytes->position + stored_size(header));
}

bool block_search_has_successor(const struct block_search *search, const struct block_header *header)
{
    struct block_header next;
    return byte_source_peek(&search->bytes, search->bytes.position + stored_size(header), &next,
                            sizeof(next)) &&
           has_block_magic_and_hash(&next) && next.recording == header->recording &&
           next.sequence == header->sequence + 1;
}

void block_search_drop_buffers(struct block_search *search)
{
    byte_source_drop_buffer(&search->bytes);
    buf_free(&search->decompressed);
}
