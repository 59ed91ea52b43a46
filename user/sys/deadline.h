/* Many files in /proc/PID wait for a lock of that process, which a hung process may hold forever. So other
 * threads read them, and the main thread waits only until a deadline. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum job_lock {
    /* A process holds it during exec. It guards `stat`, `syscall`, `stack`, and the links `exe`, `root` and
     * `fd/N`. `status` and `sched` need no lock. */
    LOCK_EXEC,
    /* The mmap lock. It guards `mem`, `maps`, `map_files`, `environ` and `cmdline`. */
    LOCK_MEMORY,
    /* Either of those, or the driver's lock on the process's page tables, which guards a render node's
     * `fdinfo`. */
    LOCK_GPU_MEMORY,
    /* No lock of a job: the names of users and groups may come from a server that does not answer. */
    LOCK_DIRECTORY_SERVER,
};

/* Every item begins with this. */
struct guard {
    uint32_t pid;
    /* The read did not end in time, or an earlier one of this process still waits for the same lock. The rest
     * of the item is then unchanged. */
    bool is_blocked;
};

/* How to read one item. `read` gets a copy of it, and may outlive the caller. So an item must not point to
 * anything of the caller's. */
struct guarded_read {
    enum job_lock lock;
    size_t item_size;
    void (*read)(void *item);
    /* Frees what `read` has put into an item that came too late. It may be null. */
    void (*discard)(void *item);
};

/* Reads the items in order. Starting a thread is slow on a busy machine, so pass as many at once as possible.
 * In a thread of deadline_start_thread, it reads them itself, with no deadline. */
void deadline_read(const struct guarded_read *how, void *items, size_t count);
/* Returns the PID of the `index`th process for which a read still waits on this lock, or 0. */
uint32_t deadline_blocked_pid(enum job_lock lock, size_t index);
/* Starts a thread that is allowed to block. It gets no signals. Returns 0 or an errno. */
int deadline_start_thread(pthread_t *thread, void *(*body)(void *), void *argument);
