#include <stdlib.h>

#include "base/json.h"
#include "format/calls.h"
#include "format/failures/meanings.h"
#include "format/faults.h"
#include "format/losses.h"
#include "format/names.h"
#include "format/report/driver_log_writers.h"
#include "format/report/findings_text.h"
#include "format/report/report_tables.h"
#include "views/summary/summary_writers.h"

static void add_ioctl(struct buf *out, const char *key, const struct summary *group,
                      const struct ioctl_stats *stats)
{
    const struct histogram *latency = &stats->latency;
    const struct row row = ioctl_row(group, stats);
    json_object(out, key);
    row_json(out, &row);
    json_array(out, "buckets");
    for (uint32_t i = 0; i < latency->size; i++) {
        if (!latency->counts[i])
            continue;
        json_object(out, NULL);
        json_uint(out, "low_ns", bucket_low(latency->first + i));
        json_uint(out, "high_ns", bucket_low(latency->first + i + 1));
        json_uint(out, "count", latency->counts[i]);
        json_object_end(out);
    }
    json_array_end(out);
    json_object_end(out);
}

static void add_calls(struct buf *out, const char *key, const struct record_list *calls)
{
    json_array(out, key);
    for (size_t i = 0; i < calls->count; i++)
        calls_object(out, NULL, calls->items[i]);
    json_array_end(out);
}

static void add_slowest(struct buf *out, const struct summary *group)
{
    json_array(out, "slowest");
    for (const struct slow_call *slow = group->slowest; slow < group->slowest + group->slowest_count;
         slow++) {
        json_object(out, NULL);
        calls_json(out, slow->call, FIELDS_DECODED);
        if (slow->memory.bytes) {
            json_uint(out, "bytes", slow->memory.bytes);
            json_text(out, "memory_kind", memory_kinds[slow->memory.kind].key);
        }
        json_object_end(out);
    }
    json_array_end(out);
}

static void add_section(struct buf *out, const struct report_section *section, const struct summary *group)
{
    struct table table = {0};
    section->add_rows(&table, group);
    json_array(out, section->key);
    for (size_t i = 0; i < table.count; i++) {
        json_object(out, NULL);
        row_json(out, &table.rows[i]);
        json_object_end(out);
    }
    json_array_end(out);
    free(table.rows);
}

static void add_group(struct buf *out, const struct report *report, const struct summary *group)
{
    const struct summary_totals totals = summary_totals(group);
    json_object(out, NULL);
    names_group_json(out, report, group);
    json_uint(out, "calls", totals.calls);
    json_uint(out, "failed", totals.failed);
    json_uint(out, "expected_failures", totals.expected);
    if (report->by & BY_PROCESS)
        names_exit_json(out, &group->exit);
    json_array(out, "ioctls");
    for (size_t i = 0; i < group->ioctl_count; i++)
        add_ioctl(out, NULL, group, &group->ioctls[i]);
    json_array_end(out);
    json_object(out, "waits");
    for (enum thread_role role = 0; role < ROLE_COUNT; role++) {
        if (group->waits[role].latency.count || group->waits[role].in_progress)
            add_ioctl(out, role_name(role), group, &group->waits[role]);
    }
    json_object_end(out);
    json_array(out, "failures");
    for (size_t i = 0; i < group->failures.count; i++) {
        json_object(out, NULL);
        meanings_failure_json(out, &group->failures.items[i]);
        json_object_end(out);
    }
    json_array_end(out);
    add_slowest(out, group);
    json_uint(out, "slowest_tallied_ns", group->slowest_tallied_ns);
    add_calls(out, "in_progress_at_start", &group->at_start);
    add_calls(out, "in_progress", &group->at_end);
    for (const struct report_section *section = report_sections; section->key; section++)
        add_section(out, section, group);
    json_bool(out, "still_evicted", group->still_evicted);
    json_array(out, "faults");
    for (size_t i = 0; i < group->fault_count; i++) {
        json_object(out, NULL);
        faults_json(out, &group->faults[i]);
        json_object_end(out);
    }
    json_array_end(out);
    json_uint(out, "faults_left_out", group->faults_left_out);
    json_object_end(out);
}

void report_json(struct buf *out, const struct report *report)
{
    json_object(out, NULL);
    json_date(out, "start_time", report->dates.start_ns);
    json_date(out, "end_time", report->dates.end_ns);
    json_array(out, "sources");
    for (size_t i = 0; i < report->source_count; i++) {
        json_object(out, NULL);
        names_source_json(out, report->sources[i]);
        json_object_end(out);
    }
    json_array_end(out);
    json_uint(out, "calls", report->calls);
    json_uint(out, "failed", report->failed);
    json_uint(out, "expected_failures", report->expected);
    json_uint(out, "in_progress", report->in_progress);
    json_uint(out, "calls_past_max_processes", report->overflow_calls);
    losses_json(out, &report->lost);
    json_array(out, "processes");
    for (size_t i = 0; i < report->group_count; i++)
        add_group(out, report, report->groups[i]);
    json_array_end(out);
    driver_log_json(out, report);
    json_array(out, "findings");
    for (size_t i = 0; i < report->findings.count; i++)
        finding_json(out, &report->findings.items[i]);
    json_array_end(out);
    json_object_end(out);
    buf_char(out, '\n');
}
