/* A module is an executable or a library, read once for all the processes that map it. A site is one code
 * address in a module, with its function name and unwinding rules. */
#pragma once

#include <uthash.h>

#include "record/stack.h"
#include "unwind/elf/import.h"
#include "unwind/mapping.h"
#include "unwind/python/interpreter.h"
#include "unwind/step.h"

struct module;

struct site {
    uint64_t file_offset;
    uint64_t serial;  /* unique among all sites, past and present */
    uint64_t address; /* the virtual address in the file; the file offset if the file is unreadable */
    const char *path; /* null for code that is in no file */
    char *function;   /* or null */
    struct source_line source;
    struct frame_rules *rules; /* or null */
    struct module *module;
    bool import_searched;
    struct import import;
    UT_hash_handle hh;
};

/* A zeroed struct is empty. */
struct modules {
    struct module **items; /* least recently used first */
    size_t count;
    uint64_t serial;
};

void modules_free(struct modules *modules);
/* Returns a new reference, and takes over the descriptor. With -1, the module has only a path. */
struct module *modules_get(struct modules *modules, const struct mapping *mapping, int fd);
void module_release(struct module *module);
/* The site is valid for as long as the module is held. */
struct site *modules_site(struct modules *modules, struct module *module, uint64_t file_offset);
/* For a site that is the last byte of a call. */
const struct import *site_import(struct site *site);
/* Returns null unless the file has a Python interpreter. */
const struct interpreter *module_interpreter(const struct module *module);
