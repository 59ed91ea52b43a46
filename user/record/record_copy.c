#include "record/record_copy.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

static uint8_t *copy_bytes(uint8_t *to, const __u8 **bytes, size_t size)
{
    if (size)
        memcpy(to, *bytes, size);
    *bytes = to;
    return to + size;
}

struct record *record_copy(const struct record *record)
{
    const bool is_call = record_traits[record->type].has_snapshot;
    const struct snapshot *from = &record->call.snapshot;
    const size_t size = is_call ? (size_t)from->in_size + from->out_size + from->chunks_size : 0;
    struct record *copy = mem_alloc(1, sizeof(*copy) + size);
    *copy = *record;
    if (copy->process)
        process_hold(copy->process);
    stack_hold(copy->stack);
    call_notes_hold(copy->notes);
    if (is_call) {
        struct snapshot *to = &copy->call.snapshot;
        uint8_t *at = copy_bytes((uint8_t *)(copy + 1), &to->in, to->in_size);
        at = copy_bytes(at, &to->out, to->out_size);
        copy_bytes(at, &to->chunks, to->chunks_size);
    }
    return copy;
}

void record_free(struct record *record)
{
    if (!record)
        return;
    process_release(record->process);
    stack_release(record->stack);
    call_notes_release(record->notes);
    free(record);
}

void record_list_add(struct record_list *list, const struct record *record)
{
    *MEM_PUSH(list->items, list->count) = record_copy(record);
}

void record_list_clear(struct record_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        record_free(list->items[i]);
    free(list->items);
    *list = (struct record_list){0};
}

int record_compare_longest(const struct record *a, const struct record *b)
{
    if (a->duration_ns != b->duration_ns)
        return ORDER(b->duration_ns, a->duration_ns);
    return a->time_ns != b->time_ns ? ORDER(a->time_ns, b->time_ns) : ORDER(a->tid, b->tid);
}

static int compare_records(const void *left, const void *right)
{
    return record_compare_longest(*(const struct record *const *)left, *(const struct record *const *)right);
}

void record_list_sort(struct record_list *list)
{
    mem_sort(list->items, list->count, sizeof(*list->items), compare_records);
}
