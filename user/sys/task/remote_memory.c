#include "sys/task/remote_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/units.h"

#define MAX_STRINGS_BYTES (4 * MIB)

static int open_file(uint32_t pid, uint32_t tid, const char *file)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", pid, tid, file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int remote_memory_open(uint32_t pid, uint32_t tid)
{
    return open_file(pid, tid, "mem");
}

bool remote_memory_read(int memory, uint64_t address, void *bytes, size_t size)
{
    return memory >= 0 && address <= INT64_MAX && pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool remote_memory_read_strings(struct buf *bytes, uint32_t pid, const char *file)
{
    const int fd = open_file(pid, pid, file);
    if (fd < 0)
        return false;
    for (ssize_t size;
         bytes->size < MAX_STRINGS_BYTES && (size = read(fd, buf_room(bytes, 16 * KIB), 16 * KIB)) > 0;)
        bytes->size += (size_t)size;
    close(fd);
    return bytes->size > 0;
}
