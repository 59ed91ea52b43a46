/* Passes a capture's records to its consumer. */
#pragma once

#include "record/record.h"

struct emitter {
    const struct capture_info *source;
    struct consumer consumer;
};

/* Sets the record's source, and passes the record on. */
static inline void capture_emit(const struct emitter *emitter, struct record *record)
{
    record->source = emitter->source;
    emitter->consumer.consume(emitter->consumer.self, record);
}
