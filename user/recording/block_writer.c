#include "recording/block_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/write.h"
#include "recording/format.h"

enum {
    /* A large block is mostly call timings, which compress badly. Level 1 would make it a third smaller, but
     * would double the cost of both writing and reading. */
    LARGE_BLOCK = 2 << 10,
    LARGE_BLOCK_LEVEL = -30,
    SMALL_BLOCK_LEVEL = 1,
};

struct block_writer {
    int fd;
    uint64_t max_size;
    uint64_t position;
    struct block_totals totals;
    ZSTD_CCtx *compressor;
    struct buf compressed;
};

struct block_writer *block_writer_new(int fd, uint64_t max_size)
{
    struct block_writer *writer = mem_alloc(1, sizeof(*writer));
    *writer = (struct block_writer){.fd = fd, .max_size = max_size, .compressor = ZSTD_createCCtx()};
    if (!writer->compressor)
        mem_exhausted();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    return writer;
}

void block_writer_free(struct block_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
    buf_free(&writer->compressed);
    free(writer);
}

struct block_totals block_writer_totals(const struct block_writer *writer)
{
    return writer->totals;
}

static int write_all(struct block_writer *writer, const void *bytes, size_t size)
{
    const int status = write_fully(writer->fd, bytes, size);
    if (status)
        return status;
    writer->position += size;
    writer->totals.bytes = MAX(writer->totals.bytes, writer->position);
    return 0;
}

static int write_file_header(struct block_writer *writer)
{
    struct file_header header = {
        .major = FORMAT_MAJOR,
        .minor = FORMAT_MINOR,
        .flags = writer->totals.wrapped ? FILE_WRAPPED : 0,
    };
    memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
    return write_all(writer, &header, sizeof(header));
}

/* Truncating drops the rest of the previous pass, so the file never has blocks from more than two passes. */
static int wrap(struct block_writer *writer)
{
    if (ftruncate(writer->fd, (off_t)writer->position) || lseek(writer->fd, 0, SEEK_SET))
        return -errno;
    writer->totals.bytes = writer->position;
    writer->totals.wrapped = true;
    writer->position = 0;
    return 0;
}

int block_writer_put(struct block_writer *writer, uint64_t recording, const void *block, size_t size)
{
    struct block_header header = {
        .sequence = writer->totals.blocks++, .recording = recording, .size = (uint32_t)size};
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
                           size >= LARGE_BLOCK ? LARGE_BLOCK_LEVEL : SMALL_BLOCK_LEVEL);
    const size_t room = ZSTD_compressBound(size);
    char *compressed = buf_room(&writer->compressed, sizeof(header) + room);
    const size_t compressed_size =
        ZSTD_compress2(writer->compressor, compressed + sizeof(header), room, block, size);
    if (ZSTD_isError(compressed_size))
        return -ENOMEM;
    header.compressed_size = (uint32_t)compressed_size;
    memcpy(header.magic, FORMAT_BLOCK_MAGIC, sizeof(header.magic));
    header.check = block_header_check(&header);
    memcpy(compressed, &header, sizeof(header));

    const size_t total_size = sizeof(header) + compressed_size;
    /* Drop a block that is larger than the whole file. The reader will see the gap in the sequence
     * numbers. */
    if (writer->max_size && sizeof(struct file_header) + total_size > writer->max_size)
        return 0;
    int status = writer->max_size && writer->position + total_size > writer->max_size ? wrap(writer) : 0;
    if (!status && !writer->position)
        status = write_file_header(writer);
    return status ? status : write_all(writer, compressed, total_size);
}
