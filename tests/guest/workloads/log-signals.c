/* usage: log-signals LOG COMMAND...
 * Appends the name of each signal that it gets to LOG, after a first line with its PID and its parent's.
 * SIGRTMIN is logged as "mark". At SIGRTMAX it executes COMMAND, as a job's shutdown. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const int logged[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGABRT};

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: log-signals LOG COMMAND...");
    const int file = open(argv[1], O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        err(1, "%s", argv[1]);
    sigset_t wanted;
    sigemptyset(&wanted);
    for (size_t i = 0; i < sizeof(logged) / sizeof(*logged); i++)
        sigaddset(&wanted, logged[i]);
    sigaddset(&wanted, SIGRTMIN);
    sigaddset(&wanted, SIGRTMAX);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    dprintf(file, "%d %d\n", getpid(), getppid());
    for (int number; sigwait(&wanted, &number) == 0 && number != SIGRTMAX;)
        dprintf(file, "%s\n", number == SIGRTMIN ? "mark" : sigabbrev_np(number));
    execvp(argv[2], argv + 2);
    err(1, "%s", argv[2]);
}
