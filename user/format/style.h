/* The appearance of text output, which depends on where the text goes. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

enum {
    /* Sentences wrap at this column. In the lists of failed and stuck calls, a call stays on one line for
     * searching. */
    STYLE_WIDTH = 100,
};

struct style {
    bool colour;
    bool utf8;
    /* --all: long lists are not shortened. */
    bool all;
    /* Findings that are only notes are shown even without --all. */
    bool notes;
    /* --summary: no histograms, and no list of the slowest calls. */
    bool tables_only;
};

enum text_attr {
    ATTR_NORMAL,
    ATTR_BOLD,
    ATTR_DIM,
    ATTR_RED,
    ATTR_YELLOW,
};

static inline void style_set(struct buf *out, const struct style *style, enum text_attr attr)
{
    static const char *const codes[] = {"\033[0m", "\033[1m", "\033[2m", "\033[31m", "\033[33m"};
    if (style->colour)
        buf_str(out, codes[attr]);
}

static inline void style_text(struct buf *out, const struct style *style, enum text_attr attr,
                              const char *text)
{
    style_set(out, style, attr);
    buf_str(out, text);
    style_set(out, style, ATTR_NORMAL);
}
