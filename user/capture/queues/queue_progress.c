#include "capture/queues/queue_progress.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/units.h"

/* A queue counts as advancing for this long after it moved, which is a little less than a tick. */
#define ADVANCING_NS (900 * MILLISECOND)

static bool has_work(const struct queue_layout *layout, struct queue_indices indices)
{
    const uint64_t ahead = indices.write - indices.read;
    return layout->format == QUEUE_PM4 ? ahead % MAX(layout->ring_bytes / sizeof(uint32_t), 1) : ahead;
}

/* A program may give the write index to the doorbell alone, and leave the one in memory as it is. */
static bool is_plausible(const struct queue_layout *layout, struct queue_indices indices)
{
    return layout->format == QUEUE_PM4 || indices.read <= indices.write;
}

void queue_progress_add(struct queue_progress *progress, const struct queue_layout *layout,
                        struct queue_indices now)
{
    const struct queue_indices before = progress->latest;
    const bool has_moved = before.time_ns && now.read != before.read;
    if (has_moved)
        progress->moved_ns = now.time_ns;
    if (!before.time_ns || has_moved || has_work(layout, now) != has_work(layout, before))
        progress->since_ns = now.time_ns;
    progress->latest = now;
}

void queue_progress_describe(const struct queue_progress *progress, const struct queue_layout *layout,
                             struct record *record)
{
    const struct queue_indices now = progress->latest;
    struct queue_sample *queue = &record->queue;
    const char *reason = NULL;
    record->time_ns = now.time_ns;
    if (progress->moved_ns && now.time_ns - progress->moved_ns < ADVANCING_NS) {
        queue->state = QUEUE_ADVANCING;
    } else if (!is_plausible(layout, now)) {
        reason = "its read index is ahead of its write index";
    } else if (has_work(layout, now) && now.time_ns == progress->since_ns) {
        reason = "it has work, which was seen only in the last reading";
    } else {
        queue->state = has_work(layout, now) ? QUEUE_STUCK : QUEUE_IDLE;
        record->time_ns = progress->since_ns;
        record->duration_ns = now.time_ns - progress->since_ns;
    }
    if (reason) {
        snprintf(queue->reason, sizeof(queue->reason), "%s", reason);
        return;
    }
    queue->read_index = now.read;
    queue->write_index = now.write;
}
