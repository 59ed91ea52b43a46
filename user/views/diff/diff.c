#include "views/diff/diff.h"

#include "base/mem.h"

static void measure(uint64_t values[DIFF_MEASURES], const struct ioctl_stats *stats)
{
    if (!stats)
        return;
    values[DIFF_CALLS] = stats->latency.count;
    values[DIFF_FAILED] = stats->failed;
    values[DIFF_TOTAL] = stats->latency.total_ns;
    values[DIFF_P50] = histogram_percentile(&stats->latency, 500);
    values[DIFF_P90] = histogram_percentile(&stats->latency, 900);
    values[DIFF_P99] = histogram_percentile(&stats->latency, 990);
    values[DIFF_MAX] = stats->latency.max_ns;
    values[DIFF_BYTES] = stats->bytes;
}

/* `group` may be null. */
static void measure_side(struct diff_row *row, enum diff_side side, const struct summary *group)
{
    if (!group)
        return;
    measure(row->values[side], summary_find(group, row->nr));
    row->expected[side] = summary_expected_calls(group, row->nr);
    for (enum thread_role role = 0; row->nr == ABI_NR_WAIT_EVENTS && role < ROLE_COUNT; role++)
        measure(row->waits[role][side], &group->waits[role]);
}

/* One of `a` and `b` may be null. */
static void compare_groups(struct diff *diff, const struct summary *a, const struct summary *b,
                           const char *comm)
{
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        const struct ioctl_stats *in_a = a ? summary_find(a, nr) : NULL;
        const struct ioctl_stats *in_b = b ? summary_find(b, nr) : NULL;
        const struct ioctl_stats *any = in_a && in_a->latency.count ? in_a : in_b;
        if (!any || !any->latency.count)
            continue;
        struct diff_row *row = MEM_PUSH(diff->rows, diff->row_count);
        *row = (struct diff_row){.comm = comm, .nr = nr, .is_wait = any->plan_flags & PLAN_WAIT};
        measure_side(row, DIFF_A, a);
        measure_side(row, DIFF_B, b);
    }
    diff_compare_incidents(diff, (const struct summary *const[]){a, b}, comm);
    for (size_t i = 0; b && i < b->failures.count; i++) {
        const struct failure *failure = &b->failures.items[i];
        if (!a || !failures_find(&a->failures, failure->nr, failure->error))
            *MEM_PUSH(diff->new_failures, diff->new_failure_count) = (struct diff_failure){comm, failure};
    }
    if (!a || !b) {
        const enum diff_side side = a ? DIFF_A : DIFF_B;
        *MEM_PUSH(diff->unmatched[side], diff->unmatched_count[side]) = comm;
    }
}

/* The pseudo-process "other" (PID 0) must not match a real process that is named "other". */
static int order_names(const struct summary *a, const struct summary *b)
{
    const int order = strcmp(a->process->comm, b->process->comm);
    return order ? order : ORDER(!a->process->pid, !b->process->pid);
}

static int compare_names(const void *left, const void *right)
{
    return order_names(*(const struct summary *const *)left, *(const struct summary *const *)right);
}

static const struct summary **by_name(const struct report *report)
{
    const struct summary **groups = mem_copy(report->groups, report->group_count * sizeof(*report->groups));
    mem_sort(groups, report->group_count, sizeof(*groups), compare_names);
    return groups;
}

static void match_groups(struct diff *diff, const struct report *a, const struct report *b)
{
    const struct summary **in_a = by_name(a);
    const struct summary **in_b = by_name(b);
    diff->renamed = a->group_count == 1 && b->group_count == 1 && order_names(in_a[0], in_b[0]) != 0;
    for (size_t i = 0, j = 0; i < a->group_count || j < b->group_count;) {
        int order = i == a->group_count ? 1 : -1;
        if (i < a->group_count && j < b->group_count)
            order = diff->renamed ? 0 : order_names(in_a[i], in_b[j]);
        const char *comm = (order < 0 ? in_a[i] : in_b[j])->process->comm;
        compare_groups(diff, order <= 0 ? in_a[i] : NULL, order >= 0 ? in_b[j] : NULL, comm);
        i += order <= 0;
        j += order >= 0;
    }
    free(in_a);
    free(in_b);
}

static uint64_t time_change_ns(const struct diff_row *row)
{
    const uint64_t a = row->values[DIFF_A][DIFF_TOTAL];
    const uint64_t b = row->values[DIFF_B][DIFF_TOTAL];
    return MAX(a, b) - MIN(a, b);
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left;
    const struct diff_row *b = right;
    if (time_change_ns(a) != time_change_ns(b))
        return ORDER(time_change_ns(b), time_change_ns(a));
    const int order = strcmp(a->comm, b->comm);
    return order ? order : ORDER(a->nr, b->nr);
}

void diff_sort_rows(struct diff_row *rows, size_t count)
{
    mem_sort(rows, count, sizeof(*rows), compare_rows);
}

struct diff *diff_new(const struct report *a, const struct report *b)
{
    struct diff *diff = mem_alloc(1, sizeof(*diff));
    diff->reports[DIFF_A] = a;
    diff->reports[DIFF_B] = b;
    match_groups(diff, a, b);
    diff_sort_rows(diff->rows, diff->row_count);
    diff_compare_findings(diff);
    return diff;
}

void diff_free(struct diff *diff)
{
    free(diff->rows);
    free(diff->new_failures);
    free(diff->shared_findings.items);
    free(diff->evictions);
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        free(diff->own_findings[side].items);
        free(diff->own_faults[side]);
        free(diff->unmatched[side]);
    }
    free(diff);
}

bool diff_sees_evictions(const struct diff *diff, enum diff_side side)
{
    const struct report *report = diff->reports[side];
    bool sees = report->source_count;
    for (size_t i = 0; i < report->source_count; i++)
        sees &= (report->sources[i]->features & CAPTURES_EVICTIONS) != 0;
    return sees;
}

bool diff_evictions_only_in(const struct diff *diff, const struct diff_evictions *evictions,
                            enum diff_side side)
{
    const enum diff_side other = diff_other_side(side);
    return !evictions->sides[other].count && diff_sees_evictions(diff, other);
}

const struct diff_programs *diff_programs_of(const struct diff *diff, const char *comm)
{
    return &diff->programs[diff_programs_has(&diff->programs[DIFF_B], comm) ? DIFF_B : DIFF_A];
}

void diff_apply_threshold(struct diff *diff, double threshold_percent)
{
    uint64_t all_of_a_ns = 0;
    for (size_t i = 0; i < diff->row_count; i++)
        all_of_a_ns += diff->rows[i].values[DIFF_A][DIFF_TOTAL];
    diff->has_threshold = true;
    diff->threshold_percent = threshold_percent;
    diff->above_count = 0;
    for (size_t i = 0; i < diff->row_count; i++) {
        struct diff_row *row = &diff->rows[i];
        const uint64_t *a = row->values[DIFF_A];
        const uint64_t base_ns = a[DIFF_CALLS] ? a[DIFF_TOTAL] : all_of_a_ns;
        row->above = row->values[DIFF_B][DIFF_TOTAL] > a[DIFF_TOTAL] &&
                     time_change_ns(row) >= DIFF_NOISE_NS &&
                     (double)time_change_ns(row) * 100 > (double)base_ns * threshold_percent;
        diff->above_count += row->above;
    }
}
