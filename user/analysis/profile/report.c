#include "analysis/profile/report.h"

#include "analysis/findings/rules.h"
#include "analysis/findings/teardown.h"
#include "analysis/tracker/tracker.h"
#include "base/buf.h"
#include "base/hash.h"
#include "base/mem.h"

struct group_index {
    struct buf key;
    struct summary *group;
    UT_hash_handle hh;
};

struct report *report_new(uint32_t by)
{
    struct report *report = mem_alloc(1, sizeof(*report));
    report->by = by;
    return report;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    for (size_t i = 0; i < report->group_count; i++) {
        process_release(report->groups[i]->process);
        summary_clear(report->groups[i]);
        free(report->groups[i]);
    }
    for (size_t i = 0; i < report->process_count; i++)
        tracked_process_release(report->processes[i]);
    for (size_t i = 0; i < report->log_count; i++)
        driver_log_clear(&report->logs[i]);
    free(report->logs);
    findings_clear(&report->findings);
    free(report->processes);
    free(report->groups);
    free(report->sources);
    free(report);
}

void report_add(struct report *report, struct summary *summary)
{
    if (summary_is_empty(summary))
        return;
    struct buf key = {0};
    grouping_key(&key, report->by, summary->process, summary->gpu_id);
    struct group_index *entry;
    HASH_FIND(hh, report->index, key.data, (unsigned)key.size, entry);
    if (entry) {
        summary_merge(entry->group, summary);
        entry->group->process_count += !(report->by & BY_PROCESS);
        buf_free(&key);
        return;
    }
    entry = mem_alloc(1, sizeof(*entry));
    entry->key = key;
    entry->group = mem_copy(summary, sizeof(*summary));
    entry->group->process_count = 1;
    process_hold(summary->process);
    *summary = (struct summary){0};
    HASH_ADD_KEYPTR(hh, report->index, key.data, (unsigned)key.size, entry);
    *MEM_PUSH(report->groups, report->group_count) = entry->group;
}

static int compare_groups(const void *left, const void *right)
{
    const struct summary *a = *(const struct summary *const *)left;
    const struct summary *b = *(const struct summary *const *)right;
    const uint64_t a_ns = summary_totals(a).work_ns;
    const uint64_t b_ns = summary_totals(b).work_ns;
    if (a_ns != b_ns)
        return ORDER(b_ns, a_ns);
    const int order = process_compare(a->process, b->process);
    return order ? order : ORDER(a->gpu_id, b->gpu_id);
}

static void mark_group(const struct report *report, size_t finding, uint32_t gpu_id, struct buf *key)
{
    struct group_index *entry;
    grouping_key(key, report->by, report->findings.items[finding].owner, gpu_id);
    HASH_FIND(hh, report->index, key->data, (unsigned)key->size, entry);
    if (entry && !entry->group->first_problem)
        entry->group->first_problem = finding + 1;
}

static void mark_groups(const struct report *report)
{
    struct buf key = {0};
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.items[i];
        if (!finding->owner || finding->severity == SEVERITY_NOTE)
            continue;
        /* A GPU's group is marked only for a finding about that GPU. */
        if (!(report->by & BY_GPU) || capture_info_gpu(finding->source, finding->gpu_id))
            mark_group(report, i, finding->gpu_id, &key);
    }
    buf_free(&key);
}

void report_finish(struct report *report)
{
    peers_find_outliers(&report->peers, &report->findings, report->is_merged);
    for (size_t i = 0; i < report->log_count; i++)
        rules_of_driver_log(&report->findings, &report->logs[i]);
    teardown_combine(&report->findings);
    findings_sort(&report->findings);
    mark_groups(report);
    HASH_DRAIN(report->index, entry) {
        buf_free(&entry->key);
        free(entry);
    }
    for (size_t i = 0; i < report->group_count; i++) {
        struct summary *group = report->groups[i];
        const struct summary_totals totals = summary_totals(group);
        summary_sort(group);
        report->calls += totals.calls;
        report->failed += totals.failed;
        report->expected += totals.expected;
        report->in_progress += group->at_end.count;
        report->listeners += group->waits[ROLE_RUNTIME].in_progress;
    }
    mem_sort(report->groups, report->group_count, sizeof(*report->groups), compare_groups);
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct summary *a = *(const struct summary *const *)left;
    const struct summary *b = *(const struct summary *const *)right;
    /* Subtracting 1 turns "no problem" into the largest number. */
    const int order = ORDER(a->first_problem - 1, b->first_problem - 1);
    return order ? order : compare_groups(left, right);
}

const struct summary **report_worst_first(const struct report *report)
{
    const struct summary **groups = mem_alloc(report->group_count, sizeof(*groups));
    for (size_t i = 0; i < report->group_count; i++)
        groups[i] = report->groups[i];
    mem_sort(groups, report->group_count, sizeof(*groups), compare_worst_first);
    return groups;
}
