/* The guest's PID 1: serves each serial port named in its arguments, running the scripts that arrive there.
 */
#include "wire.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    STREAMS = 2 /* standard output and standard error */
};

static void send_bytes(int port, const void *data, size_t size)
{
    if (!write_all(port, data, size))
        err(1, "write to the host");
}

/* Sends on one read's worth of a stream. Returns its size, which is 0 at the end. */
static ssize_t forward(int port, int fd, int stream)
{
    struct {
        struct frame frame;
        char data[WIRE_CHUNK];
    } message;
    ssize_t n = read(fd, message.data, sizeof(message.data));
    if (n <= 0)
        return 0;
    message.frame = (struct frame){.type = (uint32_t)(FRAME_STDOUT + stream), .value = (uint32_t)n};
    send_bytes(port, &message, sizeof(message.frame) + (size_t)n);
    return n;
}

/* A background process may outlive its command: what it writes later is dropped, so that it gets no SIGPIPE.
 */
static void finish_stream(int port, int fd, int stream)
{
    int pending = 0;
    ioctl(fd, FIONREAD, &pending);
    for (ssize_t left = pending, n = 1; left > 0 && n > 0; left -= n)
        n = forward(port, fd, stream);

    struct pollfd writers = {.fd = fd};
    if (poll(&writers, 1, 0) == 0 && fork() == 0) {
        char sink[WIRE_CHUNK];
        while (read(fd, sink, sizeof(sink)) > 0)
            continue;
        _exit(0);
    }
    close(fd);
}

static void receive_script(int port, uint32_t size, const char *path)
{
    char *text = malloc(size);
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (!text || fd < 0 || !read_all(port, text, size) || !write_all(fd, text, size))
        err(1, "%s", path);
    close(fd);
    free(text);
}

static pid_t start(const char *script, int streams[STREAMS])
{
    int pipes[STREAMS][2];
    for (int i = 0; i < STREAMS; i++)
        if (pipe2(pipes[i], O_CLOEXEC) || fchmod(pipes[i][1], 0666)) /* any user may open /dev/stdout */
            err(1, "pipe");
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): fork is slow when emulated */
    if (pid == 0) {
        /* NOLINTBEGIN(clang-analyzer-unix.Vfork) */
        setsid();
        dup2(pipes[0][1], STDOUT_FILENO);
        dup2(pipes[1][1], STDERR_FILENO);
        execl("/bin/bash", "bash", script, (char *)NULL);
        _exit(127);
        /* NOLINTEND(clang-analyzer-unix.Vfork) */
    }
    if (pid < 0)
        err(1, "vfork");
    for (int i = 0; i < STREAMS; i++) {
        close(pipes[i][1]);
        streams[i] = pipes[i][0];
    }
    return pid;
}

static void run(int port, const char *script)
{
    int streams[STREAMS];
    pid_t pid = start(script, streams);
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct pollfd fds[] = {
        {streams[0], POLLIN, 0}, {streams[1], POLLIN, 0}, {port, POLLIN, 0}, {pidfd, POLLIN, 0}};
    struct pollfd *host = &fds[STREAMS];
    const struct pollfd *exited = &fds[STREAMS + 1];

    while (!exited->revents) {
        if (poll(fds, sizeof(fds) / sizeof(*fds), -1) < 0)
            continue;
        for (int i = 0; i < STREAMS; i++)
            if (fds[i].revents && forward(port, streams[i], i) == 0)
                fds[i].fd = -1;
        if (host->revents) { /* a cancellation, or a new client after this one died */
            kill(-pid, SIGKILL);
            host->fd = -1;
        }
    }
    int status = 0;
    waitpid(pid, &status, 0);
    close(pidfd);
    for (int i = 0; i < STREAMS; i++)
        finish_stream(port, streams[i], i);
    int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    send_bytes(port, &(struct frame){.type = FRAME_EXIT, .value = (uint32_t)code}, sizeof(struct frame));
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static _Noreturn void serve(const char *device)
{
    char script[64];
    snprintf(script, sizeof(script), "/run/guest/command-%d", getpid());
    int port = open(device, O_RDWR | O_CLOEXEC);
    if (port < 0)
        err(1, "%s", device);
    for (struct frame frame; read_all(port, &frame, sizeof(frame));) {
        if (frame.type != FRAME_RUN)
            continue;
        receive_script(port, frame.value, script);
        send_bytes(port, &frame.nonce, sizeof(frame.nonce));
        run(port, script);
    }
    err(1, "%s", device);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (fork() == 0)
            serve(argv[i]);
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
    return 1;
}
