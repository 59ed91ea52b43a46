/* A list of numbers and ranges, such as 0-3,8. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

struct number_range {
    uint64_t first;
    uint64_t last;
};

struct number_list {
    struct number_range *items;
    size_t count;
};

/* Accepts `3`, `0-3` and `0..3`, up to `max`. */
bool number_range_parse(struct number_range *range, const char *text, uint64_t max);
void number_list_add(struct number_list *list, struct number_range range);
bool number_list_has(const struct number_list *list, uint64_t number);
bool number_list_overlaps(const struct number_list *list, struct number_range range);
/* Adds a number to a list that only this function has built. It keeps the list sorted, and joins ranges that
 * touch. */
void number_list_insert(struct number_list *list, uint64_t number);
/* Writes `0-3, 8`. A long list ends with `and more`. */
void number_list_text(struct buf *out, const struct number_list *list);
