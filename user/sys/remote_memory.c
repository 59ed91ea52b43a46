#include "sys/remote_memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

#define TIMEOUT_NS (300 * MILLISECOND)
#define MAX_STRINGS_BYTES (4 * MIB)

static void *read_one_byte(void *argument)
{
    const int fd = (int)(intptr_t)argument;
    char byte;
    /* The result does not matter, only that the read returns. */
    const ssize_t size = pread(fd, &byte, 1, 0);
    close(fd);
    return (void *)(intptr_t)size;
}

/* Tries a read in a new thread. After a timeout the thread is detached, and ends when its read does. */
static bool responds(int fd)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const int failed = pthread_create(&thread, NULL, read_one_byte, (void *)(intptr_t)copy);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failed) {
        close(copy);
        return false;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    const uint64_t ns = (uint64_t)deadline.tv_nsec + TIMEOUT_NS;
    deadline.tv_sec += (time_t)(ns / SECOND);
    deadline.tv_nsec = (long)(ns % SECOND);
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(thread);
    return false;
}

int remote_memory_open(uint32_t pid, uint32_t tid, const char *file)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", pid, tid, file);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || responds(fd))
        return fd;
    close(fd);
    return -1;
}

bool remote_memory_read(int memory, uint64_t address, void *bytes, size_t size)
{
    return memory >= 0 && address <= INT64_MAX && pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool remote_memory_read_strings(struct buf *bytes, uint32_t pid, const char *file)
{
    bytes->size = 0;
    const int fd = remote_memory_open(pid, pid, file);
    if (fd < 0)
        return false;
    for (ssize_t size;
         bytes->size < MAX_STRINGS_BYTES && (size = read(fd, buf_room(bytes, 16 * KIB), 16 * KIB)) > 0;)
        bytes->size += (size_t)size;
    close(fd);
    return bytes->size > 0;
}
