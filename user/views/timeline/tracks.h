/* Assigns a named track to each process and thread of a timeline. */
#pragma once

#include <uthash.h>

#include "analysis/tracker/roles.h"
#include "base/buf.h"

struct track {
    struct process *process;
    uint32_t pid; /* as the timeline shows it, but without the offset */
    /* Added to the PID and the thread ids. It is 0 unless an earlier process had the same PID. */
    uint64_t offset;
    uint32_t revision;
    uint64_t last_ns; /* the latest time of any event on it */
    struct id_count *threads;
    UT_hash_handle hh;
};

/* A zeroed struct is empty. */
struct tracks {
    struct track *live;
    struct id_count *pids;
    bool name_hosts;
    bool namespace_pids; /* show the ids that a process has in its own PID namespace */
    /* With `namespace_pids`: what could not get its own id. */
    uint64_t shifted_processes;
    bool has_unknown_thread;
};

/* If the process or thread is new, renamed or in another role, these append a comma and a metadata event that
 * names it. */
struct track *tracks_find(struct tracks *tracks, struct buf *out, struct process *process);
void track_name_thread(struct track *track, struct buf *out, uint32_t tid, enum thread_role role);
/* Returns the id of the call's thread as the timeline shows it, but without the offset. */
uint32_t tracks_tid_of(struct tracks *tracks, const struct record *call);

/* Frees what the process's track knows of its threads. */
void tracks_forget_threads(const struct tracks *tracks, const struct process *process);
void tracks_forget(struct tracks *tracks, const struct process *process);
void tracks_clear(struct tracks *tracks);
