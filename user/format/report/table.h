/* A table whose columns are described once and then written as text, JSON, CSV or HTML. Each cell carries the
 * description of its column, so the function that makes a row is the only place that lists the columns. */
#pragma once

#include "format/style.h"
#include "record/driver/driver_records.h"

enum cell_type {
    CELL_TEXT,
    CELL_COUNT,
    CELL_TIME, /* in nanoseconds */
    CELL_SIZE, /* in bytes */
    CELL_DATE, /* in nanoseconds since the Unix epoch */
    CELL_BOOL,
    CELL_ADDRESS,
};

enum table_format {
    IN_TEXT = 1 << 0,
    IN_HTML = 1 << 1,
    IN_JSON = 1 << 2,
    IN_CSV = 1 << 3,
};

struct cell {
    const char *key;   /* the JSON key and the CSV column */
    const char *title; /* the heading in text and HTML; without one, they omit the column */
    enum cell_type type;
    uint64_t number;
    const char *text;             /* any bytes; escaped when written */
    const struct task_name *task; /* a CELL_TEXT may have this instead, which JSON shows as an object */
    /* If it is set, text and HTML show this instead of the value. */
    const char *display;
    bool is_null;
    bool is_bad;        /* text and HTML show it in red */
    uint32_t left_out;  /* the formats that omit the column (enum table_format) */
    uint32_t min_width; /* in text, including the space before the cell */
};

enum {
    MAX_CELLS = 48,
};

/* The cells end at the first one without a key. */
struct row {
    struct cell cells[MAX_CELLS + 1];
};

struct table {
    struct row *rows;
    size_t count;
};

bool cell_is_in(const struct cell *cell, enum table_format format);
/* Writes the value for people: `18,302`, `41.2 ms`. */
void cell_display(struct buf *out, const struct cell *cell);

void table_add(struct table *table, struct row row);
/* Makes each column wide enough for its title and all its cells. Call it before writing the rows as text. */
void table_fit(struct table *table);
void row_titles(struct buf *out, const struct row *row, size_t indent, const struct style *style);
void row_text(struct buf *out, const struct row *row, size_t indent, const struct style *style);
/* Fits the table, and writes its titles and rows. An empty table gives no text. */
void table_text(struct buf *out, struct table *table, size_t indent, const struct style *style);
/* Writes members into an object that is already open. */
void row_json(struct buf *out, const struct row *row);
/* The row must have a cell with this key. */
struct cell *row_cell(struct row *row, const char *key);
/* Adds the cells of `more` at the end. */
void row_append(struct row *row, const struct row *more);

/* `order` lists the released columns, with a comma after each. Scripts may rely on their positions, so any
 * other column comes after them. */
void row_csv_header(struct buf *out, const struct row *row, const char *order);
void row_csv(struct buf *out, const struct row *row, const char *order);
