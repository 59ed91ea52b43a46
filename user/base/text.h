/* Escapes untrusted text, wraps lines, and measures the distance between words for spelling suggestions. */
#pragma once

#include "base/buf.h"

/* Appends the text as one line of valid UTF-8. Control characters, direction overrides and invalid bytes
 * become \xNN, and a backslash is doubled. Every output format uses this, so a name looks the same in all. */
void text_safe(struct buf *out, const char *text);
/* Like text_safe, but writes a cell of RFC 4180 CSV. A cell that a spreadsheet would take for a formula gets
 * a leading apostrophe. */
void text_csv(struct buf *out, const char *text);
/* Appends the text wrapped to `width` columns. Each line starts with `indent` spaces and ends in a
 * newline. */
void text_wrap(struct buf *out, const char *text, size_t indent, size_t width);
/* If the text that was appended since `start` is longer than `width`, ends it with " ..." after a whole word.
 */
void text_clip(struct buf *out, size_t start, size_t width);
/* Counts the newlines that were appended since `start`. */
size_t text_lines(const struct buf *out, size_t start);
/* Returns the edit distance between two words, ignoring case. Swapping two adjacent letters is one edit. */
size_t text_distance(const char *a, const char *b);
