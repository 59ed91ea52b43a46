#include "format/report/table.h"

#include <assert.h>

#include "analysis/sentences/driver_text.h"
#include "base/json.h"
#include "base/mem.h"
#include "format/csv.h"
#include "format/driver_json.h"

enum {
    COUNT_WIDTH = 9,
    OTHER_WIDTH = 10,
};

bool cell_is_in(const struct cell *cell, enum table_format format)
{
    return !(cell->left_out & format) && (cell->title || !(format & (IN_TEXT | IN_HTML)));
}

void cell_display(struct buf *out, const struct cell *cell)
{
    if (cell->display || cell->is_null) {
        buf_str(out, cell->display ? cell->display : "");
        return;
    }
    switch (cell->type) {
    case CELL_TEXT:
        if (cell->task)
            task_text(out, cell->task);
        else
            text_safe(out, cell->text);
        break;
    case CELL_ADDRESS:
        buf_hex(out, cell->number);
        break;
    case CELL_COUNT:
        units_count(out, cell->number);
        break;
    case CELL_TIME:
        units_time(out, cell->number);
        break;
    case CELL_SIZE:
        units_size(out, cell->number);
        break;
    case CELL_DATE:
        units_date(out, cell->number);
        break;
    case CELL_BOOL:
        buf_str(out, cell->number ? "yes" : "no");
        break;
    }
}

void table_add(struct table *table, struct row row)
{
    *MEM_PUSH(table->rows, table->count) = row;
}

void table_fit(struct table *table)
{
    struct buf shown = {0};
    for (size_t column = 0; table->count && table->rows[0].cells[column].key; column++) {
        const struct cell *first = &table->rows[0].cells[column];
        if (!cell_is_in(first, IN_TEXT))
            continue;
        size_t width = first->type == CELL_COUNT ? COUNT_WIDTH : OTHER_WIDTH;
        width = MAX(first->min_width ? first->min_width : width, strlen(first->title) + 2);
        for (size_t i = 0; i < table->count; i++) {
            shown.size = 0;
            cell_display(&shown, &table->rows[i].cells[column]);
            width = MAX(width, shown.size + (column ? 2 : 0));
        }
        for (size_t i = 0; i < table->count; i++)
            table->rows[i].cells[column].min_width = (uint32_t)width;
    }
    buf_free(&shown);
}

/* The first column and text are aligned to the left, and numbers to the right. */
static void text_line(struct buf *out, const struct row *row, size_t indent, const struct style *style,
                      bool is_titles)
{
    buf_repeat(out, " ", indent);
    for (const struct cell *cell = row->cells; cell->key; cell++) {
        if (!cell_is_in(cell, IN_TEXT))
            continue;
        const bool is_red = cell->is_bad && !is_titles;
        if (is_red)
            style_set(out, style, ATTR_RED);
        const size_t start = out->size;
        const bool is_left = cell == row->cells || cell->type == CELL_TEXT;
        buf_str(out, is_left && cell != row->cells ? "  " : "");
        if (is_titles)
            buf_str(out, cell->title);
        else
            cell_display(out, cell);
        (is_left ? buf_align_left : buf_align_right)(out, start, cell->min_width);
        if (is_red)
            style_set(out, style, ATTR_NORMAL);
    }
    while (out->data[out->size - 1] == ' ')
        out->size--;
}

void row_titles(struct buf *out, const struct row *row, size_t indent, const struct style *style)
{
    style_set(out, style, ATTR_DIM);
    text_line(out, row, indent, style, true);
    style_set(out, style, ATTR_NORMAL);
    buf_char(out, '\n');
}

void row_text(struct buf *out, const struct row *row, size_t indent, const struct style *style)
{
    text_line(out, row, indent, style, false);
    buf_char(out, '\n');
}

void table_text(struct buf *out, struct table *table, size_t indent, const struct style *style)
{
    table_fit(table);
    if (table->count)
        row_titles(out, &table->rows[0], indent, style);
    for (size_t i = 0; i < table->count; i++)
        row_text(out, &table->rows[i], indent, style);
}

void row_json(struct buf *out, const struct row *row)
{
    for (const struct cell *cell = row->cells; cell->key; cell++) {
        if (!cell_is_in(cell, IN_JSON))
            continue;
        if (cell->is_null)
            json_null(out, cell->key);
        else if (cell->task)
            task_json(out, cell->key, cell->task);
        else if (cell->type == CELL_ADDRESS)
            json_hex(out, cell->key, cell->number);
        else if (cell->type == CELL_TEXT)
            json_string(out, cell->key, cell->text);
        else if (cell->type == CELL_DATE)
            json_date(out, cell->key, cell->number);
        else if (cell->type == CELL_BOOL)
            json_bool(out, cell->key, cell->number);
        else
            json_uint(out, cell->key, cell->number);
    }
}

struct cell *row_cell(struct row *row, const char *key)
{
    struct cell *cell = row->cells;
    while (cell->key && strcmp(cell->key, key) != 0)
        cell++;
    assert(cell->key);
    return cell;
}

void row_append(struct row *row, const struct row *more)
{
    size_t count = 0;
    while (row->cells[count].key)
        count++;
    for (const struct cell *cell = more->cells; cell->key; cell++) {
        assert(count < MAX_CELLS);
        row->cells[count++] = *cell;
    }
}

static void csv_line(struct buf *out, const struct row *row, const char *order,
                     void (*write)(struct buf *, const struct cell *))
{
    bool written[MAX_CELLS] = {0};
    for (size_t size; *order; order += size + 1) {
        size = strcspn(order, ",");
        size_t i = 0;
        while (row->cells[i].key && (strncmp(row->cells[i].key, order, size) != 0 || row->cells[i].key[size]))
            i++;
        assert(row->cells[i].key);
        write(out, &row->cells[i]);
        written[i] = true;
    }
    for (size_t i = 0; row->cells[i].key; i++) {
        if (!written[i] && cell_is_in(&row->cells[i], IN_CSV))
            write(out, &row->cells[i]);
    }
    csv_end(out);
}

static void csv_key(struct buf *out, const struct cell *cell)
{
    csv_text(out, cell->key);
}

static void csv_value(struct buf *out, const struct cell *cell)
{
    if (cell->is_null)
        csv_empty(out);
    else if (cell->type == CELL_TEXT)
        csv_text(out, cell->text);
    else if (cell->type == CELL_DATE)
        csv_date(out, cell->number);
    else
        csv_uint(out, cell->number);
}

void row_csv_header(struct buf *out, const struct row *row, const char *order)
{
    csv_line(out, row, order, csv_key);
}

void row_csv(struct buf *out, const struct row *row, const char *order)
{
    csv_line(out, row, order, csv_value);
}
