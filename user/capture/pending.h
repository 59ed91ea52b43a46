/* The calls in progress: those in the probes' slots, and those that began before tracing, which no probe
 * sees. */
#pragma once

#include "capture/attach/misses.h"
#include "capture/process_table.h"
#include "capture/threads/kernel_stacks.h"

struct pending;

/* Call it after the probes have started. The threads of the table's processes may already be in calls. */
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
/* Returns the threads whose calls, other than waits, had lasted a second at the last pending_send. */
const struct thread_list *pending_slow_threads(const struct pending *pending);
