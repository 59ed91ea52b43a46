#include "capture/threads/call_memory.h"

#include <unistd.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "sys/task/remote_memory.h"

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

bool call_memory_is_needed(const struct thread_slot *call)
{
    return (call->flags & THREAD_NOT_COPIED) ||
           (!(call->flags & THREAD_IN_UNREADABLE) && abi_plan(CMD_NR(call->cmd))->array_count);
}

static uint32_t struct_size(const struct thread_slot *call)
{
    return MIN(CMD_SIZE(call->cmd), PLAN_MAX_ARGS);
}

void call_memory_apply(const struct call_memory *memory, struct thread_slot *call)
{
    if (!(call->flags & THREAD_NOT_COPIED))
        return;
    call->in_size = (uint32_t)memory->args.size;
    call->flags = call->in_size == struct_size(call) ? 0 : THREAD_IN_UNREADABLE;
    if (call->in_size)
        memcpy(call->in, memory->args.data, call->in_size);
}

/* `file` is the process's memory, or -1. */
static void read_from(struct call_read *read, int file)
{
    struct thread_slot *call = &read->call;
    struct call_memory *memory = &read->memory;
    memory->start_ns = call->start_ns;
    if ((call->flags & THREAD_NOT_COPIED) && remote_memory_read(file, call->arg, call->in, struct_size(call)))
        buf_add(&memory->args, call->in, struct_size(call));
    call_memory_apply(memory, call);
    const struct snapshot snapshot = {.in = call->in, .in_size = MIN(call->in_size, PLAN_MAX_ARGS)};
    const struct plan *plan = abi_plan(CMD_NR(call->cmd));
    for (size_t i = 0; i < plan->array_count && !(call->flags & THREAD_IN_UNREADABLE); i++)
        add_array(&memory->chunks, file, &snapshot, &plan->arrays[i]);
}

static void read_call(void *item)
{
    struct call_read *read = item;
    const int file = read->guard.pid ? remote_memory_open(read->guard.pid, read->call.tid) : -1;
    read_from(read, file);
    if (file >= 0)
        close(file);
}

static void discard_call(void *item)
{
    call_memory_clear(&((struct call_read *)item)->memory);
}

void call_memory_read(struct call_read *reads, size_t count)
{
    static const struct guarded_read how = {LOCK_MEMORY, sizeof(*reads), read_call, discard_call};
    deadline_read(&how, reads, count);
    for (size_t i = 0; i < count; i++) {
        if (reads[i].guard.is_blocked)
            read_from(&reads[i], -1);
    }
}

void call_memory_clear(struct call_memory *memory)
{
    stack_release(memory->stack);
    buf_free(&memory->args);
    buf_free(&memory->chunks);
    memory->start_ns = 0;
}
