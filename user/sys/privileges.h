/* Permanently drops the privileges that a long-running process does not need. */
#pragma once

#include <stdbool.h>
#include <sys/capability.h>
#include <sys/types.h>

#include "base/error.h"

enum {
    PRIVILEGES_NOBODY = 65534,
};

/* Whether the capability is in the effective set. */
bool privileges_has(cap_value_t capability);
/* Root becomes `uid` and `gid`, and any other user stays the same. Programs that it runs cannot gain
 * privileges. These functions affect only the calling thread, so call them before starting any other. */
int privileges_drop_all(uid_t uid, gid_t gid, struct error *error);
/* The same, but keeps the capabilities needed to read the probes' maps and other processes' job ids. */
int privileges_keep_for_capture(uid_t uid, gid_t gid, struct error *error);
/* Root becomes nobody, and keeps only the capabilities needed to attach kprobes. */
int privileges_keep_for_attaching(struct error *error);
