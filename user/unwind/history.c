#include "unwind/history.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/mem.h"

enum {
    /* A JIT compiler can map code without limit. Mappings that are dropped here are still in /proc while the
     * process lives. */
    MAX_CHANGES = 4096,
    MAX_ANCESTORS = 16,
};

static struct process_log *find_log(const struct history *history, uint32_t pid)
{
    struct process_log *log;
    HASH_FIND(hh, history->logs, &pid, sizeof(pid), log);
    return log;
}

struct process_log *history_log(struct history *history, uint32_t pid)
{
    struct process_log *log = find_log(history, pid);
    if (!log) {
        log = mem_alloc(1, sizeof(*log));
        log->pid = pid;
        HASH_ADD(hh, history->logs, pid, sizeof(pid), log);
    }
    return log;
}

static void drop_oldest(struct process_log *log, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(log->changes[i].mapping.path);
    log->count -= count;
    if (log->count)
        memmove(log->changes, log->changes + count, log->count * sizeof(*log->changes));
}

static void free_log(struct process_log *log)
{
    drop_oldest(log, log->count);
    free(log->changes);
    free(log);
}

void history_free(struct history *history)
{
    HASH_DRAIN(history->logs, log)
        free_log(log);
}

void history_add(void *self, const struct change *change)
{
    struct history *history = self;
    const uint64_t time_ns = change->mapping.time_ns;
    if (change->kind == CHANGE_LOST) {
        history->lost_ns = MAX(history->lost_ns, time_ns);
        return;
    }
    /* A process outside this PID namespace has no PID here. */
    if (!change->pid)
        return;
    if (history->observe)
        history->observe(history->observer, change);
    struct process_log *log = history_log(history, change->pid);
    if (log->count == MAX_CHANGES)
        drop_oldest(log, MAX_CHANGES / 2);
    struct change *slot = MEM_PUSH(log->changes, log->count);
    for (; slot > log->changes && slot[-1].mapping.time_ns > time_ns; slot--)
        *slot = slot[-1];
    *slot = *change;
    slot->mapping.path = change->mapping.path ? mem_string(change->mapping.path) : NULL;
    log->latest_ns = MAX(log->latest_ns, time_ns);
    log->gone = false;
    log->revision++;
}

static bool replaces(const struct change *change, uint64_t address)
{
    return change->kind != CHANGE_MAP || mapping_covers(&change->mapping, address);
}

static const struct change *last_change(const struct process_log *log, uint64_t address, uint64_t time_ns)
{
    for (size_t i = log ? log->count : 0; i--;) {
        if (log->changes[i].mapping.time_ns <= time_ns && replaces(&log->changes[i], address))
            return &log->changes[i];
    }
    return NULL;
}

const struct mapping *history_find(const struct history *history, uint32_t pid, uint64_t address,
                                   uint64_t time_ns)
{
    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        const struct change *change = last_change(find_log(history, pid), address, time_ns);
        if (!change || change->kind == CHANGE_EXEC)
            break;
        if (change->kind == CHANGE_MAP)
            return &change->mapping;
        pid = change->parent_pid;
        time_ns = change->mapping.time_ns;
    }
    return NULL;
}

bool log_changed_since(const struct process_log *log, uint64_t address, uint64_t time_ns)
{
    const struct change *change = last_change(log, address, UINT64_MAX);
    return change && change->mapping.time_ns > time_ns;
}

uint32_t history_parent(const struct history *history, uint32_t pid)
{
    const struct process_log *log = find_log(history, pid);
    for (size_t i = log ? log->count : 0; i--;) {
        if (log->changes[i].kind == CHANGE_FORK)
            return log->changes[i].parent_pid;
    }
    return 0;
}

static bool is_gone(uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%u", pid);
    return access(path, F_OK) && errno == ENOENT;
}

void history_sweep(struct history *history)
{
    HASH_DRAIN(history->logs, log) {
        if (log->gone && !log->holders) {
            free_log(log);
        } else {
            log->gone = is_gone(log->pid);
            HASH_ADD(hh, history->logs, pid, sizeof(log->pid), log);
        }
    }
}
