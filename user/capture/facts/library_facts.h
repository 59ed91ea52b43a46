/* Finds ROCm's libraries among a process's mappings, and their versions. No directory is kept, because one
 * can hold a secret. */
#pragma once

#include "base/buf.h"
#include "record/facts.h"
#include "unwind/mapping.h"

/* The libraries that one process has had at any time. */
struct library_set {
    struct facts *facts; /* sorted */
    struct file_id *files;
    size_t file_count;
};

/* Returns the library's name from a fixed list, or null. Appends the version in the file's name, if any. */
const char *library_parse_path(const char *path, struct buf *version);
/* Adds the libraries that are new. It opens those whose names have no version, which can block. */
void library_set_add(struct library_set *set, uint32_t pid, const struct mappings *mappings);
void library_set_clear(struct library_set *set);
