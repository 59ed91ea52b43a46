#include "output/faults.h"

#include "base/json.h"
#include "base/mem.h"
#include "base/units.h"
#include "output/frames.h"
#include "output/names.h"

static void add_distance(struct buf *out, uint64_t bytes)
{
    if (bytes < MIB)
        units_counted(out, bytes, "byte");
    else
        units_size(out, bytes);
}

static void add_allocation(struct buf *out, const struct allocation *allocation)
{
    if (allocation->size) {
        units_size(out, allocation->size);
        buf_str(out, " of ");
    }
    buf_printf(out, "%s%s at ", memory_kind_name(allocation->kind),
               allocation->kind == MEMORY_IMPORTED ? " memory" : "");
    buf_hex(out, allocation->address);
    if (allocation->kind != MEMORY_SVM) {
        buf_str(out, " (handle ");
        buf_hex(out, allocation->handle);
        buf_char(out, ')');
    }
}

static void add_location(struct buf *out, const struct fault *fault)
{
    static const char *const relations[] = {[PLACE_INSIDE] = " into ",
                                            [PLACE_FREED] = " into ",
                                            [PLACE_BEFORE] = " before ",
                                            [PLACE_AFTER] = " past the end of "};
    const struct location *location = &fault->location;
    if (location->place == PLACE_NOWHERE) {
        buf_str(out, " No allocation of the process is known.");
        return;
    }
    buf_str(out, location->place >= PLACE_BEFORE ? " The address is in no allocation: it is "
                                                 : " The address is ");
    add_distance(out, location->distance);
    buf_str(out, relations[location->place]);
    add_allocation(out, &location->allocation);
    if (location->place == PLACE_FREED) {
        buf_str(out, ", which was freed ");
        units_time(out, fault->time_ns - MIN(location->allocation.freed_ns, fault->time_ns), 3);
        buf_str(out, " earlier");
    }
    buf_str(out, location->unmapped ? ", which is not mapped to that GPU." : ".");
}

void faults_text(struct buf *out, const struct fault *fault)
{
    const struct abi_exception *exception = &fault->exception;
    buf_str(out, exception->is_memory ? "Memory exception at " : "Hardware exception");
    if (exception->is_memory)
        buf_hex(out, exception->va);
    buf_str(out, " on ");
    names_gpu(out, fault->process->origin, exception->gpu_id);
    buf_printf(out, ": %s.", exception->cause);
    if (!exception->is_memory)
        return;
    add_location(out, fault);
    if (fault->gaps)
        buf_printf(out, " Some allocations may be unknown: %s.",
                   ledger_gap_reason(fault->gaps & -fault->gaps));
}

static void allocation_json(struct buf *out, const struct allocation *allocation)
{
    json_object(out, "allocation");
    json_text(out, "kind", memory_kind_key(allocation->kind));
    json_hex(out, "address", allocation->address);
    json_uint(out, "size", allocation->size);
    json_hex(out, "handle", allocation->handle);
    json_uint(out, "gpu_id", allocation->gpu_id);
    json_uint(out, "created_ns", allocation->created_ns);
    if (allocation->freed_ns)
        json_uint(out, "freed_ns", allocation->freed_ns);
    frames_json(out, allocation->stack);
    json_object_end(out);
}

void faults_json(struct buf *out, const struct fault *fault)
{
    static const char *const places[] = {"unknown", "inside", "freed", "before", "after"};
    json_uint(out, "time_ns", fault->time_ns);
    json_uint(out, "pid", fault->process->pid);
    json_text(out, "kind", fault->exception.is_memory ? "memory" : "hardware");
    json_uint(out, "gpu_id", fault->exception.gpu_id);
    json_text(out, "cause", fault->exception.cause);
    json_uint(out, "count", fault->count);
    if (!fault->exception.is_memory)
        return;
    json_hex(out, "address", fault->exception.va);
    json_text(out, "place", places[fault->location.place]);
    json_bool(out, "partial", fault->gaps != 0);
    if (fault->location.place == PLACE_NOWHERE)
        return;
    json_hex(out, "distance", fault->location.distance);
    json_bool(out, "unmapped", fault->location.unmapped);
    allocation_json(out, &fault->location.allocation);
}
