#include "run/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/environment.h"
#include "run/say.h"
#include "sys/signals.h"

/* The child sends this to kfdprof if it cannot execute the command. */
struct launch_failure {
    int code;
    bool in_exec;
};

static _Noreturn void exec_command(int start_socket, const struct options *options,
                                   const struct account *user, const struct buf *caller)
{
    /* If kfdprof dies first, the socket closes and the command never starts. */
    char go;
    if (TEMP_FAILURE_RETRY(read(start_socket, &go, 1)) != 1)
        _exit(STATUS_FAILED);
    struct launch_failure failure;
    memset(&failure, 0, sizeof(failure));
    failure.code = user ? -account_become(user) : 0;
    if (!failure.code) {
        if (options_take_stdout(options))
            dup2(STDERR_FILENO, STDOUT_FILENO);
        environment_apply(caller, user, &options->environment);
        execvp(options->command[0], options->command);
        failure.code = errno;
        failure.in_exec = true;
    }
    send(start_socket, &failure, sizeof(failure), MSG_NOSIGNAL);
    _exit(STATUS_FAILED);
}

int launch_prepare(struct launch *launch, const struct options *options, const struct account *sudo_user,
                   struct error *error)
{
    *launch = (struct launch){.name = options->command[0], .start_socket = -1, .relay.channel = -1};
    struct account *named = NULL;
    int status = options->user ? account_find(&named, options->user, error) : 0;
    if (status)
        return status;
    const struct account *user = named ? named : sudo_user;
    /* The environment of the user who called sudo must not be passed to another user. */
    struct buf caller = {0};
    launch->has_caller_environment =
        !sudo_user || (user->uid == sudo_user->uid && environment_of_sudo(&caller));

    int ends[2] = {-1, -1};
    const pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
    if (pid == 0) {
        close(ends[0]);
        exec_command(ends[1], options, user, &caller);
    }
    int code = pid < 0 ? errno : 0;
    if (ends[1] >= 0)
        close(ends[1]);
    launch->start_socket = ends[0];
    launch->pid = pid < 0 ? 0 : pid;
    if (!code)
        code = -relay_start(&launch->relay, &(struct relayed_command){pid, options->command, user, ends[0]});
    if (code)
        status = error_set(error, code,
                           "cannot start a process for %s: %s. Raise the limits on processes and files.",
                           launch->name, strerror(code));
    buf_free(&caller);
    account_free(named);
    return status;
}

void launch_catch_signals(struct launch *launch)
{
    signals_catch_live((struct signalled_command){launch->pid, relay_pass_on, &launch->relay});
}

/* The child is not reaped, so the relay can never signal another process that has got its PID. If kfdprof
 * was started with SIGCHLD ignored, the kernel reaps a child that never ran the command, and waitid fails. */
static bool wait_for_exit(const struct launch *launch, int flags)
{
    siginfo_t info = {0};
    return TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)launch->pid, &info, WEXITED | WNOWAIT | flags)) ||
           info.si_pid;
}

int launch_release(struct launch *launch, struct error *error)
{
    struct launch_failure failure;
    send(launch->start_socket, "", 1, MSG_NOSIGNAL);
    const ssize_t size = TEMP_FAILURE_RETRY(read(launch->start_socket, &failure, sizeof(failure)));
    close(launch->start_socket);
    launch->start_socket = -1;
    if (size != sizeof(failure))
        return 0;
    wait_for_exit(launch, 0);
    if (!failure.in_exec)
        return error_set(error, failure.code, "cannot become the user to run %s as: %s. --user needs root.",
                         launch->name, strerror(failure.code));
    const char *remedy = "Check its path and its permissions.";
    if (failure.code == ENOENT && !launch->has_caller_environment && !strchr(launch->name, '/'))
        remedy = "sudo has reset PATH: give its full path, or pass --env PATH=\"$PATH\".";
    return error_set(error, failure.code, "cannot run %s: %s. %s", launch->name, strerror(failure.code),
                     remedy);
}

bool launch_has_exited(const struct launch *launch)
{
    return wait_for_exit(launch, WNOHANG);
}

int launch_finish(struct launch *launch)
{
    if (launch->start_socket >= 0)
        close(launch->start_socket);
    else if (!launch_has_exited(launch))
        say("No longer tracing. Waiting for %s (PID %d) to exit.", launch->name, launch->pid);
    wait_for_exit(launch, 0);
    relay_stop(&launch->relay);
    int status = 0;
    waitpid(launch->pid, &status, WNOHANG);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
