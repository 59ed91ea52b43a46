#include "analysis/sentences/fault_text.h"

#include "analysis/sentences/naming.h"
#include "base/units.h"

static void add_distance(struct buf *out, uint64_t bytes)
{
    if (bytes < MIB)
        buf_str(out, AS_COUNTED(bytes, "byte"));
    else
        units_size(out, bytes);
}

static void add_allocation(struct buf *out, const struct allocation *allocation)
{
    if (allocation->size)
        buf_printf(out, "%s of ", AS_SIZE(allocation->size));
    buf_printf(out, "%s%s at %s", memory_kinds[allocation->kind].text,
               allocation->kind == MEMORY_IMPORTED ? " memory" : "", AS_HEX(allocation->address));
    if (allocation->kind != MEMORY_SVM)
        buf_printf(out, " (handle %s)", AS_HEX(allocation->handle));
}

static bool is_freed(const struct fault *fault)
{
    const uint64_t freed_ns = fault->location.allocation.freed_ns;
    return freed_ns && freed_ns <= fault->time_ns;
}

void fault_offset_text(struct buf *out, const struct fault *fault)
{
    const struct location *location = &fault->location;
    if (location->distance) {
        add_distance(out, location->distance);
        buf_str(out, " into ");
    } else {
        buf_str(out, "at the start of ");
    }
    add_allocation(out, &location->allocation);
    if (is_freed(fault))
        buf_printf(out, ", which was freed %s earlier",
                   AS_TIME(fault->time_ns - location->allocation.freed_ns));
    if (location->unmapped)
        buf_str(out, fault->gaps & GAPS_DURING_TRACING ? ", which was not seen to be mapped to that GPU"
                                                       : ", which is not mapped to that GPU");
    buf_char(out, '.');
}

/* Completes a sentence with the distance to a nearby allocation, and that allocation. */
static void add_neighbour(struct buf *out, const struct location *location, const char *before,
                          const char *after)
{
    if (location->distance)
        add_distance(out, location->distance);
    else
        buf_str(out, "just");
    buf_str(out, location->place == PLACE_BEFORE ? before : after);
    add_allocation(out, &location->allocation);
    buf_char(out, '.');
}

static void add_place(struct buf *out, const struct fault *fault)
{
    const struct location *location = &fault->location;
    switch (location->place) {
    case PLACE_INSIDE:
    case PLACE_FREED:
        buf_str(out, " The address is ");
        fault_offset_text(out, fault);
        break;
    case PLACE_HOST:
        buf_printf(out, " This %s the host address of registered memory, whose GPU address differs: %s, ",
                   is_freed(fault) ? "was" : "is", AS_HEX(location->allocation.address + location->distance));
        fault_offset_text(out, fault);
        break;
    case PLACE_MAYBE_INSIDE:
        buf_str(out, " The address may be in an import of unknown size: it would be ");
        fault_offset_text(out, fault);
        break;
    case PLACE_NOWHERE:
    case PLACE_BEFORE:
    case PLACE_AFTER:
        if (location_is_in_doubt(location)) {
            buf_str(out, " The address is in no known allocation.");
        } else if (location_is_beside(location)) {
            buf_str(out, " The address is in no allocation: it is ");
            add_neighbour(out, location, " before ", " past the end of ");
        } else {
            buf_str(out, " The address is near no allocation.");
        }
        break;
    }
}

static const char *gap_reason(uint32_t gaps)
{
    return ledger_gap_names(gaps & -gaps).text;
}

static void add_doubts(struct buf *out, const struct fault *fault)
{
    const struct location *location = &fault->location;
    const bool has_place = location->place != PLACE_NOWHERE && !location_is_beside(location);
    const char *may_be_in = has_place ? " It may instead be in " : " It may be in ";
    const uint32_t missed = fault->gaps & GAPS_DURING_TRACING;
    if (location->place == PLACE_INSIDE && location->allocation.kind == MEMORY_SVM)
        buf_str(out, " The process may have unmapped that range later; no KFD call would show that.");
    if (location->doubts & DOUBT_UNADDRESSED)
        buf_printf(out,
                   "%smemory that the process got with no address, as from hipMemCreate: that is mapped and "
                   "unmapped through the render node, where kfdprof does not follow it.",
                   may_be_in);
    if (location->doubts & DOUBT_UNSEEN)
        buf_printf(out, "%san allocation that was not seen: %s.", may_be_in,
                   gap_reason(missed ? missed : fault->gaps));
    else if (missed && has_place)
        buf_printf(out, " Later calls on that memory may be missing: %s.", gap_reason(missed));
    if (location->doubts & DOUBT_FORGOTTEN_RANGE)
        buf_printf(out, "%san SVM range that is too old to be remembered.", may_be_in);
    if (location->doubts & DOUBT_FORGOTTEN_FREE)
        buf_printf(out, " Only the last %d freed allocations were searched.", LEDGER_MAX_FREED);
}

void fault_text(struct buf *out, const struct fault *fault)
{
    const struct abi_exception *exception = &fault->exception;
    buf_str(out, exception->is_memory ? "Memory exception at " : "Hardware exception");
    if (exception->is_memory)
        buf_hex(out, exception->va);
    buf_str(out, " on ");
    names_gpu(out, fault->process->source, exception->gpu_id);
    buf_printf(out, ": %s.", exception->cause);
    if (!exception->is_memory)
        return;
    add_place(out, fault);
    add_doubts(out, fault);
    if (location_is_beside(&fault->location) && location_is_in_doubt(&fault->location)) {
        buf_str(out, " The nearest known allocation is ");
        add_neighbour(out, &fault->location, " above it: ", " below it: ");
    }
}
