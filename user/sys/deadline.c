#include "sys/deadline.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"

#define TIMEOUT_NS (300 * MILLISECOND)
/* A thread that only lacks CPU time gets this long for one item. */
#define RUNNABLE_TIMEOUT_NS (10 * SECOND)
#define STACK_BYTES (256 * KIB)
#define ABANDONED SIZE_MAX

/* The items that one thread reads. */
struct batch {
    const struct guarded_read *how;
    char *items;
    size_t count;
    pthread_t thread;
    _Atomic pid_t tid;
    /* The number of items that are read. The main thread sets ABANDONED, and the thread then stops. */
    _Atomic size_t done;
    uint32_t blocked_pid;
    struct batch *next;
};

/* The abandoned batches whose threads still wait. Only the main thread uses this. */
static struct batch *blocked;

static struct guard *item_at(const struct guarded_read *how, void *items, size_t index)
{
    return (void *)((char *)items + index * how->item_size);
}

int deadline_start_thread(pthread_t *thread, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all;
    sigfillset(&all);
    pthread_attr_setsigmask_np(&attributes, &all);
    const int error = pthread_create(thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    return error;
}

static void *read_batch(void *self)
{
    struct batch *batch = self;
    const struct guarded_read *how = batch->how;
    batch->tid = gettid();
    for (size_t i = 0; i < batch->count; i++) {
        struct guard *item = item_at(how, batch->items, i);
        if (!item->is_blocked)
            how->read(item);
        size_t expected = i;
        if (!atomic_compare_exchange_strong(&batch->done, &expected, i + 1)) {
            if (how->discard && !item->is_blocked)
                how->discard(item);
            break;
        }
    }
    return NULL;
}

static void free_batch(struct batch *batch)
{
    free(batch->items);
    free(batch);
}

static void forget_ended_batches(void)
{
    for (struct batch **link = &blocked, *batch; (batch = *link);) {
        if (pthread_tryjoin_np(batch->thread, NULL)) {
            link = &batch->next;
        } else {
            *link = batch->next;
            free_batch(batch);
        }
    }
}

uint32_t deadline_blocked_pid(enum job_lock lock, size_t index)
{
    for (const struct batch *batch = blocked; batch; batch = batch->next) {
        if (batch->how->lock == lock && !index--)
            return batch->blocked_pid;
    }
    return 0;
}

static bool is_blocked(enum job_lock lock, uint32_t pid)
{
    const struct batch *batch = blocked;
    while (batch && (batch->how->lock != lock || batch->blocked_pid != pid))
        batch = batch->next;
    return batch;
}

static bool is_asleep(pid_t tid)
{
    struct buf status = {0};
    const char *state = tid && procfs_read(&status, "/proc/self/task/%d/status", tid)
                            ? procfs_value(status.data, "State")
                            : NULL;
    const bool asleep = state && *state != 'R';
    buf_free(&status);
    return asleep;
}

static bool ends_in_time(pthread_t thread)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    const uint64_t ns = (uint64_t)deadline.tv_nsec + TIMEOUT_NS;
    deadline.tv_sec += (time_t)(ns / SECOND);
    deadline.tv_nsec = (long)(ns % SECOND);
    return pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0;
}

/* Returns the number of items that were read. If that is not all of them, the batch is abandoned. */
static size_t await_batch(struct batch *batch)
{
    size_t seen = 0;
    for (uint64_t waited_ns = TIMEOUT_NS; !ends_in_time(batch->thread); waited_ns += TIMEOUT_NS) {
        size_t done = batch->done;
        if (done != seen)
            waited_ns = 0;
        else if (done < batch->count && (waited_ns >= RUNNABLE_TIMEOUT_NS || is_asleep(batch->tid)) &&
                 atomic_compare_exchange_strong(&batch->done, &done, ABANDONED))
            return done;
        seen = done;
    }
    return batch->count;
}

static void read_here(const struct guarded_read *how, void *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!item_at(how, items, i)->is_blocked)
            how->read(item_at(how, items, i));
    }
}

/* Stops after the first item that blocks, and returns the number of items that it has dealt with. */
static size_t read_until_blocked(const struct guarded_read *how, void *items, size_t count)
{
    bool has_work = false;
    for (size_t i = 0; i < count; i++) {
        struct guard *item = item_at(how, items, i);
        item->is_blocked = is_blocked(how->lock, item->pid);
        has_work |= !item->is_blocked;
    }
    if (!has_work)
        return count;
    struct batch *batch = mem_alloc(1, sizeof(*batch));
    *batch = (struct batch){.how = how, .items = mem_copy(items, count * how->item_size), .count = count};
    /* At a limit on threads, kfdprof could otherwise not even list the processes. */
    if (deadline_start_thread(&batch->thread, read_batch, batch)) {
        free_batch(batch);
        read_here(how, items, count);
        return count;
    }
    const size_t done = await_batch(batch);
    memcpy(items, batch->items, done * how->item_size);
    if (done == count) {
        free_batch(batch);
        return count;
    }
    struct guard *late = item_at(how, items, done);
    late->is_blocked = true;
    batch->blocked_pid = late->pid;
    LL_APPEND(blocked, batch);
    return done + 1;
}

void deadline_read(const struct guarded_read *how, void *items, size_t count)
{
    if (!count)
        return;
    if (gettid() != getpid()) {
        read_here(how, items, count);
        return;
    }
    forget_ended_batches();
    for (size_t done = 0; done < count;)
        done += read_until_blocked(how, item_at(how, items, done), count - done);
}
