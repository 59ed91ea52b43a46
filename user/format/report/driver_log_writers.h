/* The report's list of the driver's messages and of GPU resets. */
#pragma once

#include "analysis/profile/report.h"
#include "format/style.h"

/* `in MAP_MEMORY_TO_GPU of app (4242)`, `in kworker/1:0 (57)` or `in an interrupt`. */
void logged_message_place(struct buf *out, const struct logged_message *logged);
/* Ends with an empty line, if it writes anything. Without --all it has only warnings and errors. */
void driver_log_text(struct buf *out, const struct report *report, const struct style *style);
/* Adds the members driver_messages, driver_messages_left_out and gpu_resets. */
void driver_log_json(struct buf *out, const struct report *report);
