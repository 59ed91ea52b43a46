/* Collects the findings of a whole run for the timeline. A process that the rules judge alone has a profile
 * of its own, which is freed when the process is forgotten. So a long `trace` does not grow with the number
 * of processes. Ranks, and all processes of a merge, are compared with their peers, so they share one profile
 * until the end. */
#pragma once

#include "analysis/profile/profile.h"

/* Zero it, and set `tracker` and `max_peers`. */
struct run_findings {
    const struct tracker *tracker;
    size_t max_peers; /* the limit on the processes of the shared profile */
    struct judged_process *processes;
    struct profile *shared;
    struct profile *of_hosts; /* it gets the events that the hosts' own findings depend on */
    size_t peer_count;
    uint64_t unjudged_count; /* the processes beyond `max_peers` */
};

void run_findings_clear(struct run_findings *findings);
void run_findings_add(struct run_findings *findings, const struct event *event);
/* Returns whether the process is in the shared profile, so that its findings come only at the end. */
bool run_findings_is_peer(const struct run_findings *findings, const struct tracked_process *tracked);
/* Call it at EVENT_FORGET. Returns the process's own report, or null. The caller frees it. */
struct report *run_findings_forget(struct run_findings *findings, const struct tracked_process *tracked);
/* Call it when all sources have ended. Returns each remaining report once, and then null. */
struct report *run_findings_next(struct run_findings *findings);
