/* Creates a ledger, applies each type of record to it, and tracks its gaps. */
#include <stdlib.h>

#include "abi/layout.gen.h"
#include "analysis/ledger/ledger_state.h"
#include "base/mem.h"

static bool changes_ledger(uint32_t nr)
{
    switch (nr) {
    case ABI_NR_CREATE_QUEUE:
    case ABI_NR_DESTROY_QUEUE:
    case ABI_NR_CREATE_EVENT:
    case ABI_NR_DESTROY_EVENT:
    case ABI_NR_ALLOC_MEMORY_OF_GPU:
    case ABI_NR_FREE_MEMORY_OF_GPU:
    case ABI_NR_MAP_MEMORY_TO_GPU:
    case ABI_NR_UNMAP_MEMORY_FROM_GPU:
    case ABI_NR_GET_DMABUF_INFO:
    case ABI_NR_EXPORT_DMABUF:
    case ABI_NR_IMPORT_DMABUF:
    case ABI_NR_IPC_IMPORT_HANDLE:
    case ABI_NR_SVM:
        return true;
    default:
        return false;
    }
}

uint32_t ledger_gaps_of_loss(enum loss_kind kind)
{
    /* Lost details do not make every ledger partial, because a tally identifies the process and the ioctl. */
    const bool is_harmless = kind == LOSS_DETAILS || kind == LOSS_CHILDREN || kind == LOSS_STACKS ||
                             kind == LOSS_MESSAGES || kind == LOSS_SVM_EVENTS;
    return is_harmless ? 0 : GAP_LOST;
}

static uint32_t gaps_of_filter(const struct call_filter *filter)
{
    if (filter->failed || filter->slower_than_ns || filter->by_gpu_or_errno)
        return GAP_FILTERED;
    if (ioctl_set_is_empty(&filter->excluded))
        return 0;
    for (uint32_t nr = 0; nr < 64 * COUNT_OF(filter->excluded.words); nr++) {
        if (changes_ledger(nr) && ioctl_set_has(&filter->excluded, nr))
            return GAP_FILTERED;
    }
    return 0;
}

static uint32_t gaps_of_process(const struct process *process)
{
    return process->flags & PROCESS_PARTLY_RECORDED ? GAP_FILTERED : 0;
}

struct ledger *ledger_new(const struct process *process)
{
    struct ledger *ledger = mem_alloc(1, sizeof(*ledger));
    ledger->totals.gaps = gaps_of_filter(&process->source->filter) | gaps_of_process(process);
    if (process->start_ns < process->source->start_ns)
        ledger->totals.gaps |= GAP_LATE;
    ledger_update_signal_limit(ledger);
    return ledger;
}

static void clear_contents(struct ledger *ledger)
{
    objects_clear(ledger);
    ranges_clear(ledger);
    dmabufs_clear(ledger);
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    clear_contents(ledger);
    lines_clear(ledger);
    free(ledger->totals.gpus);
    free(ledger);
}

void ledger_add_gaps(struct ledger *ledger, uint32_t gaps)
{
    ledger->totals.gaps |= gaps;
    ledger_update_signal_limit(ledger);
}

struct ledger_gpu *ledger_gpu(struct ledger *ledger, uint32_t gpu_id)
{
    struct ledger_totals *totals = &ledger->totals;
    for (size_t i = 0; i < totals->gpu_count; i++) {
        if (totals->gpus[i].id == gpu_id)
            return &totals->gpus[i];
    }
    if (totals->gpu_count == LEDGER_MAX_GPUS)
        return NULL;
    struct ledger_gpu *gpu = MEM_PUSH(totals->gpus, totals->gpu_count);
    gpu->id = gpu_id;
    return gpu;
}

static void zero_live_levels(struct holdings *held)
{
    for (size_t kind = 0; kind < MEMORY_KINDS; kind++)
        held->bytes[kind].live = held->counts[kind].live = 0;
    held->total_bytes.live = held->queues.live = 0;
}

/* The peaks are kept. So are the gaps, because they also affect the peaks. */
static void reset_after_exec(struct ledger *ledger, uint64_t time_ns)
{
    struct ledger_totals *totals = &ledger->totals;
    clear_contents(ledger);
    lines_clear(ledger);
    zero_live_levels(&totals->held);
    for (size_t i = 0; i < totals->gpu_count; i++) {
        zero_live_levels(&totals->gpus[i].held);
        totals->gpus[i].mapped_bytes.live = 0;
        totals->gpus[i].has_usage = false;
    }
    totals->signal_events.live = totals->other_events.live = totals->forgotten_ranges = 0;
    ledger->page_count = 0;
    ledger_update_signal_limit(ledger);
    series_set(&ledger->byte_series, time_ns, 0);
    series_set(&ledger->event_series, time_ns, 0);
}

/* Called at an open or an exec. If that comes before the first call, tracing has missed nothing. */
static void clear_late_gap(struct ledger *ledger)
{
    if (!ledger->has_called)
        ledger->totals.gaps &= ~(uint32_t)GAP_LATE;
    ledger_update_signal_limit(ledger);
}

static void note_usage(struct ledger *ledger, const struct usage *usage)
{
    struct ledger_gpu *gpu = ledger_gpu(ledger, usage->gpu_id);
    if (gpu) {
        gpu->has_usage = true;
        gpu->usage = *usage;
    }
}

struct ledger_bytes ledger_apply(struct ledger *ledger, const struct record *record)
{
    switch (record->type) {
    case RECORD_CALL:
        ledger->has_called = true;
        return ledger_apply_call(ledger, record);
    case RECORD_TALLY:
        if (!record->tally.error && changes_ledger(record->tally.nr))
            ledger_add_gaps(ledger, GAP_LOST);
        break;
    case RECORD_LOSS:
        if (!ledger->totals.exited)
            ledger_add_gaps(ledger, ledger_gaps_of_loss(record->loss.kind));
        break;
    case RECORD_PENDING:
        ledger->has_called |= record->call.began_earlier;
        break;
    case RECORD_OPEN:
        if (record->open.ret >= 0)
            clear_late_gap(ledger);
        break;
    case RECORD_EXEC:
        clear_late_gap(ledger);
        reset_after_exec(ledger, record->time_ns);
        break;
    case RECORD_EXIT:
        ledger_add_gaps(ledger, gaps_of_process(record->process));
        ledger->totals.exited = true;
        ledger->totals.exit_ns = record->time_ns;
        break;
    case RECORD_FORGET:
        clear_contents(ledger);
        break;
    case RECORD_MMAP:
        ledger_apply_mmap(ledger, &record->mmap);
        break;
    case RECORD_USAGE:
        ledger_add_gaps(ledger, gaps_of_process(record->process));
        note_usage(ledger, &record->usage);
        break;
    case RECORD_EARLIER:
        ledger_apply_item(ledger, record);
        break;
    case RECORD_START:
    case RECORD_END:
    case RECORD_TICK:
    case RECORD_OTHER_IOCTL:
    case RECORD_EVICTION:
    case RECORD_CPU:
    case RECORD_THREAD:
    case RECORD_CLOCK_STEP:
    case RECORD_GPU:
    case RECORD_QUEUE:
    case RECORD_KERNEL_STACK:
    case RECORD_USER_STACK:
    case RECORD_MESSAGE:
    case RECORD_RESET:
    case RECORD_SVM:
    case RECORD_REFUSAL:
    case RECORD_HOLDER:
    case RECORD_GPU_USE:
    case RECORD_CALL_TIME:
    case RECORD_CALL_SITE:
    case RECORD_FAILED_STEP:
        break;
    }
    return (struct ledger_bytes){0};
}

const struct ledger_totals *ledger_totals(const struct ledger *ledger)
{
    return &ledger->totals;
}

const struct series *ledger_byte_series(const struct ledger *ledger)
{
    return &ledger->byte_series;
}

const struct series *ledger_event_series(const struct ledger *ledger)
{
    return &ledger->event_series;
}
