/* Names users and groups, and remembers the names. It does not hang with a directory server. */
#pragma once

#include <stddef.h>

#include "record/driver/driver_records.h"
#include "sys/passwd.h"

/* A zeroed struct is empty. */
struct account_names {
    struct account_name *items;
    size_t count;
};

/* Returns an empty string if the id has no name, or if the name did not come in time. It is not asked for
 * again. The result is valid until the next call. */
const char *account_name(struct account_names *names, enum passwd_database database, uint32_t id);
void account_names_clear(struct account_names *names);
