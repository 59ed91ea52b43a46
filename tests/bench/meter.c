/*
 * Measures the CPU time that a loop of calls takes, in the processes that make them and in a tracer beside
 * them.
 *
 * Usage: meter LOAD CALLS PROCESSES [READY-TEXT TOOL...]
 *
 * Among the tool's arguments, {worker} and {meter} stand for the PIDs of the first worker and of this
 * process. Every KFD call is made while the tool runs, and is printed for holding against its count. This
 * process makes only GET_VERSION calls, and the workers never do.
 */
#include "kfd.h"
#include "nesting.h"
#include "tool.h"
#include "util.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WARM_UP_CALLS = 20,
    SETTLE_US =
        1200000, /* long enough for a tool that flushes once a second to finish with what it was given */
};

struct target {
    int null;
    int zero;
    uint32_t event;
};

typedef void load_function(const struct target *);

/* Workers take one token from each gate, and answer on `done` with the CPU time that the phase took. */
struct pipes {
    int warm_up[2];
    int run[2];
    int done[2];
};

static void read_clocks(const struct target *target)
{
    (void)target;
    kfd_must(AMDKFD_IOC_GET_CLOCK_COUNTERS, &(struct kfd_ioctl_get_clock_counters_args){0});
}

static void poll_event(const struct target *target)
{
    if (kfd_wait_one(target->event, 0) != KFD_IOC_WAIT_RESULT_TIMEOUT)
        errx(1, "a polling wait failed");
}

static void read_clocks_seldom(const struct target *target)
{
    sleep_us(1000000);
    read_clocks(target);
}

static void get_pid(const struct target *target)
{
    (void)target;
    syscall(SYS_getpid);
}

static void read_byte(const struct target *target)
{
    if (read(target->zero, &(char){0}, 1) != 1)
        err(1, "read");
}

static void write_byte(const struct target *target)
{
    if (write(target->null, "", 1) != 1)
        err(1, "write");
}

static void other_ioctl(const struct target *target)
{
    ioctl(target->null, FIONREAD, &(int){0});
}

static void open_and_close(const struct target *target)
{
    (void)target;
    if (close(open("/dev/null", O_RDONLY | O_CLOEXEC)))
        err(1, "open");
}

static void open_missing(const struct target *target)
{
    (void)target;
    if (open("/dev/missing", O_RDONLY | O_CLOEXEC) >= 0)
        errx(1, "/dev/missing exists");
}

static void sleep_briefly(const struct target *target)
{
    (void)target;
    sleep_us(100);
}

static void fork_and_exit(const struct target *target)
{
    (void)target;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        err(1, "fork");
}

static load_function *find_load(const char *name)
{
    static const struct {
        const char *name;
        load_function *call;
    } loads[] = {
        {"clock", read_clocks},        {"poll", poll_event},           {"getpid", get_pid},
        {"read", read_byte},           {"write", write_byte},          {"ioctl", other_ioctl},
        {"fork", fork_and_exit},       {"seldom", read_clocks_seldom}, {"open", open_and_close},
        {"failed-open", open_missing}, {"sleep", sleep_briefly},       {"nested", read_clocks},
        {"python", read_clocks},
    };
    for (size_t i = 0; i < LENGTH(loads); i++)
        if (strcmp(loads[i].name, name) == 0)
            return loads[i].call;
    errx(2, "unknown load '%s'", name);
}

static uint64_t cpu_ns(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    long microseconds = (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000 +
                        children.ru_utime.tv_usec + children.ru_stime.tv_usec;
    return clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)microseconds * 1000;
}

static void send_word(int fd, uint64_t word)
{
    if (write(fd, &word, sizeof(word)) != sizeof(word))
        err(1, "write");
}

static uint64_t receive_word(int fd)
{
    uint64_t word = 0;
    if (read(fd, &word, sizeof(word)) != sizeof(word))
        errx(1, "a worker has failed");
    return word;
}

struct worker {
    const struct pipes *pipes;
    load_function *call;
    uint64_t calls;
};

static _Noreturn void work(const void *self)
{
    const struct worker *worker = self;
    const struct pipes *pipes = worker->pipes;
    load_function *call = worker->call;
    const uint64_t calls = worker->calls;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    receive_word(pipes->warm_up[0]);
    struct target target = {open("/dev/null", O_WRONLY), open("/dev/zero", O_RDONLY),
                            call == poll_event ? kfd_create_event(KFD_IOC_EVENT_SIGNAL, false) : 0};
    kfd_fd();
    for (int i = 0; i < WARM_UP_CALLS; i++)
        call(&target);
    send_word(pipes->done[1], 0);

    receive_word(pipes->run[0]);
    uint64_t start = cpu_ns();
    for (uint64_t i = 0; i < calls; i++)
        call(&target);
    send_word(pipes->done[1], cpu_ns() - start);
    close(pipes->done[1]);
    for (;;)
        pause();
}

/* Lets the workers through a gate one at a time, then lets the tool catch up. Returns the workers' CPU time.
 */
static uint64_t run_phase(int gate, int done, uint64_t workers)
{
    uint64_t total = 0;
    for (uint64_t i = 0; i < workers; i++) {
        send_word(gate, 0);
        total += receive_word(done);
    }
    sleep_us(SETTLE_US);
    return total;
}

static pid_t start_tool(char **argv, const char *ready, pid_t worker)
{
    static char worker_text[16];
    static char meter_text[16];
    snprintf(worker_text, sizeof(worker_text), "%d", worker);
    snprintf(meter_text, sizeof(meter_text), "%d", getpid());
    for (char **word = argv; *word; word++) {
        if (strcmp(*word, "{worker}") == 0)
            *word = worker_text;
        else if (strcmp(*word, "{meter}") == 0)
            *word = meter_text;
    }
    return tool_start(argv, ready);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc == 5)
        errx(2, "usage: meter LOAD CALLS PROCESSES [READY-TEXT TOOL...]");
    load_function *call = find_load(argv[1]);
    uint64_t calls = parse_number(argv[2]);
    uint64_t processes = parse_number(argv[3]);
    if (processes == 0 || calls < processes)
        errx(2, "each process needs at least one call");
    uint64_t calls_each = calls / processes;

    struct pipes pipes;
    if (pipe2(pipes.warm_up, O_CLOEXEC) || pipe2(pipes.run, O_CLOEXEC) || pipe2(pipes.done, O_CLOEXEC))
        err(1, "pipe");
    kfd_counts_init();
    pid_t first_worker = 0;
    for (uint64_t i = 0; i < processes; i++) {
        pid_t pid = fork();
        if (pid < 0)
            err(1, "fork");
        if (pid == 0)
            nest(argv[1], work, &(struct worker){&pipes, call, calls_each});
        first_worker = first_worker ? first_worker : pid;
    }
    close(pipes.done[1]);

    uint64_t launch_ns = clock_ns(CLOCK_MONOTONIC);
    pid_t tool = argc > 5 ? start_tool(&argv[5], argv[4], first_worker) : 0;
    if (tool)
        printf("start-time %lu\nstart-cpu %lu\n", clock_ns(CLOCK_MONOTONIC) - launch_ns, tool_cpu_ns(tool));
    for (int i = 0; i < WARM_UP_CALLS; i++)
        kfd_must(AMDKFD_IOC_GET_VERSION, &(struct kfd_ioctl_get_version_args){0});
    run_phase(pipes.warm_up[1], pipes.done[0], processes);
    uint64_t tool_before = tool ? tool_cpu_ns(tool) : 0;
    uint64_t caller_ns = run_phase(pipes.run[1], pipes.done[0], processes);
    uint64_t tool_ns = tool ? tool_cpu_ns(tool) - tool_before : 0;
    if (tool)
        tool_stop(tool);

    kfd_counts_print();
    printf("measured %lu %lu %lu\n", calls_each * processes, caller_ns, tool_ns);
    return 0;
}
