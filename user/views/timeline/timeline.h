/* Writes events as a timeline in the Trace Event JSON format, which the Perfetto UI opens. */
#pragma once

#include "analysis/tracker/tracker.h"
#include "base/buf.h"
#include "run/options/options.h"
#include "views/timeline/run_findings.h"
#include "views/timeline/tracks.h"

struct timeline {
    enum timeline_clock clock;
    const struct tracker *tracker;
    struct tracks tracks;
    struct run_findings findings;
    uint64_t base_unix_ns; /* the wall-clock time of timestamp 0 */
    uint64_t async_slices; /* the id of the latest slice that has a track of its own */
    struct buf *out;       /* valid during timeline_add and timeline_finish */
};

/* At most `max_peers` processes are kept until the end, to be compared with each other. */
struct timeline timeline_new(const struct tracker *tracker, enum timeline_clock clock, size_t max_peers);
void timeline_clear(struct timeline *timeline);
/* The caller may empty `out` between calls. */
void timeline_add(struct timeline *timeline, struct buf *out, const struct event *event);
/* Adds the remaining findings, and ends the document. At least one START event must have been added. */
void timeline_finish(struct timeline *timeline, struct buf *out);
