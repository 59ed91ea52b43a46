/* A traced process's address space. It maps each code address to a site, which is an offset in a file. */
#pragma once

#include "record/process.h"
#include "unwind/history.h"
#include "unwind/module.h"

struct address_space;

/* All address spaces, and what they share. */
struct address_spaces {
    struct address_space *table;
    struct watch *watch;
    struct watch *own_watch;
    struct history history;
    struct modules modules;
    size_t held_roots;
};

void address_spaces_free(struct address_spaces *spaces);
/* Creates the address space if there is none. */
struct address_space *address_spaces_get(struct address_spaces *spaces, const struct process *process);
void address_spaces_forget(struct address_spaces *spaces, const struct process *process);
/* Returns null if no code is known at that address and time. The site is valid until the space is
 * forgotten. */
struct site *address_spaces_site(struct address_spaces *spaces, struct address_space *space, uint64_t address,
                                 uint64_t time_ns);
/* The mappings that /proc had when it was last read. */
const struct mappings *address_space_listed(const struct address_space *space);
/* The module is valid until the space is forgotten. */
struct module *address_spaces_module(struct address_spaces *spaces, struct address_space *space,
                                     const struct mapping *mapping);

struct known_python {
    bool is_searched;
    struct python_target target;
    const char *problem; /* of its interpreter, or null */
};

/* It is zeroed at first, and belongs to the caller. */
struct known_python *address_space_python(struct address_space *space);
