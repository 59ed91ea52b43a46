#include "capture/threads/missed_returns.h"

#include "base/mem.h"
#include "capture/threads/thread_slots.h"
#include "sys/task/task_syscall.h"

struct slot_check {
    uint64_t start_ns; /* of the call that was checked */
    uint64_t confirmed_ns;
    bool returned;
};

void missed_returns_free(struct missed_returns *missed)
{
    free(missed->checks);
}

enum call_state missed_returns_state(const struct missed_returns *missed, const struct misses *misses,
                                     uint32_t slot, uint64_t start_ns)
{
    const struct slot_check *check =
        slot < missed->count && missed->checks[slot].start_ns == start_ns ? &missed->checks[slot] : NULL;
    if (check && check->returned)
        return CALL_RETURNED;
    return misses->rose_ns[MISS_RETURN] > (check ? check->confirmed_ns : start_ns) ? CALL_UNCONFIRMED
                                                                                   : CALL_IN_PROGRESS;
}

/* What is needed of a slot's call after /proc was read. */
struct checked_call {
    uint64_t start_ns;
    uint64_t arg;
    uint32_t cmd;
    uint32_t switches;
    uint32_t slot;
};

struct checked_calls {
    struct checked_call *calls;
    struct syscall_read *reads; /* one for each call */
    size_t count;
};

/* The thread may be in a later call with the same arguments, whose entry hook was skipped too. The test is
 * that of call_is_doubtful in the probes. */
static bool may_be_later_call(const struct misses *misses, const struct checked_call *call,
                              const struct syscall_read *read)
{
    return misses->rose_ns[MISS_ENTRY] > call->start_ns &&
           task_switches(read->guard.pid, read->tid) - call->switches >= 2;
}

static struct checked_calls choose_calls(struct missed_returns *missed, const struct loader *loader,
                                         const struct misses *misses, uint32_t others)
{
    struct checked_calls chosen = {0};
    const uint32_t first = missed->next_slot;
    for (uint32_t i = 0; i < missed->count; i++) {
        const uint32_t slot = (first + i) % (uint32_t)missed->count;
        struct thread_slot call;
        if (!thread_slots_read(loader, slot, &call) || !call.who.pid)
            continue;
        const enum call_state state = missed_returns_state(missed, misses, slot, call.start_ns);
        if (state == CALL_RETURNED || (state == CALL_IN_PROGRESS && !others))
            continue;
        if (state == CALL_IN_PROGRESS) {
            others--;
            missed->next_slot = slot + 1;
        }
        chosen.reads = mem_grow(chosen.reads, chosen.count, sizeof(*chosen.reads));
        chosen.reads[chosen.count] = (struct syscall_read){.guard.pid = call.who.pid, .tid = call.tid};
        *MEM_PUSH(chosen.calls, chosen.count) =
            (struct checked_call){call.start_ns, call.arg, call.cmd, call.switches, slot};
    }
    return chosen;
}

void missed_returns_check(struct missed_returns *missed, const struct loader *loader,
                          const struct misses *misses, uint32_t others)
{
    if (!loader->can_miss_returns)
        return;
    while (missed->count < thread_slots_used(loader))
        (void)MEM_PUSH(missed->checks, missed->count);
    const struct checked_calls chosen = choose_calls(missed, loader, misses, others);
    const uint64_t now_ns = procfs_boot_ns();
    task_syscalls_read(chosen.reads, chosen.count);
    for (size_t i = 0; i < chosen.count; i++) {
        const struct checked_call *call = &chosen.calls[i];
        const struct syscall_read *read = &chosen.reads[i];
        struct slot_check *check = &missed->checks[call->slot];
        if (check->start_ns != call->start_ns)
            *check = (struct slot_check){.start_ns = call->start_ns, .confirmed_ns = call->start_ns};
        const bool is_in_call = syscall_read_is(read, call->cmd, call->arg);
        if (is_in_call && !may_be_later_call(misses, call, read))
            check->confirmed_ns = now_ns;
        /* The exit hook would have cleared the slot by now, unless the probes have stopped. */
        check->returned = !is_in_call && read->place != TASK_UNKNOWN && read->place != TASK_RUNNING &&
                          loader->state->running &&
                          loader->thread_slots[call->slot].start_ns == call->start_ns;
    }
    free(chosen.calls);
    free(chosen.reads);
}
