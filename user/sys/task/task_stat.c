#include "sys/task/task_stat.h"

#include "base/mem.h"
#include "sys/procfs.h"

bool task_stat_parse(const char *text, struct task_stat *stat)
{
    enum field {
        PARENT = 4,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        THREADS = 20,
        START = 22,
        CPU = 39,
    };
    /* The name may hold anything, parentheses too. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open || strlen(close) < 4)
        return false;
    *stat = (struct task_stat){.state = close[2]};
    memcpy(stat->comm, open + 1, MIN((size_t)(close - open - 1), sizeof(stat->comm) - 1));
    uint64_t values[CPU + 1];
    const char *at = close + 3;
    for (int field = PARENT; field <= CPU; field++) {
        char *end;
        values[field] = strtoull(at, &end, 10);
        if (end == at)
            return false;
        at = end;
    }
    stat->parent_pid = (uint32_t)values[PARENT];
    stat->threads = (uint32_t)values[THREADS];
    stat->cpu = (uint32_t)values[CPU];
    stat->cpu_ns = (values[USER_TIME] + values[SYSTEM_TIME]) * procfs_tick_ns();
    stat->user_ns = values[USER_TIME] * procfs_tick_ns();
    stat->start_ns = values[START] * procfs_tick_ns();
    return true;
}

static void read_stat(void *item)
{
    struct stat_read *read = item;
    const uint32_t pid = read->guard.pid;
    struct buf text = {0};
    read->is_found = (read->tid ? procfs_read(&text, "/proc/%u/task/%u/stat", pid, read->tid)
                                : procfs_read(&text, "/proc/%u/stat", pid)) &&
                     task_stat_parse(text.data, &read->stat);
    buf_free(&text);
}

void task_stats_read(struct stat_read *reads, size_t count)
{
    static const struct guarded_read how = {LOCK_EXEC, sizeof(*reads), read_stat, NULL};
    deadline_read(&how, reads, count);
}

bool stat_read_is_same(const struct stat_read *read, uint64_t start_ns)
{
    return read->guard.is_blocked || (read->is_found && !task_has_exited(&read->stat) &&
                                      read->stat.start_ns / procfs_tick_ns() == start_ns / procfs_tick_ns());
}

bool task_stat_read(uint32_t pid, uint32_t tid, struct task_stat *stat)
{
    struct stat_read read = {.guard.pid = pid, .tid = tid};
    task_stats_read(&read, 1);
    *stat = read.stat;
    return read.is_found;
}

bool task_lives(uint32_t pid, struct task_stat *stat)
{
    return task_stat_read(pid, 0, stat) && !task_has_exited(stat);
}

bool task_is_same(uint32_t pid, uint64_t start_ns)
{
    struct stat_read read = {.guard.pid = pid};
    task_stats_read(&read, 1);
    return stat_read_is_same(&read, start_ns);
}

uint32_t task_living_thread(uint32_t pid)
{
    struct task_stat stat;
    if (!task_stat_read(pid, 0, &stat) || stat.state != 'Z')
        return pid;
    const struct id_list threads = procfs_list("", "/proc/%u/task", pid);
    uint32_t tid = pid;
    for (size_t i = 0; i < threads.count && tid == pid; i++)
        tid = threads.ids[i];
    free(threads.ids);
    return tid;
}

bool task_status_read(uint32_t pid, struct task_stat *stat)
{
    struct buf text = {0};
    procfs_read(&text, "/proc/%u/status", pid);
    const char *state = procfs_value(text.data, "State");
    const char *parent = procfs_value(text.data, "PPid");
    const char *threads = procfs_value(text.data, "Threads");
    const bool is_found = state && parent && threads;
    if (is_found)
        *stat = (struct task_stat){.state = *state,
                                   .parent_pid = (uint32_t)strtoul(parent, NULL, 10),
                                   .threads = (uint32_t)strtoul(threads, NULL, 10)};
    buf_free(&text);
    return is_found;
}

bool task_has_exited(const struct task_stat *stat)
{
    return strchr("ZX", stat->state) && stat->threads <= 1;
}

uint32_t task_innermost_id(uint32_t id)
{
    struct buf status = {0};
    const char *at = procfs_read(&status, "/proc/%u/status", id) ? procfs_value(status.data, "NSpid") : NULL;
    for (char *end; at && *at != '\n' && *at; at = end > at ? end : NULL)
        id = (uint32_t)strtoul(at, &end, 10);
    buf_free(&status);
    return id;
}
