#include "format/report/summary_text.h"

#include "abi/abi.h"
#include "analysis/sentences/why_text.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/columns.h"
#include "format/names.h"
#include "format/report/histogram_text.h"
#include "format/report/problems_text.h"
#include "format/report/report_tables.h"
#include "format/report/sections.h"
#include "format/why_writers.h"

enum {
    /* An ioctl takes the time if it has this part of the time in all calls but waits. */
    TIME_SHARE_DIVISOR = 20,
};

static void ioctl_table(struct buf *out, const struct summary *summary, const struct style *style)
{
    const struct shown_ioctls shown = shown_ioctls(summary);
    struct table table = {0};
    for (size_t i = 0; i < shown.count; i++)
        table_add(&table, ioctl_row(summary, shown.items[i]));
    table_fit(&table);
    if (table.count) {
        buf_char(out, '\n');
        row_titles(out, &table.rows[0], 2, style);
    }
    const char *previous_part = NULL;
    for (size_t i = 0; i < table.count; i++) {
        const struct ioctl_stats *stats = shown.items[i];
        const char *part = ioctl_part(summary, stats);
        if (part && (!previous_part || strcmp(part, previous_part) != 0)) {
            buf_str(out, "  ");
            style_text(out, style, ATTR_DIM, part);
            buf_char(out, '\n');
        }
        previous_part = part;
        row_text(out, &table.rows[i], 2, style);
        /* The end of a process interrupts its listeners. */
        if (stats->interrupted && (style->all || stats != &summary->waits[ROLE_RUNTIME]))
            buf_printf(out, "    %s of these ended because of a Unix signal\n", AS_COUNT(stats->interrupted));
    }
    free(table.rows);
}

static void histogram(struct buf *out, const struct summary *summary, const struct ioctl_stats *stats,
                      const struct style *style)
{
    section_heading(out, style,
                    stats == &summary->waits[ROLE_RUNTIME] ? "WAIT_EVENTS of the runtime's own listeners"
                                                           : abi_short_name(stats->nr));
    histogram_text(out, &stats->latency, style);
}

static void all_histograms(struct buf *out, const struct summary *summary, const struct style *style)
{
    const struct shown_ioctls shown = shown_ioctls(summary);
    for (size_t i = 0; i < shown.count; i++)
        histogram(out, summary, shown.items[i], style);
}

static void main_histograms(struct buf *out, const struct summary *summary, size_t max_lines,
                            const struct style *style)
{
    const struct shown_ioctls shown = shown_ioctls(summary);
    const uint64_t min_ns = summary_totals(summary).work_ns / TIME_SHARE_DIVISOR;
    const size_t start = out->size;
    for (size_t i = 0; i < shown.count; i++) {
        const struct ioctl_stats *stats = shown.items[i];
        const size_t before = out->size;
        /* The table already says everything about a single call. */
        if (stats->latency.total_ns < min_ns || stats->latency.count == 1 ||
            stats == &summary->waits[ROLE_RUNTIME])
            continue;
        histogram(out, summary, stats, style);
        if (before > start && text_lines(out, start) > max_lines)
            out->size = before;
    }
    /* Otherwise, take the first ioctl that has several calls. */
    size_t first = 0;
    while (first < shown.count && shown.items[first]->latency.count == 1)
        first++;
    if (out->size == start && shown.count)
        histogram(out, summary, shown.items[first < shown.count ? first : 0], style);
}

static void bytes(struct buf *out, const struct summary *summary, const struct style *style)
{
    bool has_heading = false;
    for (size_t i = 0; i < summary->ioctl_count; i++) {
        const struct ioctl_stats *stats = &summary->ioctls[i];
        if (!stats->bytes && !stats->unsized)
            continue;
        if (!has_heading)
            section_heading(out, style, "Memory handled, in total and per second of call time");
        has_heading = true;
        column_name(out, 4, abi_short_name(stats->nr), sizeof("    UNMAP_MEMORY_FROM_GPU"));
        if (stats->bytes) {
            column_size(out, stats->bytes, 10);
            column_size(out, ioctl_bytes_per_second(stats), 11);
            buf_str(out, "/s");
        }
        if (stats->unsized)
            buf_printf(out, "%s%s of unknown size", stats->bytes ? "  and " : " ",
                       AS_COUNTED(stats->unsized, "call"));
        buf_char(out, '\n');
    }
}

static void slow_call(struct buf *out, const struct summary *summary, const struct slow_call *slow,
                      const struct style *style)
{
    const size_t start = out->size;
    column_time(out, slow->call->duration_ns, 11);
    buf_printf(out, "  %s  ", abi_short_name(CMD_NR(slow->call->call.snapshot.cmd)));
    if (slow->memory.bytes)
        buf_printf(out, "%s of %s  ", AS_SIZE(slow->memory.bytes), memory_kinds[slow->memory.kind].text);
    if (summary->process_count > 1) {
        buf_str(out, "in ");
        names_process(out, slow->call->process, false);
        buf_str(out, "  ");
    }
    calls_fields_text(out, slow->call, FIELDS_BRIEF);
    if (!style->all)
        text_clip(out, start, STYLE_WIDTH);
    buf_char(out, '\n');
    call_time_text(out, slow->call, 13, STYLE_WIDTH, style->all ? SIZE_MAX : 0);
    section_stack(out, style, slow->call->stack);
}

static void slowest(struct buf *out, const struct summary *summary, const struct style *style)
{
    const size_t count = summary->slowest_count;
    if (count)
        section_heading(out, style, "Slowest");
    for (size_t i = 0; i < count; i++)
        slow_call(out, summary, &summary->slowest[i], style);
    if (count && summary->slowest_tallied_ns > summary->slowest[count - 1].call->duration_ns)
        buf_printf(
            out,
            "    This list may miss calls of up to %s, which were not decoded; --no-tally decodes all.\n",
            AS_TIME(summary->slowest_tallied_ns));
}

static void inside_slow_calls(struct buf *out, const struct summary *summary, const struct style *style)
{
    const size_t max_ioctls = 4;
    const size_t max_sites = 4;
    const size_t count = style->all ? summary->slow.count : MIN(summary->slow.count, max_ioctls);
    struct buf line = {0};
    if (count)
        section_heading(out, style, "Inside the slow calls");
    for (size_t i = 0; i < count; i++) {
        const struct slow_stats *stats = &summary->slow.items[i];
        buf_printf(out, "    %s x %s, %s in all\n", AS_COUNT(stats->count), abi_short_name(stats->nr),
                   AS_TIME(stats->total_ns));
        line.size = 0;
        time_split_text(&line, stats);
        text_wrap(out, buf_text(&line), 6, STYLE_WIDTH);
        sites_text(out, stats, 6, STYLE_WIDTH, style->all ? SIZE_MAX : max_sites);
    }
    if (count < summary->slow.count)
        buf_printf(out, "    and %s; --all shows them\n",
                   AS_COUNTED(summary->slow.count - count, "more ioctl"));
    buf_free(&line);
}

void summary_text(struct buf *out, const struct summary *summary, uint32_t sections,
                  const struct style *style)
{
    if (sections & SECTION_TABLE)
        ioctl_table(out, summary, style);
    if (sections & SECTION_HISTOGRAMS)
        all_histograms(out, summary, style);
    if (sections & SECTION_DETAILS) {
        inside_slow_calls(out, summary, style);
        bytes(out, summary, style);
        slowest(out, summary, style);
    }
    if (sections & SECTION_PROBLEMS)
        problems_text(out, summary, style);
}

void summary_text_fitted(struct buf *out, const struct summary *summary, size_t max_lines,
                         const struct style *style)
{
    const size_t start = out->size;
    struct buf rest = {0};
    summary_text(out, summary, SECTION_TABLE, style);
    summary_text(&rest, summary, SECTION_DETAILS | SECTION_PROBLEMS, style);
    const size_t lines = text_lines(out, start) + text_lines(&rest, 0);
    if (style->all)
        all_histograms(out, summary, style);
    else
        main_histograms(out, summary, max_lines - MIN(lines, max_lines), style);
    buf_add(out, rest.data, rest.size);
    buf_free(&rest);
}
