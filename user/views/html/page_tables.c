#include <stdlib.h>

#include "abi/abi.h"
#include "format/calls.h"
#include "format/faults.h"
#include "format/frames.h"
#include "format/names.h"
#include "format/report/report_tables.h"
#include "views/html/html.h"
#include "views/html/page.h"

/* Opens a table with the columns of this row. */
static void open_table(struct buf *out, const char *id, const char *heading, const struct row *row)
{
    struct buf titles = {0};
    buf_str(&titles, "process");
    for (const struct cell *cell = row->cells; cell->key; cell++) {
        if (cell_is_in(cell, IN_HTML))
            buf_printf(&titles, "|%s%s", cell->type == CELL_TEXT ? "" : "#", cell->title);
    }
    html_table(out, id, heading, buf_text(&titles));
    buf_free(&titles);
}

/* `tag` is HTML that follows the first cell's text. */
static void add_cells(struct buf *out, const struct row *row, const char *tag)
{
    for (const struct cell *cell = row->cells; cell->key; cell++) {
        if (cell_is_in(cell, IN_HTML))
            html_cell(out, cell);
        buf_str(out, cell == row->cells ? tag : "");
    }
}

void page_summary(struct buf *out, const struct report *report)
{
    const struct row titles = ioctl_row(&(struct summary){0}, &(struct ioctl_stats){0});
    open_table(out, "summary", "Summary", &titles);
    for (size_t group = 0; group < report->group_count; group++) {
        const struct summary *summary = report->groups[group];
        for (size_t i = 0; i < summary->ioctl_count; i++) {
            const struct ioctl_stats *stats = &summary->ioctls[i];
            if (!stats->latency.count)
                continue;
            const struct row row = ioctl_row(summary, stats);
            html_row(out, report, group);
            add_cells(out, &row,
                      stats->plan_flags & PLAN_WAIT ? " <span class=\"tag\">waiting for the GPU</span>" : "");
        }
    }
    html_table_end(out);
}

static void add_section(struct buf *out, const struct report *report, const struct report_section *section)
{
    const size_t start = out->size;
    for (size_t group = 0; group < report->group_count; group++) {
        struct table table = {0};
        section->add_rows(&table, report->groups[group]);
        if (table.count && out->size == start)
            open_table(out, section->key, section->heading, &table.rows[0]);
        for (size_t i = 0; i < table.count; i++) {
            html_row(out, report, group);
            add_cells(out, &table.rows[i], "");
        }
        free(table.rows);
    }
    if (out->size > start)
        html_table_end(out);
}

static void add_stack(struct buf *out, const struct stack *stack)
{
    if (!stack)
        return;
    buf_str(out, "<details><summary>stack</summary><pre>");
    const size_t start = out->size;
    frames_text(out, stack, 0, SIZE_MAX);
    html_escape(out, start);
    buf_str(out, "</pre></details>");
}

static void add_fields(struct buf *out, const struct record *call)
{
    buf_str(out, "<code>");
    const size_t start = out->size;
    calls_fields_text(out, call, FIELDS_BRIEF);
    html_escape(out, start);
    buf_str(out, "</code>");
    add_stack(out, call->stack);
}

static void add_cause(struct buf *out, const struct failure *failure, const struct failure_cause *cause)
{
    html_name(out, failure_name(failure, false));
    buf_str(out, "<td class=\"bad\">");
    names_errno(out, failure->error);
    html_count(out, cause->count, false);
    buf_str(out, "<td class=\"wide\"><p>");
    const size_t start = out->size;
    abi_meaning_text(out, cause->meaning);
    html_escape(out, start);
    buf_str(out, "</p>");
    if (cause->example)
        add_fields(out, cause->example);
}

static void add_failures(struct buf *out, const struct report *report, size_t group)
{
    const struct failures *failures = &report->groups[group]->failures;
    for (size_t i = 0; i < failures->count; i++) {
        const struct failure *failure = &failures->items[i];
        for (size_t j = 0; j < failure->cause_count; j++) {
            html_row(out, report, group);
            add_cause(out, failure, &failure->causes[j]);
        }
    }
}

static void add_calls(struct buf *out, const struct report *report, size_t group,
                      const struct record_list *calls)
{
    for (size_t i = 0; i < calls->count; i++) {
        const struct record *call = calls->items[i];
        const uint64_t unix_ns = capture_unix_ns(call->source, call->time_ns);
        html_row(out, report, group);
        html_name(out, abi_short_name(CMD_NR(call->call.snapshot.cmd)));
        html_time(out, call->duration_ns);
        if (unix_ns < report->start_unix_ns)
            buf_str(out, "<td class=\"n\" data-value=\"0\">earlier");
        else
            html_time(out, unix_ns - report->start_unix_ns);
        buf_printf(out, "<td class=\"n\" data-value=\"%u\">%u<td class=\"wide\">", call->tid, call->tid);
        add_fields(out, call);
    }
}

static void add_slowest(struct buf *out, const struct report *report, size_t group)
{
    for (size_t i = 0; i < report->groups[group]->slowest_count; i++)
        add_calls(out, report, group, &(struct record_list){&report->groups[group]->slowest[i].call, 1});
}

static void add_pending(struct buf *out, const struct report *report, size_t group)
{
    add_calls(out, report, group, &report->groups[group]->at_end);
}

static void add_faults(struct buf *out, const struct report *report, size_t group)
{
    const struct summary *summary = report->groups[group];
    for (size_t i = 0; i < summary->fault_count; i++) {
        html_row(out, report, group);
        html_count(out, summary->faults[i].count, true);
        buf_str(out, "<td class=\"wide\">");
        const size_t start = out->size;
        fault_text(out, &summary->faults[i]);
        html_escape(out, start);
        add_stack(out, summary->faults[i].location.allocation.stack);
    }
    if (summary->faults_left_out) {
        html_row(out, report, group);
        html_count(out, summary->faults_left_out, true);
        html_name(out, "Others, which `kfdprof trace` lists.");
    }
}

/* These tables hold decoded calls and stacks, so their cells are written by hand. */
static const struct detail_table {
    const char *id;
    const char *heading;
    const char *titles;
    void (*add_rows)(struct buf *out, const struct report *report, size_t group);
    bool even_if_empty;
} tables[] = {
    {"failures", "Failures", "process|ioctl|errno|#count|what it means, and the first such call",
     add_failures, true},
    {"slowest", "Slowest calls", "process|ioctl|#took|#began at|#thread|fields", add_slowest, true},
    {"faults", "GPU faults", "process|#count|fault", add_faults, false},
    {"pending", "In progress at the end", "process|ioctl|#so far|#began at|#thread|fields", add_pending,
     false},
};

void page_details(struct buf *out, const struct report *report)
{
    for (const struct detail_table *table = tables; table < tables + sizeof(tables) / sizeof(*tables);
         table++) {
        const size_t start = out->size;
        html_table(out, table->id, table->heading, table->titles);
        const size_t first_row = out->size;
        for (size_t group = 0; group < report->group_count; group++)
            table->add_rows(out, report, group);
        if (out->size > first_row || table->even_if_empty)
            html_table_end(out);
        else
            out->size = start;
    }
    for (const struct report_section *section = report_sections; section->key; section++)
        add_section(out, report, section);
}
