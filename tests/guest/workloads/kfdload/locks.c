/* Steps with which a thread that blocks in the driver comes to block others too, as in a hung job. */
#include "kfd.h"
#include "steps.h"
#include "util.h"

#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *map_again_and_again(void *unused)
{
    prctl(PR_SET_NAME, "mapper");
    for (;;) {
        munmap(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
        sleep_us(20000);
    }
    return unused;
}

/* Once a thread waits to write the mmap lock, every reader waits too. */
static void mapper(const struct invocation *step)
{
    (void)step;
    /* A cgroup over its memory.high does not slow the allocation of huge pages. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    start_thread(map_again_and_again, NULL);
}

static int exec_at_signal(void *unused)
{
    (void)unused;
    await_signal();
    kfd_call(AMDKFD_IOC_GET_VERSION, &(struct kfd_ioctl_get_version_args){0});
    execl("/bin/true", "true", NULL);
    return 1;
}

static void exec_child(const struct invocation *step)
{
    (void)step;
    static _Alignas(16) char stack[1 << 16];
    /* Before Linux 6.4 every page fault takes the mmap lock, and the child would block before its exec. */
    if (mlockall(MCL_CURRENT))
        err(1, "mlockall");
    const pid_t pid = clone(exec_at_signal, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL);
    if (pid < 0)
        err(1, "clone");
    printf("exec-child %d\n", pid);
    fflush(stdout);
}

const struct step lock_steps[] = {
    {"mapper", "", "start a thread that keeps calling mmap", 0, mapper},
    {"exec-child", "", "a child shares the memory, calls and execs at a signal; prints `exec-child PID`", 0,
     exec_child},
    {0},
};
