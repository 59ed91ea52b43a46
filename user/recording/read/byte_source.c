#include "recording/read/byte_source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"

enum {
    READ_AHEAD = 1 << 10,
    PIPE_READ_AHEAD = 16 << 10,
};

struct byte_source byte_source_new(int fd)
{
    struct stat status = {0};
    const off_t offset = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? lseek(fd, 0, SEEK_CUR) : -1;
    return (struct byte_source){.fd = fd,
                                .is_file = offset >= 0,
                                .device = status.st_dev,
                                .inode = status.st_ino,
                                .base = (uint64_t)MAX(offset, 0),
                                .end = UINT64_MAX};
}

void byte_source_drop_buffer(struct byte_source *bytes)
{
    buf_free(&bytes->buffer);
    bytes->used = 0;
    bytes->at_end &= !bytes->is_file;
}

/* Returns -ESTALE if the path now names another file. */
static int reopen(const struct byte_source *bytes)
{
    struct stat status;
    const int fd = open(bytes->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && status.st_dev == bytes->device && status.st_ino == bytes->inode)
        return fd;
    close(fd);
    return -ESTALE;
}

/* Returns the number of bytes read, or a negative errno. */
static ssize_t read_at(const struct byte_source *bytes, uint64_t position, void *out, size_t size)
{
    if (position >= bytes->end)
        return 0;
    size = MIN(size, bytes->end - position);
    const int fd = bytes->path ? reopen(bytes) : bytes->fd;
    if (fd < 0)
        return fd;
    const ssize_t got = TEMP_FAILURE_RETRY(
        bytes->is_file ? pread(fd, out, size, (off_t)(bytes->base + position)) : read(fd, out, size));
    const ssize_t result = got < 0 ? -errno : got;
    if (bytes->path)
        close(fd);
    return result;
}

size_t byte_source_fill(struct byte_source *bytes, size_t size)
{
    struct buf *buffer = &bytes->buffer;
    if (buffer->size - bytes->used < size && bytes->used > buffer->size / 2) {
        memmove(buffer->data, byte_source_data(bytes), buffer->size - bytes->used);
        buffer->size -= bytes->used;
        bytes->used = 0;
    }
    for (size_t ready; (ready = buffer->size - bytes->used) < size && !bytes->at_end;) {
        const size_t wanted = size - ready + (bytes->is_file ? READ_AHEAD : PIPE_READ_AHEAD);
        const ssize_t got = read_at(bytes, bytes->position + ready, buf_room(buffer, wanted), wanted);
        bytes->at_end = got <= 0;
        if (got < 0)
            bytes->error = (int)-got;
        else
            buffer->size += (size_t)got;
    }
    return buffer->size - bytes->used;
}

void byte_source_seek(struct byte_source *bytes, uint64_t position)
{
    bytes->buffer.size = bytes->used = 0;
    bytes->position = position;
    bytes->at_end = false;
}

bool byte_source_peek(const struct byte_source *bytes, uint64_t position, void *out, size_t size)
{
    return read_at(bytes, position, out, size) == (ssize_t)size;
}
