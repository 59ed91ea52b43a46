/* Sums the time in the driver by process name, thread role, stack and ioctl, for a flame graph. */
#pragma once

#include <uthash.h>

#include "analysis/tracker/roles.h"

enum {
    /* With this many entries, the time of any new key is counted under "other", without a stack. */
    FOLDED_MAX_ENTRIES = 1 << 17,
};

struct folded_key {
    struct stack *stack; /* null for calls that were only tallied, or whose stack was lost */
    uint32_t nr;
    enum thread_role role;
    char comm[16];
};

struct folded_entry {
    struct folded_key key;
    uint64_t total_ns;
    UT_hash_handle hh;
};

/* A zeroed struct is empty. */
struct folded {
    struct folded_entry *entries;
};

void folded_add(struct folded *folded, const struct record *record, enum thread_role role);
void folded_clear(struct folded *folded);
