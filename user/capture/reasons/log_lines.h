/* Turns a line of the kernel's log into a message of the driver. */
#pragma once

#include "wire.h"

#include "base/buf.h"
#include "record/driver/driver_records.h"

/* Returns false if the line is not this driver's. The message's text is in `text`. */
bool log_line_parse(const struct wire_log *line, struct driver_message *message, struct buf *text);
struct task_name task_name_of(const struct wire_identity *who);
