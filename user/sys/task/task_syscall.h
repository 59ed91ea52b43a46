/* Reads from /proc which ioctl a thread is asleep in and since when, without stopping or signalling it. */
#pragma once

#include "sys/deadline.h"

struct task_syscall {
    uint32_t fd;
    uint32_t cmd;
    uint64_t arg;
};

/* The scheduler's clock on each CPU that has been read so far. A zeroed struct is empty. */
struct cpu_clocks {
    struct cpu_clock {
        uint32_t cpu;
        uint64_t scheduler_ns;
        uint64_t boot_ns;
    } * items;
    size_t count;
};

enum task_place {
    TASK_UNKNOWN, /* /proc cannot be read */
    TASK_RUNNING,
    TASK_IN_IOCTL,
    TASK_ELSEWHERE,
};

struct syscall_read {
    struct guard guard;
    uint32_t tid;
    enum task_place place;
    struct task_syscall call; /* with TASK_IN_IOCTL */
};

/* When a thread last ran, by the scheduler's clock of its CPU. */
struct last_run {
    uint64_t scheduler_ns; /* 0 if that is unknown */
    uint64_t start_ns;     /* of the thread */
    uint32_t cpu;
};

/* Parses /proc/PID/task/TID/syscall; false unless it shows an ioctl. */
bool task_syscall_parse(const char *text, struct task_syscall *call);
void task_syscalls_read(struct syscall_read *reads, size_t count);
/* Whether the thread was asleep in an ioctl with this command and argument. */
bool syscall_read_is(const struct syscall_read *read, uint32_t cmd, uint64_t arg);
/* The low 32 bits of the thread's count of context switches, or 0. */
uint32_t task_switches(uint32_t pid, uint32_t tid);
/* A lower bound on a sleep, from its length on the scheduler's clock and the thread's age on the boot clock.
 */
uint64_t task_min_sleep_ns(uint64_t asleep_ns, uint64_t age_ns);
struct last_run task_last_run(uint32_t pid, uint32_t tid);
/* Returns a time on CLOCK_BOOTTIME since which the thread has not run. If that is unknown, returns now. */
uint64_t task_asleep_since(struct cpu_clocks *clocks, struct last_run run);
