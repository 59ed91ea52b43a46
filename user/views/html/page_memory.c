/* The plot of live memory over time. Each row of its table carries the points of one line. */
#include "analysis/sentences/naming.h"
#include "analysis/tracker/tracker.h"
#include "base/json.h"
#include "base/mem.h"
#include "views/html/html.h"
#include "views/html/page.h"

bool page_plots_memory(const struct tracked_process *tracked)
{
    const struct ledger_totals *totals = ledger_totals(tracked->ledger);
    return totals->held.total_bytes.peak || totals->gaps;
}

static void add_point(struct buf *out, uint64_t since_ns, struct span span)
{
    json_array(out, NULL);
    json_uint(out, NULL, since_ns);
    json_uint(out, NULL, span.low);
    json_uint(out, NULL, span.high);
    json_array_end(out);
}

static uint64_t since_start_ns(const struct report *report, const struct tracked_process *tracked,
                               uint64_t time_ns)
{
    const uint64_t unix_ns = capture_unix_ns(tracked->process->source, time_ns);
    return unix_ns - MIN(unix_ns, report->start_unix_ns);
}

/* A point is a time, and the min and max from then to the next point. The last point is the level at the end.
 * Returns the max. The ledger's peak would not do, because it may be from before --from. */
static uint64_t add_points(struct buf *out, const struct report *report,
                           const struct tracked_process *tracked)
{
    const struct ledger_totals *totals = ledger_totals(tracked->ledger);
    const uint64_t end_ns = totals->exited ? totals->exit_ns : tracked->source->now_ns;
    const struct series series = series_until(ledger_byte_series(tracked->ledger), end_ns);
    const struct span *previous = NULL;
    uint64_t max = series.level;
    buf_char(out, '[');
    if (!series.count)
        add_point(out,
                  since_start_ns(report, tracked,
                                 MIN(MAX(tracked->process->start_ns, tracked->source->start_ns), end_ns)),
                  (struct span){0});
    for (uint32_t i = 0; i < series.count; i++) {
        const struct span *span = &series.spans[i];
        const uint64_t from_ns = series.start_ns + i * series.width_ns;
        if (!since_start_ns(report, tracked, from_ns + series.width_ns) ||
            (previous && previous->low == span->low && previous->high == span->high))
            continue;
        add_point(out, since_start_ns(report, tracked, MIN(from_ns, end_ns)), *span);
        max = MAX(max, span->high);
        previous = span;
    }
    add_point(out, since_start_ns(report, tracked, end_ns), (struct span){series.level, series.level});
    buf_char(out, ']');
    return max;
}

static void add_gaps(struct buf *out, uint32_t gaps)
{
    buf_str(out, gaps ? "<td class=\"wide\">partial" : "<td class=\"wide dim\">complete");
    for (uint32_t gap = 1; gap < GAP_END; gap <<= 1) {
        if (!(gaps & gap))
            continue;
        buf_str(out, gaps & (gap - 1) ? "; <span class=\"gap\">" : ": <span class=\"gap\">");
        html_text(out, ledger_gap_names(gap).text);
        buf_str(out, "</span>");
    }
}

/* Returns the process's worst error or warning, or null. A group's would not do: it may be another process's.
 */
static const struct finding *worst_finding(const struct report *report, const struct process *process)
{
    for (size_t i = 0; i < report->findings.count && report->findings.items[i].severity != SEVERITY_NOTE;
         i++) {
        if (report->findings.items[i].owner == process)
            return &report->findings.items[i];
    }
    return NULL;
}

struct line {
    const struct tracked_process *tracked;
    const struct finding *finding;
    size_t index; /* in the report's processes */
};

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    if (a->finding != b->finding)
        return a->finding && b->finding ? ORDER(a->finding, b->finding) : a->finding ? -1 : 1;
    const int order = ORDER(ledger_totals(b->tracked->ledger)->held.total_bytes.peak,
                            ledger_totals(a->tracked->ledger)->held.total_bytes.peak);
    return order ? order : ORDER(a->index, b->index);
}

static void add_line(struct buf *out, const struct report *report, const struct group_lookup *groups,
                     const struct line *line)
{
    const struct tracked_process *tracked = line->tracked;
    const struct ledger_totals *totals = ledger_totals(tracked->ledger);
    buf_printf(out, "\n<tr id=\"line-%zu\" data-groups=\"", line->index);
    group_lookup_write(out, groups, tracked->process, ' ');
    if (line->finding)
        buf_printf(out, "\" data-severity=\"%s", severity_name(line->finding->severity));
    buf_str(out, "\" data-points=\"");
    const uint64_t max = add_points(out, report, tracked);
    buf_str(out, "\"><td>");
    const size_t start = out->size;
    names_process(out, tracked->process, report->is_merged);
    html_escape(out, start);
    html_size(out, max);
    html_size(out, totals->held.total_bytes.live);
    add_gaps(out, totals->gaps);
}

void page_memory(struct buf *out, const struct report *report, const struct group_lookup *groups)
{
    struct line *lines = NULL;
    size_t count = 0;
    for (size_t i = 0; i < report->process_count; i++) {
        const struct tracked_process *tracked = report->processes[i];
        if (page_plots_memory(tracked))
            *MEM_PUSH(lines, count) = (struct line){tracked, worst_finding(report, tracked->process), i};
    }
    if (!count)
        return;
    mem_sort(lines, count, sizeof(*lines), compare_lines);
    buf_str(
        out,
        "<section id=\"memory\"><h2>Live memory</h2>\n<p id=\"partial\" class=\"notice\" hidden></p>"
        "<svg id=\"lines\" role=\"img\" aria-label=\"Each process's live memory over time\"></svg>\n"
        "<p class=\"dim\">Each line is one process's VRAM, GTT and USERPTR memory on all its GPUs. It shows "
        "the max in each period, and is shaded down to the min. SVM and imported memory are not included.");
    if (report->overflow_calls)
        buf_str(out, " The processes that are counted under \"other\" have no line.");
    buf_str(out, "</p><noscript><p>The plot needs JavaScript.</p></noscript>\n");
    const struct list list = {.id = "ledgers"};
    const size_t start = out->size;
    html_table(out, &list, "process|#peak|#at its end|ledger");
    for (size_t i = 0; i < count; i++)
        add_line(out, report, groups, &lines[i]);
    html_table_end(out, &list, start);
    buf_str(out, "</section>\n");
    free(lines);
}
