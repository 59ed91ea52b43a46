/* The lines on one process's queues in the threads view. */
#pragma once

#include "format/style.h"
#include "record/record_copy.h"

/* Without --all, idle and advancing queues are only counted, and unknown ones are counted by their reason. */
void queue_lines(struct buf *out, const struct record_list *queues, const struct style *style);
