/* The calls in progress: those in the probes' slots, and those that began before tracing, which no probe
 * sees. */
#pragma once

#include "capture/attach/misses.h"
#include "capture/process_table.h"

struct pending;

/* Call it after the probes have started. It finds the threads of the table's processes that are already in a
 * call. */
struct pending *pending_new(const struct loader *loader, const struct request *request,
                            struct process_table *table, const struct misses *misses);
void pending_free(struct pending *pending);
/* Sends a PENDING record for each of those earlier calls that is still in progress. */
void pending_send_earlier(struct pending *pending, uint64_t now_ns);
/* Looks for calls whose return the probes missed. Call it just before the probes stop. */
void pending_check_all(struct pending *pending);
/* Does the same as pending_send_earlier, and also sends a record for each traced call that has not returned.
 * Returns the number of calls that are left in slots but are lost, as the probes missed their return. */
uint64_t pending_send(struct pending *pending, uint64_t now_ns);
