/* Copies of records, for keeping them after the consumer has returned. */
#pragma once

#include "record/record.h"

/* Copies a record that has no string: any but OTHER_IOCTL, MESSAGE and HOLDER. The copy owns its bytes, and
 * holds references to its process, its stack and its notes. */
struct record *record_copy(const struct record *record);
/* Accepts null. */
void record_free(struct record *record);

/* A list of copies. A zeroed list is empty. */
struct record_list {
    struct record **items;
    size_t count;
};

void record_list_add(struct record_list *list, const struct record *record);
void record_list_clear(struct record_list *list);
/* Puts the longest first. Ties go by start time and thread, so the order of arrival does not matter. */
int record_compare_longest(const struct record *a, const struct record *b);
/* Sorts by record_compare_longest. */
void record_list_sort(struct record_list *list);
