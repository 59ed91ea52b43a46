/* Counts calls by return time and by octave (power of two) of latency. The number of time columns is fixed,
 * so their width doubles whenever the run outgrows them. */
#pragma once

#include <uthash.h>

#include "analysis/tracker/events.h"

enum {
    HEATMAP_COLUMNS = 128,
    /* With this many layers, the calls that need a new one go to a shared layer that has no process. */
    HEATMAP_MAX_LAYERS = 1024,
};

struct heat_key {
    struct process *process;
    uint32_t nr;
    enum thread_role role;
};

/* One process's calls of one ioctl, by threads of one role. */
struct heat_layer {
    struct heat_key key;
    uint64_t *rows[BUCKET_OCTAVES]; /* HEATMAP_COLUMNS counts each, or null */
    UT_hash_handle hh;
};

/* A zeroed struct is empty. */
struct heatmap {
    struct heat_layer *layers; /* in the order of their first calls */
    uint64_t start_unix_ns;    /* the time of the first START */
    unsigned column_shift;     /* a column is 2^column_shift ns wide */
    size_t columns;            /* in use */
};

void heatmap_add(struct heatmap *heatmap, const struct event *event);
void heatmap_clear(struct heatmap *heatmap);
