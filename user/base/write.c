#include "base/write.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"

static volatile sig_atomic_t waiting_is_limited;

void write_limit_waiting(void)
{
    waiting_is_limited = true;
}

/* Signals are blocked meanwhile, or else a held Ctrl-C would start the second again and again. */
static bool has_room_within_a_second(int fd)
{
    sigset_t all;
    sigfillset(&all);
    return ppoll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, &(struct timespec){.tv_sec = 1}, &all) !=
           0;
}

int write_fully(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const bool is_limited = waiting_is_limited;
        if (is_limited && !has_room_within_a_second(fd))
            return -EINTR;
        /* A pipe that has room takes PIPE_BUF bytes without blocking. */
        const size_t part = is_limited ? MIN(size - done, (size_t)PIPE_BUF) : size - done;
        const ssize_t written = write(fd, (const char *)bytes + done, part);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0)
            return -EIO;
        else if (errno != EAGAIN && errno != EINTR)
            return -errno;
        else if (errno == EAGAIN && !waiting_is_limited)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
    }
    return 0;
}

void write_if_ready(int fd, const char *text)
{
    struct pollfd output = {.fd = fd, .events = POLLOUT};
    if (poll(&output, 1, 0) == 1 && output.revents == POLLOUT)
        write_fully(fd, text, strlen(text));
}
