/* Finds whose an address is. Faults are rare, so it searches everything and keeps no index. */
#include "analysis/ledger_state.h"

struct search {
    uint64_t address;
    uint64_t time_ns;
    struct location inside;
    struct location freed;
    struct location nearest;
};

/* A range can outlive its memory unseen, so an allocation at the same address is the better answer. */
static bool holds_better(const struct location *found, const struct location *best)
{
    if (best->place == PLACE_NOWHERE)
        return true;
    return found->allocation.kind != MEMORY_SVM && best->unmapped && !found->unmapped;
}

static void consider(struct search *search, const struct allocation *made, bool unmapped)
{
    /* Memory that is managed through DRM has no address in KFD's calls. */
    if (made->created_ns > search->time_ns || !made->address)
        return;
    const bool live = !made->freed_ns || made->freed_ns > search->time_ns;
    struct location found = {.allocation = *made};
    if (search->address >= made->address && search->address < allocation_end(made)) {
        found.place = live ? PLACE_INSIDE : PLACE_FREED;
        found.distance = search->address - made->address;
        found.unmapped = unmapped;
        if (live && holds_better(&found, &search->inside))
            search->inside = found;
        if (!live && made->freed_ns > search->freed.allocation.freed_ns)
            search->freed = found;
    } else if (live) {
        found.place = search->address < made->address ? PLACE_BEFORE : PLACE_AFTER;
        found.distance = found.place == PLACE_BEFORE ? made->address - search->address
                                                     : search->address - allocation_end(made);
        /* In a tie the overrun wins, as the commoner mistake. */
        if (search->nearest.place == PLACE_NOWHERE || found.distance < search->nearest.distance ||
            (found.distance == search->nearest.distance && found.place == PLACE_AFTER))
            search->nearest = found;
    }
}

static bool is_unmapped(const struct ledger *ledger, const struct object *object, uint32_t gpu_id)
{
    for (size_t i = 0; i < ledger->totals.gpu_count; i++) {
        if (ledger->totals.gpus[i].id == gpu_id)
            return !object_is_mapped(object, i);
    }
    return gpu_id && ledger->totals.gpu_count < LEDGER_MAX_GPUS;
}

struct location ledger_locate(const struct ledger *ledger, uint64_t address, uint32_t gpu_id,
                              uint64_t time_ns)
{
    struct search search = {.address = address, .time_ns = time_ns};
    for (const struct object *object = ledger->objects; object; object = object->hh.next) {
        if (object->key.class == OBJECT_MEMORY)
            consider(&search, &object->made, is_unmapped(ledger, object, gpu_id));
    }
    for (size_t i = 0; i < ledger->freed_count; i++)
        consider(&search, &ledger->freed[i].made, false);
    for (const struct range *range = ledger->ranges; range; range = range->next)
        consider(&search, &range->made, false);
    const struct allocation *holder = &search.inside.allocation;
    const bool stale = holder->kind == MEMORY_SVM && holder->created_ns < search.freed.allocation.freed_ns;
    if (search.inside.place != PLACE_NOWHERE && !stale)
        return search.inside;
    return search.freed.place != PLACE_NOWHERE ? search.freed : search.nearest;
}
