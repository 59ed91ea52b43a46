/* Reads the descriptors of all queues from debugfs, unless that could harm a job. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "capture/queues/descriptor_parse.h"

/* It takes up to three seconds. If it returns false, it appends the reason. If a child of kfdprof is left
 * waiting in the driver, it sets `blocked`. Do not try again until that child has exited. */
bool descriptors_read(struct descriptors *descriptors, const struct capture_info *source, struct buf *reason,
                      pid_t *blocked);
/* The driver's dump reads past the end of the last SDMA engine's descriptors on a GPU with several XCCs,
 * which may crash the kernel. Returns whether this GPU could have such a queue, given the `properties` of its
 * node and whether it has a queue of each type. */
bool descriptors_may_overrun(const char *properties, bool has_sdma, bool has_xgmi_sdma);
