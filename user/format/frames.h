/* Writes a stack's frames as text or as JSON. For a null stack, each function writes nothing. */
#pragma once

#include "base/buf.h"
#include "record/stack.h"

/* Writes one line for each frame, innermost first, up to `max` frames. */
void frames_text(struct buf *out, const struct stack *stack, size_t indent, size_t max);
/* Writes all frames on one line, innermost first, separated by " < ". */
void frames_line(struct buf *out, const struct stack *stack);
/* Adds the member "stack", and "stack_truncated" if the stack is incomplete. */
void frames_json(struct buf *out, const struct stack *stack);
/* Adds only the frames. The stack must not be null. */
void frames_array_json(struct buf *out, const char *key, const struct stack *stack);
