/* Turns a source's times into dates, which follow the steps of its wall clock. Dates are only for output.
 * Spans and order come from capture_unix_ns, which never steps. */
#pragma once

#include "record/capture_info.h"

struct date_range {
    uint64_t start_ns;
    uint64_t end_ns;
};

/* Adds the step in the order of time, unless one with the same time is known. */
void wall_clock_add_step(struct capture_info *source, struct clock_step step);
/* Returns the last step at or before this time, or null. The pointer is valid until a step is added. */
const struct clock_step *wall_clock_step_at(const struct capture_info *source, uint64_t boot_ns);
/* Returns what the wall clock showed at this time. A later step does not change the result. */
uint64_t wall_clock_date_ns(const struct capture_info *source, uint64_t boot_ns);
/* Dates two results of capture_unix_ns. Both dates use the clock as it was set at the end, so their
 * difference is the time that passed. `source` may be null. */
struct date_range wall_clock_dates(const struct capture_info *source, uint64_t start_unix_ns,
                                   uint64_t end_unix_ns);
/* Makes capture_unix_ns agree with the wall clock at this time. No date changes. */
void wall_clock_align_at(struct capture_info *source, uint64_t boot_ns);
