/* Keeps text from a traced process as text, and finds what a mistyped word was meant to be. */
#ifndef KFDPROF_BASE_TEXT_H
#define KFDPROF_BASE_TEXT_H

#include "base/buf.h"

/* Appends valid UTF-8 on one line. Control characters, direction overrides and invalid bytes become \xNN,
 * and a backslash is doubled. Every format starts from this, so a name is the same in all of them. */
void text_safe(struct buf *out, const char *text);
/* The same, as a cell of RFC 4180 CSV. One that would start a spreadsheet formula gets a leading quote mark.
 */
void text_csv(struct buf *out, const char *text);
/* Appends words in lines that begin with `indent` spaces and fit in `width`, and a final newline. */
void text_wrap(struct buf *out, const char *text, size_t indent, size_t width);
/* The number of edits between two words, ignoring case; a swap of neighbours is one. */
size_t text_distance(const char *a, const char *b);

#endif
