/* What the text sections of a group have in common. */
#pragma once

#include "format/frames.h"
#include "format/style.h"

static inline void section_heading(struct buf *out, const struct style *style, const char *title)
{
    buf_str(out, "\n  ");
    style_text(out, style, ATTR_BOLD, title);
    buf_char(out, '\n');
}

static inline void section_stack(struct buf *out, const struct style *style, const struct stack *stack)
{
    frames_text(out, stack, 8, style->all);
}
