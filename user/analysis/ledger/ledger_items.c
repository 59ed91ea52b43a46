/* Turns a ledger into EARLIER records, and such records into a ledger. */
#include "analysis/ledger/ledger_state.h"
#include "base/mem.h"

struct item_sender {
    struct record record;
    struct consumer consumer;
};

static void send(struct item_sender *sender, uint32_t tid, struct earlier_item item)
{
    sender->record.tid = tid;
    sender->record.earlier = item;
    sender->consumer.consume(sender->consumer.self, &sender->record);
}

static struct earlier_item item_of(enum earlier_kind kind, const struct allocation *alloc, uint32_t context)
{
    return (struct earlier_item){.kind = kind,
                                 .context = context,
                                 .gpu_id = alloc->gpu_id,
                                 .memory_kind = alloc->kind,
                                 .id = alloc->handle,
                                 .address = alloc->address,
                                 .host_address = alloc->host_address,
                                 .size = alloc->size,
                                 .bytes = alloc->bytes,
                                 .created_ns = alloc->created_ns,
                                 .freed_ns = alloc->freed_ns};
}

static void send_object(struct item_sender *sender, const struct ledger *ledger, const struct object *object)
{
    static const enum earlier_kind kinds[] = {
        [OBJECT_MEMORY] = EARLIER_MEMORY, [OBJECT_QUEUE] = EARLIER_QUEUE, [OBJECT_EVENT] = EARLIER_EVENT};
    struct earlier_item item = item_of(kinds[object->key.class], &object->alloc, object->key.context);
    item.id = object->key.id;
    send(sender, object->alloc.tid, item);
    for (size_t i = 0; i < ledger->totals.gpu_count; i++) {
        if (object_is_mapped(object, i))
            send(sender, 0,
                 (struct earlier_item){EARLIER_MAPPING, .context = item.context,
                                       .gpu_id = ledger->totals.gpus[i].id, .id = item.id});
    }
}

void ledger_send_items(const struct ledger *ledger, struct process *process, uint64_t time_ns,
                       struct consumer consumer)
{
    struct item_sender sender = {
        {.type = RECORD_EARLIER, .source = process->source, .process = process, .time_ns = time_ns},
        consumer};
    send(&sender, 0,
         (struct earlier_item){EARLIER_LEDGER,
                               .flags = (ledger->has_called ? EARLIER_HAS_CALLED : 0U) |
                                        (ledger->forgot_freed ? EARLIER_FORGOT_FREED : 0U) |
                                        (ledger->had_unaddressed ? EARLIER_HAD_UNADDRESSED : 0U),
                               .id = ledger->totals.gaps, .size = ledger->totals.forgotten_ranges,
                               .bytes = ledger->pending_destroys});
    for (const struct object *object = ledger->objects; object; object = object->hh.next)
        send_object(&sender, ledger, object);
    for (size_t i = 0; i < ledger->freed_count; i++) {
        const struct freed *freed = &ledger->freed[(ledger->freed_next + i) % ledger->freed_count];
        struct earlier_item item = item_of(EARLIER_FREED, &freed->alloc, freed->context);
        item.flags = freed->destroy_pending ? EARLIER_DESTROY_PENDING : 0;
        send(&sender, freed->alloc.tid, item);
    }
    for (const struct range *range = ledger->ranges; range; range = range->next)
        send(&sender, range->alloc.tid, item_of(EARLIER_RANGE, &range->alloc, 0));
    for (size_t i = 0; i < ledger->page_count; i++)
        send(&sender, 0,
             (struct earlier_item){EARLIER_EVENT_PAGE, .context = ledger->pages[i].context,
                                   .size = ledger->pages[i].slots});
    for (size_t i = 0; ledger->dmabufs && i < LEDGER_MAX_DMABUFS; i++) {
        const struct dmabuf *dmabuf = &ledger->dmabufs[i];
        if (dmabuf->size)
            send(&sender, 0,
                 (struct earlier_item){EARLIER_DMABUF, .flags = dmabuf->exported ? EARLIER_EXPORTED : 0,
                                       .id = dmabuf->fd, .size = dmabuf->size});
    }
}

static void apply_ledger_item(struct ledger *ledger, const struct earlier_item *item)
{
    ledger->has_called = item->flags & EARLIER_HAS_CALLED;
    ledger->forgot_freed = item->flags & EARLIER_FORGOT_FREED;
    ledger->had_unaddressed = item->flags & EARLIER_HAD_UNADDRESSED;
    ledger->pending_destroys = item->bytes;
    ledger->totals.forgotten_ranges = item->size;
    ledger->totals.gaps &= ~(uint32_t)GAP_LATE;
    ledger_add_gaps(ledger, (uint32_t)item->id & (GAP_END - 1));
}

static void add_object(struct ledger *ledger, const struct record *record, enum object_class class,
                       struct allocation alloc)
{
    objects_add(ledger, (struct object_key){record->earlier.id, record->earlier.context, class}, alloc,
                record->time_ns);
}

void ledger_apply_item(struct ledger *ledger, const struct record *record)
{
    const struct earlier_item *item = &record->earlier;
    if (item->memory_kind >= MEMORY_KINDS) {
        ledger_add_gaps(ledger, GAP_UNREADABLE);
        return;
    }
    struct allocation alloc = {.address = item->address,
                               .host_address = item->host_address,
                               .size = item->size,
                               .bytes = item->bytes,
                               .handle = item->id,
                               .created_ns = item->created_ns,
                               .gpu_id = item->gpu_id,
                               .tid = record->tid,
                               .kind = (enum memory_kind)item->memory_kind};
    struct object *object;
    switch (item->kind) {
    case EARLIER_LEDGER:
        apply_ledger_item(ledger, item);
        break;
    case EARLIER_MEMORY:
        add_object(ledger, record, OBJECT_MEMORY, alloc);
        break;
    case EARLIER_QUEUE:
        add_object(ledger, record, OBJECT_QUEUE, alloc);
        break;
    case EARLIER_EVENT:
        add_object(ledger, record, OBJECT_EVENT, alloc);
        break;
    case EARLIER_MAPPING:
        object = objects_find_key(ledger, &(struct object_key){item->id, item->context, OBJECT_MEMORY});
        if (object)
            objects_set_mapped(ledger, object, item->gpu_id, true);
        break;
    case EARLIER_FREED:
        alloc.freed_ns = MAX(item->freed_ns, 1);
        objects_add_freed(ledger,
                          (struct freed){alloc, item->context, item->flags & EARLIER_DESTROY_PENDING});
        break;
    case EARLIER_RANGE:
        alloc.kind = MEMORY_SVM;
        ranges_add(ledger, alloc);
        break;
    case EARLIER_EVENT_PAGE:
        ledger_set_event_slots(ledger, item->context, item->size);
        break;
    case EARLIER_DMABUF:
        dmabufs_note(ledger, (struct dmabuf){item->size, (uint32_t)item->id, item->flags & EARLIER_EXPORTED});
        break;
    case EARLIER_KINDS:
        break;
    }
}
