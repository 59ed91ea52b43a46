#include "views/html/html.h"

#include "base/mem.h"
#include "base/text.h"
#include "format/frames.h"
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

void html_anchor(struct buf *out, struct anchor anchor)
{
    buf_printf(out, "%s-%zu-%zu", anchor.section, anchor.group, anchor.item);
}

const char *html_severity(const struct report *report, size_t group)
{
    const size_t position = report->groups[group]->first_problem;
    return position ? severity_name(report->findings.items[position - 1].severity) : "";
}

void html_item(struct buf *out, const struct report *report, struct item item)
{
    const char *severity = html_severity(report, item.anchor.group);
    buf_str(out, item.is_further ? " data-with=\"" : " id=\"");
    html_anchor(out, item.anchor);
    buf_printf(out, "\" data-groups=\"%zu\"%s", item.anchor.group, item.is_minor ? " data-minor" : "");
    if (*severity)
        buf_printf(out, " data-severity=\"%s\"", severity);
}

void html_list(struct buf *out, const struct list *list)
{
    buf_printf(out, "<%s class=\"list\" id=\"%s\">", list->is_folded ? "details" : "section", list->id);
    if (list->heading)
        buf_printf(out, list->is_folded ? "<summary>%s</summary>" : "<h2>%s</h2>", list->heading);
}

void html_list_end(struct buf *out, const struct list *list)
{
    buf_printf(out, "</%s>\n", list->is_folded ? "details" : "section");
}

static const char table_body[] = "</thead><tbody>";

void html_table(struct buf *out, const struct list *list, const char *titles)
{
    html_list(out, list);
    buf_str(out, "<div class=\"scroll\"><table class=\"sortable\"><thead><tr>");
    for (const char *title = titles; *title;) {
        const bool is_number = *title == '#';
        title += is_number;
        const size_t size = strcspn(title, "|");
        buf_printf(out, "<th%s><button>%.*s</button>", is_number ? " class=\"n\"" : "", (int)size, title);
        title += size + (title[size] != '\0');
    }
    buf_str(out, table_body);
}

void html_table_of(struct buf *out, const struct list *list, const char *before, const struct row *row,
                   const char *after)
{
    struct buf titles = {0};
    buf_str(&titles, before);
    for (const struct cell *cell = row->cells; cell->key; cell++) {
        if (cell_is_in(cell, IN_HTML))
            buf_printf(&titles, "%s%s%s", titles.size ? "|" : "", cell->type == CELL_TEXT ? "" : "#",
                       cell->title);
    }
    buf_printf(&titles, "|%s", after);
    html_table(out, list, buf_text(&titles));
    buf_free(&titles);
}

void html_table_end(struct buf *out, const struct list *list, size_t start)
{
    if (!list->even_if_empty && !strcmp(buf_text(out) + out->size - strlen(table_body), table_body)) {
        out->size = start;
        return;
    }
    buf_str(out, "\n</tbody></table></div>");
    html_list_end(out, list);
}

void html_row(struct buf *out, const struct report *report, struct item item)
{
    buf_str(out, "\n<tr");
    html_item(out, report, item);
    buf_str(out, "><td>");
    html_group_name(out, report, item.anchor.group);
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

void html_cells(struct buf *out, const struct cell *first)
{
    for (const struct cell *cell = first; cell->key; cell++) {
        if (!cell_is_in(cell, IN_HTML))
            continue;
        html_cell(out, cell);
        if (!strcmp(cell->key, "failed") && cell->number && !cell->is_bad)
            buf_str(out, " <span class=\"dim\">expected</span>");
    }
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

void html_size(struct buf *out, uint64_t bytes)
{
    html_cell(out, &(struct cell){.type = CELL_SIZE, .number = bytes});
}

void html_stack(struct buf *out, const char *title, const struct stack *stack)
{
    if (!stack)
        return;
    buf_printf(out, "<details><summary>%s</summary><pre>", title);
    const size_t start = out->size;
    frames_text(out, stack, 0, true);
    html_escape(out, start);
    buf_str(out, "</pre></details>");
}
