/* The targets are the processes named by -p or launched, and with --follow their descendants. The probes
 * remove each as it exits, so a reused PID is not traced. */
#pragma once

#include "capture/attach/loader.h"

/* Fails if a PID is not that of a live process. */
int targets_check(const struct request *request, struct error *error);
/* Returns how many processes found the table full. */
uint64_t targets_add(const struct loader *loader, const struct request *request);
/* Makes the probes report the exit of each process that uses the driver already, even if it makes no further
 * call. Any that finds the table full is polled in /proc, which does not show how it ended. */
void targets_watch_earlier(const struct loader *loader);
bool targets_has(const struct loader *loader, uint32_t pid);
/* Removes the targets whose exit the probes missed. */
void targets_prune(const struct loader *loader);
bool targets_remain(const struct loader *loader);
