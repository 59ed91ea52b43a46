#include "abi/abi.h"
#include "format/names.h"
#include "format/report/report_tables.h"
#include "views/summary/summary_writers.h"

/* The released columns, in their order. */
#define FIRST_COLUMNS "start_time,end_time,host,pid,process_start,comm,ioctl,"
#define LAST_COLUMNS "in_progress,lost_calls,lost_details,job,container,pod,unit,gpu_id,ns_pid,"
static const char bucket_columns[] = FIRST_COLUMNS "low_ns,high_ns,count," LAST_COLUMNS;
static const char stats_columns[] =
    FIRST_COLUMNS "calls,failed,total_ns,min_ns,p50_ns,p90_ns,p99_ns,p999_ns,max_ns,bytes," LAST_COLUMNS;

/* The cells that are the same in every row of a group. The row points into `scratch`. */
static struct row group_row(const struct report *report, const struct summary *group, struct buf *scratch)
{
    const struct process *process = group->process;
    const bool is_process = report->by & BY_PROCESS;
    const struct date_range dates =
        wall_clock_dates(process->source, group->start_unix_ns, group->end_unix_ns);
    struct row row = {{
        {"start_time", NULL, CELL_DATE, .number = dates.start_ns},
        {"end_time", NULL, CELL_DATE, .number = dates.end_ns},
        {"host", NULL, CELL_TEXT, .text = process->source->host, .is_null = !report_has_host(report)},
        {"pid", NULL, CELL_COUNT, .number = process->pid, .is_null = !is_process},
        {"process_start", NULL, CELL_DATE, .number = process_start_date_ns(process),
         .is_null = !is_process || !process->pid},
        {"comm", NULL, CELL_TEXT, .text = process->comm,
         .is_null = !report_shares(report, BY_COMM) && process->pid},
        {"lost_calls", NULL, CELL_COUNT, .number = report->lost.counts[LOSS_CALLS]},
        {"lost_details", NULL, CELL_COUNT, .number = report->lost.counts[LOSS_DETAILS]},
        {"lost_blocks", NULL, CELL_COUNT, .number = report->lost.counts[LOSS_BLOCKS]},
        {"gpu_id", NULL, CELL_COUNT, .number = group->gpu_id, .is_null = !group->gpu_id},
        {"ns_pid", NULL, CELL_COUNT, .number = process->ns_pid, .is_null = !is_process || !process->ns_pid},
        {"lost_untraced_ms", NULL, CELL_COUNT, .number = report->lost.counts[LOSS_UNTRACED_MS]},
    }};
    for (enum process_label label = 0; label < LABEL_COUNT; label++) {
        row_append(&row,
                   &(struct row){{{label_table[label].name, NULL, CELL_TEXT, .text = process->labels[label],
                                   .is_null = !report_shares(report, BY_LABEL(label)),
                                   .left_out = label_table[label].is_verbose ? IN_CSV : 0}}});
    }
    const struct process_exit *exit = &group->exit;
    scratch->size = 0;
    names_signal(scratch, exit->signal);
    row_append(&row, &(struct row){{
                         {"exit_code", NULL, CELL_COUNT, .number = exit->code,
                          .is_null = !is_process || !exit->is_known || exit->signal},
                         {"exit_signal", NULL, CELL_TEXT, .text = buf_text(scratch),
                          .is_null = !is_process || !exit->signal},
                     }});
    return row;
}

static uint64_t count_in(const struct histogram *histogram, uint32_t bucket)
{
    return bucket - histogram->first < histogram->size ? histogram->counts[bucket - histogram->first] : 0;
}

static struct row bucket_row(struct row group, const struct summary *summary, const struct ioctl_stats *stats,
                             uint32_t bucket)
{
    const uint64_t listeners =
        stats->nr == ABI_NR_WAIT_EVENTS ? count_in(&summary->waits[ROLE_RUNTIME].latency, bucket) : 0;
    row_append(&group, &(struct row){{
                           {"ioctl", NULL, CELL_TEXT, .text = abi_name(stats->nr)},
                           {"low_ns", NULL, CELL_TIME, .number = bucket_low(bucket)},
                           {"high_ns", NULL, CELL_TIME, .number = bucket_low(bucket + 1)},
                           {"count", NULL, CELL_COUNT, .number = count_in(&stats->latency, bucket)},
                           {"in_progress", NULL, CELL_COUNT, .number = stats->in_progress},
                           {"runtime_count", NULL, CELL_COUNT, .number = listeners},
                       }});
    return group;
}

static struct row stats_row(struct row group, const struct summary *summary, const struct ioctl_stats *stats)
{
    const struct row cells = ioctl_row(summary, stats);
    row_append(&group, &cells);
    return group;
}

/* A header needs only the keys, which are the same for any group. */
static struct row empty_group_row(struct buf *scratch)
{
    static const struct capture_info source;
    struct process process = {.source = &source};
    return group_row(&(struct report){0}, &(struct summary){.process = &process}, scratch);
}

void report_csv(struct buf *out, const struct report *report, bool with_header)
{
    struct buf scratch = {0};
    if (with_header) {
        const struct row row =
            bucket_row(empty_group_row(&scratch), &(struct summary){0}, &(struct ioctl_stats){0}, 0);
        row_csv_header(out, &row, bucket_columns);
    }
    for (size_t i = 0; i < report->group_count; i++) {
        const struct row group = group_row(report, report->groups[i], &scratch);
        for (size_t j = 0; j < report->groups[i]->ioctl_count; j++) {
            const struct ioctl_stats *stats = &report->groups[i]->ioctls[j];
            for (uint32_t k = 0; k < stats->latency.size; k++) {
                if (!stats->latency.counts[k])
                    continue;
                const struct row row = bucket_row(group, report->groups[i], stats, stats->latency.first + k);
                row_csv(out, &row, bucket_columns);
            }
        }
    }
    buf_free(&scratch);
}

void report_stats_csv(struct buf *out, const struct report *report, bool with_header)
{
    struct buf scratch = {0};
    if (with_header) {
        const struct row row =
            stats_row(empty_group_row(&scratch), &(struct summary){0}, &(struct ioctl_stats){0});
        row_csv_header(out, &row, stats_columns);
    }
    for (size_t i = 0; i < report->group_count; i++) {
        const struct row group = group_row(report, report->groups[i], &scratch);
        for (size_t j = 0; j < report->groups[i]->ioctl_count; j++) {
            const struct row row = stats_row(group, report->groups[i], &report->groups[i]->ioctls[j]);
            row_csv(out, &row, stats_columns);
        }
    }
    buf_free(&scratch);
}
