#include "views/resources/resources.h"

#include "base/mem.h"

void resources_report_free(struct resources_report *report)
{
    for (size_t i = 0; i < report->count; i++)
        resource_snapshot_free(report->snapshots[i]);
    for (size_t i = 0; i < report->gpu_count; i++)
        gpu_holders_release(report->gpus[i].holders);
    free(report->snapshots);
    free(report->gpus);
}

static int by_peak(const void *left, const void *right)
{
    const struct resource_snapshot *a = *(const struct resource_snapshot *const *)left;
    const struct resource_snapshot *b = *(const struct resource_snapshot *const *)right;
    const int order = ORDER(b->totals.held.total_bytes.peak, a->totals.held.total_bytes.peak);
    return order ? order : process_compare(a->process, b->process);
}

static int by_size(const void *left, const void *right)
{
    const int order = ORDER(resource_snapshot_size(*(const struct resource_snapshot *const *)right),
                            resource_snapshot_size(*(const struct resource_snapshot *const *)left));
    return order ? order : by_peak(left, right);
}

static void trim(struct resources_report *report, size_t kept)
{
    mem_sort(report->snapshots, report->count, sizeof(*report->snapshots), by_peak);
    for (; report->count > kept; report->left_out++)
        resource_snapshot_free(report->snapshots[--report->count]);
}

/* Whether it is certain that the process never had any memory, queue or event. */
static bool never_held_anything(const struct ledger_totals *totals)
{
    uint64_t any =
        totals->gaps | totals->held.queues.peak | totals->signal_events.peak | totals->other_events.peak;
    for (size_t kind = 0; kind < MEMORY_KINDS; kind++)
        any |= totals->held.counts[kind].peak;
    return !any;
}

static void add_snapshot(struct resources *resources, const struct tracked_process *tracked)
{
    struct resources_report *report = &resources->next;
    if (!tracked->is_selected || tracked->exited_earlier || !tracked->process->pid)
        return;
    if (never_held_anything(ledger_totals(tracked->ledger)) && !tracked->outgrown) {
        report->empty++;
        return;
    }
    struct resource_snapshot *snapshot = resource_snapshot_new(
        tracked->process, tracked->ledger, tracked->source->now_ns, resources->max_listed);
    snapshot->outgrown = gpu_holders_hold(tracked->outgrown);
    *MEM_PUSH(report->snapshots, report->count) = snapshot;
}

static void add_gpus(struct resources *resources, const struct tracked_source *source)
{
    struct resources_report *report = &resources->next;
    const struct gpu_choices *chosen = resources->chosen_gpus;
    for (size_t i = 0; i < source->driver.gpu_count; i++) {
        struct gpu_holders *holders = source->driver.gpus[i];
        const uint32_t id = holders->use.gpu_id;
        if (!capture_info_gpu(source->info, id)->is_gone &&
            (!chosen || !chosen->count || gpu_choices_match(chosen, source->info, id)))
            *MEM_PUSH(report->gpus, report->gpu_count) = (struct held_gpu){source, gpu_holders_hold(holders)};
    }
}

void resources_add(struct resources *resources, const struct event *event)
{
    if (event->type != EVENT_FORGET)
        return;
    add_snapshot(resources, event->tracked);
    if (resources->next.count > resources->max_ended + resources->max_ended / 8)
        trim(&resources->next, resources->max_ended);
}

struct resources_report resources_report(struct resources *resources)
{
    const struct tracker *tracker = resources->tracker;
    struct resources_report *report = &resources->next;
    report->end_date_ns = tracker_now_date_ns(tracker);
    report->is_merged = tracker->is_merged;
    report->lost = tracker->lost_in_interval;
    trim(report, resources->max_ended);
    for (const struct tracked_source *source = tracker->current; source; source = source->next) {
        add_gpus(resources, source);
        for (const struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next)
            add_snapshot(resources, tracked);
    }
    mem_sort(report->snapshots, report->count, sizeof(*report->snapshots), by_size);
    const struct resources_report result = *report;
    *report = (struct resources_report){0};
    return result;
}
