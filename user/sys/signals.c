#include "sys/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/write.h"
#include "sys/procfs.h"

/* If the command ends this soon after SIGINT or SIGTERM, that signal is also kfdprof's first request. */
#define ENDED_BY_SIGNAL_NS SECOND

enum {
    CRASH_STACK_BYTES = 64 << 10,
};

enum signal_kind {
    SIGNAL_OTHER,
    /* Its default action ends the process. */
    SIGNAL_ENDS,
    /* The same, but it may also report a fault of kfdprof's own. */
    SIGNAL_FAULT,
};

struct arrival {
    uint64_t time_ns;
    int number; /* 0 if nothing has arrived */
    bool is_from_key;
};

static volatile struct {
    sig_atomic_t count;
    sig_atomic_t number;
} seen;

static volatile sig_atomic_t answer_fd = -1;

/* Once the handlers are installed, only they use this. Each runs with all signals blocked. */
static struct {
    struct signalled_command command; /* its PID is 0 after its exit */
    sigset_t ignored_at_start;
    bool answers_on_terminal;
    bool wants_suspension; /* SIGTSTP has arrived, and no SIGCONT since */
    struct arrival last;   /* the last signal that was passed on, or counted as a request */
} state;

static void on_signal(int number, siginfo_t *info, void *context);

static enum signal_kind kind_of(int number)
{
    switch (number) {
    case SIGHUP:
    case SIGINT:
    case SIGQUIT:
    case SIGUSR1:
    case SIGUSR2:
    case SIGALRM:
    case SIGTERM:
    case SIGSTKFLT:
    case SIGXCPU:
    case SIGVTALRM:
    case SIGPROF:
    case SIGIO:
    case SIGPWR:
        return SIGNAL_ENDS;
    case SIGILL:
    case SIGTRAP:
    case SIGABRT:
    case SIGBUS:
    case SIGFPE:
    case SIGSEGV:
    case SIGSYS:
        return SIGNAL_FAULT;
    default:
        return number >= SIGRTMIN ? SIGNAL_ENDS : SIGNAL_OTHER;
    }
}

bool signals_is_from_key(int number, int code)
{
    return code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGTSTP);
}

static void change_mask(int how, int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigprocmask(how, &one, NULL);
}

/* System calls are restarted at first, so that the command's signals cannot make one fail. The second request
 * has to interrupt a blocked write. */
static void install(int number)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | (seen.count ? 0 : SA_RESTART)};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void answer(const struct arrival *request, const char *line)
{
    /* The terminal has echoed ^C. */
    if (request->is_from_key && state.answers_on_terminal)
        write_if_ready(answer_fd, "\n");
    write_if_ready(answer_fd, line);
}

static void count_request(const struct arrival *request)
{
    if (seen.count == 0) {
        seen.number = request->number;
        seen.count = 1;
        for (int number = 1; number <= SIGRTMAX; number++) {
            if (kind_of(number) == SIGNAL_ENDS && !sigismember(&state.ignored_at_start, number))
                install(number);
        }
        answer(request, "Stopping. Ctrl-C again skips the calls that are not decoded yet.\n");
    } else if (seen.count == 1) {
        seen.count = 2;
        write_limit_waiting();
        answer(request, "Skipping the calls that are not decoded yet. They are counted as lost.\n");
    }
}

static void request_stop(struct arrival request)
{
    const bool is_copy = state.last.number && request.time_ns - state.last.time_ns < SIGNALS_COPY_NS &&
                         !(request.is_from_key && state.last.is_from_key);
    if (is_copy || sigismember(&state.ignored_at_start, request.number))
        return;
    state.last = request;
    count_request(&request);
}

/* The command is not reaped, so its PID stays its own. */
static bool command_has_exited(void)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)state.command.pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

/* Returns the signal that has suspended the command, or 0. */
static int command_suspended_by(void)
{
    siginfo_t info = {0};
    waitid(P_PID, (id_t)state.command.pid, &info, WSTOPPED | WNOHANG | WNOWAIT);
    return info.si_status;
}

static void check_for_exit(uint64_t now_ns)
{
    if (!state.command.pid || !command_has_exited())
        return;
    state.command.pid = 0;
    const struct arrival *last = &state.last;
    if ((last->number == SIGINT || last->number == SIGTERM) && now_ns - last->time_ns < ENDED_BY_SIGNAL_NS &&
        !seen.count)
        count_request(last);
}

static void suspend(void)
{
    sigset_t pending;
    if (sigpending(&pending) || sigismember(&pending, SIGCONT))
        return;
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    /* From here on, a SIGCONT discards the pending signal. One that came just before has to do so too. */
    if (state.command.pid && !command_suspended_by())
        signal(SIGTSTP, SIG_IGN);
    change_mask(SIG_UNBLOCK, SIGTSTP);
    change_mask(SIG_BLOCK, SIGTSTP);
    install(SIGTSTP);
}

/* The shell takes the terminal back as soon as kfdprof is suspended. So the command must be suspended first,
 * and it may refuse. A command that reads Ctrl-Z as a key suspends only itself, but a shell that has made
 * kfdprof the leader of a job is waiting to see that. */
static void suspend_with_command(void)
{
    const int number = state.command.pid ? command_suspended_by() : 0;
    if (number && (state.wants_suspension || (number == SIGTSTP && getpgrp() == getpid())))
        suspend();
}

/* The command may still need its terminal, and a container or a service would end together with kfdprof. */
static void crash(int number)
{
    answer_fd = -1;
    if (state.command.pid)
        write_if_ready(STDERR_FILENO, "kfdprof: crashed, so there is no report. Waiting for the command.\n");
    sigset_t none;
    sigemptyset(&none);
    while (state.command.pid)
        sigsuspend(&none);
    signal(number, SIG_DFL);
    raise(number);
}

static bool is_from_process(const siginfo_t *info)
{
    return info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL;
}

static void pass_on(const siginfo_t *info)
{
    /* What the command sends to its parent is not meant for itself. */
    if (state.command.pid && !(is_from_process(info) && info->si_pid == state.command.pid))
        state.command.pass_on(state.command.self, info);
}

static void on_ending_signal(const siginfo_t *info, uint64_t now_ns)
{
    const int number = info->si_signo;
    const struct arrival arrival = {now_ns, number, signals_is_from_key(number, info->si_code)};
    const bool is_sent = is_from_process(info) && info->si_pid != getpid();
    if (kind_of(number) == SIGNAL_FAULT && !is_sent) {
        crash(number);
    } else if (!state.command.pid || (number == SIGXCPU && !is_sent)) {
        /* The kernel's SIGXCPU is about kfdprof's own CPU time. */
        request_stop(arrival);
    } else {
        state.last = arrival;
        pass_on(info);
    }
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    const int code = errno;
    const uint64_t now_ns = procfs_boot_ns();
    if (number == SIGCHLD) {
        check_for_exit(now_ns);
        suspend_with_command();
    } else if (number == SIGTSTP && !state.command.pid) {
        suspend();
    } else if (number == SIGTSTP) {
        state.wants_suspension = true;
        pass_on(info);
        suspend_with_command();
    } else if (number == SIGCONT) {
        state.wants_suspension = false;
        pass_on(info);
    } else {
        on_ending_signal(info, now_ns);
    }
    errno = code;
}

void signals_ignore_write_faults(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static bool should_catch(int number)
{
    /* A command inherits an ignored signal, but it may install a handler for it. */
    if (state.command.pid)
        return kind_of(number) != SIGNAL_OTHER || number == SIGCHLD || number == SIGTSTP || number == SIGCONT;
    return kind_of(number) == SIGNAL_ENDS && !sigismember(&state.ignored_at_start, number);
}

void signals_catch(void)
{
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    sigemptyset(&state.ignored_at_start);
    for (int number = 1; number <= SIGRTMAX; number++) {
        /* A script's background job starts with SIGINT ignored, and scripts stop kfdprof with that signal. */
        if (number != SIGINT && number != SIGTERM && is_ignored(number))
            sigaddset(&state.ignored_at_start, number);
        if (should_catch(number)) {
            install(number);
            sigdelset(&mask, number);
        }
    }
    check_for_exit(procfs_boot_ns());
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

void signals_catch_live(struct signalled_command command)
{
    static char crash_stack[CRASH_STACK_BYTES];
    if (command.pid)
        sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof(crash_stack)}, NULL);
    state.command = command;
    /* It is a copy, because `top` holds standard error back. */
    answer_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    state.answers_on_terminal = isatty(answer_fd);
    signals_catch();
}

void signals_stop_answering(void)
{
    const int fd = answer_fd;
    answer_fd = -1;
    if (fd >= 0)
        close(fd);
}

struct interruption signals_seen(void)
{
    const int count = seen.count;
    return (struct interruption){count, count ? seen.number : 0};
}
