#include "capture/pending.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "capture/call_memory.h"
#include "capture/missed_returns.h"
#include "capture/thread_slots.h"
#include "sys/sysfs.h"
#include "sys/task_syscall.h"

enum {
    CHECKS_PER_TICK = 64,
};

struct earlier_call {
    struct process *process;
    struct task_syscall call;
    struct call_memory memory;
    uint64_t since_ns;
    uint32_t tid;
};

struct pending {
    const struct loader *loader;
    struct process_table *table;
    const struct misses *misses;
    struct missed_returns missed;
    struct earlier_call *earlier;
    size_t earlier_count;
    struct call_memory *saved; /* by slot; it is read once for each call */
    size_t slot_count;
};

/* Asks whether one thread sleeps in an ioctl on /dev/kfd. */
struct earlier_search {
    struct syscall_read read;
    dev_t device;
    struct process *process; /* for the main thread only */
    bool is_found;
    struct last_run last_run;
};

static void search_thread(void *item)
{
    struct earlier_search *search = item;
    struct syscall_read *read = &search->read;
    task_syscalls_read(read, 1);
    search->is_found = read->place == TASK_IN_IOCTL &&
                       sysfs_is_device(search->device, read->guard.pid, read->tid, read->call.fd);
    if (search->is_found)
        search->last_run = task_last_run(read->guard.pid, read->tid);
}

static void find_earlier(struct pending *pending, const struct ioctl_set *excluded)
{
    static const struct guarded_read how = {LOCK_EXEC, sizeof(struct earlier_search), search_thread, NULL};
    struct earlier_search *searches = NULL;
    size_t count = 0;
    const dev_t device = sysfs_device();
    for (const struct process_entry *entry = pending->table->entries; entry; entry = entry->hh.next) {
        const uint32_t pid = entry->process->pid;
        const struct id_list tids = procfs_list("", "/proc/%u/task", pid);
        for (size_t i = 0; i < tids.count; i++)
            *MEM_PUSH(searches, count) = (struct earlier_search){
                .read = {.guard.pid = pid, .tid = tids.ids[i]}, .device = device, .process = entry->process};
        free(tids.ids);
    }
    deadline_read(&how, searches, count);
    struct cpu_clocks clocks = {0};
    for (size_t i = 0; i < count; i++) {
        const struct earlier_search *search = &searches[i];
        if (search->is_found && !ioctl_set_has(excluded, CMD_NR(search->read.call.cmd)))
            *MEM_PUSH(pending->earlier, pending->earlier_count) =
                (struct earlier_call){.process = process_hold(search->process),
                                      .call = search->read.call,
                                      .since_ns = task_asleep_since(&clocks, search->last_run),
                                      .tid = search->read.tid};
    }
    free(clocks.items);
    free(searches);
}

static struct thread_slot slot_of_earlier(const struct earlier_call *earlier)
{
    return (struct thread_slot){.start_ns = earlier->since_ns,
                                .arg = earlier->call.arg,
                                .cmd = earlier->call.cmd,
                                .flags = THREAD_NOT_COPIED,
                                .tid = earlier->tid};
}

/* A call that returns meanwhile leaves anything in that memory, but it is then never sent. */
static void read_earlier(struct pending *pending)
{
    struct call_read *reads = mem_alloc(pending->earlier_count, sizeof(*reads));
    for (size_t i = 0; i < pending->earlier_count; i++) {
        const struct earlier_call *earlier = &pending->earlier[i];
        reads[i] = (struct call_read){.guard.pid = earlier->process->pid, .call = slot_of_earlier(earlier)};
    }
    call_memory_read(reads, pending->earlier_count);
    for (size_t i = 0; i < pending->earlier_count; i++)
        pending->earlier[i].memory = reads[i].memory;
    free(reads);
}

struct pending *pending_new(const struct loader *loader, const struct request *request,
                            struct process_table *table, const struct misses *misses)
{
    struct pending *pending = mem_alloc(1, sizeof(*pending));
    *pending = (struct pending){.loader = loader, .table = table, .misses = misses};
    find_earlier(pending, &request->calls.excluded);
    read_earlier(pending);
    return pending;
}

static void release_earlier(struct earlier_call *earlier)
{
    process_release(earlier->process);
    call_memory_clear(&earlier->memory);
}

void pending_free(struct pending *pending)
{
    if (!pending)
        return;
    for (size_t i = 0; i < pending->earlier_count; i++)
        release_earlier(&pending->earlier[i]);
    free(pending->earlier);
    for (size_t i = 0; i < pending->slot_count; i++)
        call_memory_clear(&pending->saved[i]);
    free(pending->saved);
    missed_returns_free(&pending->missed);
    free(pending);
}

static void send(const struct pending *pending, const struct process_entry *entry, struct thread_slot *call,
                 const struct call_memory *memory, uint64_t now_ns, bool began_earlier)
{
    call_memory_apply(memory, call);
    const bool unreadable = call->flags & THREAD_IN_UNREADABLE;
    struct record record = {
        .type = RECORD_PENDING,
        .tid = call->tid,
        .process = entry->process,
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
    abi_redact(call->cmd, call->in, record.call.snapshot.in_size);
    capture_emit(&pending->table->emitter, &record);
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
        if (call.start_ns == pending->saved[slot].start_ns)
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

void pending_send_earlier(struct pending *pending, uint64_t now_ns)
{
    if (!pending->earlier_count)
        return;
    struct syscall_read *reads = mem_alloc(pending->earlier_count, sizeof(*reads));
    for (size_t i = 0; i < pending->earlier_count; i++)
        reads[i] = (struct syscall_read){.guard.pid = pending->earlier[i].process->pid,
                                         .tid = pending->earlier[i].tid};
    task_syscalls_read(reads, pending->earlier_count);
    const struct id_list callers = thread_slots_tids(pending->loader);
    size_t kept = 0;
    for (size_t i = 0; i < pending->earlier_count; i++) {
        struct earlier_call *earlier = &pending->earlier[i];
        const struct process_entry *entry = entry_of(pending->table, earlier->process);
        /* The call is over if the thread has left it, or has begun another that the probes saw. */
        if (!entry || entry->exited || id_list_has(&callers, earlier->tid) ||
            !syscall_read_is(&reads[i], earlier->call.cmd, earlier->call.arg) ||
            reads[i].call.fd != earlier->call.fd) {
            release_earlier(earlier);
            continue;
        }
        struct thread_slot call = slot_of_earlier(earlier);
        send(pending, entry, &call, &earlier->memory, now_ns, true);
        pending->earlier[kept++] = *earlier;
    }
    pending->earlier_count = kept;
    free(callers.ids);
    free(reads);
}

void pending_check_all(struct pending *pending)
{
    missed_returns_check(&pending->missed, pending->loader, pending->misses, UINT32_MAX);
}

uint64_t pending_send(struct pending *pending, uint64_t now_ns)
{
    const volatile struct state *state = pending->loader->state;
    missed_returns_check(&pending->missed, pending->loader, pending->misses,
                         state->running ? CHECKS_PER_TICK : 0);
    pending_send_earlier(pending, now_ns);
    const uint64_t lost = send_slots(pending, now_ns);
    const uint64_t unconfirmed = state->overflow_calls ? send_overflow(pending, now_ns) : 0;
    return lost + (state->running ? 0 : unconfirmed);
}
