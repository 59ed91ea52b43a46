/* The table of live allocations, queues and events. Each change to it also updates the totals. */
#include <stdlib.h>

#include "analysis/ledger/ledger_state.h"
#include "base/hash.h"
#include "base/mem.h"

enum {
    FIRST_NONSIGNAL_EVENT = 0x40000000,
};

static void count_memory(struct holdings *held, const struct allocation *alloc, bool increase)
{
    level_change(&held->counts[alloc->kind], 1, increase);
    level_change(&held->bytes[alloc->kind], alloc->bytes, increase);
    if (alloc->kind == MEMORY_IMPORTED)
        held->had_unsized_import |= allocation_is_unsized(alloc);
    else
        level_change(&held->total_bytes, alloc->bytes, increase);
}

static void count_object(struct ledger *ledger, const struct object *object, bool increase, uint64_t time_ns)
{
    struct ledger_totals *totals = &ledger->totals;
    if (object->key.class == OBJECT_EVENT) {
        level_change(object->key.id < FIRST_NONSIGNAL_EVENT ? &totals->signal_events : &totals->other_events,
                     1, increase);
        series_set(&ledger->event_series, time_ns, totals->signal_events.live + totals->other_events.live);
        return;
    }
    struct ledger_gpu *gpu = ledger_gpu(ledger, object->alloc.gpu_id);
    if (object->key.class == OBJECT_QUEUE) {
        level_change(&totals->held.queues, 1, increase);
        if (gpu)
            level_change(&gpu->held.queues, 1, increase);
        return;
    }
    count_memory(&totals->held, &object->alloc, increase);
    if (gpu)
        count_memory(&gpu->held, &object->alloc, increase);
    series_set(&ledger->byte_series, time_ns, totals->held.total_bytes.live);
    lines_count(ledger, &object->alloc, increase, time_ns);
}

void objects_set_mapped(struct ledger *ledger, struct object *object, uint32_t gpu_id, bool mapped)
{
    struct ledger_gpu *gpu = ledger_gpu(ledger, gpu_id);
    if (!gpu)
        return;
    const size_t index = (size_t)(gpu - ledger->totals.gpus);
    if (object_is_mapped(object, index) == mapped)
        return;
    object->mapped[index / 64] ^= UINT64_C(1) << (index % 64);
    level_change(&gpu->mapped_bytes, object->alloc.bytes, mapped);
}

void objects_add_freed(struct ledger *ledger, struct freed freed)
{
    if (ledger->freed_count < LEDGER_MAX_FREED) {
        *MEM_PUSH(ledger->freed, ledger->freed_count) = freed;
        return;
    }
    allocation_release(&ledger->freed[ledger->freed_next].alloc);
    ledger->forgot_freed = true;
    ledger->freed[ledger->freed_next] = freed;
    ledger->freed_next = (ledger->freed_next + 1) % LEDGER_MAX_FREED;
}

static void remove_object(struct ledger *ledger, struct object *object, uint64_t time_ns,
                          bool destroy_pending)
{
    count_object(ledger, object, false, time_ns);
    if (object->key.class == OBJECT_MEMORY) {
        for (size_t i = 0; i < ledger->totals.gpu_count; i++) {
            if (object_is_mapped(object, i))
                level_change(&ledger->totals.gpus[i].mapped_bytes, object->alloc.bytes, false);
        }
        object->alloc.freed_ns = MAX(time_ns, 1);
        objects_add_freed(ledger, (struct freed){object->alloc, object->key.context, destroy_pending});
    }
    HASH_DEL(ledger->objects, object);
    if (ledger->spare)
        free(ledger->spare);
    ledger->spare = object;
}

static unsigned hash_of(const struct object_key *key)
{
    const uint64_t mixed = key->id ^ (uint64_t)key->context << 24 ^ (uint64_t)key->class << 20;
    return (unsigned)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

struct object *objects_find_key(const struct ledger *ledger, const struct object_key *key)
{
    struct object *object;
    HASH_FIND_BYHASHVALUE(hh, ledger->objects, key, sizeof(*key), hash_of(key), object);
    return object;
}

void objects_add(struct ledger *ledger, struct object_key key, struct allocation alloc, uint64_t time_ns)
{
    struct object *object = ledger->spare ? ledger->spare : mem_alloc(1, sizeof(*object));
    ledger->spare = NULL;
    *object = (struct object){.key = key, .alloc = alloc};
    ledger->had_unaddressed |= key.class == OBJECT_MEMORY && alloc.kind != MEMORY_REGISTERS && !alloc.address;
    /* The driver reuses an id immediately, so a create can return before the destroy that freed the id. */
    struct object *earlier = objects_find_key(ledger, &object->key);
    if (earlier) {
        remove_object(ledger, earlier, time_ns, true);
        ledger->pending_destroys++;
    }
    HASH_ADD_BYHASHVALUE(hh, ledger->objects, key, sizeof(object->key), hash_of(&object->key), object);
    count_object(ledger, object, true, time_ns);
}

void objects_create(struct ledger *ledger, const struct record *record, enum object_class class, uint64_t id,
                    struct allocation alloc)
{
    alloc.created_ns = record_end_ns(record);
    alloc.tid = record->tid;
    alloc.stack = class == OBJECT_MEMORY ? stack_hold(record->stack) : NULL;
    objects_add(ledger, (struct object_key){id, record->call.context, class}, alloc, alloc.created_ns);
}

struct object *objects_find(const struct ledger *ledger, const struct record *record, enum object_class class,
                            uint64_t id)
{
    struct object *object = objects_find_key(ledger, &(struct object_key){id, record->call.context, class});
    return object && object->alloc.created_ns <= record->time_ns ? object : NULL;
}

struct ledger_bytes allocation_bytes(const struct allocation *allocation)
{
    return (struct ledger_bytes){
        .bytes = allocation->bytes, .unknown = allocation_is_unsized(allocation), .kind = allocation->kind};
}

static struct ledger_bytes apply_late_free(struct ledger *ledger, const struct record *record,
                                           uint64_t handle)
{
    struct freed *latest = NULL;
    for (size_t i = 0; i < ledger->freed_count; i++) {
        struct freed *freed = &ledger->freed[i];
        if (freed->destroy_pending && freed->alloc.handle == handle &&
            freed->context == record->call.context && freed->alloc.created_ns <= record->time_ns &&
            (!latest || freed->alloc.created_ns > latest->alloc.created_ns))
            latest = freed;
    }
    if (!latest)
        return (struct ledger_bytes){.unknown = true};
    latest->destroy_pending = false;
    latest->alloc.freed_by = stack_hold(record->stack);
    latest->alloc.freed_ns = MAX(record->time_ns, 1);
    return allocation_bytes(&latest->alloc);
}

struct ledger_bytes objects_destroy(struct ledger *ledger, const struct record *record,
                                    enum object_class class, uint64_t id)
{
    struct object *object = objects_find(ledger, record, class, id);
    if (object) {
        const struct ledger_bytes bytes = allocation_bytes(&object->alloc);
        object->alloc.freed_by = class == OBJECT_MEMORY ? stack_hold(record->stack) : NULL;
        remove_object(ledger, object, record->time_ns, false);
        return bytes;
    }
    if (!ledger->pending_destroys) {
        ledger_add_gaps(ledger, GAP_UNSEEN);
        return (struct ledger_bytes){.unknown = class == OBJECT_MEMORY};
    }
    ledger->pending_destroys--;
    return class == OBJECT_MEMORY ? apply_late_free(ledger, record, id) : (struct ledger_bytes){0};
}

void ledger_drop_freed(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->freed_count; i++)
        allocation_release(&ledger->freed[i].alloc);
    free(ledger->freed);
    ledger->freed = NULL;
    ledger->forgot_freed |= ledger->freed_count > 0;
    ledger->freed_count = ledger->freed_next = 0;
}

void objects_clear(struct ledger *ledger)
{
    HASH_DRAIN(ledger->objects, object) {
        stack_release(object->alloc.stack);
        free(object);
    }
    free(ledger->spare);
    ledger->spare = NULL;
    ledger_drop_freed(ledger);
    ledger->forgot_freed = ledger->had_unaddressed = false;
    ledger->pending_destroys = 0;
}

const struct allocation **ledger_allocations(const struct ledger *ledger, size_t *count)
{
    const struct allocation **allocations = mem_alloc(HASH_COUNT(ledger->objects), sizeof(*allocations));
    *count = 0;
    for (const struct object *object = ledger->objects; object; object = object->hh.next) {
        if (object->key.class == OBJECT_MEMORY)
            allocations[(*count)++] = &object->alloc;
    }
    return allocations;
}
