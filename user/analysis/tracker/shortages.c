#include "analysis/tracker/shortages.h"

#include <errno.h>

#include "abi/read.h"
#include "base/mem.h"
#include "record/record_copy.h"

#define USUAL_RETRY_NS (2 * SECOND)

/* Fills in the size, the kind and the GPU. Returns false unless the call asks for memory. */
static bool read_request(const struct record *call, struct shortage *request)
{
    const struct snapshot *snapshot = &call->call.snapshot;
    uint32_t flags;
    if (call->type != RECORD_CALL || CMD_NR(snapshot->cmd) != ABI_NR_ALLOC_MEMORY_OF_GPU ||
        !abi_in64(snapshot, ABI_ALLOC_MEMORY_OF_GPU_size, &request->size) ||
        !abi_in32(snapshot, ABI_ALLOC_MEMORY_OF_GPU_gpu_id, &request->gpu_id) ||
        !abi_in32(snapshot, ABI_ALLOC_MEMORY_OF_GPU_flags, &flags))
        return false;
    request->kind = memory_kind_of_flags(flags);
    return request->kind != MEMORY_REGISTERS;
}

bool shortage_is_failure(const struct record *call)
{
    return record_result(call) == -ENOMEM && read_request(call, &(struct shortage){0});
}

/* Only VRAM belongs to one GPU. */
static bool is_same_memory(const struct shortage *a, const struct shortage *b)
{
    return a->kind == b->kind && (a->kind != MEMORY_VRAM || a->gpu_id == b->gpu_id);
}

static uint64_t held_bytes(const struct ledger_totals *totals, const struct shortage *request)
{
    if (request->kind != MEMORY_VRAM)
        return totals->held.bytes[request->kind].live;
    for (size_t i = 0; i < totals->gpu_count; i++) {
        if (totals->gpus[i].id == request->gpu_id)
            return totals->gpus[i].held.bytes[MEMORY_VRAM].live;
    }
    return 0;
}

void shortages_add_alloc(struct shortages *shortages, const struct record *call, const struct ledger *ledger,
                         bool is_shown)
{
    struct shortage request = {0};
    if (!read_request(call, &request))
        return;
    struct shortage *open = NULL;
    for (size_t i = 0; i < shortages->count; i++)
        open = is_same_memory(&shortages->items[i], &request) ? &shortages->items[i] : open;
    /* A program may retry with a smaller batch. But one that is giving up also makes small allocations. */
    if (open && call->call.snapshot.ret >= 0 && request.size >= open->size / 2)
        open->recovered_ns = MAX(record_end_ns(call), 1);
    if (call->call.snapshot.ret != -ENOMEM || (!open && shortages->count == LEDGER_MAX_GPUS))
        return;
    if (!open) {
        open = MEM_PUSH(shortages->items, shortages->count);
        open->first_ns = call->time_ns;
        open->failed_ns = record_end_ns(call);
    }
    record_free(open->call);
    request.call = record_copy(call);
    request.held_bytes = held_bytes(ledger_totals(ledger), &request);
    request.tries = open->tries + 1;
    request.first_ns = open->first_ns;
    request.failed_ns = open->failed_ns;
    request.is_shown = open->is_shown || is_shown;
    *open = request;
}

bool shortages_take_ended(struct shortages *shortages, uint64_t now_ns, struct shortage *ended)
{
    for (size_t i = 0; i < shortages->count; i++) {
        struct shortage *open = &shortages->items[i];
        if (open->recovered_ns || now_ns >= record_end_ns(open->call) + SHORTAGE_RETRY_NS) {
            *ended = *open;
            *open = shortages->items[--shortages->count];
            return true;
        }
    }
    return false;
}

void shortages_end_tracing(struct shortages *shortages, uint64_t now_ns)
{
    for (size_t i = 0; i < shortages->count; i++)
        shortages->items[i].is_cut_short = now_ns < record_end_ns(shortages->items[i].call) + USUAL_RETRY_NS;
}

void shortages_clear(struct shortages *shortages)
{
    for (size_t i = 0; i < shortages->count; i++)
        record_free(shortages->items[i].call);
    free(shortages->items);
    *shortages = (struct shortages){0};
}
