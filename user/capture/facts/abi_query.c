#include "capture/facts/abi_query.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/abi.h"
#include "abi/layout.gen.h"
#include "abi/tables.h"
#include "base/mem.h"
#include "capture/facts/machine_facts.h"
#include "sys/sysfs.h"

enum {
    TIMEOUT_MS = 3000,
};

struct abi_answer {
    int32_t error;
    bool has_opened;
    uint8_t arguments[ABI_SIZEOF_GET_VERSION];
};

/* Also returns true if the driver does not list its processes. */
static bool may_have_queues(void)
{
    const struct id_list pids = procfs_list("", SYSFS_KFD "/proc");
    bool found = access(SYSFS_KFD "/proc", R_OK) != 0;
    for (size_t i = 0; i < pids.count && !found; i++) {
        const struct id_list queues = procfs_list("", SYSFS_KFD "/proc/%u/queues", pids.ids[i]);
        found = queues.count > 0;
        free(queues.ids);
    }
    free(pids.ids);
    return found;
}

static _Noreturn void answer_in_child(int pipe_fd)
{
    /* If the driver hangs, this process must not keep kfdprof's outputs open. */
    const struct id_list fds = procfs_list("", "/proc/self/fd");
    for (size_t i = 0; i < fds.count; i++) {
        if ((int)fds.ids[i] != pipe_fd)
            close((int)fds.ids[i]);
    }
    const int fd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
    struct abi_answer answer = {.has_opened = fd >= 0};
    if (fd < 0 || ioctl(fd, abi_ioctl(ABI_NR_GET_VERSION)->cmd, answer.arguments))
        answer.error = errno;
    _exit(write(pipe_fd, &answer, sizeof(answer)) != sizeof(answer));
}

static ssize_t read_in_time(int fd, struct abi_answer *answer)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, TIMEOUT_MS) > 0
               ? read(fd, answer, sizeof(*answer))
               : -1;
}

/* Returns 0 or an errno. */
static int ask(struct abi_answer *answer)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC))
        return errno;
    const pid_t child = fork();
    if (!child)
        answer_in_child(fds[1]);
    int error = child < 0 ? errno : 0;
    close(fds[1]);
    if (!error && read_in_time(fds[0], answer) != sizeof(*answer))
        error = ETIMEDOUT;
    /* The pipe closes when the driver has let the child exit. */
    if (!error && read_in_time(fds[0], &(struct abi_answer){0}) == 0)
        waitpid(child, NULL, 0);
    else if (child > 0)
        kill(child, SIGKILL);
    close(fds[0]);
    return error;
}

static const char *remedy_of(int error)
{
    if (error == EACCES)
        return ". Join the group that owns it, or run kfdprof with sudo";
    return error == ENOENT ? ". A container needs --device /dev/kfd" : "";
}

static void ask_and_set(struct facts *facts)
{
    struct abi_answer answer = {0};
    struct buf reason = {0};
    const int error = ask(&answer);
    if (error == ETIMEDOUT)
        buf_printf(&reason, "the driver did not answer within %d s", TIMEOUT_MS / 1000);
    else if (error)
        buf_printf(&reason, "cannot start a process to ask the driver: %s", strerror(error));
    else if (!answer.has_opened)
        buf_printf(&reason, "cannot open /dev/kfd: %s%s", strerror(answer.error), remedy_of(answer.error));
    else if (answer.error)
        buf_printf(&reason, "GET_VERSION failed: %s", strerror(answer.error));
    const struct snapshot call = {.cmd = abi_ioctl(ABI_NR_GET_VERSION)->cmd,
                                  .out = answer.arguments,
                                  .out_size = sizeof(answer.arguments)};
    char version[ABI_VERSION_SIZE];
    machine_facts_set_abi(facts, !reason.size && abi_driver_version(&call, version) ? version : NULL,
                          buf_text(&reason));
    buf_free(&reason);
}

void abi_query(struct facts *facts, bool even_if_busy)
{
    if (!sysfs_device())
        machine_facts_set_abi(facts, NULL, "there is no " SYSFS_KFD);
    else if (!even_if_busy && may_have_queues())
        machine_facts_set_abi(facts, NULL,
                              "a GPU is in use, and asking the driver would briefly preempt its queues. "
                              "--ask-driver asks anyway");
    else
        ask_and_set(facts);
}
