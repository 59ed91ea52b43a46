/* Names a line of the user's code. */
#pragma once

#include "base/buf.h"
#include "record/stack.h"

/* `train.py:212`, or with the file's whole path. */
void line_text_source(struct buf *out, const struct frame *frame, bool with_path);
/* `train.py:212 in step`, or why the stack has no Python frames. The stack must have one of the two. */
void line_text(struct buf *out, const struct stack *stack, bool with_path);
