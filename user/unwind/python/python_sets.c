#include "unwind/python/python_sets.h"

#include <stdatomic.h>
#include <stddef.h>

#include "base/mem.h"

#define RANK_TRACED UINT32_MAX

static struct python_process *find(struct python_set *sets, uint32_t pid)
{
    for (size_t i = 0; sets && pid && i < PYTHON_SET_SIZE; i++) {
        if (sets[pid % PYTHON_SETS].processes[i].pid == pid)
            return &sets[pid % PYTHON_SETS].processes[i];
    }
    return NULL;
}

void python_sets_put(struct python_set *sets, uint32_t pid, const struct python_target *target,
                     bool is_traced)
{
    if (!sets || !pid)
        return;
    struct python_process *all = sets[pid % PYTHON_SETS].processes;
    struct python_process *lowest = all;
    uint32_t newest = 0;
    for (struct python_process *other = all; other < all + PYTHON_SET_SIZE; other++) {
        lowest = other->rank < lowest->rank ? other : lowest;
        newest = other->rank == RANK_TRACED ? newest : MAX(newest, other->rank);
    }
    struct python_process *own = find(sets, pid);
    if (!own && !is_traced && lowest->rank == RANK_TRACED)
        return;
    struct python_process *entry = own ? own : lowest;
    entry->rank = is_traced || (own && own->rank == RANK_TRACED) ? RANK_TRACED : newest + 1;
    entry->target = *target;
    atomic_thread_fence(memory_order_release);
    entry->pid = pid;
}

void python_sets_fork(struct python_set *sets, uint32_t parent_pid, uint32_t pid)
{
    const struct python_process *parent = find(sets, parent_pid);
    struct python_process *own = find(sets, pid);
    /* The child's first call can be read before its fork is. */
    if (own && own->rank == RANK_TRACED)
        return;
    if (parent && parent->target.runtime) {
        const struct python_target target = parent->target;
        python_sets_put(sets, pid, &target, false);
    } else if (own) {
        *own = (struct python_process){0};
    }
}

void python_sets_release(struct python_set *sets, uint32_t pid)
{
    struct python_process *own = find(sets, pid);
    if (own)
        own->rank = 1;
}

void python_sets_exec(struct python_set *sets, uint32_t pid)
{
    struct python_process *own = find(sets, pid);
    if (own)
        own->target.runtime = 0;
}

bool python_sets_has(struct python_set *sets, uint32_t pid)
{
    const struct python_process *own = find(sets, pid);
    return own && own->target.runtime;
}
