/* Opens exactly the file behind a mapping, never another that has the same path. The traced process may
 * control the file system, so nothing in it is trusted. */
#pragma once

#include "unwind/history.h"

/* A process's root directory and mount namespace. They stay usable after it exits. Both are -1 for none. */
struct root {
    int directory;
    int mounts;
};

#define ROOT_NONE ((struct root){-1, -1})

/* Returns false, and holds nothing, if the process has exited or sees the same files as kfdprof. */
bool root_hold(struct root *root, uint32_t pid);
void root_release(struct root *root);

struct file_search {
    struct watch *own_watch; /* of WATCH_THREAD, or null */
    const struct history *history;
    const struct root *root;
    uint32_t pid;
    uint32_t parent_pid;
};

/* These return a descriptor for reading, or -1. */
int file_of_mapping(const struct file_search *search, const struct mapping *mapping);
/* Opens only a regular file. */
int file_open(const char *path);
/* The same, for a path within the process's root directory. It follows no symbolic link. */
int file_open_as_seen_by(uint32_t pid, const char *path);
