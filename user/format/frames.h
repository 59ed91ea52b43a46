/* Writes a stack's frames as text or as JSON. For a null stack, each function writes nothing. */
#pragma once

#include "base/buf.h"
#include "record/stack.h"

/* Writes a line for each frame, innermost first. Unless `all` is set, each run of library frames gets one
 * line at most. */
void frames_text(struct buf *out, const struct stack *stack, size_t indent, bool all);
/* Writes all frames on one line, innermost first, separated by " < ". */
void frames_line(struct buf *out, const struct stack *stack);
/* Adds the member "stack", and "stack_truncated" and "python_note" if the stack is incomplete. */
void frames_json(struct buf *out, const struct stack *stack);
/* Adds only the frames of a kernel stack, which must not be null. */
void frames_array_json(struct buf *out, const char *key, const struct stack *stack);
/* Adds the members "function", "file", "line" and "python_note" for the user's line. */
void frames_user_line_json(struct buf *out, const struct stack *stack);
