#include "capture/pending.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "capture/missed_returns.h"
#include "capture/thread_slots.h"
#include "sys/remote_memory.h"
#include "sys/sysfs.h"
#include "sys/task_syscall.h"

enum {
    CHECKS_PER_TICK = 64,
};

/* The arrays that a call points to. They are read once for each call, because a read starts a thread and may
 * wait for a stuck process. */
struct saved_arrays {
    uint64_t start_ns;
    struct buf chunks;
};

/* What was read from the caller's memory for the call in one slot. */
struct saved_call {
    struct saved_arrays arrays;
    uint64_t args_start_ns; /* of the call whose struct is in `args` */
    struct buf args;        /* empty if it was unreadable */
};

struct earlier_call {
    struct thread_slot *snapshot; /* null until it is read */
    struct saved_arrays arrays;
    struct process *process;
    struct task_syscall call;
    uint64_t since_ns;
    uint32_t tid;
};

struct pending {
    const struct loader *loader;
    const struct request *request;
    struct process_table *table;
    const struct misses *misses;
    struct missed_returns missed;
    struct earlier_call *earlier;
    size_t earlier_count;
    /* `memory` is the open /proc/PID/mem of this process, or -1. */
    const struct process *memory_owner;
    int memory;
    struct saved_call *saved; /* by slot */
    size_t slot_count;
};

static void find_earlier(struct pending *pending, struct process *process, dev_t device,
                         struct cpu_clocks *clocks)
{
    const struct id_list tids = procfs_list("", "/proc/%u/task", process->pid);
    for (size_t i = 0; i < tids.count; i++) {
        struct task_syscall call;
        if (task_syscall_read(process->pid, tids.ids[i], &call) &&
            !ioctl_set_has(&pending->request->calls.excluded, CMD_NR(call.cmd)) &&
            sysfs_is_device(device, process->pid, tids.ids[i], call.fd))
            *MEM_PUSH(pending->earlier, pending->earlier_count) =
                (struct earlier_call){.process = process_hold(process),
                                      .call = call,
                                      .since_ns = task_asleep_since(clocks, process->pid, tids.ids[i]),
                                      .tid = tids.ids[i]};
    }
    free(tids.ids);
}

struct pending *pending_new(const struct loader *loader, const struct request *request,
                            struct process_table *table, const struct misses *misses)
{
    struct pending *pending = mem_alloc(1, sizeof(*pending));
    *pending = (struct pending){
        .loader = loader, .request = request, .table = table, .misses = misses, .memory = -1};
    struct cpu_clocks clocks = {0};
    const dev_t device = sysfs_device();
    for (const struct process_entry *entry = table->entries; entry; entry = entry->hh.next)
        find_earlier(pending, entry->process, device, &clocks);
    free(clocks.items);
    return pending;
}

static void release_earlier(struct earlier_call *earlier)
{
    process_release(earlier->process);
    free(earlier->snapshot);
    buf_free(&earlier->arrays.chunks);
}

void pending_free(struct pending *pending)
{
    if (!pending)
        return;
    for (size_t i = 0; i < pending->earlier_count; i++)
        release_earlier(&pending->earlier[i]);
    free(pending->earlier);
    for (size_t i = 0; i < pending->slot_count; i++) {
        buf_free(&pending->saved[i].arrays.chunks);
        buf_free(&pending->saved[i].args);
    }
    free(pending->saved);
    missed_returns_free(&pending->missed);
    free(pending);
}

static void open_memory(struct pending *pending, const struct process_entry *entry, uint32_t tid)
{
    const struct process *process = entry ? entry->process : NULL;
    if (pending->memory_owner == process)
        return;
    if (pending->memory >= 0)
        close(pending->memory);
    pending->memory_owner = process;
    pending->memory = entry && entry_is_in_proc(entry) ? remote_memory_open(process->pid, tid, "mem") : -1;
}

static uint64_t field(const struct snapshot *snapshot, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset + size <= snapshot->in_size)
        memcpy(&value, snapshot->in + offset, size);
    return value;
}

/* Appends one array that the caller passed, by the same plan as the probes use. */
static void add_array(struct buf *chunks, int memory, const struct snapshot *snapshot,
                      const struct plan_array *rule)
{
    struct array_chunk chunk = {
        .pointer_offset = rule->pointer_offset,
        .flags = CHUNK_IN,
        .stride = rule->stride ? rule->stride : (uint32_t)field(snapshot, rule->stride_offset, 4),
        .total = (uint32_t)((field(snapshot, rule->count_offset, 4) + (1U << rule->count_shift) - 1) >>
                            rule->count_shift),
    };
    if (rule->direction == PLAN_ARRAY_OUT || !chunk.stride || !chunk.total ||
        (rule->tag_offset != PLAN_NONE && field(snapshot, rule->tag_offset, 4) != rule->tag))
        return;
    chunk.size = MIN(chunk.total, PLAN_MAX_ARRAY_BYTES / chunk.stride) * chunk.stride;
    char *room =
        memset(buf_room(chunks, sizeof(chunk) + ALIGN8(chunk.size)), 0, sizeof(chunk) + ALIGN8(chunk.size));
    if (!remote_memory_read(memory, field(snapshot, rule->pointer_offset, 8), room + sizeof(chunk),
                            chunk.size)) {
        chunk.flags |= CHUNK_UNREADABLE;
        chunk.size = 0;
    }
    memcpy(room, &chunk, sizeof(chunk));
    chunks->size += sizeof(chunk) + ALIGN8(chunk.size);
}

/* `call` has the entry snapshot, or is flagged as unreadable. */
static void send(struct pending *pending, const struct process_entry *entry, struct thread_slot *call,
                 struct saved_arrays *arrays, uint64_t now_ns, bool began_earlier)
{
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
                              .in = call->in}},
    };
    struct snapshot *snapshot = &record.call.snapshot;
    abi_redact(call->cmd, call->in, snapshot->in_size);
    const struct plan *plan = abi_plan(CMD_NR(call->cmd));
    if (arrays->start_ns != call->start_ns) {
        arrays->start_ns = call->start_ns;
        arrays->chunks.size = 0;
        for (size_t i = 0; i < plan->array_count && !unreadable; i++) {
            open_memory(pending, entry, call->tid);
            add_array(&arrays->chunks, pending->memory, snapshot, &plan->arrays[i]);
        }
    }
    snapshot->chunks = (const uint8_t *)arrays->chunks.data;
    snapshot->chunks_size = (uint32_t)arrays->chunks.size;
    capture_emit(&pending->table->emitter, &record);
}

static const struct process_entry *entry_of(const struct process_table *table, const struct process *process)
{
    const struct process_entry *entry = table->entries;
    while (entry && entry->process != process)
        entry = entry->hh.next;
    return entry;
}

/* Returns false if the call is over: the thread has left it, or has begun another that the probes saw. */
static bool send_earlier(struct pending *pending, struct earlier_call *earlier, const struct id_list *callers,
                         uint64_t now_ns)
{
    const struct process_entry *entry = entry_of(pending->table, earlier->process);
    struct task_syscall now;
    if (!entry || entry->exited || id_list_has(callers, earlier->tid) ||
        !task_syscall_read(earlier->process->pid, earlier->tid, &now) ||
        memcmp(&now, &earlier->call, sizeof(now)) != 0)
        return false;
    if (!earlier->snapshot) {
        struct thread_slot call = {.start_ns = earlier->since_ns,
                                   .arg = now.arg,
                                   .cmd = now.cmd,
                                   .in_size = MIN(CMD_SIZE(now.cmd), PLAN_MAX_ARGS),
                                   .tid = earlier->tid};
        open_memory(pending, entry, earlier->tid);
        if (call.in_size && !remote_memory_read(pending->memory, call.arg, call.in, call.in_size))
            call.flags = THREAD_IN_UNREADABLE;
        earlier->snapshot = mem_copy(&call, sizeof(call));
    }
    send(pending, entry, earlier->snapshot, &earlier->arrays, now_ns, true);
    return true;
}

/* Gives `call` the struct that the entry hook did not copy. Returns false if the call returned meanwhile, as
 * its memory may then hold anything. */
static bool read_args(struct pending *pending, const struct process_entry *entry, uint32_t slot,
                      struct thread_slot *call)
{
    struct saved_call *saved = &pending->saved[slot];
    const uint64_t start_ns = call->start_ns;
    const uint32_t size = MIN(CMD_SIZE(call->cmd), PLAN_MAX_ARGS);
    if (saved->args_start_ns != start_ns) {
        open_memory(pending, entry, call->tid);
        saved->args.size = 0;
        if (remote_memory_read(pending->memory, call->arg, buf_room(&saved->args, size), size))
            saved->args.size = size;
        if (!thread_slots_read(pending->loader, slot, call) || call->start_ns != start_ns)
            return false;
        if (!(call->flags & THREAD_NOT_COPIED))
            return true;
        saved->args_start_ns = start_ns;
    }
    call->in_size = (uint32_t)saved->args.size;
    call->flags = call->in_size == size ? 0 : THREAD_IN_UNREADABLE;
    memcpy(call->in, saved->args.data, saved->args.size);
    return true;
}

/* Returns the number of lost calls. */
static uint64_t send_slots(struct pending *pending, uint64_t now_ns)
{
    while (pending->slot_count < thread_slots_used(pending->loader))
        (void)MEM_PUSH(pending->saved, pending->slot_count);
    uint64_t lost = 0;
    struct thread_slot call;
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
        if (call.start_ns <= now_ns &&
            (!(call.flags & THREAD_NOT_COPIED) || read_args(pending, entry, slot, &call)))
            send(pending, entry, &call, &pending->saved[slot].arrays, now_ns, false);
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
                send(pending, &pending->table->other, &call, &(struct saved_arrays){0}, now_ns, false);
        }
    }
    return unconfirmed;
}

void pending_send_earlier(struct pending *pending, uint64_t now_ns)
{
    const struct id_list callers =
        pending->earlier_count ? thread_slots_tids(pending->loader) : (struct id_list){0};
    size_t kept = 0;
    for (size_t i = 0; i < pending->earlier_count; i++) {
        if (send_earlier(pending, &pending->earlier[i], &callers, now_ns))
            pending->earlier[kept++] = pending->earlier[i];
        else
            release_earlier(&pending->earlier[i]);
    }
    pending->earlier_count = kept;
    free(callers.ids);
    open_memory(pending, NULL, 0);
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
    open_memory(pending, NULL, 0);
    return lost + (state->running ? 0 : unconfirmed);
}
