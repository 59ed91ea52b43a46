/* Reads the descriptors of all queues from debugfs, unless that could harm a job. */
#pragma once

#include "base/buf.h"
#include "capture/queues/descriptor_parse.h"

enum descriptor_result {
    DESCRIPTORS_READ,
    DESCRIPTORS_UNREAD,
    /* A child of kfdprof still waits in the driver. Do not try again. */
    DESCRIPTORS_BLOCKED,
};

/* It takes up to three seconds. Unless the result is DESCRIPTORS_READ, it appends the reason. */
enum descriptor_result descriptors_read(struct descriptors *descriptors, const struct capture_info *source,
                                        struct buf *reason);
/* The driver's dump reads past the end of the last SDMA engine's descriptors on a GPU with several XCCs,
 * which may crash the kernel. Returns whether this GPU could have such a queue, given the `properties` of its
 * node and whether it has a queue of each type. */
bool descriptors_may_overrun(const char *properties, bool has_sdma, bool has_xgmi_sdma);
