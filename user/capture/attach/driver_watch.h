/* Attaches the kprobes again when amdgpu has been loaded again. The kernel silently disables a kprobe when
 * its module is unloaded. */
#pragma once

#include "capture/attach/loader.h"

struct driver_status {
    enum probe_state state;
    int32_t error; /* with PROBES_REFUSED, the errno */
    uint32_t optional_hooks;
    /* An upper bound of the total time for which a driver was loaded but not traced. */
    uint64_t untraced_ns;
};

struct driver_watch {
    struct loader *loader;
    struct driver_status status;
    uint64_t counted_ns; /* the status accounts for the time up to this */
    uint64_t retry_ns;
};

struct driver_watch driver_watch_new(struct loader *loader);
/* Updates the status. Call it several times a second. */
void driver_watch_poll(struct driver_watch *watch);
