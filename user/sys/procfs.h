/* Reads the small files of /proc and /sys. A process can exit at any moment, so failures are normal.
 * sys/deadline.h says which files the main thread must not read directly. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

struct id_list {
    uint32_t *ids;
    size_t count;
};

void id_list_sort(struct id_list *list);
/* The list must be in order. */
bool id_list_has(const struct id_list *list, uint32_t id);

/* Replaces the buffer's contents with the file's, as a string. */
bool procfs_read(struct buf *text, const char *path_format, ...) __attribute__((format(printf, 2, 3)));
/* The number that a file holds, or 0. */
uint64_t procfs_number(const char *path_format, ...) __attribute__((format(printf, 1, 2)));
/* What follows a key at the start of a line, and its colon or blanks; null if there is no such line. */
const char *procfs_value(const char *text, const char *key);
/* The entries of a directory that begin with `prefix` and end in a number, in order. The caller frees `ids`.
 */
struct id_list procfs_list(const char *prefix, const char *path_format, ...)
    __attribute__((format(printf, 2, 3)));

uint64_t procfs_tick_ns(void);
/* The inode of kfdprof's own "pid" or "user" namespace; 0 for the initial one. */
uint32_t procfs_namespace(const char *kind);
/* False where /proc belongs to another PID namespace, and its numbers mean other processes. */
bool procfs_is_ours(void);
uint64_t procfs_boot_ns(void);
