/* What one GPU queue was doing, judged by its read and write indices. Recordings store the enums' numbers. */
#pragma once

#include <stdint.h>

enum {
    /* The size of a text that says why something is unknown. */
    REASON_SIZE = 128,
};

/* In a sample, it means that the process's queues could not even be listed. */
#define QUEUE_ID_NONE UINT32_MAX

enum queue_format {
    QUEUE_COMPUTE = 0, /* AQL or PM4 */
    QUEUE_AQL = 1,     /* the indices count packets */
    QUEUE_PM4 = 2,     /* they count dwords, and the read index wraps with the ring */
    QUEUE_SDMA = 3,    /* they count bytes */
    QUEUE_FORMATS,
};

enum queue_state {
    QUEUE_UNKNOWN = 0,
    /* The GPU has taken every packet. It may not have finished them. */
    QUEUE_IDLE = 1,
    QUEUE_ADVANCING = 2,
    /* Work is outstanding, and the read index has not moved. */
    QUEUE_STUCK = 3,
    QUEUE_STATES,
};

/* For an idle or a stuck queue, the record's duration is how long it has been seen in that state. */
struct queue_sample {
    uint32_t id;
    uint32_t gpu_id;
    enum queue_format format;
    enum queue_state state;
    uint64_t read_index; /* both are 0 if the state is unknown */
    uint64_t write_index;
    char reason[REASON_SIZE]; /* why it is unknown */
};
