#include "capture/attach/attach_process.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sys/privileges.h"
#include "sys/procfs.h"

enum {
    POLL_MS = 250,
};

static void close_sockets(void)
{
    const struct id_list fds = procfs_list("", "/proc/self/fd");
    for (size_t i = 0; i < fds.count; i++) {
        struct stat status;
        if (fstat((int)fds.ids[i], &status) == 0 && S_ISSOCK(status.st_mode))
            close((int)fds.ids[i]);
    }
    free(fds.ids);
}

static bool is_same(const struct driver_status *a, const struct driver_status *b)
{
    return a->state == b->state && a->untraced_ns == b->untraced_ns;
}

static _Noreturn void run_attach_process(struct driver_watch *watch, int channel)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "kfdprof-attach", 0L, 0L, 0L);
    close_sockets();
    struct error error = {0};
    const int status = privileges_keep_for_attaching(&error);
    if (write(channel, &error, sizeof(error)) < 0 || status)
        _exit(EXIT_FAILURE);
    /* The pipe reports an error once its other end is closed. */
    for (struct pollfd parent = {.fd = channel}; poll(&parent, 1, POLL_MS) <= 0;) {
        const struct driver_status before = watch->status;
        driver_watch_poll(watch);
        if (is_same(&before, &watch->status))
            continue;
        malloc_trim(0);
        if (write(channel, &watch->status, sizeof(watch->status)) < 0)
            break;
    }
    _exit(EXIT_SUCCESS);
}

static int child_died(struct error *error)
{
    return error_set(
        error, ECHILD,
        "its process kfdprof-attach has ended, so it could not follow a reload of amdgpu. If nobody "
        "killed it, dmesg may say why.");
}

int attach_process_start(struct attach_process *process, struct driver_watch *watch, struct error *error)
{
    int ends[2];
    const bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
    const pid_t pid = has_pipe ? fork() : -1;
    const int code = errno;
    if (has_pipe)
        close(ends[pid ? 1 : 0]);
    if (!pid)
        run_attach_process(watch, ends[1]);
    if (pid < 0) {
        if (has_pipe)
            close(ends[0]);
        return error_set(
            error, code,
            "cannot start the process that attaches the probes: %s. Raise the limits on processes "
            "and files.",
            strerror(code));
    }
    *process = (struct attach_process){pid, ends[0]};
    if (read(process->channel, error, sizeof(*error)) != sizeof(*error))
        return child_died(error);
    fcntl(process->channel, F_SETFL, O_NONBLOCK);
    return error->text[0] ? -EPERM : 0;
}

int attach_process_read(const struct attach_process *process, struct driver_status *status,
                        struct error *error)
{
    ssize_t size;
    do
        size = read(process->channel, status, sizeof(*status));
    while (size > 0);
    return size ? 0 : child_died(error);
}

void attach_process_stop(struct attach_process *process)
{
    if (!process->pid)
        return;
    close(process->channel);
    waitpid(process->pid, NULL, 0);
    process->pid = 0;
}
