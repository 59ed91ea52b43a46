#include "format/faults.h"

#include "base/json.h"
#include "base/mem.h"
#include "format/frames.h"

static void allocation_json(struct buf *out, const struct allocation *allocation)
{
    json_object(out, "allocation");
    json_text(out, "kind", memory_kinds[allocation->kind].key);
    json_hex(out, "address", allocation->address);
    json_uint(out, "size", allocation->size);
    json_hex(out, "handle", allocation->handle);
    json_uint(out, "gpu_id", allocation->gpu_id);
    json_uint(out, "created_ns", allocation->created_ns);
    if (allocation->freed_ns)
        json_uint(out, "freed_ns", allocation->freed_ns);
    if (allocation->host_address)
        json_hex(out, "host_address", allocation->host_address);
    frames_json(out, allocation->stack);
    if (allocation->freed_by) {
        json_object(out, "freed_by");
        frames_json(out, allocation->freed_by);
        json_object_end(out);
    }
    json_object_end(out);
}

static void doubts_json(struct buf *out, const struct location *location)
{
    static const char *const doubts[] = {"unaddressed", "unseen", "forgotten_range", "forgotten_free"};
    _Static_assert(1 << COUNT_OF(doubts) == DOUBT_END, "a word for each doubt");
    json_array(out, "may_be_in");
    if (location->place == PLACE_MAYBE_INSIDE)
        json_text(out, NULL, "unsized_import");
    for (size_t bit = 0; bit < COUNT_OF(doubts); bit++) {
        if (location->doubts >> bit & 1)
            json_text(out, NULL, doubts[bit]);
    }
    json_array_end(out);
}

/* "place" has only what is certain about the GPU address. An allocation that is only possibly relevant goes
 * under "related". */
static void location_json(struct buf *out, const struct fault *fault)
{
    static const char *const places[] = {[PLACE_NOWHERE] = "unknown",
                                         [PLACE_INSIDE] = "inside",
                                         [PLACE_FREED] = "freed",
                                         [PLACE_BEFORE] = "before",
                                         [PLACE_AFTER] = "after",
                                         [PLACE_HOST] = "host_address",
                                         [PLACE_MAYBE_INSIDE] = "maybe_inside"};
    const struct location *location = &fault->location;
    const bool is_related = location->place == PLACE_HOST || location->place == PLACE_MAYBE_INSIDE ||
                            (location_is_beside(location) && location_is_in_doubt(location));
    json_text(out, "place", places[is_related ? PLACE_NOWHERE : location->place]);
    json_bool(out, "partial", fault->gaps != 0);
    if (is_related) {
        json_object(out, "related");
        json_text(out, "relation", places[location->place]);
        json_hex(out, "distance", location->distance);
        allocation_json(out, &location->allocation);
        json_object_end(out);
    } else if (location->place != PLACE_NOWHERE) {
        json_hex(out, "distance", location->distance);
        json_bool(out, "unmapped", location->unmapped);
        allocation_json(out, &location->allocation);
    }
    doubts_json(out, location);
}

void faults_json(struct buf *out, const struct fault *fault)
{
    json_uint(out, "time_ns", fault->time_ns);
    json_uint(out, "pid", fault->process->pid);
    json_text(out, "kind", fault->exception.is_memory ? "memory" : "hardware");
    json_uint(out, "gpu_id", fault->exception.gpu_id);
    json_text(out, "cause", fault->exception.cause);
    json_uint(out, "count", fault->count);
    if (!fault->exception.is_memory)
        return;
    json_hex(out, "address", fault->exception.va);
    location_json(out, fault);
}
