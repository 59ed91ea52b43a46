/* Which of the probes' programs make up each way of attaching, and attaching them. */
#ifndef KFDPROF_CAPTURE_HOOKS_H
#define KFDPROF_CAPTURE_HOOKS_H

#include "capture/request.h"

struct probes;

/* Marks the programs to load. `extras` (ORIGIN_OPENS, ORIGIN_EVICTIONS) are what the run can do without. */
void hooks_select(struct probes *probes, const struct request *request, enum way way, uint32_t extras);
/* Attaches what was loaded, and takes out of `extras` those that fail. */
int hooks_attach(struct probes *probes, uint32_t *extras);
/* The calls whose entry hook the kernel skipped, having preempted another task inside it. */
uint64_t hooks_missed(const struct probes *probes);

#endif
