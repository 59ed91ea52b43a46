#include "sys/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "base/write.h"
#include "sys/procfs.h"

/* If the child hangs, it must not keep kfdprof's outputs open, nor its probes attached. */
static void close_all_but(int kept)
{
    const struct id_list fds = procfs_list("", "/proc/self/fd");
    for (size_t i = 0; i < fds.count; i++) {
        if ((int)fds.ids[i] != kept)
            close((int)fds.ids[i]);
    }
    free(fds.ids);
}

/* Returns true if the pipe has closed, which it does only when the child has released its address space. */
static bool read_in_time(int fd, uint64_t deadline_ns, struct buf *answer)
{
    for (uint64_t now_ns; (now_ns = procfs_boot_ns()) < deadline_ns;) {
        const int timeout_ms = (int)((deadline_ns - now_ns) / MILLISECOND) + 1;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) <= 0)
            continue;
        const ssize_t size = read(fd, buf_room(answer, 4 * KIB), 4 * KIB);
        if (size <= 0)
            return size == 0;
        answer->size += (size_t)size;
    }
    return false;
}

pid_t child_fork(int kept_fd)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t child = fork();
    if (child)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    else
        close_all_but(kept_fd);
    return child;
}

int child_ask(void (*work)(struct buf *answer, const void *input), const void *input, uint64_t timeout_ns,
              struct buf *answer, pid_t *killed)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC))
        return errno;
    const pid_t child = child_fork(fds[1]);
    if (!child) {
        work(answer, input);
        _exit(write_fully(fds[1], answer->data, answer->size) != 0);
    }
    int error = child < 0 ? errno : 0;
    close(fds[1]);
    if (!error && read_in_time(fds[0], procfs_boot_ns() + timeout_ns, answer)) {
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    } else if (!error) {
        kill(child, SIGKILL);
        *killed = child;
        error = ETIMEDOUT;
    }
    close(fds[0]);
    return error;
}
