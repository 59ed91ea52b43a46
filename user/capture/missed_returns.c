#include "capture/missed_returns.h"

#include "base/mem.h"
#include "capture/thread_slots.h"
#include "sys/task_syscall.h"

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

/* The thread may be in a later call with the same arguments, whose entry hook was skipped too. The test is
 * that of call_is_doubtful in the probes. */
static bool may_be_later_call(const struct misses *misses, const struct thread_slot *call)
{
    return misses->rose_ns[MISS_ENTRY] > call->start_ns &&
           task_switches(call->who.pid, call->tid) - call->switches >= 2;
}

static void check_call(struct slot_check *check, const struct loader *loader, const struct misses *misses,
                       uint32_t slot, const struct thread_slot *call)
{
    if (check->start_ns != call->start_ns)
        *check = (struct slot_check){.start_ns = call->start_ns, .confirmed_ns = call->start_ns};
    const uint64_t now_ns = procfs_boot_ns();
    const enum task_place place =
        task_place(call->who.pid, call->tid, (struct task_syscall){.cmd = call->cmd, .arg = call->arg});
    if (place == TASK_IN_CALL && !may_be_later_call(misses, call))
        check->confirmed_ns = now_ns;
    /* The exit hook would have cleared the slot by now, unless the probes have stopped. */
    check->returned = place == TASK_ELSEWHERE && loader->state->running &&
                      loader->thread_slots[slot].start_ns == call->start_ns;
}

void missed_returns_check(struct missed_returns *missed, const struct loader *loader,
                          const struct misses *misses, uint32_t others)
{
    if (!loader->can_miss_returns)
        return;
    while (missed->count < thread_slots_used(loader))
        (void)MEM_PUSH(missed->checks, missed->count);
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
        check_call(&missed->checks[slot], loader, misses, slot, &call);
    }
}
