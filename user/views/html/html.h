/* Helpers for the HTML page: escaped text, and tables that page.js can sort and filter. */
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

/* Opens a section with a table. `titles` are separated by `|`, and a numeric column's title starts with
 * `#`. */
void html_table(struct buf *out, const char *id, const char *heading, const char *titles);
void html_table_end(struct buf *out);
/* Opens a row for the group, with the group's name in the first cell. */
void html_row(struct buf *out, const struct report *report, size_t group);
void html_cell(struct buf *out, const struct cell *cell);
void html_name(struct buf *out, const char *text);
void html_count(struct buf *out, uint64_t count, bool is_bad);
void html_time(struct buf *out, uint64_t ns);
