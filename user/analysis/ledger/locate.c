/* Finds the allocation that an address belongs to. Faults are rare, so this is a linear search. */
#include "analysis/ledger/ledger_state.h"
#include "base/mem.h"
#include "base/units.h"

/* No GPU has a buffer this large. */
#define MAX_IMPORT_SIZE (1024 * GIB)

/* The best match of each kind so far. */
struct search {
    uint64_t address;
    uint64_t time_ns;
    struct location inside;
    struct location host;
    struct location freed;
    struct location live_import;
    struct location freed_import;
    struct location nearest;
};

typedef void visitor(struct search *search, const struct allocation *alloc, bool unmapped);

static bool is_found(const struct location *location)
{
    return location->place != PLACE_NOWHERE;
}

static bool is_live(const struct search *search, const struct allocation *alloc)
{
    return !alloc->freed_ns || alloc->freed_ns > search->time_ns;
}

static bool covers(uint64_t start, uint64_t size, uint64_t address)
{
    return address >= start && address - start < size;
}

static struct location make_location(enum place place, const struct allocation *alloc, uint64_t distance)
{
    return (struct location){.place = place, .distance = distance, .allocation = *alloc};
}

/* An SVM range may have been unmapped without the ledger knowing, so prefer an allocation at the same
 * address. */
static bool is_better_match(const struct location *found, const struct location *best)
{
    if (!is_found(best))
        return true;
    return found->allocation.kind != MEMORY_SVM && best->unmapped && !found->unmapped;
}

static void consider_containing(struct search *search, struct location found)
{
    if (!is_live(search, &found.allocation)) {
        if (found.allocation.freed_ns > search->freed.allocation.freed_ns)
            search->freed = found;
    } else if (found.place == PLACE_HOST) {
        search->host = found;
    } else if (is_better_match(&found, &search->inside)) {
        search->inside = found;
    }
}

static void consider_import(struct search *search, const struct allocation *alloc)
{
    struct location *best = is_live(search, alloc) ? &search->live_import : &search->freed_import;
    const uint64_t distance = search->address - alloc->address;
    if (distance < MAX_IMPORT_SIZE &&
        (!is_found(best) || distance < best->distance ||
         (distance == best->distance && alloc->freed_ns > best->allocation.freed_ns)))
        *best = make_location(PLACE_MAYBE_INSIDE, alloc, distance);
}

/* A GPU reports the start of the page, but the access may have been at the page's end. */
static uint64_t bytes_between(const struct search *search, const struct location *neighbour)
{
    const uint64_t rest_of_page = LEDGER_PAGE_SIZE - search->address % LEDGER_PAGE_SIZE;
    return neighbour->distance -
           (neighbour->place == PLACE_BEFORE ? MIN(neighbour->distance, rest_of_page) : 0);
}

static void consider_neighbour(struct search *search, const struct allocation *alloc)
{
    const struct location found =
        search->address < alloc->address
            ? make_location(PLACE_BEFORE, alloc, alloc->address - search->address)
            : make_location(PLACE_AFTER, alloc, search->address - allocation_end(alloc));
    const uint64_t between = bytes_between(search, &found);
    const uint64_t best =
        is_found(&search->nearest) ? bytes_between(search, &search->nearest) : LEDGER_NEAR_BYTES;
    /* In a tie, prefer the overrun, which is the more common mistake. */
    if (between < best || (between == best && is_found(&search->nearest) && found.place == PLACE_AFTER))
        search->nearest = found;
}

static void consider(struct search *search, const struct allocation *alloc, bool unmapped)
{
    const uint64_t address = search->address;
    if (covers(alloc->address, allocation_is_unsized(alloc) ? LEDGER_PAGE_SIZE : alloc->size, address)) {
        struct location found = make_location(is_live(search, alloc) ? PLACE_INSIDE : PLACE_FREED, alloc,
                                              address - alloc->address);
        found.unmapped = unmapped;
        consider_containing(search, found);
    } else if (alloc->host_address && covers(alloc->host_address, alloc->bytes, address)) {
        consider_containing(search, make_location(PLACE_HOST, alloc, address - alloc->host_address));
    } else if (allocation_is_unsized(alloc) && address > alloc->address) {
        consider_import(search, alloc);
    } else if (is_live(search, alloc)) {
        consider_neighbour(search, alloc);
    }
}

/* An import cannot overlap an allocation that was live at the same time. So discard the match if such an
 * allocation starts between the import and the address. */
static void reject_import(struct location *import, const struct allocation *alloc, uint64_t address)
{
    const struct allocation *imported = &import->allocation;
    if (alloc->kind != MEMORY_SVM && alloc->address > imported->address && alloc->address <= address &&
        (!alloc->freed_ns || alloc->freed_ns > imported->created_ns) &&
        (!imported->freed_ns || imported->freed_ns > alloc->created_ns))
        *import = (struct location){0};
}

static void reject_imports(struct search *search, const struct allocation *alloc, bool unmapped)
{
    (void)unmapped;
    reject_import(&search->live_import, alloc, search->address);
    reject_import(&search->freed_import, alloc, search->address);
}

static bool is_unmapped(const struct ledger *ledger, const struct object *object, uint32_t gpu_id)
{
    for (size_t i = 0; i < ledger->totals.gpu_count; i++) {
        if (ledger->totals.gpus[i].id == gpu_id)
            return !object_is_mapped(object, i);
    }
    return gpu_id && ledger->totals.gpu_count < LEDGER_MAX_GPUS;
}

static bool had_address(const struct search *search, const struct allocation *alloc)
{
    return alloc->address && alloc->created_ns <= search->time_ns;
}

static void visit_all(const struct ledger *ledger, struct search *search, uint32_t gpu_id, visitor *visit)
{
    for (const struct object *object = ledger->objects; object; object = object->hh.next) {
        if (object->key.class == OBJECT_MEMORY && had_address(search, &object->alloc))
            visit(search, &object->alloc, is_unmapped(ledger, object, gpu_id));
    }
    for (size_t i = 0; i < ledger->freed_count; i++) {
        if (had_address(search, &ledger->freed[i].alloc))
            visit(search, &ledger->freed[i].alloc, false);
    }
    for (const struct range *range = ledger->ranges; range; range = range->next) {
        if (had_address(search, &range->alloc))
            visit(search, &range->alloc, false);
    }
}

static uint64_t last_event_ns(const struct search *search, const struct location *location)
{
    const struct allocation *alloc = &location->allocation;
    return is_live(search, alloc) ? alloc->created_ns : alloc->freed_ns;
}

static struct location best_answer(const struct search *search)
{
    if (is_found(&search->inside) && search->inside.allocation.kind != MEMORY_SVM)
        return search->inside;
    if (is_found(&search->host) && search->host.allocation.created_ns >= search->inside.allocation.created_ns)
        return search->host;
    /* The address may have been reused, so take the match that was created or freed last. */
    const struct location *latest = &search->inside;
    const struct location *const others[] = {&search->freed, &search->live_import};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (is_found(others[i]) && last_event_ns(search, others[i]) > last_event_ns(search, latest))
            latest = others[i];
    }
    if (is_found(latest))
        return *latest;
    return is_found(&search->freed_import) ? search->freed_import : search->nearest;
}

static uint32_t doubts_about(const struct ledger *ledger, const struct search *search,
                             const struct location *location)
{
    const struct allocation *alloc = &location->allocation;
    const bool is_contained =
        location->place == PLACE_INSIDE || location->place == PLACE_FREED || location->place == PLACE_HOST;
    /* Nothing is ever mapped at address 0. */
    if (search->address < LEDGER_PAGE_SIZE ||
        (is_contained && is_live(search, alloc) && alloc->kind != MEMORY_SVM))
        return 0;
    uint32_t doubts = ledger->had_unaddressed ? DOUBT_UNADDRESSED : 0;
    /* Memory from before tracing cannot share an address with an allocation that was seen later. */
    if (ledger->totals.gaps & (is_contained ? GAPS_DURING_TRACING : UINT32_MAX))
        doubts |= DOUBT_UNSEEN;
    if (!is_contained && ledger->totals.forgotten_ranges)
        doubts |= DOUBT_FORGOTTEN_RANGE;
    if (!is_contained && ledger->forgot_freed)
        doubts |= DOUBT_FORGOTTEN_FREE;
    return doubts;
}

struct location ledger_locate(const struct ledger *ledger, uint64_t address, uint32_t gpu_id,
                              uint64_t time_ns)
{
    struct search search = {.address = address, .time_ns = time_ns};
    visit_all(ledger, &search, gpu_id, consider);
    if (is_found(&search.live_import) || is_found(&search.freed_import))
        visit_all(ledger, &search, gpu_id, reject_imports);
    struct location location = best_answer(&search);
    if (is_live(&search, &location.allocation))
        location.allocation.freed_by = NULL;
    location.doubts = doubts_about(ledger, &search, &location);
    return location;
}

struct allocation ledger_host_memory_at(const struct ledger *ledger, uint64_t address, uint64_t time_ns)
{
    const struct location location =
        address ? ledger_locate(ledger, address, 0, time_ns) : (struct location){0};
    const struct allocation *found = &location.allocation;
    const bool is_host_memory = found->kind == MEMORY_USERPTR || found->kind == MEMORY_SVM;
    return is_host_memory && covers(allocation_host_address(found), found->size, address)
               ? *found
               : (struct allocation){0};
}
