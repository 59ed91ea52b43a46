/* The driver's messages, and the holders of a GPU. */
#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/why_text.h"
#include "base/mem.h"
#include "format/report/driver_log_writers.h"
#include "format/report/holder_table.h"
#include "views/html/html.h"
#include "views/html/page.h"

static void add_message(struct buf *out, const struct report *report, const struct driver_log *log,
                        const struct logged_message *logged)
{
    const uint64_t unix_ns = capture_unix_ns(log->source, logged->time_ns);
    const char *level = log_level_name(logged->message.level);
    buf_str(out, "\n<tr><td>");
    html_string(out, log->source->host);
    html_time(out, unix_ns - MIN(report->start_unix_ns, unix_ns));
    html_count(out, logged->count, logged_message_is_bad(logged));
    html_name(out, level ? level : "");
    buf_str(out, "<td class=\"wide\"><code>");
    html_string(out, logged->message.text);
    buf_str(out, "</code> <span class=\"dim\">");
    const size_t start = out->size;
    logged_message_place(out, logged);
    html_escape(out, start);
    buf_str(out, "</span>");
}

void page_driver_log(struct buf *out, const struct report *report)
{
    const struct list list = {.id = "driver-log", .heading = "The driver logged"};
    const size_t start = out->size;
    uint64_t left_out = 0;
    html_table(out, &list, "host|#first at|#count|level|message");
    for (size_t i = 0; i < report->log_count; i++) {
        for (size_t j = 0; j < report->logs[i].count; j++)
            add_message(out, report, &report->logs[i], &report->logs[i].items[j]);
        left_out += report->logs[i].left_out;
    }
    html_table_end(out, &list, start);
    if (left_out)
        buf_printf(out, "<p class=\"dim\">%s did not fit.</p>\n", AS_COUNTED(left_out, "more line"));
}

static void add_why(struct buf *out, const struct record *call)
{
    if (call->notes->step_count) {
        buf_str(out, "<p>It failed in <code>");
        const size_t start = out->size;
        failed_steps_text(out, call->notes);
        html_escape(out, start);
        buf_str(out, "</code></p>");
    }
    const struct slow_stats stats = slow_stats_of(call);
    if (!stats.count)
        return;
    buf_str(out, "<p>");
    const size_t start = out->size;
    time_split_text(out, &stats);
    if (stats.site_count) {
        buf_printf(out, ". The largest part is %s ", AS_TIME(stats.sites->total_ns));
        site_text(out, stats.sites);
    }
    html_escape(out, start);
    buf_str(out, ".</p>");
}

void page_call_notes(struct buf *out, const struct record *call)
{
    const struct call_notes *notes = call->notes;
    if (!notes)
        return;
    add_why(out, call);
    for (size_t i = 0; i < call_notes_messages(notes); i++) {
        buf_str(out, "<p>The driver logged <code>");
        html_string(out, notes->messages[i].text);
        buf_str(out, "</code></p>");
    }
    if (notes->messages_left_out)
        buf_printf(out, "<p>%s did not fit.</p>", AS_COUNTED(notes->messages_left_out, "more line"));
}

void page_holders(struct buf *out, const struct gpu_holders *holders)
{
    if (!holders)
        return;
    struct holder_table table = holder_table_new(holders, SIZE_MAX);
    buf_str(out, "<details><summary>who held the GPU: ");
    holder_totals_text(out, &holders->use);
    buf_str(out, "</summary><div class=\"scroll\"><table>");
    for (size_t i = 0; i < table.table.count; i++) {
        const struct cell *cells = table.table.rows[i].cells;
        for (const struct cell *cell = cells; !i && cell->key; cell++)
            buf_printf(out, "%s<th%s>%s", cell == cells ? "<tr>" : "",
                       cell->type == CELL_TEXT ? "" : " class=\"n\"", cell->title);
        buf_str(out, "\n<tr>");
        html_cells(out, cells);
    }
    buf_str(out, "</table></div></details>");
    holder_table_clear(&table);
}
