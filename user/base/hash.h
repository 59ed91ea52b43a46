/* uthash, and two additions to it. A file that adds to a table must include this header. */
#pragma once

#include <uthash.h>

#include "base/mem.h"

#undef uthash_fatal
#define uthash_fatal(message) mem_exhausted()

/* Empties a table, and then loops over the items that it had. The body may free the item, or add it again. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that the loop declares */
#define HASH_DRAIN(table, item)                                                                              \
    for (__typeof__(table) next, item = __extension__({                                                      \
                                     __typeof__(table) first = (table);                                      \
                                     HASH_CLEAR(hh, table);                                                  \
                                     first;                                                                  \
                                 });                                                                         \
         item && (next = item->hh.next, 1); item = next)
/* NOLINTEND(bugprone-macro-parentheses) */
