/* Finds the Python interpreter of each process, and tells the probes. It does so as soon as any process maps
 * a file with a name like Python's, so that the first call of a short program has its frames too. */
#pragma once

#include "unwind/address_space.h"

/* Zero it, and set the first two members. */
struct interpreters {
    struct address_spaces *spaces;
    struct python_set *sets; /* or null */
    struct change *changes;  /* that have yet to be looked at */
    size_t change_count;
    struct known_file *files; /* those with such names; the oldest is replaced */
    size_t files_read;
};

void interpreters_clear(struct interpreters *interpreters);
/* The history's observer. */
void interpreters_on_change(void *self, const struct change *change);
void interpreters_poll(struct interpreters *interpreters);
/* For a process that began before kfdprof, and may first use the driver later. */
void interpreters_add_earlier(struct interpreters *interpreters, uint32_t pid);
/* Looks through the mappings of a traced process. */
void interpreters_add_process(struct interpreters *interpreters, struct address_space *space, uint32_t pid);
/* For an interpreter that has been met at `address` in a stack, whatever its file is called. */
void interpreters_add_site(struct interpreters *interpreters, struct address_space *space, uint32_t pid,
                           const struct site *site, uint64_t address);
/* Returns whether the process had that interpreter, at that address, at that time. */
bool interpreters_confirm(struct interpreters *interpreters, struct address_space *space,
                          const struct python_target *target, uint64_t time_ns);
