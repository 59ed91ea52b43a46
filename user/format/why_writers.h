/* Writes what --why found inside one call. */
#pragma once

#include "analysis/stats/slow_calls.h"
#include "base/buf.h"

/* Both write whole lines, or nothing: the split of a slow call's time and its main sites; and the functions
 * that returned a failed call's error. */
void call_time_text(struct buf *out, const struct record *call, size_t indent, size_t width,
                    size_t max_sites);
void call_steps_text(struct buf *out, const struct record *call, size_t indent, size_t width);
/* Adds the members `inside` and `failed_in`, if the call has them. */
void call_why_json(struct buf *out, const struct record *call);
/* Writes a line for each of the sites that took the most time, and for the time that no site has. */
void sites_text(struct buf *out, const struct slow_stats *stats, size_t indent, size_t width,
                size_t max_sites);
