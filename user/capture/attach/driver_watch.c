#include "capture/attach/driver_watch.h"

#include "base/units.h"
#include "capture/attach/hooks.h"
#include "capture/attach/select_mode.h"
#include "sys/sysfs.h"

#define RETRY_NS SECOND

struct driver_watch driver_watch_new(struct loader *loader)
{
    return (struct driver_watch){
        .loader = loader,
        .status = {.state = loader->driver ? PROBES_ATTACHED : PROBES_NO_DRIVER,
                   .optional_hooks = loader->optional_hooks},
        .counted_ns = procfs_boot_ns(),
    };
}

static void attach(struct driver_watch *watch)
{
    struct features features;
    features_detect(&features);
    const int status = loader_attach_driver(watch->loader, &features);
    watch->status.state = status ? PROBES_REFUSED : PROBES_ATTACHED;
    watch->status.error = -status;
    watch->status.optional_hooks = watch->loader->optional_hooks;
    if (status) {
        hooks_detach_kprobes(watch->loader->probes);
        watch->retry_ns = procfs_boot_ns() + RETRY_NS;
    }
}

void driver_watch_poll(struct driver_watch *watch)
{
    struct loader *loader = watch->loader;
    const uint64_t now_ns = procfs_boot_ns();
    const uint64_t driver = attach_mode_holds_module(loader->mode) ? loader->driver : sysfs_driver_instance();
    if (loader->driver && driver != loader->driver) {
        hooks_detach_kprobes(loader->probes);
        loader->driver = 0;
    }
    if (!driver)
        watch->status.state = PROBES_NO_DRIVER;
    if (driver == loader->driver) {
        watch->counted_ns = now_ns;
        return;
    }
    if (now_ns >= watch->retry_ns)
        attach(watch);
    const uint64_t end_ns = procfs_boot_ns();
    watch->status.untraced_ns += end_ns - watch->counted_ns;
    watch->counted_ns = end_ns;
}
