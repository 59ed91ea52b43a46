/* Tells the runtime's listener threads from the application's threads. ROCm parks its listeners in
 * WAIT_EVENTS for the whole run, so their waiting says nothing about the application or the GPU. */
#pragma once

#include "record/record.h"

enum thread_role {
    ROLE_APPLICATION,
    ROLE_RUNTIME,
    ROLE_COUNT,
};

enum {
    MAX_LISTENERS = 8,
};

/* The threads of one process whose latest decoded wait was a listener's. A zeroed struct has none. */
struct listeners {
    uint32_t tids[MAX_LISTENERS];
    uint32_t count;
};

/* Returns "application" or "runtime". */
const char *role_name(enum thread_role role);
/* For any record. Only a WAIT_EVENTS whose arguments are known can be the runtime's. */
enum thread_role role_of_call(const struct record *call);
/* Takes a CALL or a PENDING of WAIT_EVENTS, and returns its role. */
enum thread_role listeners_add_wait(struct listeners *listeners, const struct record *wait);
enum thread_role listeners_role_of(const struct listeners *listeners, uint32_t tid);
