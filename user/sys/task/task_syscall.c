#include "sys/task/task_syscall.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"

bool task_syscall_parse(const char *text, struct task_syscall *call)
{
    uint64_t values[4];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        char *end;
        values[i] = strtoull(text, &end, 0);
        if (end == text)
            return false;
        text = end;
    }
    /* Callers' commands can be sign-extended. */
    *call = (struct task_syscall){(uint32_t)values[1], (uint32_t)values[2], values[3]};
    return values[0] == SYS_ioctl;
}

static void read_syscall(void *item)
{
    struct syscall_read *read = item;
    struct buf text = {0};
    if (procfs_read(&text, "/proc/%u/task/%u/syscall", read->guard.pid, read->tid) && text.size)
        read->place = strstr(text.data, "running")                 ? TASK_RUNNING
                      : task_syscall_parse(text.data, &read->call) ? TASK_IN_IOCTL
                                                                   : TASK_ELSEWHERE;
    buf_free(&text);
}

void task_syscalls_read(struct syscall_read *reads, size_t count)
{
    static const struct guarded_read how = {LOCK_EXEC, sizeof(*reads), read_syscall, NULL};
    for (size_t i = 0; i < count; i++)
        reads[i].place = TASK_UNKNOWN;
    deadline_read(&how, reads, count);
}

bool syscall_read_is(const struct syscall_read *read, uint32_t cmd, uint64_t arg)
{
    return read->place == TASK_IN_IOCTL && read->call.cmd == cmd && read->call.arg == arg;
}

uint32_t task_switches(uint32_t pid, uint32_t tid)
{
    static const char *const keys[] = {"voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"};
    struct buf text = {0};
    uint32_t switches = 0;
    const bool is_read = procfs_read(&text, "/proc/%u/task/%u/status", pid, tid);
    for (size_t i = 0; i < COUNT_OF(keys) && is_read; i++) {
        const char *value = procfs_value(text.data, keys[i]);
        switches += value ? (uint32_t)strtoull(value, NULL, 10) : 0;
    }
    buf_free(&text);
    return switches;
}

/* When the thread last ran, on its CPU's scheduler clock; 0 if the kernel does not say. */
static uint64_t last_ran(uint32_t pid, uint32_t tid)
{
    struct buf text = {0};
    uint64_t ns = 0;
    /* The first line has the thread's name, which could imitate the key. */
    const char *rule = procfs_read(&text, "/proc/%u/task/%u/sched", pid, tid)
                           ? strstr(text.data, "----------------------")
                           : NULL;
    const char *value = rule ? procfs_value(rule, "se.exec_start") : NULL;
    if (value) {
        char *point;
        ns = strtoull(value, &point, 10) * MILLISECOND;
        ns += *point == '.' ? strtoull(point + 1, NULL, 10) : 0;
    }
    buf_free(&text);
    return ns;
}

/* The scheduler's clock leaves out interrupts and stolen time, so it differs between CPUs. It can be read
 * only by running on that CPU. */
static const struct cpu_clock *clock_of(struct cpu_clocks *clocks, uint32_t cpu)
{
    for (size_t i = 0; i < clocks->count; i++) {
        if (clocks->items[i].cpu == cpu)
            return &clocks->items[i];
    }
    struct cpu_clock *clock = MEM_PUSH(clocks->items, clocks->count);
    clock->cpu = cpu;
    cpu_set_t before;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_getaffinity(0, sizeof(before), &before) == 0 &&
        sched_setaffinity(0, sizeof(only), &only) == 0) {
        clock->scheduler_ns = last_ran((uint32_t)getpid(), (uint32_t)getpid());
        clock->boot_ns = procfs_boot_ns();
        sched_setaffinity(0, sizeof(before), &before);
    }
    return clock;
}

/* NTP does not adjust the scheduler's clock, so it may run faster than the boot clock. A thread that fell
 * asleep as soon as it started then seems to have slept longer than it has lived. */
uint64_t task_min_sleep_ns(uint64_t asleep_ns, uint64_t age_ns)
{
    /* A difference of more than 5% means that the clock cannot be trusted. */
    if (asleep_ns > age_ns + age_ns / 20)
        return 0;
    const uint64_t max_ns = MIN(asleep_ns, age_ns);
    return max_ns - max_ns / 1000;
}

struct last_run task_last_run(uint32_t pid, uint32_t tid)
{
    struct task_stat before;
    struct task_stat after;
    if (!task_stat_read(pid, tid, &before))
        return (struct last_run){0};
    const uint64_t ran_ns = last_ran(pid, tid);
    const bool has_stayed = task_stat_read(pid, tid, &after) && after.cpu == before.cpu;
    return (struct last_run){has_stayed ? ran_ns : 0, before.start_ns, before.cpu};
}

uint64_t task_asleep_since(struct cpu_clocks *clocks, struct last_run run)
{
    const struct cpu_clock *clock = run.scheduler_ns ? clock_of(clocks, run.cpu) : NULL;
    if (!clock || run.scheduler_ns >= clock->scheduler_ns)
        return procfs_boot_ns();
    const uint64_t age_ns = clock->boot_ns - MIN(run.start_ns, clock->boot_ns);
    return clock->boot_ns - task_min_sleep_ns(clock->scheduler_ns - run.scheduler_ns, age_ns);
}
