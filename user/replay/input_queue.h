/* The inputs that have more records, as a heap with the earliest head first. */
#pragma once

#include "replay/input.h"

/* It has a copy of the input's sort key, so that the heap's work stays within one array. */
struct queued_input {
    uint64_t head_unix_ns;
    size_t index;
    struct replay_input *input;
};

/* A zeroed queue is empty. Free `items` afterwards. */
struct input_queue {
    struct queued_input *items;
    size_t count;
};

void input_queue_add(struct input_queue *queue, struct replay_input *input);
/* Call this after the first input has advanced. It removes that input if it has ended. */
void input_queue_update(struct input_queue *queue);
/* Puts all the inputs in order, and not only the first. */
void input_queue_sort(struct input_queue *queue);
