/* Reads the name, state and start of processes and threads, without hanging on one that is stuck. */
#pragma once

#include "sys/deadline.h"

struct task_stat {
    char comm[16];
    char state;
    uint32_t parent_pid;
    uint32_t threads;
    uint32_t cpu; /* where it last ran */
    uint64_t cpu_ns;
    uint64_t user_ns;  /* the part of that in user space */
    uint64_t start_ns; /* rounded down to a clock tick */
};

/* A thread, or with `tid` 0 the whole process. */
struct stat_read {
    struct guard guard;
    uint32_t tid;
    bool is_found;
    struct task_stat stat;
};

bool task_stat_parse(const char *text, struct task_stat *stat);
void task_stats_read(struct stat_read *reads, size_t count);
/* Another process may have the PID by now, so this compares the start too. A process whose file blocks is
 * taken to be the same. */
bool stat_read_is_same(const struct stat_read *read, uint64_t start_ns);

/* Each of these starts a thread. For many tasks, use task_stats_read. */
bool task_stat_read(uint32_t pid, uint32_t tid, struct task_stat *stat);
/* Returns false for a missing process, and for a zombie whose threads have all exited. */
bool task_lives(uint32_t pid, struct task_stat *stat);
bool task_is_same(uint32_t pid, uint64_t start_ns);
/* Returns the PID, or another thread if the main thread has exited. Only that shows the address space. */
uint32_t task_living_thread(uint32_t pid);

/* Fills in only the state, the parent and the threads, from a file that cannot block. */
bool task_status_read(uint32_t pid, struct task_stat *stat);
bool task_has_exited(const struct task_stat *stat);
/* The id that a process or a thread has in its own PID namespace, or `id` if that is unknown. */
uint32_t task_innermost_id(uint32_t id);
