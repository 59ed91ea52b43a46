/* Steps that shape the process's life, and gates with which a test keeps in step with it. */
#include "kfd.h"
#include "steps.h"
#include "util.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool stop_burning;

static pid_t must_fork(void)
{
    pid_t pid = fork();
    if (pid < 0)
        err(1, "fork");
    return pid;
}

static int reap(pid_t pid)
{
    int status = 0;
    if (waitpid(pid, &status, 0) < 0)
        err(1, "waitpid");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void get_versions(uint64_t calls)
{
    while (calls--)
        kfd_call(AMDKFD_IOC_GET_VERSION, &(struct kfd_ioctl_get_version_args){0});
}

static void spawn(const struct invocation *step)
{
    uint64_t calls = argument(step, 1, 1);
    for (uint64_t left = argument(step, 0, 0); left; left--) {
        pid_t pid = must_fork();
        if (pid == 0) {
            kfd_close();
            get_versions(calls);
            _exit(0);
        }
        if (reap(pid))
            errx(1, "a child failed");
    }
}

static int call_once(void *unused)
{
    (void)unused;
    get_versions(1);
    return 0;
}

/* Copying an address space is most of what a process costs an emulator, so these share their parent's. */
static void swarm(const struct invocation *step)
{
    static _Alignas(16) char stack[1 << 16];
    kfd_fd();
    for (uint64_t left = argument(step, 0, 0); left; left--) {
        pid_t pid = clone(call_once, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
        if (pid < 0 || reap(pid))
            errx(1, "a child failed");
    }
}

static void crowd(const struct invocation *step)
{
    uint64_t calls = argument(step, 1, 1);
    for (uint64_t left = argument(step, 0, 0); left; left--) {
        int done[2];
        char byte = 0;
        if (pipe(done))
            err(1, "pipe");
        if (must_fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            kfd_close();
            get_versions(calls);
            if (write(done[1], &byte, 1) == 1)
                pause();
            _exit(0);
        }
        close(done[1]);
        if (read(done[0], &byte, 1) != 1)
            errx(1, "a child failed");
        close(done[0]);
    }
}

static void ebadf(const struct invocation *step)
{
    kfd_fd();
    pid_t pid = must_fork();
    if (pid == 0) {
        get_versions(argument(step, 0, 1));
        _exit(0);
    }
    printf("child %d\n", pid);
    reap(pid);
}

static void continue_in_child(const struct invocation *step)
{
    (void)step;
    pid_t pid = must_fork();
    if (pid)
        exit(reap(pid));
    kfd_close();
}

static void exec(const struct invocation *step)
{
    char self[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        err(1, "/proc/self/exe");
    kfd_counts_print();
    sigset_t early;
    sigemptyset(&early);
    sigaddset(&early, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &early, NULL);
    *step->position = step->text ? (char *)step->text : self;
    execvp(*step->position, step->position);
    err(1, "%s", *step->position);
}

static void *exec_in_thread(void *step)
{
    exec(step);
    return NULL;
}

static void thread_exec(const struct invocation *step)
{
    pthread_join(start_thread(exec_in_thread, (void *)step), NULL);
}

static void set_name(const struct invocation *step)
{
    prctl(PR_SET_NAME, step->text);
}

static void *burn_until_stopped(void *unused)
{
    while (!stop_burning)
        continue;
    return unused;
}

static void burn(const struct invocation *step)
{
    stop_burning = false;
    pthread_t thread = start_thread(burn_until_stopped, NULL);
    if (step->text)
        sleep_us(argument(step, 0, 0) * 1000);
    else
        await_signal();
    stop_burning = true;
    pthread_join(thread, NULL);
}

static void ready(const struct invocation *step)
{
    if (!step->text) {
        printf("ready %d\n", getpid());
        return;
    }
    char draft[PATH_MAX];
    snprintf(draft, sizeof(draft), "%s.draft", step->text);
    FILE *file = fopen(draft, "we");
    if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) || rename(draft, step->text))
        err(1, "%s", step->text);
}

static void await(const struct invocation *step)
{
    if (!step->text)
        await_signal();
    while (step->text && access(step->text, F_OK))
        sleep_us(10000);
}

static void sleep_step(const struct invocation *step)
{
    sleep_us(argument(step, 0, 0) * 1000);
}

static void open_step(const struct invocation *step)
{
    (void)step;
    kfd_fd();
}

static void close_step(const struct invocation *step)
{
    (void)step;
    kfd_close();
}

static void exit_step(const struct invocation *step)
{
    kfd_counts_print();
    exit((int)argument(step, 0, 0));
}

static void kill_step(const struct invocation *step)
{
    kfd_counts_print();
    kill(getpid(), (int)argument(step, 0, SIGKILL));
}

const struct step process_steps[] = {
    {"spawn", "=N[,CALLS]", "N children in turn: each opens, calls GET_VERSION and exits", 1, spawn},
    {"swarm", "=N", "N children in turn, but quicker: each one's GET_VERSION gets EBADF", 1, swarm},
    {"crowd", "=N[,CALLS]", "as spawn, but they stay until this process ends", 1, crowd},
    {"ebadf", "[=CALLS]", "a child uses the inherited descriptor; prints `child PID`", 0, ebadf},
    {"fork", "", "a child runs the remaining steps", 0, continue_in_child},
    {"exec", "[=PROGRAM]", "print the counts, then exec kfdload or PROGRAM with the rest", 0, exec},
    {"thread-exec", "[=PROGRAM]", "the same from a thread that is not the main one", 0, thread_exec},
    {"name", "=BYTES", "set the process's name", 1, set_name},
    {"burn", "[=MS]", "a thread spins without calls, for MS or until a signal", 0, burn},
    {"ready", "[=FILE]", "print `ready PID`, or put the PID in FILE atomically", 0, ready},
    {"await", "[=FILE]", "wait for a signal, or until FILE exists", 0, await},
    {"sleep", "=MS", "sleep outside the driver", 1, sleep_step},
    {"open", "", "open /dev/kfd now", 0, open_step},
    {"close", "", "close it; the next call opens it again", 0, close_step},
    {"exit", "[=STATUS]", "print the counts and exit", 0, exit_step},
    {"kill", "[=SIGNAL]", "print the counts and kill itself, sleepers and all", 0, kill_step},
    {0},
};
