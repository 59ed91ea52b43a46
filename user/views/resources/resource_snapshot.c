#include "views/resources/resource_snapshot.h"

#include <stdlib.h>

#include "base/mem.h"

static const struct allocation *at(const void *item)
{
    return *(const struct allocation *const *)item;
}

static int by_age(const void *left, const void *right)
{
    const int order = ORDER(at(left)->created_ns, at(right)->created_ns);
    return order ? order : ORDER(at(left)->handle, at(right)->handle);
}

static int by_bytes(const void *left, const void *right)
{
    const int order = ORDER(at(right)->bytes, at(left)->bytes);
    return order ? order : by_age(left, right);
}

static int by_stack(const void *left, const void *right)
{
    const int order = ORDER((uintptr_t)at(left)->stack, (uintptr_t)at(right)->stack);
    return order ? order : by_age(left, right);
}

static int compare_callers(const void *left, const void *right)
{
    const struct caller *a = left;
    const struct caller *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : ORDER(a->first_ns, b->first_ns);
}

static int compare_gpus(const void *left, const void *right)
{
    return ORDER(((const struct ledger_gpu *)left)->id, ((const struct ledger_gpu *)right)->id);
}

static struct allocation *first_by(const struct resource_snapshot *snapshot, const struct allocation **live,
                                   int (*compare)(const void *, const void *))
{
    mem_sort(live, snapshot->live_count, sizeof(*live), compare);
    struct allocation *list = mem_alloc(snapshot->listed_count, sizeof(*list));
    for (size_t i = 0; i < snapshot->listed_count; i++) {
        list[i] = *live[i];
        stack_hold(list[i].stack);
    }
    return list;
}

static void add_callers(struct resource_snapshot *snapshot, const struct allocation **live, size_t max_listed)
{
    mem_sort(live, snapshot->live_count, sizeof(*live), by_stack);
    struct caller *caller = NULL;
    for (size_t i = 0; i < snapshot->live_count; i++) {
        if (!live[i]->stack)
            continue;
        if (!caller || caller->stack != live[i]->stack) {
            caller = MEM_PUSH(snapshot->callers, snapshot->caller_count);
            *caller = (struct caller){.stack = live[i]->stack, .first_ns = live[i]->created_ns};
        }
        caller->bytes += live[i]->bytes;
        caller->count++;
    }
    mem_sort(snapshot->callers, snapshot->caller_count, sizeof(*caller), compare_callers);
    snapshot->caller_count = MIN(snapshot->caller_count, max_listed);
    snapshot->callers = mem_resize(snapshot->callers, snapshot->caller_count, sizeof(*caller));
    for (size_t i = 0; i < snapshot->caller_count; i++)
        stack_hold(snapshot->callers[i].stack);
}

static int by_line_bytes(const void *left, const void *right)
{
    const struct line_use *a = left;
    const struct line_use *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : ORDER(a->first_ns, b->first_ns);
}

static int by_line_growth(const void *left, const void *right)
{
    const int order =
        ORDER(((const struct line_use *)right)->per_second, ((const struct line_use *)left)->per_second);
    return order ? order : by_line_bytes(left, right);
}

static struct line_use *keep_lines(const struct line_use *lines, size_t count)
{
    struct line_use *kept = mem_alloc(count, sizeof(*kept));
    for (size_t i = 0; i < count; i++) {
        kept[i] = lines[i];
        stack_hold(kept[i].stack);
    }
    return kept;
}

static void release_lines(struct line_use *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        stack_release(lines[i].stack);
    free(lines);
}

static void add_lines(struct resource_snapshot *snapshot, const struct ledger *ledger, size_t max_listed)
{
    size_t count;
    struct line_use *lines = ledger_lines(ledger, snapshot->time_ns, &count);
    mem_sort(lines, count, sizeof(*lines), by_line_bytes);
    snapshot->line_count = MIN(count, max_listed);
    snapshot->lines = keep_lines(lines, snapshot->line_count);
    snapshot->other_line_bytes = snapshot->totals.held.total_bytes.live;
    for (size_t i = 0; i < snapshot->line_count; i++)
        snapshot->other_line_bytes -= MIN(lines[i].bytes, snapshot->other_line_bytes);
    mem_sort(lines, count, sizeof(*lines), by_line_growth);
    while (snapshot->growing_count < snapshot->line_count && lines[snapshot->growing_count].per_second)
        snapshot->growing_count++;
    snapshot->growing_lines = keep_lines(lines, snapshot->growing_count);
    free(lines);
}

static struct growth growth_of(const struct series *series, uint64_t time_ns)
{
    return (struct growth){series_coarse(series_until(series, time_ns)), series_trend(series, time_ns)};
}

struct resource_snapshot *resource_snapshot_new(struct process *process, const struct ledger *ledger,
                                                uint64_t now_ns, size_t max_listed)
{
    struct resource_snapshot *snapshot = mem_alloc(1, sizeof(*snapshot));
    struct ledger_totals *totals = &snapshot->totals;
    *totals = *ledger_totals(ledger);
    totals->gpus = mem_copy(totals->gpus, totals->gpu_count * sizeof(*totals->gpus));
    mem_sort(totals->gpus, totals->gpu_count, sizeof(*totals->gpus), compare_gpus);
    snapshot->process = process_hold(process);
    snapshot->time_ns = totals->exited ? totals->exit_ns : now_ns;
    snapshot->bytes = growth_of(ledger_byte_series(ledger), snapshot->time_ns);
    snapshot->events = growth_of(ledger_event_series(ledger), snapshot->time_ns);
    const struct allocation **live = ledger_allocations(ledger, &snapshot->live_count);
    snapshot->listed_count = MIN(snapshot->live_count, max_listed);
    snapshot->oldest = first_by(snapshot, live, by_age);
    snapshot->largest = first_by(snapshot, live, by_bytes);
    add_callers(snapshot, live, max_listed);
    add_lines(snapshot, ledger, max_listed);
    free(live);
    return snapshot;
}

void resource_snapshot_free(struct resource_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->listed_count; i++) {
        stack_release(snapshot->largest[i].stack);
        stack_release(snapshot->oldest[i].stack);
    }
    for (size_t i = 0; i < snapshot->caller_count; i++)
        stack_release(snapshot->callers[i].stack);
    release_lines(snapshot->lines, snapshot->line_count);
    release_lines(snapshot->growing_lines, snapshot->growing_count);
    gpu_holders_release(snapshot->outgrown);
    free(snapshot->largest);
    free(snapshot->oldest);
    free(snapshot->callers);
    free(snapshot->totals.gpus);
    process_release(snapshot->process);
    free(snapshot);
}

uint64_t resource_snapshot_size(const struct resource_snapshot *snapshot)
{
    uint64_t by_driver = 0;
    for (size_t i = 0; i < snapshot->totals.gpu_count; i++) {
        if (snapshot->totals.gpus[i].has_usage)
            by_driver += snapshot->totals.gpus[i].usage.vram_bytes;
    }
    return MAX(snapshot->totals.held.total_bytes.live, by_driver);
}
