/* The driver's messages whose meaning kfdprof knows. */
#pragma once

#include "record/driver/call_notes.h"

enum {
    MESSAGE_DEVICE_SIZE = sizeof("amdgpu 0000:00:00.0") - 1,
};

enum message_topic {
    TOPIC_CALL, /* it says why a call failed */
    TOPIC_HARMLESS,
    TOPIC_FAULT, /* the first of several lines on a GPU fault, which the faulting process is told of */
    /* The rest concern every process on the GPU, whichever task logs them. */
    TOPIC_OVERSUBSCRIPTION,
    TOPIC_TIMEOUT,
    TOPIC_RESET,
};

struct known_message {
    const char *words[5]; /* the text has any of these */
    enum message_topic topic;
    /* Sentences. Both are null unless a finding can be about the message. */
    const char *meaning;
    const char *advice;
};

/* Returns null for any other message. */
const struct known_message *known_message_of(const char *text);
/* Returns the first of a call's messages that says why it failed, or null. Accepts null. */
const struct known_message *known_reason_of(const struct call_notes *notes);
/* Returns false if the first message begins with a GPU's address, and the second does not begin with the
 * same. */
bool message_is_of_same_device(const char *a, const char *b);
/* Returns a hash that is never 0, and is equal for messages that differ only in their numbers. */
uint32_t message_shape(const char *text);

static inline bool known_message_is_about_gpu(const struct known_message *known)
{
    return known && known->topic >= TOPIC_OVERSUBSCRIPTION;
}
