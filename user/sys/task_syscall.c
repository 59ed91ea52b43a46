#include "sys/task_syscall.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"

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

bool task_syscall_read(uint32_t pid, uint32_t tid, struct task_syscall *call)
{
    struct buf text = {0};
    const bool found =
        procfs_read(&text, "/proc/%u/task/%u/syscall", pid, tid) && task_syscall_parse(text.data, call);
    buf_free(&text);
    return found;
}

enum task_place task_place(uint32_t pid, uint32_t tid, struct task_syscall call)
{
    struct buf text = {0};
    struct task_syscall now;
    enum task_place place = TASK_UNKNOWN;
    if (procfs_read(&text, "/proc/%u/task/%u/syscall", pid, tid) && text.size &&
        !strstr(text.data, "running"))
        place = task_syscall_parse(text.data, &now) && now.cmd == call.cmd && now.arg == call.arg
                    ? TASK_IN_CALL
                    : TASK_ELSEWHERE;
    buf_free(&text);
    return place;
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

uint64_t task_asleep_since(struct cpu_clocks *clocks, uint32_t pid, uint32_t tid)
{
    struct task_stat stat;
    struct task_stat after;
    if (!procfs_stat(pid, tid, &stat))
        return procfs_boot_ns();
    const uint64_t ran = last_ran(pid, tid);
    const struct cpu_clock *clock = clock_of(clocks, stat.cpu);
    if (!ran || ran >= clock->scheduler_ns || !procfs_stat(pid, tid, &after) || after.cpu != stat.cpu)
        return procfs_boot_ns();
    const uint64_t age_ns = clock->boot_ns - MIN(stat.start_ns, clock->boot_ns);
    return clock->boot_ns - task_min_sleep_ns(clock->scheduler_ns - ran, age_ns);
}
