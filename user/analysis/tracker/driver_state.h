/* What one source has said of the driver as a whole: the messages of calls that have not returned yet, who
 * holds each GPU, and which GPUs are being reset. */
#pragma once

#include "record/record.h"

/* The messages of one call, and what --why has found in it. */
struct waiting_messages {
    uint32_t tid;
    uint64_t call_ns;
    uint64_t time_ns; /* of the first */
    struct call_notes *notes;
    bool is_pending;  /* the latest set has the call */
    bool is_last_try; /* if neither the call nor its PENDING record comes, the next tick gives it up */
};

/* A zeroed state is empty. */
struct driver_state {
    struct waiting_messages *waiting;
    size_t waiting_count;
    struct gpu_holders **gpus; /* the latest reading of each GPU that has one */
    size_t gpu_count;
    struct gpu_holders *next; /* the HOLDER records since the last GPU_USE, or null */
    struct active_reset *resets;
    size_t reset_count;
    uint64_t reset_ns; /* of the latest beginning or end of a reset, or 0 */
    uint64_t fault_ns; /* of the latest line that reports a GPU fault, or 0 */
};

void driver_state_clear(struct driver_state *state);
/* Keeps a MESSAGE for its call. Returns false if it has none, or too many calls have messages already. */
bool driver_state_keep_message(struct driver_state *state, const struct record *message);
/* Keeps a CALL_TIME, a CALL_SITE or a FAILED_STEP for its call. */
void driver_state_keep_inside(struct driver_state *state, const struct record *record);
/* Returns a reference to the notes of a call or a PENDING record, or null. */
struct call_notes *driver_state_take_notes(struct driver_state *state, const struct record *call);
/* Call it at each tick until it returns false. It moves messages whose call has not come to `unclaimed`. */
bool driver_state_take_unclaimed(struct driver_state *state, bool is_end, struct waiting_messages *unclaimed);
/* Call it at each tick, after those calls. */
void driver_state_end_tick(struct driver_state *state);
void driver_state_add_holder(struct driver_state *state, const struct holder *holder);
/* Returns the complete reading, or null if the source has no such GPU. */
struct gpu_holders *driver_state_add_use(struct driver_state *state, const struct record *use);
/* The driver reports one reset for each partition, and for each GPU of an XGMI hive. This returns true only
 * for the first beginning and the last end. `took_ns` is 0 unless it is an end whose beginning is known. */
bool driver_state_add_reset(struct driver_state *state, const struct record *reset, uint64_t *took_ns);

/* Returns false for nearly every record, and cheaply. */
static inline bool driver_state_may_have_notes(const struct driver_state *state, const struct record *record)
{
    return state->waiting_count ||
           (state->gpu_count && record->type == RECORD_CALL && record->call.snapshot.ret < 0);
}
