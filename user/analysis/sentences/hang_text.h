/* The sentences on a queue and on where a thread sleeps, which findings and `threads` share. */
#pragma once

#include "base/buf.h"
#include "record/record.h"

/* Returns "compute" or "sdma". */
const char *queue_type_name(const struct queue_sample *queue);
/* Returns "unknown", "idle", "advancing" or "stuck". */
const char *queue_state_name(enum queue_state state);
/* `compute queue 1 on GPU 0x697d`. */
void hang_text_queue(struct buf *out, const struct queue_sample *queue);
/* `sleeps in f < g < kfd_ioctl`, from a KERNEL_STACK record that has a stack. It leaves out the frames that
 * every system call has. */
void hang_text_sleep(struct buf *out, const struct stack *stack);
