/* The resources view's analysis: reports the memory, queues and events that each process holds. */
#pragma once

#include "analysis/tracker/tracker.h"
#include "run/filter/gpu_choice.h"
#include "views/resources/resource_snapshot.h"

struct held_gpu {
    const struct tracked_source *source;
    struct gpu_holders *holders;
};

struct resources_report {
    uint64_t end_date_ns;
    bool is_merged;
    struct held_gpu *gpus; /* the latest reading of each */
    size_t gpu_count;
    /* Sorted by memory, largest first. */
    struct resource_snapshot **snapshots;
    size_t count;
    /* Counts of the processes without a snapshot: those that never held anything, and those over
     * `max_ended`. */
    uint64_t empty;
    uint64_t left_out;
    struct losses lost;
};

/* Zero it, and set the first four members. To free it, call resources_report_free on `next`. */
struct resources {
    const struct tracker *tracker;
    size_t max_listed; /* in each list of a snapshot */
    /* If more processes end between two reports, only those with the highest peak memory are kept. */
    size_t max_ended;
    const struct gpu_choices *chosen_gpus;
    struct resources_report next;
};

void resources_add(struct resources *resources, const struct event *event);
/* Returns what each process holds now. A process that has ended appears in only one report. */
struct resources_report resources_report(struct resources *resources);
void resources_report_free(struct resources_report *report);
