#include "tool.h"

#include "util.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG "tool.log"

static void read_start(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

static bool is_in_event_loop(pid_t tool)
{
    static const long waits[] = {
#ifdef SYS_poll
        SYS_poll, SYS_epoll_wait,
#endif
        SYS_ppoll, SYS_epoll_pwait};
    char path[64];
    char text[32];
    snprintf(path, sizeof(path), "/proc/%d/syscall", tool);
    read_start(path, text, sizeof(text));
    for (size_t i = 0; i < LENGTH(waits); i++)
        if (strtol(text, NULL, 10) == waits[i])
            return true;
    return false;
}

static bool has_printed(const char *wanted)
{
    char text[16384];
    read_start(LOG, text, sizeof(text));
    return strstr(text, wanted);
}

static void require_running(pid_t tool)
{
    if (waitpid(tool, NULL, WNOHANG))
        errx(1, "the tool ended too early");
}

pid_t tool_start(char **argv, const char *ready)
{
    int log = open(LOG, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    pid_t tool = log < 0 ? -1 : fork();
    if (tool < 0)
        err(1, "cannot start %s", argv[0]);
    if (tool == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        execvp(argv[0], argv);
        err(127, "%s", argv[0]);
    }
    close(log);
    while (*ready ? !has_printed(ready) : !is_in_event_loop(tool)) {
        require_running(tool);
        sleep_us(5000);
    }
    return tool;
}

uint64_t tool_cpu_ns(pid_t tool)
{
    clockid_t clock = 0;
    if (clock_getcpuclockid(tool, &clock))
        errx(1, "cannot read the tool's CPU time");
    return clock_ns(clock);
}

void tool_stop(pid_t tool)
{
    int status = 0;
    require_running(tool);
    kill(tool, SIGINT);
    waitpid(tool, &status, 0);
    if (WIFSIGNALED(status) ? WTERMSIG(status) != SIGINT : WEXITSTATUS(status) != 0)
        errx(1, "the tool failed, with wait status 0x%x", status);
}
