#include "analysis/tracker/roles.h"

#include "abi/read.h"
#include "base/mem.h"

/* What ROCm passes for "no time limit", except in 6.4's listener for exceptions. */
#define ROCM_NO_TIMEOUT (UINT32_MAX - 1)

const char *role_name(enum thread_role role)
{
    return role == ROLE_RUNTIME ? "runtime" : "application";
}

/* A listener waits for ever, for any of its events. For the application, ROCm waits for all of one event. */
enum thread_role role_of_call(const struct record *call)
{
    const struct snapshot *wait = &call->call.snapshot;
    uint32_t wait_for_all;
    uint32_t timeout;
    if (!record_traits[call->type].has_snapshot || CMD_NR(wait->cmd) != ABI_NR_WAIT_EVENTS ||
        call->tid == call->process->pid || !abi_in32(wait, ABI_WAIT_EVENTS_wait_for_all, &wait_for_all) ||
        wait_for_all || !abi_in32(wait, ABI_WAIT_EVENTS_timeout, &timeout))
        return ROLE_APPLICATION;
    return timeout == ROCM_NO_TIMEOUT || (timeout == UINT32_MAX && abi_waits_for_exception(wait))
               ? ROLE_RUNTIME
               : ROLE_APPLICATION;
}

static uint32_t index_of(const struct listeners *listeners, uint32_t tid)
{
    uint32_t i = 0;
    while (i < listeners->count && listeners->tids[i] != tid)
        i++;
    return i;
}

HOT enum thread_role listeners_add_wait(struct listeners *listeners, const struct record *wait)
{
    if (!wait->call.snapshot.in_size)
        return listeners_role_of(listeners, wait->tid);
    const enum thread_role role = role_of_call(wait);
    const uint32_t i = index_of(listeners, wait->tid);
    if (role == ROLE_APPLICATION && i < listeners->count) {
        listeners->tids[i] = listeners->tids[--listeners->count];
    } else if (role == ROLE_RUNTIME && i == listeners->count) {
        /* A runtime that is started again has new listeners, so the oldest gives way. */
        if (listeners->count == MAX_LISTENERS)
            memmove(listeners->tids, listeners->tids + 1, --listeners->count * sizeof(*listeners->tids));
        listeners->tids[listeners->count++] = wait->tid;
    }
    return role;
}

enum thread_role listeners_role_of(const struct listeners *listeners, uint32_t tid)
{
    return index_of(listeners, tid) < listeners->count ? ROLE_RUNTIME : ROLE_APPLICATION;
}
