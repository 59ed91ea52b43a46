#include "capture/pending.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"
#include "capture/threads/earlier_calls.h"
#include "capture/threads/missed_returns.h"
#include "capture/threads/thread_slots.h"
#include "sys/task/task_stat.h"
#include "unwind/unwind.h"

/* A little less than a tick. */
#define LONG_CALL_NS (900 * MILLISECOND)
/* No stack is read once a tick has taken this long. The rest wait for the next. */
#define STACK_BUDGET_NS (200 * MILLISECOND)

enum {
    CHECKS_PER_TICK = 64,
};

struct pending {
    const struct loader *loader;
    const struct request *request;
    struct process_table *table;
    const struct misses *misses;
    struct missed_returns missed;
    struct earlier_calls earlier;
    bool has_searched;         /* for earlier calls, at the start */
    struct call_memory *saved; /* by slot; it is read once for each call */
    size_t slot_count;
    struct thread_list slow;
    uint64_t began_ns; /* of this tick's listing */
};

struct pending *pending_new(const struct loader *loader, const struct request *request,
                            struct process_table *table, const struct misses *misses)
{
    struct pending *pending = mem_alloc(1, sizeof(*pending));
    *pending = (struct pending){.loader = loader, .request = request, .table = table, .misses = misses};
    for (const struct process_entry *entry = table->entries; entry; entry = entry->hh.next)
        earlier_calls_add_process(&pending->earlier, entry->process);
    return pending;
}

void pending_free(struct pending *pending)
{
    if (!pending)
        return;
    earlier_calls_clear(&pending->earlier);
    for (size_t i = 0; i < pending->slot_count; i++)
        call_memory_clear(&pending->saved[i]);
    free(pending->saved);
    free(pending->slow.items);
    missed_returns_free(&pending->missed);
    free(pending);
}

static void send(struct pending *pending, const struct process_entry *entry, struct thread_slot *call,
                 const struct call_memory *memory, uint64_t now_ns, bool began_earlier)
{
    call_memory_apply(memory, call);
    const bool unreadable = call->flags & THREAD_IN_UNREADABLE;
    struct record record = {
        .type = RECORD_PENDING,
        .tid = call->tid,
        .ns_tid = began_earlier && entry->process->ns_pid != entry->process->pid
                      ? task_innermost_id(call->tid)
                      : call->who.ns_tid,
        .process = entry->process,
        .stack = memory->stack,
        .time_ns = call->start_ns,
        .duration_ns = now_ns > call->start_ns ? now_ns - call->start_ns : 0,
        .call = {.began_earlier = began_earlier,
                 .snapshot = {.arg = call->arg,
                              .cmd = call->cmd,
                              .flags = SNAPSHOT_PENDING | (unreadable ? SNAPSHOT_IN_UNREADABLE : 0),
                              .in_size = unreadable ? 0 : MIN(call->in_size, PLAN_MAX_ARGS),
                              .in = call->in,
                              .chunks = (const uint8_t *)memory->chunks.data,
                              .chunks_size = (uint32_t)memory->chunks.size}},
    };
    if (record.duration_ns >= SECOND && !(abi_plan(CMD_NR(call->cmd))->flags & PLAN_WAIT) &&
        entry->process->pid && entry_is_in_proc(entry))
        *MEM_PUSH(pending->slow.items, pending->slow.count) = (struct thread_ref){entry->process, call->tid};
    abi_redact(call->cmd, call->in, record.call.snapshot.in_size);
    capture_emit(&pending->table->emitter, &record);
}

/* Returns null if it is not the time to read it. The caller must check that the thread is still in the call
 * afterwards. */
static struct stack *read_stack(const struct pending *pending, const struct process_entry *entry,
                                const struct thread_slot *call, struct call_memory *memory, uint64_t now_ns)
{
    struct unwinder *unwinder = pending->table->unwinder;
    if (!unwinder || memory->has_tried_stack || !pending->loader->state->running ||
        call->start_ns + LONG_CALL_NS > now_ns || !entry->process->pid || !entry_is_in_proc(entry) ||
        procfs_boot_ns() > pending->began_ns + STACK_BUDGET_NS)
        return NULL;
    const char *reason;
    memory->has_tried_stack = true;
    return unwinder_read_thread(unwinder, entry->process, call->tid, &reason);
}

static void read_stack_of_slot(const struct pending *pending, const struct process_entry *entry,
                               uint32_t slot, const struct thread_slot *call, uint64_t now_ns)
{
    struct stack *stack = read_stack(pending, entry, call, &pending->saved[slot], now_ns);
    if (stack && pending->loader->thread_slots[slot].start_ns == call->start_ns)
        pending->saved[slot].stack = stack_hold(stack);
    stack_release(stack);
}

/* If the thread has made a later call with the same arguments, the probes have seen it. */
static void read_stack_of_earlier(const struct pending *pending, const struct process_entry *entry,
                                  struct earlier_call *earlier, const struct thread_slot *call,
                                  uint64_t now_ns)
{
    struct stack *stack = read_stack(pending, entry, call, &earlier->memory, now_ns);
    if (!stack)
        return;
    struct syscall_read read = {.guard.pid = entry->process->pid, .tid = call->tid};
    task_syscalls_read(&read, 1);
    const struct id_list callers = thread_slots_tids(pending->loader);
    if (syscall_read_is(&read, call->cmd, call->arg) && !id_list_has(&callers, call->tid))
        earlier->memory.stack = stack_hold(stack);
    free(callers.ids);
    stack_release(stack);
}

static const struct process_entry *entry_of(const struct process_table *table, const struct process *process)
{
    const struct process_entry *entry = table->entries;
    while (entry && entry->process != process)
        entry = entry->hh.next;
    return entry;
}

/* Returns the call's process, or null if the slot has no call that was in progress at `now_ns`. */
static struct process_entry *read_slot(const struct pending *pending, uint32_t slot, uint64_t now_ns,
                                       struct thread_slot *call)
{
    if (!thread_slots_read(pending->loader, slot, call) || call->start_ns > now_ns ||
        missed_returns_state(&pending->missed, pending->misses, slot, call->start_ns) != CALL_IN_PROGRESS)
        return NULL;
    return process_table_get_or_add(pending->table, &call->who);
}

/* Reads the memory of each call that was not in its slot at the last tick. */
static void read_new_calls(struct pending *pending, uint64_t now_ns)
{
    struct call_read *reads = NULL;
    uint32_t *slots = mem_alloc(pending->slot_count, sizeof(*slots));
    size_t count = 0;
    struct thread_slot call;
    for (uint32_t slot = 0; slot < pending->slot_count; slot++) {
        const struct process_entry *entry = read_slot(pending, slot, now_ns, &call);
        if (!entry || pending->saved[slot].start_ns == call.start_ns)
            continue;
        call_memory_clear(&pending->saved[slot]);
        pending->saved[slot].start_ns = call.start_ns;
        if (!call_memory_is_needed(&call))
            continue;
        slots[count] = slot;
        *MEM_PUSH(reads, count) =
            (struct call_read){.guard.pid = entry_is_in_proc(entry) ? entry->process->pid : 0, .call = call};
    }
    call_memory_read(reads, count);
    for (size_t i = 0; i < count; i++)
        pending->saved[slots[i]] = reads[i].memory;
    free(slots);
    free(reads);
}

/* Returns the number of lost calls. */
static uint64_t send_slots(struct pending *pending, uint64_t now_ns)
{
    while (pending->slot_count < thread_slots_used(pending->loader))
        (void)MEM_PUSH(pending->saved, pending->slot_count);
    read_new_calls(pending, now_ns);
    uint64_t lost = 0;
    struct thread_slot call;
    /* The slots are read again, because the memory of a call that returned meanwhile may hold anything. */
    for (uint32_t slot = 0; slot < pending->slot_count; slot++) {
        if (!thread_slots_read(pending->loader, slot, &call))
            continue;
        const enum call_state state =
            missed_returns_state(&pending->missed, pending->misses, slot, call.start_ns);
        /* An unconfirmed call may still return and be counted, unless the probes have stopped. */
        lost += state == CALL_RETURNED || (state == CALL_UNCONFIRMED && !pending->loader->state->running);
        if (state != CALL_IN_PROGRESS)
            continue;
        struct process_entry *entry = process_table_get_or_add(pending->table, &call.who);
        /* The process's CPU time may be going into this call, unless the call is a wait. */
        entry->called |= !(abi_plan(CMD_NR(call.cmd))->flags & PLAN_WAIT);
        if (call.start_ns != pending->saved[slot].start_ns)
            continue;
        read_stack_of_slot(pending, entry, slot, &call, now_ns);
        send(pending, entry, &call, &pending->saved[slot], now_ns, false);
    }
    return lost;
}

/* For a thread without a slot, only the command and the start are known. The probes change them in place, so
 * a copy can mix two calls of one thread. That affects this one listing, and no count. /proc is not asked
 * about these calls, so any that a skipped exit hook may have ended is left out. Returns their number. */
static uint64_t send_overflow(struct pending *pending, uint64_t now_ns)
{
    uint64_t unconfirmed = 0;
    enum {
        BATCH = 256
    };
    uint32_t tids[BATCH];
    struct slot_ref refs[BATCH];
    uint32_t position = 0;
    for (int status = 0, first = true; !status; first = false) {
        uint32_t count = BATCH;
        status = bpf_map_lookup_batch(pending->loader->slot_by_tid, first ? NULL : &position, &position, tids,
                                      refs, &count, NULL);
        for (uint32_t i = 0; i < count && (!status || status == -ENOENT); i++) {
            struct thread_slot call = {.start_ns = refs[i].start_ns,
                                       .cmd = refs[i].cmd,
                                       .flags = THREAD_IN_UNREADABLE,
                                       .tid = tids[i]};
            if (call.start_ns && call.start_ns < pending->misses->rose_ns[MISS_RETURN])
                unconfirmed++;
            else if (call.start_ns && call.start_ns <= now_ns)
                send(pending, &pending->table->other, &call, &(struct call_memory){0}, now_ns, false);
        }
    }
    return unconfirmed;
}

struct earlier_test {
    const struct pending *pending;
    struct id_list callers;
};

/* A thread that the probes have seen has left its earlier call. */
static bool is_over(const struct earlier_call *earlier, const void *context)
{
    const struct earlier_test *test = context;
    const struct process_entry *entry = entry_of(test->pending->table, earlier->process);
    return !entry || entry->exited || id_list_has(&test->callers, earlier->tid) ||
           (earlier->is_found &&
            ioctl_set_has(&test->pending->request->calls.excluded, CMD_NR(earlier->call.cmd)));
}

static bool is_not_found(const struct earlier_call *earlier, const void *unused)
{
    (void)unused;
    return !earlier->is_found;
}

/* Whether a call that begins now might get no slot, and so look like an earlier one. */
static bool may_miss_entries(const struct pending *pending)
{
    const struct loader *loader = pending->loader;
    return !loader->state->running || thread_slots_used(loader) == loader->slot_count ||
           pending->misses->rose_ns[MISS_ENTRY] > pending->table->emitter.source->start_ns;
}

void pending_send_earlier(struct pending *pending, uint64_t now_ns)
{
    pending->began_ns = procfs_boot_ns();
    if (pending->has_searched && may_miss_entries(pending))
        earlier_calls_drop(&pending->earlier, is_not_found, NULL);
    pending->has_searched = true;
    if (!pending->earlier.count)
        return;
    earlier_calls_update(&pending->earlier);
    const struct earlier_test test = {pending, thread_slots_tids(pending->loader)};
    earlier_calls_drop(&pending->earlier, is_over, &test);
    free(test.callers.ids);
    for (size_t i = 0; i < pending->earlier.count; i++) {
        struct earlier_call *earlier = &pending->earlier.items[i];
        if (!earlier->is_in_call)
            continue;
        const struct process_entry *entry = entry_of(pending->table, earlier->process);
        struct thread_slot call = earlier_call_slot(earlier);
        read_stack_of_earlier(pending, entry, earlier, &call, now_ns);
        send(pending, entry, &call, &earlier->memory, now_ns, true);
    }
}

void pending_check_all(struct pending *pending)
{
    missed_returns_check(&pending->missed, pending->loader, pending->misses, UINT32_MAX);
}

uint64_t pending_send(struct pending *pending, uint64_t now_ns)
{
    const volatile struct state *state = pending->loader->state;
    free(pending->slow.items);
    pending->slow = (struct thread_list){0};
    missed_returns_check(&pending->missed, pending->loader, pending->misses,
                         state->running ? CHECKS_PER_TICK : 0);
    pending_send_earlier(pending, now_ns);
    const uint64_t lost = send_slots(pending, now_ns);
    const uint64_t unconfirmed = state->overflow_calls ? send_overflow(pending, now_ns) : 0;
    return lost + (state->running ? 0 : unconfirmed);
}

const struct thread_list *pending_slow_threads(const struct pending *pending)
{
    return &pending->slow;
}
