/* Writes queues and kernel stacks as JSON. */
#pragma once

#include "base/buf.h"
#include "record/record_copy.h"

/* Adds the member "queues", from QUEUE records. */
void hang_json_queues(struct buf *out, const struct record_list *queues);
/* Adds the member "kernel_stack" from a KERNEL_STACK record, which may be null, and "kernel_stack_unknown" if
 * the record has a reason instead. */
void hang_json_kernel_stack(struct buf *out, const struct record *sample);
