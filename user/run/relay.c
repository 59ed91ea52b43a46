#include "run/relay.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "sys/procfs.h"
#include "sys/signals.h"

/* It must not contain "kfdprof", or `pkill kfdprof` would look like a signal to the whole group. */
#define RELAY_NAME "signal-relay"

enum {
    MAX_HELD = 256,
};

/* What kfdprof reports about one of its signals. */
struct signal_report {
    union sigval value;
    int number;
    int code;
    pid_t sender;
};

struct held_signal {
    struct signal_report report;
    uint64_t due_ns;
};

struct relay_process {
    pid_t kfdprof;
    pid_t command;
    pid_t group; /* kfdprof's */
    int channel;
    int signals;
    bool has_left_group;
    /* By signal: if it is not 0, the command has just got that signal, and reports of it are copies. */
    uint64_t copies_until_ns[NSIG];
    bool is_late[NSIG];                /* see await_late_copies */
    struct held_signal held[MAX_HELD]; /* the oldest first */
    size_t held_count;
};

static struct signal_report report_of(const siginfo_t *signal)
{
    struct signal_report report;
    memset(&report, 0, sizeof(report));
    report.value = signal->si_value;
    report.number = signal->si_signo;
    report.code = signal->si_code;
    report.sender = signal->si_pid;
    return report;
}

static void deliver(pid_t command, const struct signal_report *report)
{
    const int number = report->number;
    /* Some commands, such as `timeout`, make a group of their own. A shell would have given it the keys. */
    const bool is_for_job =
        signals_is_from_key(number, report->code) || number == SIGTSTP || number == SIGCONT;
    if (is_for_job && getpgid(command) == command)
        killpg(command, number);
    else if (report->code == SI_QUEUE)
        sigqueue(command, number, report->value);
    else
        kill(command, number);
}

static void drop_held(struct relay_process *relay, size_t index)
{
    relay->held_count--;
    memmove(&relay->held[index], &relay->held[index + 1], (relay->held_count - index) * sizeof(*relay->held));
}

static void deliver_oldest(struct relay_process *relay)
{
    deliver(relay->command, &relay->held[0].report);
    drop_held(relay, 0);
}

static void note_command_got(struct relay_process *relay, int number)
{
    relay->copies_until_ns[number] = procfs_boot_ns() + SIGNALS_COPY_NS;
    for (size_t i = relay->held_count; i--;) {
        if (relay->held[i].report.number == number)
            drop_held(relay, i);
    }
}

/* If the command is in another group, the relay leaves too. It then gets only what is sent to each process.
 */
static void read_own_signals(struct relay_process *relay)
{
    const bool command_has_left = getpgid(relay->command) != relay->group;
    const bool is_placed_alike = command_has_left == relay->has_left_group;
    if (!is_placed_alike && setpgid(0, command_has_left ? 0 : relay->group) == 0)
        relay->has_left_group = command_has_left;
    for (struct signalfd_siginfo got; read(relay->signals, &got, sizeof(got)) == sizeof(got);) {
        if (!is_placed_alike)
            continue;
        note_command_got(relay, (int)got.ssi_signo);
        /* The kernel discards a pending SIGTSTP at SIGCONT, so the relay may have missed one. */
        if (got.ssi_signo == SIGCONT)
            note_command_got(relay, SIGTSTP);
    }
}

/* `pkill -f kfdprof` signals both kfdprof and sudo, which repeats it. Two from one sender are two signals. */
static bool is_copy(const struct relay_process *relay, const struct signal_report *report)
{
    for (size_t i = 0; i < relay->held_count; i++) {
        const struct signal_report *held = &relay->held[i].report;
        if (held->number == report->number && held->sender != report->sender)
            return true;
    }
    return relay->copies_until_ns[report->number] != 0;
}

/* Returns false once kfdprof has closed the channel. */
static bool read_reports(struct relay_process *relay)
{
    struct signal_report report;
    ssize_t size;
    while ((size = recv(relay->channel, &report, sizeof(report), MSG_DONTWAIT)) == sizeof(report)) {
        if (is_copy(relay, &report))
            continue;
        if (relay->held_count == MAX_HELD)
            deliver_oldest(relay);
        relay->held[relay->held_count++] = (struct held_signal){report, procfs_boot_ns() + SIGNALS_COPY_NS};
    }
    return size < 0 && errno == EAGAIN;
}

static bool is_pending(pid_t pid, int number)
{
    struct buf status = {0};
    const char *mask =
        procfs_read(&status, "/proc/%d/status", pid) ? procfs_value(status.data, "ShdPnd") : NULL;
    const bool pending = mask && strtoull(mask, NULL, 16) >> (number - 1) & 1;
    buf_free(&status);
    return pending;
}

/* A suspended kfdprof reports its copy of a signal only when it continues, which can be hours later. A copy
 * is late only once its time is up. Until then it may be pending just because the relay ran first. */
static void await_late_copies(struct relay_process *relay, uint64_t now_ns)
{
    for (int number = 1; number < NSIG; number++) {
        const uint64_t until_ns = relay->copies_until_ns[number];
        if (!until_ns || (until_ns > now_ns && !relay->is_late[number]))
            continue;
        relay->is_late[number] = is_pending(relay->kfdprof, number);
        if (relay->is_late[number])
            relay->copies_until_ns[number] = now_ns + 2 * SIGNALS_COPY_NS;
    }
}

/* Does what was due at `now_ns`, and returns when to look again. The command's group is checked then too. */
static uint64_t do_what_is_due(struct relay_process *relay, uint64_t now_ns)
{
    while (relay->held_count && relay->held[0].due_ns <= now_ns)
        deliver_oldest(relay);
    uint64_t next_ns = MIN(now_ns + SIGNALS_COPY_NS, relay->held_count ? relay->held[0].due_ns : UINT64_MAX);
    for (int number = 1; number < NSIG; number++) {
        if (relay->copies_until_ns[number] <= now_ns)
            relay->copies_until_ns[number] = 0;
        else
            next_ns = MIN(next_ns, relay->copies_until_ns[number]);
    }
    return next_ns;
}

static void serve(struct relay_process *relay)
{
    for (;;) {
        /* The clock is read first, so that a delay of the relay itself makes nothing due too early. */
        const uint64_t now_ns = procfs_boot_ns();
        read_own_signals(relay);
        await_late_copies(relay, now_ns);
        if (!read_reports(relay))
            break;
        const uint64_t wait_ns = do_what_is_due(relay, now_ns) - now_ns;
        struct pollfd fds[] = {{.fd = relay->signals, .events = POLLIN},
                               {.fd = relay->channel, .events = POLLIN}};
        poll(fds, COUNT_OF(fds), (int)(wait_ns / MILLISECOND) + 1);
    }
    /* kfdprof was killed. */
    while (relay->held_count)
        deliver_oldest(relay);
}

/* `pkill -f` must find the relay if it finds the command, and not if it finds only kfdprof. So the command's
 * words stay in the command line, and kfdprof's are replaced. */
static void take_name(char *const *words)
{
    const size_t room = (size_t)(words[0] - program_invocation_name);
    memset(program_invocation_name, 0, room);
    snprintf(program_invocation_name, room, "%s", RELAY_NAME);
    prctl(PR_SET_NAME, RELAY_NAME, 0, 0, 0);
}

static _Noreturn void run_relay(struct relay_process *relay, const struct relayed_command *command)
{
    close(command->unshared_fd);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    take_name(command->words);
    /* Whoever may signal the command must be able to signal the relay. The real user decides that. */
    if (command->user && setresuid(command->user->uid, (uid_t)-1, (uid_t)-1))
        _exit(EXIT_FAILURE);
    serve(relay);
    _exit(EXIT_SUCCESS);
}

int relay_start(struct relay *relay, const struct relayed_command *command)
{
    *relay = (struct relay){.command = command->pid, .channel = -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return -errno;
    /* The relay has every signal blocked from its first instruction. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    struct relay_process process = {.kfdprof = getpid(),
                                    .command = command->pid,
                                    .group = getpgrp(),
                                    .channel = ends[1],
                                    .signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC)};
    const pid_t pid = process.signals < 0 ? -1 : fork();
    if (pid == 0) {
        close(ends[0]);
        run_relay(&process, command);
    }
    const int status = pid < 0 ? -errno : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (process.signals >= 0)
        close(process.signals);
    close(ends[1]);
    relay->channel = ends[0];
    relay->pid = MAX(pid, 0);
    return status;
}

void relay_pass_on(void *self, const siginfo_t *signal)
{
    const struct relay *relay = self;
    const struct signal_report report = report_of(signal);
    /* If someone has killed the relay, only a key is known to have reached the command already. */
    if (send(relay->channel, &report, sizeof(report), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
        !(signals_is_from_key(report.number, report.code) && getpgid(relay->command) == getpgrp()))
        deliver(relay->command, &report);
}

void relay_stop(struct relay *relay)
{
    /* With SIGCHLD ignored, a relay that has died is gone already, and its PID may be another's. */
    if (relay->pid && waitpid(relay->pid, NULL, WNOHANG) == 0) {
        kill(relay->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(relay->pid, NULL, 0));
    }
    if (relay->channel >= 0)
        close(relay->channel);
    *relay = (struct relay){.channel = -1};
}
