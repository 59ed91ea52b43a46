/* Reads from /proc which ioctl a thread is asleep in and since when, without stopping or signalling it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* Parses /proc/PID/task/TID/syscall; false unless it shows an ioctl. */
bool task_syscall_parse(const char *text, struct task_syscall *call);
bool task_syscall_read(uint32_t pid, uint32_t tid, struct task_syscall *call);

enum task_place {
    TASK_UNKNOWN, /* it is running, or /proc cannot be read */
    TASK_IN_CALL,
    TASK_ELSEWHERE,
};

/* Whether the thread is asleep in an ioctl with the command and argument of `call`. */
enum task_place task_place(uint32_t pid, uint32_t tid, struct task_syscall call);
/* The low 32 bits of the thread's count of context switches, or 0. */
uint32_t task_switches(uint32_t pid, uint32_t tid);
/* A lower bound on a sleep, from its length on the scheduler's clock and the thread's age on the boot clock.
 */
uint64_t task_min_sleep_ns(uint64_t asleep_ns, uint64_t age_ns);
/* Returns a time on CLOCK_BOOTTIME since which the thread has not run. If that is unknown, returns now. */
uint64_t task_asleep_since(struct cpu_clocks *clocks, uint32_t pid, uint32_t tid);
