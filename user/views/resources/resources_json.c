#include "base/json.h"
#include "format/driver_json.h"
#include "format/frames.h"
#include "format/losses.h"
#include "format/names.h"
#include "views/resources/resources_writers.h"

static void level_json(struct buf *out, const char *key, struct level level)
{
    json_object(out, key);
    json_uint(out, "live", level.live);
    json_uint(out, "peak", level.peak);
    json_object_end(out);
}

static void holdings_json(struct buf *out, const struct holdings *held, enum memory_kind end)
{
    level_json(out, "bytes", held->total_bytes);
    json_object(out, "memory");
    for (enum memory_kind kind = 0; kind < end; kind++) {
        json_object(out, memory_kinds[kind].key);
        if (holdings_have_bytes(held, kind))
            level_json(out, "bytes", held->bytes[kind]);
        else
            json_null(out, "bytes");
        level_json(out, "count", held->counts[kind]);
        json_object_end(out);
    }
    json_object_end(out);
    level_json(out, "queues", held->queues);
}

static void gpu_json(struct buf *out, const struct ledger_gpu *gpu, const struct capture_info *source)
{
    const struct gpu *known = capture_info_gpu(source, gpu->id);
    json_object(out, NULL);
    json_uint(out, "gpu_id", gpu->id);
    json_string(out, "name", known ? known->name : NULL);
    json_string(out, "pci", known ? known->pci : NULL);
    holdings_json(out, &gpu->held, MEMORY_SVM);
    level_json(out, "mapped_bytes", gpu->mapped_bytes);
    if (gpu->has_usage) {
        json_object(out, "driver");
        json_uint(out, "vram_bytes", gpu->usage.vram_bytes);
        json_uint(out, "queues", gpu->usage.queues);
        json_uint(out, "evicted_ms", gpu->usage.evicted_ms);
        json_object_end(out);
    } else {
        json_null(out, "driver");
    }
    json_object_end(out);
}

static void growth_json(struct buf *out, const char *key, const struct growth *growth)
{
    json_object(out, key);
    json_bool(out, "steady", growth->trend.steady);
    json_uint(out, "per_second", growth->trend.per_second);
    json_array(out, "spans");
    for (uint32_t i = 0; i < growth->series.count; i++) {
        json_object(out, NULL);
        json_uint(out, "time_ns", growth->series.start_ns + i * growth->series.width_ns);
        json_uint(out, "low", growth->series.spans[i].low);
        json_uint(out, "high", growth->series.spans[i].high);
        json_object_end(out);
    }
    json_array_end(out);
    json_object_end(out);
}

static void allocations_json(struct buf *out, const char *key, const struct allocation *list, size_t count)
{
    json_array(out, key);
    for (const struct allocation *allocation = list; allocation < list + count; allocation++) {
        json_object(out, NULL);
        json_text(out, "kind", memory_kinds[allocation->kind].key);
        json_uint_if(out, "bytes", allocation_has_bytes(allocation), allocation->bytes);
        json_hex(out, "address", allocation->address);
        json_hex(out, "handle", allocation->handle);
        json_uint(out, "gpu_id", allocation->gpu_id);
        json_uint(out, "tid", allocation->tid);
        json_uint(out, "time_ns", allocation->created_ns);
        frames_json(out, allocation->stack);
        json_object_end(out);
    }
    json_array_end(out);
}

static void callers_json(struct buf *out, const struct resource_snapshot *snapshot)
{
    json_array(out, "callers");
    for (size_t i = 0; i < snapshot->caller_count; i++) {
        json_object(out, NULL);
        json_uint(out, "bytes", snapshot->callers[i].bytes);
        json_uint(out, "count", snapshot->callers[i].count);
        frames_json(out, snapshot->callers[i].stack);
        json_object_end(out);
    }
    json_array_end(out);
}

static void lines_json(struct buf *out, const char *key, const struct line_use *lines, size_t count)
{
    json_array(out, key);
    for (size_t i = 0; i < count; i++) {
        json_object(out, NULL);
        frames_user_line_json(out, lines[i].stack);
        json_uint(out, "bytes", lines[i].bytes);
        json_uint(out, "count", lines[i].count);
        json_uint(out, "bytes_per_second", lines[i].per_second);
        json_object_end(out);
    }
    json_array_end(out);
}

static void outgrowth_json(struct buf *out, const struct resource_snapshot *snapshot)
{
    const struct holder *holder = gpu_holders_find(snapshot->outgrown, snapshot->process->pid);
    if (!holder) {
        json_null(out, "outgrown");
        return;
    }
    json_object(out, "outgrown");
    json_uint(out, "gpu_id", snapshot->outgrown->use.gpu_id);
    json_uint(out, "time_ns", snapshot->outgrown->time_ns);
    json_uint(out, "vram_bytes", holder->vram_bytes);
    json_uint(out, "kfd_vram_bytes", holder->kfd_bytes);
    json_uint(out, "kept_vram_bytes", holder->kept_bytes);
    json_object_end(out);
}

static void snapshot_json(struct buf *out, const struct resource_snapshot *snapshot)
{
    const struct ledger_totals *totals = &snapshot->totals;
    json_object(out, NULL);
    names_process_json(out, snapshot->process);
    json_uint(out, "time_ns", snapshot->time_ns);
    json_bool(out, "exited", totals->exited);
    json_bool(out, "partial", totals->gaps);
    json_array(out, "gaps");
    for (uint32_t gap = 1; gap < GAP_END; gap <<= 1) {
        if (totals->gaps & gap)
            json_text(out, NULL, ledger_gap_names(gap).key);
    }
    json_array_end(out);
    holdings_json(out, &totals->held, MEMORY_KINDS);
    json_uint(out, "svm_ranges_forgotten", totals->forgotten_ranges);
    level_json(out, "signal_events", totals->signal_events);
    json_uint_if(out, "signal_limit", totals->signal_limit, totals->signal_limit);
    level_json(out, "other_events", totals->other_events);
    json_array(out, "gpus");
    for (size_t i = 0; i < totals->gpu_count; i++)
        gpu_json(out, &totals->gpus[i], snapshot->process->source);
    json_array_end(out);
    growth_json(out, "byte_growth", &snapshot->bytes);
    growth_json(out, "event_growth", &snapshot->events);
    json_uint(out, "allocations", snapshot->live_count);
    allocations_json(out, "largest", snapshot->largest, snapshot->listed_count);
    allocations_json(out, "oldest", snapshot->oldest, snapshot->listed_count);
    callers_json(out, snapshot);
    lines_json(out, "lines", snapshot->lines, snapshot->line_count);
    json_uint(out, "other_line_bytes", snapshot->other_line_bytes);
    lines_json(out, "growing_lines", snapshot->growing_lines, snapshot->growing_count);
    outgrowth_json(out, snapshot);
    json_object_end(out);
}

void resources_json(struct buf *out, const struct resources_report *report)
{
    json_object(out, NULL);
    json_date(out, "end_time", report->end_date_ns);
    json_array(out, "gpus");
    for (size_t i = 0; i < report->gpu_count; i++) {
        json_object(out, NULL);
        holders_json(out, report->gpus[i].holders, report->gpus[i].source->info);
        json_object_end(out);
    }
    json_array_end(out);
    json_array(out, "processes");
    for (size_t i = 0; i < report->count; i++)
        snapshot_json(out, report->snapshots[i]);
    json_array_end(out);
    json_uint(out, "empty_processes", report->empty);
    json_uint(out, "processes_left_out", report->left_out);
    losses_json(out, &report->lost);
    json_object_end(out);
    buf_char(out, '\n');
}
