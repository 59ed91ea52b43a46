/* Bounds-checked access to a call's raw bytes, at the offsets of layout.gen.h. Nothing in a snapshot is
 * trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "snapshot.h"

#include "abi/layout.gen.h"
#include "abi/tables.h"

/* These return false, and leave the value unchanged, unless the whole field is there. */
static inline bool abi_read(const uint8_t *bytes, uint32_t size, uint32_t offset, void *value, uint32_t width)
{
    if ((uint64_t)offset + width > size)
        return false;
    memcpy(value, bytes + offset, width);
    return true;
}

static inline bool abi_in32(const struct snapshot *snapshot, uint32_t offset, uint32_t *value)
{
    return abi_read(snapshot->in, snapshot->in_size, offset, value, sizeof(*value));
}

static inline bool abi_in64(const struct snapshot *snapshot, uint32_t offset, uint64_t *value)
{
    return abi_read(snapshot->in, snapshot->in_size, offset, value, sizeof(*value));
}

static inline bool abi_out32(const struct snapshot *snapshot, uint32_t offset, uint32_t *value)
{
    return abi_read(snapshot->out, snapshot->out_size, offset, value, sizeof(*value));
}

static inline bool abi_out64(const struct snapshot *snapshot, uint32_t offset, uint64_t *value)
{
    return abi_read(snapshot->out, snapshot->out_size, offset, value, sizeof(*value));
}

struct abi_element {
    const uint8_t *bytes;
    uint32_t size; /* 0 if the element is not there */
    uint32_t index;
};

static inline bool abi_element32(const struct abi_element *element, uint32_t offset, uint32_t *value)
{
    return abi_read(element->bytes, element->size, offset, value, sizeof(*value));
}

static inline bool abi_element64(const struct abi_element *element, uint32_t offset, uint64_t *value)
{
    return abi_read(element->bytes, element->size, offset, value, sizeof(*value));
}

/* Iterates over what was captured of the array behind a pointer, by rising index. */
struct abi_array {
    bool found;     /* the snapshot has a chunk of it; if not, the next two are 0 */
    uint32_t total; /* elements in the caller's array */
    uint32_t flags; /* enum chunk_flag: of the first chunk, and after iterating of all chunks */
    /* The rest is private. */
    const struct snapshot *snapshot;
    struct abi_element next;
    uint32_t left;
    uint32_t position;
    uint32_t pointer_offset;
    uint32_t side;
};

/* ABI_IN for the array as the caller passed it, ABI_OUT for it as the driver left it. */
void abi_array_open(struct abi_array *array, const struct snapshot *snapshot, uint32_t pointer_offset,
                    enum abi_direction side);
bool abi_array_next(struct abi_array *array, struct abi_element *element);

/* Iterates over both sides of an array in step. Either side of an element may be missing, but not both. */
struct abi_pairs {
    struct abi_array in;
    struct abi_array out;
};

void abi_pairs_open(struct abi_pairs *pairs, const struct snapshot *snapshot, uint32_t pointer_offset);
/* Both elements get the index. */
bool abi_pairs_next(struct abi_pairs *pairs, struct abi_element *in, struct abi_element *out);

/* Which member of a kfd_event_data's union is valid. */
enum abi_event_kind {
    ABI_EVENT_SIGNAL,
    ABI_EVENT_MEMORY,
    ABI_EVENT_HARDWARE,
    /* The event is not a signal, and holds no exception. */
    ABI_EVENT_SILENT,
};

enum abi_event_kind abi_event_kind(const struct snapshot *wait, const struct abi_element *in,
                                   const struct abi_element *out);

/* One event of a WAIT_EVENTS. Only signals have an age, and it stays 0 before ABI 1.14. */
struct abi_event {
    uint32_t id;
    uint64_t age; /* at entry */
    uint64_t returned_age;
};

struct abi_exception {
    bool is_memory; /* otherwise of the hardware */
    uint32_t gpu_id;
    uint64_t va;       /* of a memory exception */
    const char *cause; /* "page not present"; it is static */
};

/* Iterates over a wait's captured events, including those found in the part that was cut off. Open `events`
 * with abi_pairs_open. */
bool abi_wait_next_event(struct abi_pairs *events, struct abi_event *event);
/* Returns whether one of a wait's captured events is of a kind that reports exceptions. */
bool abi_waits_for_exception(const struct snapshot *wait);
/* Iterates over the exceptions that a call returned. Only a WAIT_EVENTS has any. */
void abi_exceptions_open(struct abi_array *events, const struct snapshot *wait);
bool abi_exceptions_next(struct abi_array *events, struct abi_exception *exception);
