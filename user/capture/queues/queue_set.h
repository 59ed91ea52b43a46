/* The queues of one process: which exist, according to sysfs, and where their indices are. */
#pragma once

#include "capture/queues/descriptor_parse.h"

struct known_queue {
    uint32_t id;
    /* That of its directory in sysfs. Ids are reused at once, but each queue gets a higher inode. */
    uint64_t inode;
    struct queue_layout layout;
    struct queue_progress progress;
    char reason[REASON_SIZE]; /* why its indices cannot be read, or empty */
    uint32_t lookups;         /* in debugfs, which all failed */
    uint64_t lookup_ns;       /* the time of the latest */
};

/* A zeroed set is empty. */
struct queue_set {
    struct known_queue *items; /* by id */
    size_t count;
    /* Those that a CREATE_QUEUE has returned since the last update. */
    struct known_queue *created;
    size_t created_count;
    /* The latest tick before which the process made a call, or else the first tick that had the process. */
    uint64_t called_ns;
};

void queue_set_clear(struct queue_set *set);
/* Takes a call of CREATE_QUEUE. */
void queue_set_add_creation(struct queue_set *set, const struct snapshot *call);
/* `directory` is the process's `queues` in sysfs. */
void queue_set_update(struct queue_set *set, const char *directory);
/* Gives each queue that has no addresses those of its descriptor, or else a reason. */
void queue_set_add_descriptors(struct queue_set *set, uint32_t pid, const struct descriptors *descriptors);
void queue_set_reason(struct known_queue *queue, const char *reason);

static inline bool queue_has_addresses(const struct known_queue *queue)
{
    return queue->layout.read_address && queue->layout.write_address;
}
