/* Requests to stop, and writes to a stalled pipe. Each test runs in a child, because the handlers' state
 * lasts for the life of a process. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/write.h"
#include "sys/signals.h"

/* Returns the exit status of a child that returns the function's result. */
static int in_child(int (*function)(void))
{
    const pid_t pid = fork();
    if (pid == 0)
        _exit(function());
    int status = 0;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void pause_past_copies(void)
{
    nanosleep(&(struct timespec){.tv_nsec = SIGNALS_COPY_NS}, NULL);
}

/* Both are pending before either is handled. */
static int count_two_at_once(void)
{
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGTERM);
    sigaddset(&both, SIGINT);
    signals_catch();
    sigprocmask(SIG_BLOCK, &both, NULL);
    raise(SIGTERM);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &both, NULL);
    return signals_seen().count;
}

static void signals_that_arrive_together_are_one_request(void **state)
{
    (void)state;
    assert_int_equal(in_child(count_two_at_once), 1);
}

static int count_two_apart(void)
{
    signals_catch();
    raise(SIGUSR2);
    pause_past_copies();
    raise(SIGTERM);
    return signals_seen().number == SIGUSR2 ? signals_seen().count : 0;
}

static void a_later_signal_is_a_second_request(void **state)
{
    (void)state;
    assert_int_equal(in_child(count_two_apart), 2);
}

static int first_request_of_a_background_job(void)
{
    signal(SIGHUP, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signals_catch();
    raise(SIGHUP);
    raise(SIGINT);
    return signals_seen().number;
}

static void an_ignored_hang_up_stays_ignored_but_sigint_does_not(void **state)
{
    (void)state;
    assert_int_equal(in_child(first_request_of_a_background_job), SIGINT);
}

/* SIGALRM arrives again and again, as when Ctrl-C is held down. */
static int write_to_a_stalled_pipe(int flags)
{
    static const char bytes[1 << 20];
    const struct timeval period = {.tv_usec = 20000};
    int ends[2];
    if (pipe2(ends, flags))
        return 0;
    signals_catch();
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    const int status = write_fully(ends[1], bytes, sizeof(bytes));
    return signals_seen().count == 2 ? -status : 0;
}

static int write_blocking(void)
{
    return write_to_a_stalled_pipe(0);
}

static int write_without_blocking(void)
{
    return write_to_a_stalled_pipe(O_NONBLOCK);
}

static void only_the_second_request_ends_a_write_to_a_stalled_pipe(void **state)
{
    (void)state;
    assert_int_equal(in_child(write_blocking), EINTR);
    assert_int_equal(in_child(write_without_blocking), EINTR);
}

/* The command exits when its input closes. */
static void end_command(void *self, const siginfo_t *signal)
{
    (void)signal;
    close(*(int *)self);
}

static _Noreturn void crash_with_a_command(int messages)
{
    int ends[2];
    char byte;
    const pid_t command = pipe(ends) ? -1 : fork();
    if (command == 0)
        _exit(close(ends[1]) || read(ends[0], &byte, 1));
    dup2(messages, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signals_catch_live((struct signalled_command){command, end_command, &ends[1]});
    abort();
}

static void a_crash_waits_for_the_command_and_still_passes_signals_on(void **state)
{
    (void)state;
    int messages[2];
    assert_int_equal(pipe(messages), 0);
    const pid_t pid = fork();
    if (pid == 0)
        crash_with_a_command(messages[1]);
    close(messages[1]);
    char text[256] = "";
    assert_true(read(messages[0], text, sizeof(text) - 1) > 0);
    assert_non_null(strstr(text, "Waiting for the command"));
    int status = 0;
    assert_int_equal(waitpid(pid, &status, WNOHANG), 0);
    kill(pid, SIGTERM);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    close(messages[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signals_that_arrive_together_are_one_request),
        cmocka_unit_test(a_later_signal_is_a_second_request),
        cmocka_unit_test(an_ignored_hang_up_stays_ignored_but_sigint_does_not),
        cmocka_unit_test(only_the_second_request_ends_a_write_to_a_stalled_pipe),
        cmocka_unit_test(a_crash_waits_for_the_command_and_still_passes_signals_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
