/* Works out a queue's state from one reading of its indices after another. */
#pragma once

#include "record/record.h"

/* Where a queue's indices are in its process's memory, and how to compare them. */
struct queue_layout {
    enum queue_format format;
    uint32_t gpu_id;
    uint32_t ring_bytes;
    uint64_t read_address; /* 0 if unknown */
    uint64_t write_address;
};

struct queue_indices {
    uint64_t read;
    uint64_t write;
    uint64_t time_ns;
};

/* A zeroed struct has had no reading. */
struct queue_progress {
    struct queue_indices latest;
    /* The first reading that had the latest read index, and had work outstanding or not as the latest has. */
    uint64_t since_ns;
    uint64_t moved_ns; /* the latest reading whose read index was new, or 0 */
};

void queue_progress_add(struct queue_progress *progress, const struct queue_layout *layout,
                        struct queue_indices now);
/* Fills in a QUEUE record's times, state and indices, or its reason. There must have been a reading. */
void queue_progress_describe(const struct queue_progress *progress, const struct queue_layout *layout,
                             struct record *record);
