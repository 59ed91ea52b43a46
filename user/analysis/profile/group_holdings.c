#include "analysis/profile/group_holdings.h"

#include "base/mem.h"

void group_holdings_clear(struct group_holdings *holdings)
{
    free(holdings->gpus);
    *holdings = (struct group_holdings){0};
}

void group_holdings_reset(struct group_holdings *holdings)
{
    *holdings = (struct group_holdings){.gpus = holdings->gpus, .gpu_count = holdings->gpu_count};
    for (size_t i = 0; i < holdings->gpu_count; i++)
        holdings->gpus[i] = (struct gpu_memory){.gpu_id = holdings->gpus[i].gpu_id};
}

static struct gpu_memory *get_or_add_gpu(struct group_holdings *holdings, uint32_t gpu_id)
{
    for (size_t i = 0; i < holdings->gpu_count; i++) {
        if (holdings->gpus[i].gpu_id == gpu_id)
            return &holdings->gpus[i];
    }
    struct gpu_memory *memory = MEM_PUSH(holdings->gpus, holdings->gpu_count);
    *memory = (struct gpu_memory){.gpu_id = gpu_id};
    return memory;
}

void group_holdings_add_memory(struct group_holdings *holdings, const struct ledger_totals *totals,
                               const struct ledger_gpu *gpu)
{
    /* If the ledger is partial, the driver's VRAM total replaces the ledger's. */
    const bool takes_usage = totals->gaps && gpu->has_usage;
    /* The driver has a total for every GPU that the process could use. */
    if (!gpu->held.total_bytes.peak && !(takes_usage && gpu->usage.vram_bytes))
        return;
    struct gpu_memory *memory = get_or_add_gpu(holdings, gpu->id);
    for (size_t kind = 0; kind < OWNED_KINDS; kind++)
        memory->bytes[kind] +=
            kind == MEMORY_VRAM && takes_usage ? gpu->usage.vram_bytes : gpu->held.bytes[kind].live;
}

void group_holdings_add_queue(struct group_holdings *holdings, const struct record *sample)
{
    holdings->queues[sample->queue.state]++;
    if (sample->queue.state == QUEUE_STUCK)
        holdings->longest_stuck_ns = MAX(holdings->longest_stuck_ns, sample->duration_ns);
}

void group_holdings_add_process(struct group_holdings *holdings, const struct ledger_totals *totals)
{
    holdings->partial_ledgers += totals->gaps != 0;
    if (totals->signal_events.live > holdings->signal_events) {
        holdings->signal_events = totals->signal_events.live;
        holdings->signal_limit = totals->signal_limit;
    }
}
