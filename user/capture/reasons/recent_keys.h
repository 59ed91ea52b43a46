/* Remembers what was seen in the last second, so that a flood of equal messages does not cause a read of
 * /proc for each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RECENT_KEY_BITS = 7,
};

/* A zeroed struct is empty. */
struct recent_keys {
    struct recent_key {
        uint64_t key;
        uint64_t time_ns;
    } slots[1 << RECENT_KEY_BITS];
};

/* Returns false if the key was added less than a second earlier. A key can be forgotten sooner. It must not
 * be 0. */
bool recent_keys_add(struct recent_keys *recent, uint64_t key, uint64_t time_ns);
