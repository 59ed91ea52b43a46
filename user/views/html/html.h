/* Helpers for the HTML page: escaped text, and lists that page.js can sort and filter. */
#pragma once

#include "analysis/profile/report.h"
#include "format/report/table.h"

/* Escapes in place everything after the offset `start`. That text must already be safe (see text_safe). */
void html_escape(struct buf *out, size_t start);
/* Writes untrusted text, which may have any bytes. */
void html_string(struct buf *out, const char *text);
/* Writes trusted text: kfdprof's own, or the result of text_safe. */
void html_text(struct buf *out, const char *text);
void html_group_name(struct buf *out, const struct report *report, size_t group);

/* Identifies a row or a figure, so that a finding can link to it. */
struct anchor {
    const char *section;
    size_t group;
    size_t item;
};

/* What page.js needs to know about a row or a figure. */
struct item {
    struct anchor anchor;
    bool is_further; /* an earlier row has the same anchor, and a link marks both */
    bool is_minor;   /* a list that is too long leaves it out first */
};

/* `failures-3-0`. */
void html_anchor(struct buf *out, struct anchor anchor);
/* Returns the severity of the group's worst finding: "error" or "warning". Returns "" if it has neither. */
const char *html_severity(const struct report *report, size_t group);
/* Writes the item's attributes into an open tag. */
void html_item(struct buf *out, const struct report *report, struct item item);

/* A list of rows or figures. page.js filters it, and shortens it if it is long. */
struct list {
    const char *id;
    const char *heading; /* null for a list that is a part of a section */
    bool is_folded;
    bool even_if_empty;
};

void html_list(struct buf *out, const struct list *list);
void html_list_end(struct buf *out, const struct list *list);
/* Opens a list with a table. `titles` are separated by `|`, and a numeric column's title starts with `#`. */
void html_table(struct buf *out, const struct list *list, const char *titles);
/* Opens a list with a table that has this row's columns. `before` and `after` are the titles of further
 * columns, or empty. */
void html_table_of(struct buf *out, const struct list *list, const char *before, const struct row *row,
                   const char *after);
/* Closes the list that began at the offset `start`, or removes it if it has no row and need not be shown. */
void html_table_end(struct buf *out, const struct list *list, size_t start);
/* Opens a row, with its group's name in the first cell. */
void html_row(struct buf *out, const struct report *report, struct item item);
void html_cell(struct buf *out, const struct cell *cell);
/* Writes a row's cells from this one on. */
void html_cells(struct buf *out, const struct cell *first);
void html_name(struct buf *out, const char *text);
void html_count(struct buf *out, uint64_t count, bool is_bad);
void html_time(struct buf *out, uint64_t ns);
void html_size(struct buf *out, uint64_t bytes);
/* Writes the stack folded under `title`, or nothing if it is null. */
void html_stack(struct buf *out, const char *title, const struct stack *stack);
