/* What other records say about one call. The tracker attaches it to the call, and every copy of that record
 * shares it. A recording has only the other records. */
#pragma once

#include "record/driver/driver_records.h"
#include "record/driver/gpu_holders.h"
#include "record/driver/inside_call.h"

enum {
    MAX_CALL_MESSAGES = 16,
    MAX_MESSAGE_SIZE = 511, /* only a damaged recording has a longer one */
};

struct call_notes {
    struct driver_message *messages; /* it owns their text */
    size_t message_count;
    uint64_t messages_left_out;
    struct gpu_holders *holders; /* of the call's GPU, if the call failed for lack of memory or queues */
    /* These are from --why. */
    bool has_time;
    struct call_time time;
    struct call_site *sites; /* the longest first */
    size_t site_count;
    struct failed_step *steps;
    size_t step_count;
    uint32_t references;
};

struct call_notes *call_notes_new(void);
/* Replaces the notes with a copy if anything else refers to them. Call it before changing them. */
void call_notes_unshare(struct call_notes **notes);
/* Copies the message, or counts it as left out. */
void call_notes_add_message(struct call_notes **notes, const struct driver_message *message);
/* Both accept null. */
struct call_notes *call_notes_hold(struct call_notes *notes);
void call_notes_release(struct call_notes *notes);

static inline size_t call_notes_messages(const struct call_notes *notes)
{
    return notes ? notes->message_count : 0;
}
