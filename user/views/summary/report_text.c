#include "analysis/sentences/exit_text.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/names.h"
#include "format/report/caveats.h"
#include "format/report/driver_log_writers.h"
#include "format/report/findings_text.h"
#include "format/report/report_tables.h"
#include "format/report/summary_text.h"
#include "views/summary/summary_writers.h"

enum {
    /* The histograms are chosen so that a report stays within these numbers of lines. */
    LINES_FOR_ONE_GROUP = 80,
    LINES_FOR_SEVERAL_GROUPS = 150,
    /* Up to eight groups, a node's usual number of ranks, are each shown in full if they fit. Otherwise the
     * first is, and so are up to three that have a problem. The others are added up. */
    MAX_FULL_GROUPS = 8,
    MAX_PROBLEM_GROUPS = 3,
    MAX_LISTED_GROUPS = 16,
};

struct report_writer {
    struct buf *out;
    const struct report *report;
    const struct summary **groups; /* worst first */
    const struct style *style;
};

static void add_totals(struct buf *out, const struct report *report, const struct style *style)
{
    const size_t notes = findings_count(&report->findings, SEVERITY_NOTE);
    const char *time = AS_TIME(report->end_unix_ns - report->start_unix_ns);
    style_set(out, style, ATTR_BOLD);
    if (report->calls)
        buf_printf(out, "%s, %s in %s.", AS_COUNTED(report->process_count, "process"),
                   AS_COUNTED(report->calls, "call"), time);
    else
        buf_printf(out, "%s in %s.", report->in_progress ? "No KFD call returned" : "No KFD calls", time);
    buf_char(out, ' ');
    if (findings_count_text(out, &report->findings))
        buf_char(out, '.');
    else if (report->calls)
        buf_str(out, report_all_clear(report));
    else
        out->size--;
    style_set(out, style, ATTR_NORMAL);
    if (notes && !style->all)
        buf_printf(out, " --all shows %s.", AS_COUNTED(notes, "note"));
    buf_char(out, '\n');
}

static void add_advice_on_no_calls(struct buf *out, const struct report *report)
{
    const struct capture_info *source = report->source_count ? report->sources[0] : NULL;
    if (source && source->filters[0]) {
        buf_str(out, "  - The filters may have left them out: ");
        text_safe(out, source->filters);
        buf_char(out, '\n');
        return;
    }
    buf_str(out,
            "  - Most calls come at start-up. `kfdprof -- COMMAND` traces a program from its start.\n"
            "  - A running job may make no calls: it rings doorbells and polls memory, without any ioctl.\n"
            "  - A hung job may be blocked in an earlier call, or spinning. `kfdprof threads` shows which.\n"
            "  - With -p, the GPU may be used by a child process: add --follow.\n"
            "  - Vulkan and OpenGL use the GPU without KFD.\n");
}

static void add_process_table(const struct report_writer *writer)
{
    const struct report *report = writer->report;
    const size_t count =
        writer->style->all ? report->group_count : MIN(report->group_count, MAX_LISTED_GROUPS);
    struct {
        struct buf name, exit, failed;
    } *texts = mem_alloc(count, sizeof(*texts));
    struct table table = {0};
    bool has_exits = false;
    for (size_t i = 0; i < count; i++) {
        buf_str(&texts[i].name, writer->groups[i]->first_problem ? "! " : "  ");
        names_group(&texts[i].name, report, writer->groups[i]);
        table_add(&table, process_row(writer->groups[i], buf_text(&texts[i].name), &texts[i].exit));
        has_exits |= texts[i].exit.size > 0;
    }
    for (size_t i = 0; i < count; i++) {
        table.rows[i].cells[0].title = report->by & BY_PROCESS ? "  process" : "  group";
        const struct summary_totals totals = summary_totals(writer->groups[i]);
        if (totals.failed && totals.failed == totals.expected) {
            buf_printf(&texts[i].failed, "%s expected", AS_COUNT(totals.failed));
            row_cell(&table.rows[i], "failed")->display = buf_text(&texts[i].failed);
        }
        row_cell(&table.rows[i], "exit")->left_out = has_exits ? 0 : IN_TEXT;
    }
    table_fit(&table);
    row_titles(writer->out, &table.rows[0], 0, writer->style);
    for (size_t i = 0; i < count; i++) {
        row_text(writer->out, &table.rows[i], 0, writer->style);
        buf_free(&texts[i].name);
        buf_free(&texts[i].exit);
        buf_free(&texts[i].failed);
    }
    if (count < report->group_count)
        buf_printf(writer->out, "  and %s more. --all lists them; --by program adds them up by name.\n",
                   AS_COUNT(report->group_count - count));
    buf_char(writer->out, '\n');
    free(table.rows);
    free(texts);
}

static void add_counts(struct buf *out, const struct report *report, const struct summary *summary)
{
    const struct summary_totals totals = summary_totals(summary);
    const uint64_t traced_ns = summary->end_unix_ns - summary->start_unix_ns;
    buf_printf(out, ": %s", AS_COUNTED(totals.calls, "call"));
    if (traced_ns != report->end_unix_ns - report->start_unix_ns)
        buf_printf(out, " in %s of tracing", AS_TIME(traced_ns));
    buf_printf(out, ", %s failed", AS_COUNT(totals.failed));
    if (totals.expected)
        buf_printf(out, " (%s expected)",
                   totals.expected == totals.failed ? "as" : AS_COUNT(totals.expected));
    if (summary->at_end.count)
        buf_printf(out, ", %s in progress", AS_COUNT(summary->at_end.count));
    if (summary->process_count == 1 && process_exit_failed(&summary->exit)) {
        buf_str(out, "; it ");
        exit_phrase(out, &summary->exit);
    }
    buf_char(out, '\n');
}

static void add_labels(struct buf *out, const struct process *process)
{
    struct buf text = {0};
    /* --comm and other tools know the process by this name. */
    if (strncmp(process_name(process), process->comm, sizeof(process->comm) - 1) != 0) {
        buf_str(&text, "comm ");
        text_safe(&text, process->comm);
    }
    names_labels(&text, text.size ? ", " : "", process);
    if (text.size)
        text_wrap(out, buf_text(&text), 2, STYLE_WIDTH);
    buf_free(&text);
}

/* The heading began at `start`. `max_lines` includes it, and the empty line at the end. */
static void add_sections(const struct report_writer *writer, const struct summary *summary, size_t start,
                         size_t max_lines)
{
    const size_t used = text_lines(writer->out, start) + 1;
    if (writer->style->tables_only)
        summary_text(writer->out, summary, SECTION_TABLE | SECTION_PROBLEMS, writer->style);
    else
        summary_text_fitted(writer->out, summary, max_lines - MIN(used, max_lines), writer->style);
    buf_char(writer->out, '\n');
}

static void add_group(const struct report_writer *writer, const struct summary *group, size_t max_lines)
{
    struct buf *out = writer->out;
    const size_t start = out->size;
    style_set(out, writer->style, ATTR_BOLD);
    names_group(out, writer->report, group);
    style_set(out, writer->style, ATTR_NORMAL);
    if (!(writer->report->by & BY_PROCESS) && group->process->pid)
        buf_printf(out, ", %s", AS_COUNTED(group->process_count, "process"));
    add_counts(out, writer->report, group);
    if (writer->report->by & BY_PROCESS)
        add_labels(out, group->process);
    add_sections(writer, group, start, max_lines);
}

static void add_other_groups(const struct report_writer *writer, size_t first, size_t max_lines)
{
    const struct report *report = writer->report;
    const size_t start = writer->out->size;
    struct summary rest = {0};
    for (size_t i = first; i < report->group_count; i++) {
        summary_merge(&rest, writer->groups[i]);
        rest.process_count += writer->groups[i]->process_count;
    }
    summary_sort(&rest);
    style_set(writer->out, writer->style, ATTR_BOLD);
    buf_printf(writer->out, "The other %s together",
               AS_COUNTED(report->group_count - first, report->by == BY_PROCESS ? "process" : "group"));
    style_set(writer->out, writer->style, ATTR_NORMAL);
    add_counts(writer->out, report, &rest);
    add_sections(writer, &rest, start, max_lines);
    summary_clear(&rest);
}

/* Shows `full` groups by themselves and the rest together, and shares the lines between them. */
static void add_groups(const struct report_writer *writer, size_t full, size_t max_lines)
{
    const size_t start = writer->out->size;
    const size_t parts = full + (full < writer->report->group_count);
    for (size_t i = 0; i < parts; i++) {
        const size_t used = writer->style->all ? 0 : text_lines(writer->out, start);
        const size_t share = MIN((max_lines - MIN(used, max_lines)) / (parts - i), LINES_FOR_ONE_GROUP);
        if (i < full)
            add_group(writer, writer->groups[i], share);
        else
            add_other_groups(writer, full, share);
    }
}

/* The report began at `start`. */
static void add_details(const struct report_writer *writer, size_t start)
{
    struct buf *out = writer->out;
    const size_t count = writer->report->group_count;
    const size_t limit = count > 1 ? LINES_FOR_SEVERAL_GROUPS : LINES_FOR_ONE_GROUP;
    /* A long list of findings does not take the place of the histograms. */
    const size_t max_lines = limit - MIN(text_lines(out, start), limit / 5);
    size_t full = 1;
    while (full < MIN(count, MAX_PROBLEM_GROUPS) && writer->groups[full]->first_problem)
        full++;
    const size_t before = out->size;
    if (writer->style->all || count <= MAX_FULL_GROUPS) {
        add_groups(writer, count, max_lines);
        if (writer->style->all || count <= full + 1 || text_lines(out, before) <= max_lines)
            return;
        out->size = before;
    }
    add_groups(writer, full, max_lines);
}

void report_text(struct buf *out, const struct report *report, const struct style *style, bool is_interval)
{
    const struct report_writer writer = {out, report, report_worst_first(report), style};
    const size_t start = out->size;
    if (is_interval)
        buf_printf(out, "== %s to %s\n", AS_DATE(report->dates.start_ns), AS_DATE(report->dates.end_ns));
    add_totals(out, report, style);
    /* The advice about an empty report is shown only if nothing else in the report explains it. */
    const bool is_explained = report->findings.count > findings_count(&report->findings, SEVERITY_NOTE) ||
                              report->in_progress > report->listeners || report->lost.counts[LOSS_BLOCKS];
    if (!report->calls && !is_interval && !is_explained)
        add_advice_on_no_calls(out, report);
    buf_char(out, '\n');
    findings_text(out, &report->findings, report->is_merged, style);
    driver_log_text(out, report, style);
    const size_t before = out->size;
    report_caveats(out, report);
    if (out->size > before)
        buf_char(out, '\n');
    if (report->group_count > 1)
        add_process_table(&writer);
    add_details(&writer, start);
    /* Every part ends with an empty line. The last one is needed only if another report follows. */
    out->size -= !is_interval;
    free(writer.groups);
}
