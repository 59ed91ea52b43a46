/* An executable mapping of a process, and the kernel's id for the file behind it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* On overlay file systems and subvolumes, perf, /proc and stat can each give a different id for one file. */
struct file_id {
    uint32_t major;
    uint32_t minor;
    uint64_t inode; /* 0 if there is no file */
    uint64_t generation;
};

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t time_ns; /* when it was made; 0 if it was found in /proc */
    struct file_id id;
    char *path;
};

struct mappings {
    struct mapping *items;
    size_t count;
};

static inline bool mapping_covers(const struct mapping *mapping, uint64_t address)
{
    return address >= mapping->start && address < mapping->end;
}

static inline bool file_id_equal(const struct file_id *a, const struct file_id *b)
{
    return a->inode == b->inode && a->major == b->major && a->minor == b->minor &&
           a->generation == b->generation;
}

/* Reads the executable mappings in /proc/PID/maps. Returns false, with an empty list, if the process has
 * exited. */
bool mappings_read(struct mappings *mappings, uint32_t pid);
void mappings_free(struct mappings *mappings);
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
/* Returns the end of the mapping that covers the address, or 0. It can block, so call it within
 * deadline_read. */
uint64_t mapping_end_at(uint32_t pid, uint32_t tid, uint64_t address);
/* Reads from /proc the file id of kfdprof's own mapping at an address. */
bool mappings_own_id(const void *address, struct file_id *id);
