/* What --why needs besides the loader's hooks: a timer on each CPU, the hooks on the driver's returns, and
 * its debug messages. A run goes on without any of them. */
#pragma once

#include "capture/attach/loader.h"
#include "capture/why/checked_functions.h"
#include "capture/why/debug_lines.h"
#include "capture/why/why_status.h"

/* A zeroed watch has not started. */
struct why_watch {
    const struct loader *loader;
    uint64_t driver;
    int *timers;
    size_t timer_count;
    struct return_hooks returns;
    struct debug_lines lines;
    struct why_status status;
};

void why_watch_start(struct why_watch *watch, const struct loader *loader);
/* Follows a driver that has been loaded again. */
void why_watch_tick(struct why_watch *watch);
void why_watch_stop(struct why_watch *watch);
