#include "analysis/sentences/holder_text.h"
#include "analysis/sentences/line_text.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/columns.h"
#include "format/frames.h"
#include "format/losses.h"
#include "format/names.h"
#include "views/resources/resources_writers.h"

enum {
    NAME_WIDTH = 20,
    CELL_WIDTH = 11,
    /* The limits without --all. Processes after the full ones get one line each. */
    MAX_FULL_PROCESSES = 8,
    MAX_BRIEF_PROCESSES = 32,
};

static void gaps_text(struct buf *out, const struct ledger_totals *totals, const struct style *style)
{
    struct buf text = {0};
    for (uint32_t gap = 1; gap < GAP_END; gap <<= 1) {
        if (totals->gaps & gap)
            buf_printf(&text, "%s%s",
                       text.size ? "; " : "The ledger is partial: ", ledger_gap_names(gap).text);
    }
    if (!text.size)
        return;
    buf_char(&text, '.');
    if (totals->gaps & GAP_LATE)
        buf_str(&text, " To see all, start the program with `kfdprof resources -- COMMAND`.");
    style_set(out, style, ATTR_RED);
    text_wrap(out, buf_text(&text), 2, STYLE_WIDTH);
    buf_free(&text);
    style_set(out, style, ATTR_NORMAL);
}

static void outgrowth_text(struct buf *out, const struct resource_snapshot *snapshot,
                           const struct style *style)
{
    const struct gpu_holders *holders = snapshot->outgrown;
    const struct holder *holder = gpu_holders_find(holders, snapshot->process->pid);
    if (!holder)
        return;
    struct buf text = {0};
    holder_outgrowth_text(&text, holder);
    buf_printf(&text, " That was on GPU 0x%x", holders->use.gpu_id);
    if (snapshot->time_ns > holders->time_ns)
        buf_printf(&text, ", %s %s", AS_TIME(snapshot->time_ns - holders->time_ns),
                   snapshot->totals.exited ? "before its exit" : "ago");
    buf_char(&text, '.');
    style_set(out, style, ATTR_RED);
    text_wrap(out, buf_text(&text) + 1, 2, STYLE_WIDTH);
    style_set(out, style, ATTR_NORMAL);
    buf_free(&text);
}

static void count_row(struct buf *out, size_t indent, const char *name, struct level level)
{
    column_name(out, indent, name, NAME_WIDTH);
    column_count(out, level.live, CELL_WIDTH);
    column_count(out, level.peak, CELL_WIDTH);
}

static void size_row(struct buf *out, size_t indent, const char *name, struct level level)
{
    column_name(out, indent, name, NAME_WIDTH);
    column_size(out, level.live, CELL_WIDTH);
    column_size(out, level.peak, CELL_WIDTH);
}

static void kind_row(struct buf *out, size_t indent, const struct holdings *held, enum memory_kind kind)
{
    if (!held->counts[kind].peak)
        return;
    if (holdings_have_bytes(held, kind)) {
        size_row(out, indent, memory_kinds[kind].text, held->bytes[kind]);
        buf_printf(out, "   in %s",
                   AS_COUNTED(held->counts[kind].live, kind == MEMORY_SVM ? "range" : "allocation"));
    } else {
        count_row(out, indent, memory_kinds[kind].text, held->counts[kind]);
    }
    if (kind == MEMORY_IMPORTED && held->had_unsized_import)
        buf_str(out, held->bytes[kind].peak ? "   some of unknown size" : "   of unknown size");
    buf_str(out, kind == MEMORY_SVM ? " ever registered\n" : "\n");
}

static void gpu_text(struct buf *out, const struct resource_snapshot *snapshot, const struct ledger_gpu *gpu)
{
    struct buf rows = {0};
    for (enum memory_kind kind = 0; kind < MEMORY_SVM; kind++)
        kind_row(&rows, 4, &gpu->held, kind);
    if (gpu->mapped_bytes.peak) {
        size_row(&rows, 4, "mapped to GPU", gpu->mapped_bytes);
        buf_char(&rows, '\n');
    }
    if (gpu->held.queues.peak) {
        count_row(&rows, 4, "queues", gpu->held.queues);
        buf_char(&rows, '\n');
    }
    /* No call shows which pages of an SVM range are in VRAM. */
    const bool has_svm = snapshot->totals.held.bytes[MEMORY_SVM].peak != 0;
    if ((snapshot->totals.gaps || has_svm) && gpu->has_usage &&
        (rows.size || gpu->usage.vram_bytes || gpu->usage.queues)) {
        buf_printf(&rows, "%s%s of VRAM and %s%s",
                   snapshot->totals.exited ? "    The driver last counted " : "    The driver counts ",
                   AS_SIZE(gpu->usage.vram_bytes), AS_COUNTED(gpu->usage.queues, "queue"),
                   has_svm ? ", SVM that is in VRAM included.\n" : ".\n");
    }
    if (rows.size) {
        buf_str(out, "  ");
        names_gpu(out, snapshot->process->source, gpu->id);
        buf_char(out, '\n');
        buf_add(out, rows.data, rows.size);
    }
    buf_free(&rows);
}

static void table_text(struct buf *out, const struct resource_snapshot *snapshot, const struct style *style)
{
    const struct ledger_totals *totals = &snapshot->totals;
    buf_char(out, '\n');
    style_set(out, style, ATTR_DIM);
    column_name(out, 0, "", NAME_WIDTH);
    column_text(out, totals->exited ? "at exit" : "live", CELL_WIDTH);
    column_text(out, "peak", CELL_WIDTH);
    style_set(out, style, ATTR_NORMAL);
    buf_char(out, '\n');
    for (size_t i = 0; i < totals->gpu_count; i++)
        gpu_text(out, snapshot, &totals->gpus[i]);
    kind_row(out, 2, &totals->held, MEMORY_SVM);
    if (totals->forgotten_ranges)
        buf_printf(
            out,
            "    The addresses of the oldest %s are forgotten: one that is registered again counts twice.\n",
            AS_COUNTED(totals->forgotten_ranges, "range"));
    count_row(out, 2, "signal events", totals->signal_events);
    if (totals->signal_limit)
        buf_printf(out, "   of %s", AS_COUNT(totals->signal_limit));
    else
        buf_str(out, "   limit unknown");
    buf_char(out, '\n');
    if (totals->other_events.peak) {
        count_row(out, 2, "other events", totals->other_events);
        buf_char(out, '\n');
    }
}

/* The scale starts at the lowest bar, not at zero, so that a small leak is visible next to a large pool. */
static void sparkline(struct buf *out, const struct series *series, void (*unit)(struct buf *, uint64_t),
                      const struct style *style)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    uint64_t bottom = UINT64_MAX;
    uint64_t top = 0;
    for (uint32_t i = 0; i < series->count; i++) {
        bottom = MIN(bottom, series->spans[i].high);
        top = MAX(top, series->spans[i].high);
    }
    for (uint32_t i = 0; i < series->count; i++) {
        const double height = (double)(series->spans[i].high - bottom) / (double)MAX(top - bottom, 1);
        buf_str(out, (style->utf8 ? blocks : plain)[(size_t)(height * 7.5)]);
    }
    buf_str(out, "  ");
    if (bottom < top) {
        unit(out, bottom);
        buf_str(out, " to ");
    }
    unit(out, top);
}

static void growth_text(struct buf *out, const char *name, const struct growth *growth,
                        void (*unit)(struct buf *, uint64_t), const struct style *style)
{
    if (!growth->series.count)
        return;
    column_name(out, 4, name, 12);
    sparkline(out, &growth->series, unit, style);
    buf_printf(out, " over %s%s", AS_TIME(growth->trend.duration_ns),
               growth->trend.steady ? ", growing steadily\n" : "\n");
}

static void allocations_text(struct buf *out, const char *title, const struct resource_snapshot *snapshot,
                             const struct allocation *list)
{
    buf_printf(out, "\n  %s\n", title);
    for (const struct allocation *allocation = list; allocation < list + snapshot->listed_count;
         allocation++) {
        if (allocation_has_bytes(allocation))
            column_size(out, allocation->bytes, 14);
        else
            column_text(out, "-", 14);
        column_name(out, 2, memory_kinds[allocation->kind].text, 15);
        column_time(out, snapshot->time_ns - MIN(allocation->created_ns, snapshot->time_ns), 9);
        buf_printf(out, " old  va_addr=%s handle=%s\n", AS_HEX(allocation->address),
                   AS_HEX(allocation->handle));
    }
}

static void lines_text(struct buf *out, const struct resource_snapshot *snapshot, const struct style *style)
{
    if (!snapshot->line_count)
        return;
    buf_str(out, "\n  By line\n");
    for (const struct line_use *line = snapshot->lines; line < snapshot->lines + snapshot->line_count;
         line++) {
        column_size(out, line->bytes, 14);
        buf_str(out, "  ");
        line_text(out, line->stack, style->all);
        buf_printf(out, ", %s\n", AS_COUNTED(line->count, "allocation"));
    }
    if (snapshot->other_line_bytes) {
        column_size(out, snapshot->other_line_bytes, 14);
        buf_str(out, "  other lines, and calls whose line is unknown\n");
    }
    if (snapshot->growing_count)
        buf_str(out, "\n  Lines that grow steadily\n");
    for (size_t i = 0; i < snapshot->growing_count; i++) {
        const struct line_use *line = &snapshot->growing_lines[i];
        column_size(out, line->per_second, 14);
        buf_str(out, " a second  ");
        line_text(out, line->stack, style->all);
        buf_printf(out, ", for %s\n", AS_TIME(line->steady_ns));
    }
}

static void callers_text(struct buf *out, const struct resource_snapshot *snapshot, const struct style *style)
{
    if (snapshot->caller_count)
        buf_str(out, "\n  By caller\n");
    for (size_t i = 0; i < snapshot->caller_count; i++) {
        buf_printf(out, "    %s in %s\n", AS_SIZE(snapshot->callers[i].bytes),
                   AS_COUNTED(snapshot->callers[i].count, "allocation"));
        frames_text(out, snapshot->callers[i].stack, 8, style->all);
    }
}

/* If the calls that were seen do not explain the driver's count of VRAM, that count comes first. */
static void driver_total_text(struct buf *out, const struct resource_snapshot *snapshot)
{
    const struct ledger_totals *totals = &snapshot->totals;
    const uint64_t by_calls = totals->held.bytes[MEMORY_VRAM].live;
    uint64_t by_driver = 0;
    bool has_usage = false;
    for (size_t i = 0; i < totals->gpu_count; i++) {
        has_usage |= totals->gpus[i].has_usage;
        by_driver += totals->gpus[i].has_usage ? totals->gpus[i].usage.vram_bytes : 0;
    }
    const bool may_lack_memory = totals->gaps || totals->held.bytes[MEMORY_SVM].peak;
    /* The last count of a process that has exited may be older than its last allocations. */
    const bool may_lack_frees = (totals->gaps & GAPS_DURING_TRACING) && !totals->exited;
    if (has_usage && ((may_lack_memory && by_driver > by_calls) || (may_lack_frees && by_driver < by_calls)))
        buf_printf(out, "%s of VRAM by the driver's %scount; ", AS_SIZE(by_driver),
                   totals->exited ? "last " : "");
}

static void heading(struct buf *out, const struct resource_snapshot *snapshot,
                    const struct resources_report *report, const struct style *style)
{
    const struct ledger_totals *totals = &snapshot->totals;
    style_set(out, style, ATTR_BOLD);
    names_process(out, snapshot->process, report->is_merged);
    style_set(out, style, ATTR_NORMAL);
    buf_str(out, ": ");
    driver_total_text(out, snapshot);
    buf_printf(out, "%s%s%s%s", AS_SIZE(totals->held.total_bytes.live),
               totals->exited ? " at exit, " : " live, ", AS_SIZE(totals->held.total_bytes.peak),
               totals->gaps ? " at peak, in the calls that were seen\n" : " at peak\n");
}

static void snapshot_text(struct buf *out, const struct resource_snapshot *snapshot,
                          const struct style *style)
{
    gaps_text(out, &snapshot->totals, style);
    lines_text(out, snapshot, style);
    table_text(out, snapshot, style);
    if (snapshot->bytes.series.count || snapshot->events.series.count)
        buf_str(out, "\n  Growth\n");
    growth_text(out, "memory", &snapshot->bytes, units_size, style);
    growth_text(out, "events", &snapshot->events, units_count, style);
    if (snapshot->listed_count)
        allocations_text(out, "Largest", snapshot, snapshot->largest);
    if (snapshot->listed_count < snapshot->live_count)
        allocations_text(out, "Oldest", snapshot, snapshot->oldest);
    callers_text(out, snapshot, style);
}

static void note(struct buf *out, uint64_t processes, const char *text)
{
    if (!processes)
        return;
    buf_printf(out, "%s %s\n", AS_COUNTED(processes, "process"), text);
}

void resources_text(struct buf *out, const struct resources_report *report, const struct style *style,
                    bool is_interval)
{
    if (is_interval)
        buf_printf(out, "--- %s\n", AS_DATE(report->end_date_ns));
    resources_gpus_text(out, report, style);
    const size_t full = style->all ? report->count : MIN(report->count, MAX_FULL_PROCESSES);
    const size_t shown = MIN(report->count, full + MAX_BRIEF_PROCESSES);
    for (size_t i = 0; i < shown; i++) {
        heading(out, report->snapshots[i], report, style);
        outgrowth_text(out, report->snapshots[i], style);
        if (i < full)
            snapshot_text(out, report->snapshots[i], style);
        if (i < full && (i + 1 < shown || is_interval))
            buf_char(out, '\n');
    }
    if (!report->count && !report->empty)
        buf_str(out, "No process was seen to use /dev/kfd.\n");
    note(out, report->count - full, "with less memory: shortened or left out. --all shows them in full.");
    note(out, report->empty, "held no memory, queues or events.");
    note(out, report->left_out, "with low peaks ended and did not fit in the report. Raise --max-processes.");
    losses_text(out, &report->lost);
}
