/* Turns small files of /proc and /sys into facts. A file that cannot be read gives a fact that says why. */
#pragma once

#include "record/facts.h"
#include "sys/procfs.h"

struct fact_files {
    const char *root; /* is put before every path */
    struct facts *facts;
    /* The last path that was tried, without the root; its errno or 0; and its text, without the last
     * newline. */
    char path[256];
    int error;
    struct buf text;
};

struct file_names {
    char **items;
    size_t count;
};

bool fact_files_read(struct fact_files *files, const char *path_format, ...)
    __attribute__((format(printf, 2, 3)));
bool fact_files_exists(struct fact_files *files, const char *path_format, ...)
    __attribute__((format(printf, 2, 3)));
/* Returns the sorted names in a directory, except those that begin with a dot. */
struct file_names fact_files_list(struct fact_files *files, const char *path_format, ...)
    __attribute__((format(printf, 2, 3)));
void file_names_free(struct file_names *names);

/* Adds the fact with the last file's text as its value, or with the last error as its reason. */
void fact_files_add(struct fact_files *files, struct fact fact);
void fact_files_add_number(struct fact_files *files, struct fact fact, uint64_t number);
/* Returns the facts, and frees the rest. */
struct facts *fact_files_finish(struct fact_files *files);
