/* Fits the names of `top`'s rows into their column. */
#pragma once

#include "views/top/top.h"

/* Counts UTF-8 characters. */
size_t top_text_width(const char *text);
/* Cuts what was appended since `start` to `width` characters. */
void top_text_cut(struct buf *text, size_t start, size_t width);
/* Appends the row's name in at most `width` characters. A process's PID is the last part to be left out. */
void top_row_name(struct buf *out, const struct top_row *row, uint32_t by, size_t width);
