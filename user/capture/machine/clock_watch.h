/* Reads the wall clock, and notices when it has been stepped. */
#pragma once

#include "record/record.h"

struct clock_watch {
    struct capture_info *source;
    struct consumer consumer;
    uint64_t checked_ns;
};

/* Sets the source's start to the present. */
struct clock_watch clock_watch_start(struct capture_info *source, struct consumer consumer);
/* If the wall clock has been stepped, this adds the step to the source and sends a CLOCK_STEP. The step is
 * placed just after the previous check. So whatever began after the real step has a date by the new clock,
 * and no date up to an earlier check changes. It normally makes no system call. */
void clock_watch_check(struct clock_watch *watch);
