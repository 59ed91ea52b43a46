/* What was mapped where, and when, in every process that is alive or has just exited. A zeroed history is
 * empty. */
#pragma once

#include <uthash.h>

#include "unwind/watch.h"

/* The changes for one PID. If the PID was reused, a CHANGE_FORK separates its processes. */
struct process_log {
    uint32_t pid;
    uint32_t holders; /* the log is kept while this is not 0 */
    bool gone;
    uint64_t revision;
    uint64_t latest_ns;
    struct change *changes;
    size_t count;
    UT_hash_handle hh;
};

struct history {
    struct process_log *logs;
    uint64_t lost_ns; /* changes before this may be missing */
    /* If it is set, it sees each change of a process too. */
    void (*observe)(void *self, const struct change *change);
    void *observer;
};

void history_free(struct history *history);
/* A callback for watch_drain, whose `self` is the history. */
void history_add(void *self, const struct change *change);
/* Creates the log if there is none. */
struct process_log *history_log(struct history *history, uint32_t pid);
/* Returns the mapping at an address and time, which may be inherited from an ancestor. Returns null if its
 * creation was not seen. */
const struct mapping *history_find(const struct history *history, uint32_t pid, uint64_t address,
                                   uint64_t time_ns);
/* Whether what is at the address has been replaced after a time. */
bool log_changed_since(const struct process_log *log, uint64_t address, uint64_t time_ns);
/* The process's parent when it was forked, or 0 if that was not seen. */
uint32_t history_parent(const struct history *history, uint32_t pid);
/* Removes the processes that had already exited at the previous sweep. */
void history_sweep(struct history *history);
