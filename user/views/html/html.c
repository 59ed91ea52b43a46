#include "views/html/html.h"

#include "base/mem.h"
#include "base/text.h"
#include "format/names.h"

void html_escape(struct buf *out, size_t start)
{
    start += strcspn(buf_text(out) + start, "&<>\"'");
    if (start == out->size)
        return;
    char *rest = mem_string(out->data + start);
    out->size = start;
    for (const char *at = rest; *at; at++) {
        if (strchr("&<>\"'", *at))
            buf_printf(out, "&#%d;", *at);
        else
            buf_char(out, *at);
    }
    free(rest);
}

void html_string(struct buf *out, const char *text)
{
    const size_t start = out->size;
    text_safe(out, text);
    html_escape(out, start);
}

void html_text(struct buf *out, const char *text)
{
    const size_t start = out->size;
    buf_str(out, text);
    html_escape(out, start);
}

void html_group_name(struct buf *out, const struct report *report, size_t group)
{
    const size_t start = out->size;
    names_group(out, report, report->groups[group]);
    html_escape(out, start);
}

void html_table(struct buf *out, const char *id, const char *heading, const char *titles)
{
    buf_printf(out,
               "<section id=\"%s\"><h2>%s</h2><div class=\"scroll\"><table class=\"sortable\"><thead><tr>",
               id, heading);
    for (const char *title = titles; *title;) {
        const bool is_number = *title == '#';
        title += is_number;
        const size_t size = strcspn(title, "|");
        buf_printf(out, "<th%s><button>%.*s</button>", is_number ? " class=\"n\"" : "", (int)size, title);
        title += size + (title[size] != '\0');
    }
    buf_str(out, "</thead><tbody>");
}

void html_table_end(struct buf *out)
{
    buf_str(out, "\n</tbody></table></div><p class=\"none\">None.</p></section>\n");
}

void html_row(struct buf *out, const struct report *report, size_t group)
{
    buf_printf(out, "\n<tr data-groups=\"%zu\"><td>", group);
    html_group_name(out, report, group);
}

void html_cell(struct buf *out, const struct cell *cell)
{
    if (cell->type == CELL_TEXT) {
        buf_str(out, "<td>");
    } else {
        buf_printf(out, "<td class=\"%s\" data-value=\"", cell->is_bad ? "n bad" : "n");
        buf_uint(out, cell->number);
        buf_str(out, "\">");
    }
    const size_t start = out->size;
    cell_display(out, cell);
    html_escape(out, start);
}

void html_name(struct buf *out, const char *text)
{
    html_cell(out, &(struct cell){.type = CELL_TEXT, .text = text});
}

void html_count(struct buf *out, uint64_t count, bool is_bad)
{
    html_cell(out, &(struct cell){.type = CELL_COUNT, .number = count, .is_bad = is_bad});
}

void html_time(struct buf *out, uint64_t ns)
{
    html_cell(out, &(struct cell){.type = CELL_TIME, .number = ns});
}
