/* Finds an eviction's cause in the kernel stack of the task that caused it. */
#pragma once

#include "wire.h"

#include "record/driver/driver_records.h"

/* Names the kernel function at an address, as loader_function_at does. */
struct function_lookup {
    const char *(*name_at)(const void *self, uint64_t address);
    const void *self;
};

struct eviction_causes;

struct eviction_causes *eviction_causes_new(struct function_lookup lookup);
/* Accepts null. */
void eviction_causes_free(struct eviction_causes *causes);
/* Keeps the cause until its eviction comes. */
void eviction_causes_add(struct eviction_causes *causes, const struct wire_cause *cause);
/* Takes a WIRE_EVICT. The driver repeats it for each GPU, and only the first gets the origin. */
struct eviction_origin eviction_causes_take(struct eviction_causes *causes,
                                            const struct wire_event *eviction);
