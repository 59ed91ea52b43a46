#include "analysis/sentences/line_text.h"

#include "base/text.h"

void line_text_source(struct buf *out, const struct frame *frame, bool with_path)
{
    text_safe(out, !frame->file ? "?" : with_path ? frame->file : basename(frame->file));
    if (frame->line) {
        buf_char(out, ':');
        buf_uint(out, frame->line);
    }
}

void line_text(struct buf *out, const struct stack *stack, bool with_path)
{
    const struct frame *frame = stack_user_line(stack);
    if (!frame) {
        buf_char(out, '(');
        text_safe(out, stack->python_note);
        buf_char(out, ')');
        return;
    }
    line_text_source(out, frame, with_path);
    if (frame->function) {
        buf_str(out, " in ");
        text_safe(out, frame->function);
    }
}
