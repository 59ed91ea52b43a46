#include <stdio.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/names.h"
#include "views/top/top.h"

#define LISTENERS_NAME "runtime's listeners"

static uint64_t scaled(uint64_t value, uint64_t unit, const struct rolling_stats *rolling)
{
    return (uint64_t)((double)value * (double)unit / (double)MAX(rolling->interval_ns, 1) + 0.5);
}

const struct ioctl_stats *top_row_stats(const struct summary *summary, uint32_t nr)
{
    if (nr != TOP_LISTENERS && nr != ABI_NR_WAIT_EVENTS)
        return summary_find(summary, nr);
    const struct ioctl_stats *waits = &summary->waits[nr == TOP_LISTENERS ? ROLE_RUNTIME : ROLE_APPLICATION];
    return waits->latency.count || waits->in_progress ? waits : NULL;
}

/* Healthy threads spend much time in waits. So a group's call counts include waits, but its driver time and
 * its p99 do not. Returns the calls of the last interval. */
static uint64_t add_group_calls(struct top_row *row, struct histogram *latency)
{
    const struct summary *latest = &row->group->latest;
    row->values[TOP_CALLS] = summary_totals(&row->group->total).calls;
    for (size_t i = 0; i < latest->ioctl_count; i++) {
        if (!(latest->ioctls[i].plan_flags & PLAN_WAIT))
            histogram_merge(latency, &latest->ioctls[i].latency);
    }
    return summary_totals(latest).calls;
}

/* Returns the calls of the last interval. */
static uint64_t add_ioctl_calls(struct top_row *row, struct histogram *latency)
{
    const struct ioctl_stats *total = top_row_stats(&row->group->total, row->nr);
    const struct ioctl_stats *latest = top_row_stats(&row->group->latest, row->nr);
    row->values[TOP_CALLS] = total->latency.count;
    row->values[TOP_FAILED] = total->failed;
    if (latest && row->nr != TOP_LISTENERS)
        histogram_merge(latency, &latest->latency);
    return latest ? latest->latency.count : 0;
}

/* The listeners' row has only counts, because their times say nothing about the application. */
static struct top_row make_row(const struct top *top, const struct rolling_stats *rolling,
                               const struct rolling_group *group, uint32_t nr, const char *name)
{
    const bool is_group = nr == PLAN_NUMBERS;
    struct top_row row = {
        .group = group, .nr = nr, .worst = recent_findings_worst(&top->findings, group, nr)};
    struct histogram latency = {0};
    const uint64_t calls = is_group ? add_group_calls(&row, &latency) : add_ioctl_calls(&row, &latency);
    for (size_t i = 0; i < group->total.failures.count; i++) {
        const struct failure *failure = &group->total.failures.items[i];
        if (is_group)
            row.values[TOP_FAILED] += failure->count;
        if (is_group || failure->nr == nr)
            row.expected += rolling_group_expected_calls(group, failure);
    }
    const struct record *oldest = rolling_group_oldest_call(group, nr, ROLE_APPLICATION);
    row.values[TOP_RATE] = scaled(calls, SECOND, rolling);
    row.values[TOP_DRIVER] = nr == TOP_LISTENERS ? TOP_BLANK : scaled(latency.total_ns, 1000, rolling);
    row.values[TOP_P99] = latency.count ? histogram_percentile(&latency, 990) : TOP_BLANK;
    row.values[TOP_EVICTED] = is_group && (rolling->source->features & CAPTURES_EVICTIONS)
                                  ? summary_totals(&group->total).evictions.count
                                  : TOP_BLANK;
    row.values[TOP_MEMORY] = is_group && group->live_processes ? group->live_bytes : TOP_BLANK;
    row.values[TOP_OLDEST] = oldest ? oldest->duration_ns : TOP_BLANK;
    row.sort_value = row.values[top->sort] == TOP_BLANK ? 0 : row.values[top->sort];
    /* Do not cut the name in the middle of a UTF-8 character. */
    size_t size = MIN(strlen(name), sizeof(row.name) - 1);
    while (size && (name[size] & 0xc0) == 0x80)
        size--;
    memcpy(row.name, name, size);
    histogram_free(&latency);
    return row;
}

static int compare_rows(const void *left, const void *right)
{
    const struct top_row *a = left;
    const struct top_row *b = right;
    if (a->sort_value != b->sort_value)
        return ORDER(b->sort_value, a->sort_value);
    const int order = strverscmp(a->name, b->name);
    return order ? order : ORDER(a->group->serial, b->group->serial);
}

static void sort_rows(const struct top *top, struct top_row *rows, size_t count)
{
    mem_sort(rows, count, sizeof(*rows), compare_rows);
    for (size_t i = 0; top->reversed && i < count / 2; i++) {
        const struct top_row row = rows[i];
        rows[i] = rows[count - 1 - i];
        rows[count - 1 - i] = row;
    }
}

static bool shows_part(const struct top *top, bool group_matches, const char *name)
{
    return group_matches ? !top->hides_ioctls : strcasestr(name, top->filter) != NULL;
}

/* If the filter matches neither the group's names nor its labels, it can still match some of its ioctls. */
static void add_group(const struct top *top, const struct rolling_stats *rolling,
                      const struct top_row *group_row, struct top_row **rows, size_t *count)
{
    const struct rolling_group *group = group_row->group;
    bool matches = strcasestr(group_row->name, top->filter) ||
                   ((rolling->by & BY_PROCESS) && strcasestr(group->process->comm, top->filter));
    for (enum process_label label = 0; label < LABEL_COUNT; label++)
        matches |= !label_table[label].is_verbose && group->process->labels[label] &&
                   strcasestr(group->process->labels[label], top->filter);
    const size_t start = *count;
    *MEM_PUSH(*rows, *count) = *group_row;
    for (size_t i = 0; i < group->total.ioctl_count; i++) {
        const uint32_t nr = group->total.ioctls[i].nr;
        if (top_row_stats(&group->total, nr) && shows_part(top, matches, abi_short_name(nr)))
            *MEM_PUSH(*rows, *count) = make_row(top, rolling, group, nr, abi_short_name(nr));
    }
    sort_rows(top, *rows + start + 1, *count - start - 1);
    if (top_row_stats(&group->total, TOP_LISTENERS) && shows_part(top, matches, LISTENERS_NAME))
        *MEM_PUSH(*rows, *count) = make_row(top, rolling, group, TOP_LISTENERS, LISTENERS_NAME);
    if (!matches && *count == start + 1)
        *count = start;
}

struct top_row *top_rows(const struct top *top, const struct rolling_stats *rolling, size_t *count)
{
    struct top_row *group_rows = NULL;
    size_t group_count = 0;
    struct buf name = {0};
    for (const struct rolling_group *group = rolling->groups; group; group = group->hh.next) {
        name.size = 0;
        names_group(&name, &(struct report){.by = rolling->by, .source_count = 1},
                    &(struct summary){.process = group->process, .gpu_id = group->gpu_id});
        *MEM_PUSH(group_rows, group_count) = make_row(top, rolling, group, PLAN_NUMBERS, buf_text(&name));
    }
    sort_rows(top, group_rows, group_count);
    struct top_row *rows = NULL;
    *count = 0;
    for (size_t i = 0; i < group_count; i++)
        add_group(top, rolling, &group_rows[i], &rows, count);
    buf_free(&name);
    free(group_rows);
    return rows;
}

size_t top_selected(const struct top *top, const struct top_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (rows[i].group->serial == top->selected.serial && rows[i].nr == top->selected.nr)
            return i;
    }
    return 0;
}
