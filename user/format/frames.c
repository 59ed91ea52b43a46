#include "format/frames.h"

#include "base/json.h"
#include "base/text.h"

static void add_frame(struct buf *out, const struct frame *frame)
{
    const char *slash = frame->module ? strrchr(frame->module, '/') : NULL;
    text_safe(out, frame->function ? frame->function : "?");
    buf_str(out, " (");
    if (frame->module) {
        text_safe(out, slash ? slash + 1 : frame->module);
        buf_char(out, '+');
    }
    buf_hex(out, frame->offset);
    buf_char(out, ')');
}

void frames_text(struct buf *out, const struct stack *stack, size_t indent, size_t max)
{
    if (!stack)
        return;
    for (size_t i = 0; i < stack->count && i < max; i++) {
        buf_repeat(out, " ", indent);
        add_frame(out, &stack->frames[i]);
        buf_char(out, '\n');
    }
    if (stack->count > max || stack->truncated)
        buf_repeat(out, " ", indent);
    if (stack->count > max)
        buf_printf(out, "(%zu more; --all shows them)\n", stack->count - max);
    else if (stack->truncated)
        buf_str(out, "(could not be unwound further)\n");
}

void frames_line(struct buf *out, const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->count; i++) {
        buf_str(out, i ? " < " : "");
        add_frame(out, &stack->frames[i]);
    }
    if (stack && stack->truncated)
        buf_str(out, stack->count ? " < ..." : "...");
}

void frames_array_json(struct buf *out, const char *key, const struct stack *stack)
{
    json_array(out, key);
    for (size_t i = 0; i < stack->count; i++) {
        json_object(out, NULL);
        json_string(out, "function", stack->frames[i].function);
        json_string(out, "module", stack->frames[i].module);
        json_hex(out, "offset", stack->frames[i].offset);
        json_object_end(out);
    }
    json_array_end(out);
}

void frames_json(struct buf *out, const struct stack *stack)
{
    if (!stack)
        return;
    frames_array_json(out, "stack", stack);
    if (stack->truncated)
        json_bool(out, "stack_truncated", true);
}
