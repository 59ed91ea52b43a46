#include <stdlib.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/calls.h"
#include "format/faults.h"
#include "format/names.h"
#include "format/report/report_tables.h"
#include "views/html/html.h"
#include "views/html/page.h"

enum {
    MINOR_PERCENT = 5,
};

bool page_is_minor(const struct summary *summary, const struct ioctl_stats *stats)
{
    return !(stats->plan_flags & PLAN_WAIT) &&
           stats->latency.total_ns < summary_totals(summary).work_ns / 100 * MINOR_PERCENT;
}

static void add_ioctls(struct buf *out, const struct report *report, size_t group, bool of_listeners)
{
    const struct summary *summary = report->groups[group];
    const struct shown_ioctls shown = shown_ioctls(summary);
    for (size_t i = 0; i < shown.count; i++) {
        const struct ioctl_stats *stats = shown.items[i];
        if ((stats == &summary->waits[ROLE_RUNTIME]) != of_listeners)
            continue;
        struct row row = ioctl_row(summary, stats);
        const bool is_minor = !row_cell(&row, "failed")->is_bad && page_is_minor(summary, stats);
        html_row(out, report, (struct item){{"summary", group, i}, .is_minor = is_minor});
        html_cell(out, row.cells);
        if (!of_listeners && ioctl_part(summary, stats))
            buf_printf(out, " <span class=\"tag\">%s</span>", ioctl_part(summary, stats));
        html_cells(out, row.cells + 1);
    }
}

static void add_ioctl_table(struct buf *out, const struct report *report, const struct list *list,
                            bool of_listeners)
{
    const size_t start = out->size;
    const struct row titles = ioctl_row(&(struct summary){0}, &(struct ioctl_stats){0});
    html_table_of(out, list, "process", &titles, "");
    for (size_t group = 0; group < report->group_count; group++)
        add_ioctls(out, report, group, of_listeners);
    html_table_end(out, list, start);
}

void page_summary(struct buf *out, const struct report *report)
{
    add_ioctl_table(out, report, &(struct list){"summary", "Calls", .even_if_empty = true}, false);
    add_ioctl_table(out, report, &(struct list){"listeners", PAGE_LISTENERS, .is_folded = true}, true);
}

static void add_section(struct buf *out, const struct report *report, const struct report_section *section)
{
    const struct list list = {.id = section->key, .heading = section->heading};
    const size_t start = out->size;
    for (size_t group = 0; group < report->group_count; group++) {
        struct table table = {0};
        section->add_rows(&table, report->groups[group]);
        if (table.count && out->size == start)
            html_table_of(out, &list, "process", &table.rows[0], "");
        for (size_t i = 0; i < table.count; i++) {
            html_row(out, report, (struct item){{section->key, group, 0}, .is_further = i > 0});
            html_cells(out, table.rows[i].cells);
        }
        free(table.rows);
    }
    if (out->size > start)
        html_table_end(out, &list, start);
}

/* Names the process if the row's group does not. */
static void add_member(struct buf *out, const struct report *report, const struct process *process)
{
    if (report->by & BY_PROCESS)
        return;
    buf_str(out, " <span class=\"dim\">in ");
    const size_t start = out->size;
    names_process(out, process, report->is_merged);
    html_escape(out, start);
    buf_str(out, "</span>");
}

static void add_fields(struct buf *out, const struct report *report, const struct record *call)
{
    buf_str(out, "<code>");
    const size_t start = out->size;
    calls_fields_text(out, call, FIELDS_BRIEF);
    html_escape(out, start);
    buf_str(out, "</code>");
    add_member(out, report, call->process);
    page_call_notes(out, call);
    html_stack(out, "stack", call->stack);
}

static void add_cause(struct buf *out, const struct report *report, const struct failure *failure,
                      const struct failure_cause *cause)
{
    html_name(out, failure_name(failure, false));
    buf_str(out, failure_cause_is_expected(failure, cause) ? "<td>" : "<td class=\"bad\">");
    names_errno(out, failure->error);
    html_count(out, cause->count, false);
    buf_str(out, "<td class=\"wide\"><p>");
    const size_t start = out->size;
    failure_cause_text(out, cause);
    html_escape(out, start);
    buf_str(out, "</p>");
    if (cause->example)
        add_fields(out, report, cause->example);
}

static void add_causes(struct buf *out, const struct report *report, size_t group, bool are_expected)
{
    const struct failures *failures = &report->groups[group]->failures;
    for (size_t i = 0; i < failures->count; i++) {
        const struct failure *failure = &failures->items[i];
        /* The anchor is on the first unexpected cause, if the failure has one. */
        bool is_further = are_expected && failure_expected_calls(failure) < failure->count;
        for (size_t j = 0; j < failure->cause_count; j++) {
            if (failure_cause_is_expected(failure, &failure->causes[j]) != are_expected)
                continue;
            html_row(out, report, (struct item){{"failures", group, i}, .is_further = is_further});
            add_cause(out, report, failure, &failure->causes[j]);
            is_further = true;
        }
    }
}

static void add_failures(struct buf *out, const struct report *report, size_t group)
{
    add_causes(out, report, group, false);
}

static void add_expected_failures(struct buf *out, const struct report *report, size_t group)
{
    add_causes(out, report, group, true);
}

/* Opens a row, and writes the cells that all tables of single calls have. */
static void open_call(struct buf *out, const struct report *report, struct anchor anchor,
                      const struct record *call)
{
    const uint64_t unix_ns = capture_unix_ns(call->source, call->time_ns);
    html_row(out, report, (struct item){.anchor = anchor});
    html_name(out, abi_short_name(CMD_NR(call->call.snapshot.cmd)));
    html_time(out, call->duration_ns);
    buf_str(out, call->call.began_earlier ? " or more" : "");
    if (call->call.began_earlier || unix_ns < report->start_unix_ns)
        buf_str(out, "<td class=\"n\" data-value=\"0\">earlier");
    else
        html_time(out, unix_ns - report->start_unix_ns);
    buf_printf(out, "<td class=\"n\" data-value=\"%u\">%u", call->tid, call->tid);
}

static void add_slowest(struct buf *out, const struct report *report, size_t group)
{
    for (size_t i = 0; i < report->groups[group]->slowest_count; i++) {
        const struct slow_call *slow = &report->groups[group]->slowest[i];
        open_call(out, report, (struct anchor){"slowest", group, i}, slow->call);
        if (slow->memory.bytes) {
            html_size(out, slow->memory.bytes);
            buf_printf(out, " of %s", memory_kinds[slow->memory.kind].text);
        } else {
            buf_printf(out, "<td class=\"n dim\" data-value=\"0\">%s", slow->memory.unknown ? "unknown" : "");
        }
        buf_str(out, "<td class=\"wide\">");
        add_fields(out, report, slow->call);
    }
}

static void add_pending_of(struct buf *out, const struct report *report, size_t group, enum thread_role role)
{
    const struct record_list *calls = &report->groups[group]->at_end;
    for (size_t i = 0; i < calls->count; i++) {
        if (role_of_call(calls->items[i]) != role)
            continue;
        open_call(out, report, (struct anchor){"pending", group, i}, calls->items[i]);
        buf_str(out, "<td class=\"wide\">");
        add_fields(out, report, calls->items[i]);
    }
}

static void add_pending(struct buf *out, const struct report *report, size_t group)
{
    add_pending_of(out, report, group, ROLE_APPLICATION);
}

static void add_pending_listeners(struct buf *out, const struct report *report, size_t group)
{
    add_pending_of(out, report, group, ROLE_RUNTIME);
}

static void add_faults(struct buf *out, const struct report *report, size_t group)
{
    const struct summary *summary = report->groups[group];
    for (size_t i = 0; i < summary->fault_count; i++) {
        html_row(out, report, (struct item){.anchor = {"faults", group, i}});
        html_count(out, summary->faults[i].count, true);
        buf_str(out, "<td class=\"wide\">");
        const size_t start = out->size;
        fault_text(out, &summary->faults[i]);
        html_escape(out, start);
        add_member(out, report, summary->faults[i].process);
        html_stack(out, "where that memory was allocated", summary->faults[i].location.allocation.stack);
        html_stack(out, "where it was freed", summary->faults[i].location.allocation.freed_by);
    }
    if (summary->faults_left_out) {
        html_row(out, report, (struct item){.anchor = {"faults", group, summary->fault_count}});
        html_count(out, summary->faults_left_out, true);
        html_name(out, "Others, which `kfdprof trace` lists.");
    }
}

/* These tables hold decoded calls and stacks, so their cells are written by hand. */
static void add_table(struct buf *out, const struct report *report, struct list list, const char *titles,
                      void (*add_rows)(struct buf *out, const struct report *report, size_t group))
{
    const size_t start = out->size;
    html_table(out, &list, titles);
    for (size_t group = 0; group < report->group_count; group++)
        add_rows(out, report, group);
    html_table_end(out, &list, start);
}

static void add_note_on_tallies(struct buf *out, const struct report *report)
{
    uint64_t missed_ns = 0;
    for (size_t i = 0; i < report->group_count; i++) {
        const struct summary *group = report->groups[i];
        if (group->slowest_count < SUMMARY_MAX_SLOWEST ||
            group->slowest_tallied_ns > group->slowest[SUMMARY_MAX_SLOWEST - 1].call->duration_ns)
            missed_ns = MAX(missed_ns, group->slowest_tallied_ns);
    }
    if (missed_ns)
        buf_printf(out,
                   "<p class=\"dim\">This list may miss calls of up to %s, which were not decoded.</p>\n",
                   AS_TIME(missed_ns));
}

void page_details(struct buf *out, const struct report *report)
{
    static const char failure_titles[] = "process|ioctl|errno|#count|what it means, and the first such call";
    static const char pending_titles[] = "process|ioctl|#so far|#began at|#thread|fields";
    add_table(out, report, (struct list){.id = "faults", .heading = "GPU faults"}, "process|#count|fault",
              add_faults);
    add_table(out, report, (struct list){"failures", "Failures", .even_if_empty = true}, failure_titles,
              add_failures);
    add_table(out, report,
              (struct list){"expected", "Expected failures, as in healthy runs", .is_folded = true},
              failure_titles, add_expected_failures);
    add_table(out, report, (struct list){"slowest", "Slowest calls", .even_if_empty = true},
              "process|ioctl|#took|#began at|#thread|#memory|fields", add_slowest);
    add_note_on_tallies(out, report);
    for (const struct report_section *section = report_sections; section->key; section++)
        add_section(out, report, section);
    add_table(out, report,
              (struct list){"pending", "Still in progress", .even_if_empty = report->listeners > 0},
              pending_titles, add_pending);
    add_table(out, report, (struct list){"pending-listeners", PAGE_LISTENERS, .is_folded = true},
              pending_titles, add_pending_listeners);
}
