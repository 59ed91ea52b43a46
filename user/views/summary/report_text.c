#include "base/mem.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/columns.h"
#include "format/names.h"
#include "format/report/caveats.h"
#include "format/report/summary_text.h"
#include "views/summary/summary_writers.h"

enum {
    /* Up to eight groups, a node's usual number of ranks, are shown in full. With more, only the top three
     * are. The others are summed, and the first 15 of them also get one line each. */
    MAX_FULL_GROUPS = 8,
    TOP_GROUPS = 3,
    MAX_LISTED_GROUPS = 15,
    MAX_FINDINGS_PER_RULE = 3,
    LIST_NAME_WIDTH = 36,
};

static void add_counts(struct buf *out, const struct summary *summary)
{
    const struct summary_totals totals = summary_totals(summary);
    buf_printf(out, "%s in %s, %s failed", AS_COUNTED(totals.calls, "call"),
               AS_TIME(summary->end_unix_ns - summary->start_unix_ns), AS_COUNT(totals.failed));
    if (summary->at_end.count)
        buf_printf(out, ", %s in progress", AS_COUNT(summary->at_end.count));
}

static void add_full_group(struct buf *out, const struct report *report, const struct summary *group,
                           const struct style *style)
{
    style_set(out, style, ATTR_BOLD);
    names_group(out, report, group);
    style_set(out, style, ATTR_NORMAL);
    if (!(report->by & BY_PROCESS) && group->process->pid)
        buf_printf(out, ", %s", AS_COUNTED(group->process_count, "process"));
    buf_str(out, ": ");
    add_counts(out, group);
    buf_char(out, '\n');
    if ((report->by & BY_PROCESS) && names_labels(out, "  ", group->process))
        buf_char(out, '\n');
    summary_text(out, group, SECTIONS_ALL, style);
    buf_char(out, '\n');
}

static void list_group(struct buf *out, const struct report *report, const struct summary *group)
{
    const struct summary_totals totals = summary_totals(group);
    const size_t start = out->size;
    buf_str(out, "  ");
    names_group(out, report, group);
    buf_align_left(out, start, LIST_NAME_WIDTH);
    column_count(out, totals.calls, 13);
    column_count(out, totals.failed, 10);
    column_time(out, totals.work_ns, 10);
    column_time(out, totals.wait_ns, 10);
    buf_char(out, '\n');
}

static void add_other_groups(struct buf *out, const struct report *report, size_t first,
                             const struct style *style)
{
    struct summary rest = {0};
    for (size_t i = first; i < report->group_count; i++) {
        summary_merge(&rest, report->groups[i]);
        rest.process_count += report->groups[i]->process_count;
    }
    summary_sort(&rest);
    style_set(out, style, ATTR_BOLD);
    buf_printf(out, "The other %s",
               AS_COUNTED(report->group_count - first, report->by == BY_PROCESS ? "process" : "group"));
    style_set(out, style, ATTR_NORMAL);
    buf_str(out, ": ");
    add_counts(out, &rest);
    buf_str(out, "\n\n");
    column_name(out, 2, "", LIST_NAME_WIDTH);
    buf_str(out, "        calls    failed      work   waiting\n");
    const size_t end = MIN(report->group_count, first + MAX_LISTED_GROUPS);
    for (size_t i = first; i < end; i++)
        list_group(out, report, report->groups[i]);
    buf_str(out, "  ");
    if (end < report->group_count)
        buf_printf(out, "and %s more. ", AS_COUNT(report->group_count - end));
    buf_str(out, "--all shows each in full; --by comm adds them up by name. Together:\n");
    summary_text(out, &rest, SECTION_TABLE | SECTION_PROBLEMS, style);
    buf_char(out, '\n');
    summary_clear(&rest);
}

static void no_calls(struct buf *out, const struct report *report, bool briefly)
{
    const struct capture_info *source = report->source_count ? report->sources[0] : NULL;
    buf_printf(out, "%s%s.\n", report->in_progress ? "No KFD call returned in " : "No KFD calls in ",
               AS_TIME(report->end_unix_ns - report->start_unix_ns));
    if (briefly) {
        buf_char(out, '\n');
        return;
    }
    if (source && source->filters[0]) {
        buf_str(out, "  - The filters may have left them out: ");
        text_safe(out, source->filters);
        buf_char(out, '\n');
    }
    buf_str(out,
            "  - Most calls come at start-up. `kfdprof -- COMMAND` traces a program from its start.\n"
            "  - A running job may make no calls: it rings doorbells and polls memory, without any ioctl.\n"
            "  - A hung job may be blocked in an earlier call, or spinning. `kfdprof threads` shows which.\n"
            "  - With -p, the GPU may be used by a child process: add --follow.\n"
            "  - Vulkan and OpenGL use the GPU without KFD.\n\n");
}

static void add_finding(struct buf *out, const struct report *report, const struct finding *finding,
                        const struct style *style)
{
    buf_str(out, "\n  ");
    style_text(out, style, ATTR_BOLD, finding->title);
    if (finding->process) {
        buf_str(out, ": ");
        names_process(out, finding->process, report->is_merged);
    }
    buf_char(out, '\n');
    text_wrap(out, finding->evidence, 4, STYLE_WIDTH);
    if (finding->call) {
        buf_printf(out, "    thread %u  ", finding->call->tid);
        calls_brief(out, finding->call);
        buf_char(out, '\n');
    }
    struct buf step = {0};
    buf_printf(&step, "Next: %s", finding->next_step);
    text_wrap(out, buf_text(&step), 4, STYLE_WIDTH);
    buf_free(&step);
}

static void add_findings(struct buf *out, const struct report *report, const struct style *style)
{
    const struct findings *findings = &report->findings;
    style_text(out, style, ATTR_BOLD, "Findings");
    buf_char(out, '\n');
    for (size_t first = 0, end; first < findings->count; first = end) {
        for (end = first;
             end < findings->count && strcmp(findings->items[end].rule, findings->items[first].rule) == 0;)
            end++;
        const size_t last = style->all ? end : MIN(end, first + MAX_FINDINGS_PER_RULE);
        for (size_t i = first; i < last; i++)
            add_finding(out, report, &findings->items[i], style);
        if (last < end)
            buf_printf(out, "\n  The same holds for %zu more; --all shows them.\n", end - last);
    }
    buf_char(out, '\n');
}

void report_text(struct buf *out, const struct report *report, const struct style *style, bool is_interval)
{
    if (is_interval)
        buf_printf(out, "== %s to %s\n\n", AS_DATE(report->dates.start_ns), AS_DATE(report->dates.end_ns));
    const size_t full =
        style->all || report->group_count <= MAX_FULL_GROUPS ? report->group_count : TOP_GROUPS;
    for (size_t i = 0; i < full; i++)
        add_full_group(out, report, report->groups[i], style);
    if (full < report->group_count)
        add_other_groups(out, report, full, style);
    /* The advice about an empty report is shown only if nothing else in the report explains it. */
    bool explained = report->findings.count || report->in_progress || report->lost.counts[LOSS_BLOCKS];
    for (size_t i = 0; i < report->group_count; i++)
        explained |= report->groups[i]->failures.count > 0;
    if (!report->calls)
        no_calls(out, report, is_interval || explained);
    const size_t before = out->size;
    report_caveats(out, report);
    if (out->size > before)
        buf_char(out, '\n');
    if (report->findings.count)
        add_findings(out, report, style);
    /* Every part ends with an empty line. The last one is needed only if another report follows. */
    out->size -= !is_interval;
}
