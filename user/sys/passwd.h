/* Looks users up as the machine does, including in LDAP. It runs getent, because a static program cannot load
 * NSS libraries. */
#pragma once

#include <stdint.h>

#include "sys/account.h"

/* Fills in the ids, the name and the home of the user with this name or number, if there is one. */
bool passwd_find_user(struct account *account, const char *key);
/* Adds the groups that have the account's name as a member. */
void passwd_add_groups(struct account *account);

enum passwd_database {
    PASSWD_USERS,
    PASSWD_GROUPS,
};

/* Leaves `name` empty if the id has none. Any thread may call it. */
void passwd_name_of(enum passwd_database database, uint32_t id, char *name, size_t size);
