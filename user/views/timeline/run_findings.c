#include "views/timeline/run_findings.h"

#include "base/hash.h"
#include "base/mem.h"

struct judged_process {
    const struct tracked_process *tracked;
    struct profile *profile; /* its own, the shared one, or null if that was full */
    bool is_peer;
    UT_hash_handle hh;
};

static struct judged_process *find(const struct run_findings *findings, const struct tracked_process *tracked)
{
    struct judged_process *judged;
    HASH_FIND_PTR(findings->processes, &tracked, judged);
    return judged;
}

static struct judged_process *add(struct run_findings *findings, const struct tracked_process *tracked)
{
    const struct tracker *tracker = findings->tracker;
    struct judged_process *judged = mem_alloc(1, sizeof(*judged));
    judged->tracked = tracked;
    if (!tracker->is_merged && !tracked->process->labels[LABEL_RANK]) {
        judged->profile = profile_new(tracker, BY_PROCESS, SIZE_MAX);
    } else if (findings->peer_count < findings->max_peers) {
        if (!findings->shared)
            findings->shared = profile_new(tracker, BY_PROCESS, SIZE_MAX);
        judged->profile = findings->shared;
        judged->is_peer = true;
        findings->peer_count++;
    } else {
        findings->unjudged_count++;
    }
    HASH_ADD_PTR(findings->processes, tracked, judged);
    return judged;
}

/* A host has no finding on a reset or on oversubscription if one of its processes has. */
static bool is_about_host(const struct event *event)
{
    return event->type == EVENT_MESSAGE || event->type == EVENT_RESET ||
           event->type == EVENT_OVERSUBSCRIPTION ||
           (event->type == EVENT_FAULT && !event->fault->exception.is_memory);
}

void run_findings_add(struct run_findings *findings, const struct event *event)
{
    if (is_about_host(event)) {
        if (!findings->of_hosts)
            findings->of_hosts = profile_new(findings->tracker, BY_PROCESS, findings->max_peers);
        profile_add(findings->of_hosts, event);
    }
    /* A process has its labels only once it has used the driver. */
    if (!event->tracked || !event->tracked->is_selected || !event->tracked->process->pid)
        return;
    const struct judged_process *judged = find(findings, event->tracked);
    if (!judged)
        judged = add(findings, event->tracked);
    if (judged->profile)
        profile_add(judged->profile, event);
}

bool run_findings_is_peer(const struct run_findings *findings, const struct tracked_process *tracked)
{
    const struct judged_process *judged = find(findings, tracked);
    return judged && judged->is_peer;
}

/* A report also has every other process's calls in progress. Their findings belong to their own reports.
 * `only` is null for the report of the shared profile. */
static void keep_findings(struct report *report, const struct run_findings *findings,
                          const struct judged_process *only)
{
    for (size_t i = 0; i < report->findings.count; i++) {
        struct finding *finding = &report->findings.items[i];
        if (only) {
            finding->is_dropped = finding->owner != only->tracked->process;
            continue;
        }
        const struct tracked_process *tracked = tracker_find(findings->tracker, finding->owner);
        const struct judged_process *judged = tracked ? find(findings, tracked) : NULL;
        finding->is_dropped = judged && !judged->is_peer;
    }
    findings_sort(&report->findings);
}

/* Removes the process, and returns its own report or null. */
static struct report *take(struct run_findings *findings, struct judged_process *judged)
{
    struct report *report = NULL;
    if (judged->profile && !judged->is_peer) {
        report = profile_report_whole_run(judged->profile);
        keep_findings(report, findings, judged);
        profile_free(judged->profile);
    }
    HASH_DEL(findings->processes, judged); /* NOLINT(clang-analyzer-unix.Malloc): false positive in uthash */
    free(judged);
    return report;
}

struct report *run_findings_forget(struct run_findings *findings, const struct tracked_process *tracked)
{
    struct judged_process *judged = find(findings, tracked);
    return judged ? take(findings, judged) : NULL;
}

static struct report *take_hosts(struct run_findings *findings)
{
    struct report *report = profile_report_whole_run(findings->of_hosts);
    for (size_t i = 0; i < report->findings.count; i++)
        report->findings.items[i].is_dropped = report->findings.items[i].owner != NULL;
    findings_sort(&report->findings);
    profile_free(findings->of_hosts);
    findings->of_hosts = NULL;
    return report;
}

struct report *run_findings_next(struct run_findings *findings)
{
    if (findings->of_hosts)
        return take_hosts(findings);
    struct report *report = NULL;
    if (findings->shared) {
        report = profile_report_whole_run(findings->shared);
        keep_findings(report, findings, NULL);
        profile_free(findings->shared);
        findings->shared = NULL;
    }
    while (!report && findings->processes)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): false positive in uthash */
        report = take(findings, findings->processes);
    return report;
}

void run_findings_clear(struct run_findings *findings)
{
    HASH_DRAIN(findings->processes, judged) {
        if (!judged->is_peer)
            profile_free(judged->profile);
        free(judged);
    }
    profile_free(findings->shared);
    profile_free(findings->of_hosts);
    findings->shared = findings->of_hosts = NULL;
}
