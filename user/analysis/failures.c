#include "analysis/failures.h"

#include <errno.h>
#include <stdlib.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"

/* A retry follows at once; the allowance is for a thread that lost its CPU. */
#define RETRY_GAP_NS (250 * MILLISECOND)

struct retry {
    uint32_t tid;
    uint32_t cmd;
    uint64_t arg;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t tries;
};

void failures_clear(struct failures *failures)
{
    for (size_t i = 0; i < failures->count; i++)
        kept_free(failures->items[i].example);
    free(failures->items);
    free(failures->retries);
    *failures = (struct failures){0};
}

const struct failure *failures_find(const struct failures *failures, uint32_t nr, uint32_t error)
{
    for (size_t i = 0; i < failures->count; i++) {
        if (failures->items[i].nr == nr && failures->items[i].error == error)
            return &failures->items[i];
    }
    return NULL;
}

static struct failure *group(struct failures *failures, uint32_t nr, uint32_t error)
{
    const struct failure *known = failures_find(failures, nr, error);
    if (known)
        return &failures->items[known - failures->items];
    struct failure *failure = MEM_PUSH(failures->items, failures->count);
    failure->nr = nr;
    failure->error = error;
    return failure;
}

/* The thread's own entry, or else the one that has been idle for longest. */
static struct retry *retry_of(struct retry *retries, uint32_t tid)
{
    struct retry *idlest = retries;
    for (struct retry *retry = retries; retry < retries + FAILURES_RETRYING; retry++) {
        if (retry->tid == tid)
            return retry;
        idlest = retry->last_ns < idlest->last_ns ? retry : idlest;
    }
    return idlest;
}

static void note_longest(struct failure *failure, uint64_t tries, uint64_t ns)
{
    if (tries > failure->longest_tries) {
        failure->longest_tries = tries;
        failure->longest_ns = ns;
    }
}

static void add_try(struct failures *failures, struct failure *failure, const struct record *call)
{
    const struct snapshot *snapshot = &call->call.snapshot;
    if (!failures->retries)
        failures->retries = mem_alloc(FAILURES_RETRYING, sizeof(*failures->retries));
    struct retry *retry = retry_of(failures->retries, call->tid);
    if (!retry->tries || retry->tid != call->tid || retry->cmd != snapshot->cmd ||
        retry->arg != snapshot->arg || call->time_ns - retry->last_ns > RETRY_GAP_NS) {
        *retry = (struct retry){call->tid, snapshot->cmd, snapshot->arg, call->time_ns, 0, 0};
        failure->retried_calls++;
    }
    retry->last_ns = call->time_ns + call->duration_ns;
    note_longest(failure, ++retry->tries, retry->last_ns - retry->first_ns);
}

void failures_add(struct failures *failures, uint32_t nr, uint32_t error, const struct record *call)
{
    struct failure *failure = group(failures, nr, error);
    failure->count++;
    if (!failure->example)
        failure->example = kept_copy(call);
    if (error == EAGAIN && call->type == RECORD_CALL)
        add_try(failures, failure, call);
}

void failures_add_unseen(struct failures *failures, uint32_t nr, uint32_t error, uint64_t count)
{
    group(failures, nr, error)->count += count;
}

void failures_succeed(struct failures *failures, const struct record *call)
{
    struct retry *retry = failures->retries ? retry_of(failures->retries, call->tid) : NULL;
    if (retry && retry->tid == call->tid)
        *retry = (struct retry){0};
}

void failures_merge(struct failures *failures, const struct failures *more)
{
    for (size_t i = 0; i < more->count; i++) {
        const struct failure *from = &more->items[i];
        struct failure *to = group(failures, from->nr, from->error);
        to->count += from->count;
        to->retried_calls += from->retried_calls;
        note_longest(to, from->longest_tries, from->longest_ns);
        if (!to->example && from->example)
            to->example = kept_copy(from->example);
    }
}

static int compare_failures(const void *left, const void *right)
{
    const struct failure *a = left;
    const struct failure *b = right;
    if (a->count != b->count)
        return ORDER(b->count, a->count);
    return a->nr != b->nr ? ORDER(a->nr, b->nr) : ORDER(a->error, b->error);
}

void failures_sort(struct failures *failures)
{
    mem_sort(failures->items, failures->count, sizeof(*failures->items), compare_failures);
}

const char *failure_name(const struct failure *failure, bool full)
{
    if (failure->nr >= FAILED_OPEN)
        return failure->nr == FAILED_OPEN ? "open" : "mmap";
    return full ? abi_name(failure->nr) : abi_short_name(failure->nr);
}

const char *failure_meaning(const struct failure *failure)
{
    if (failure->nr == FAILED_OPEN)
        return abi_explain_open(failure->error, !failure->example || failure->example->open.reached_driver);
    if (failure->nr == FAILED_MMAP)
        return "The driver refused to map one of its pages: the offset's type or GPU, or the size, is not "
               "one "
               "that it gave out.";
    return abi_explain(failure->nr, failure->error);
}
