/* Empties the ring buffer, and turns what the probes sent into records. */
#pragma once

#include "capture/attach/misses.h"
#include "capture/holders/holder_watch.h"
#include "capture/process_table.h"

struct ring;

/* Returns the entry for a PID, or null if the filters reject it. The probes cannot apply the filters to a
 * process that is evicted, or whose pages migrate. */
struct pid_lookup {
    struct process_entry *(*get_if_traced)(void *self, uint32_t pid);
    void *self;
};

struct ring *ring_new(const struct request *request, struct process_table *table, struct pid_lookup lookup);
void ring_free(struct ring *ring);
/* Turns one message from the probes into records. It needs no attached ring buffer. */
void ring_decode(struct ring *ring, const void *message);
/* Counts one message as lost, in place of decoding it. Only an exec or an exit is still decoded. */
void ring_skip(struct ring *ring, const void *message);
/* Sends LOSS records for what has been skipped since the last call. */
void ring_report_skipped(struct ring *ring, uint64_t time_ns);

/* Maps the probes' ring buffer, for the two functions below. Returns a negative errno. */
int ring_attach(struct ring *ring, const struct loader *loader, struct misses *misses);
/* Makes the ring ask this watch for a reading before it sends a failure that the holders may explain. */
void ring_set_holder_watch(struct ring *ring, struct holder_watch *holders);
/* The descriptor becomes readable when the probes wake user space. */
int ring_fd(const struct ring *ring);
bool ring_has_data(const struct ring *ring);
/* Decodes about `budget` bytes at most. Returns true if the ring is now empty. After a request to stop
 * (sys/signals.h), it returns early so that the probes can be stopped, unless `budget` is SIZE_MAX. After a
 * second request, it skips the messages. */
bool ring_drain(struct ring *ring, size_t budget);
