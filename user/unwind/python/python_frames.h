/* Turns the bytes that a walk has copied into functions, files and lines. */
#pragma once

#include <uthash.h>

#include "wire.h"

#include "base/buf.h"
#include "record/stack.h"

/* One line of Python code, or one note. */
struct python_site {
    uint64_t serial;      /* unique among all sites, past and present, and unlike that of any native site */
    const char *function; /* or the note; null if it is unknown */
    struct source_line source;
    UT_hash_handle hh;
    char key[];
};

struct python_link {
    const struct python_site *site; /* null if it only marks an entry into the interpreter */
    uint64_t entry;                 /* as in python_frame */
};

/* A thread's frames, innermost first. */
struct python_chain {
    struct python_link *links;
    size_t count;
    bool has_code;
    bool lacks_details; /* a name or a line could not be read */
    uint64_t minor;
    struct buf bytes; /* that it was made from */
};

/* A zeroed struct is empty. */
struct python_frames {
    struct python_site *sites;
    uint64_t serial;
    struct python_chain *chains; /* a cache */
    struct buf key;
};

void python_frames_free(struct python_frames *frames);
/* The frames follow the message in memory. The result, and every site, is valid until the next call. */
const struct python_chain *python_frames_decode(struct python_frames *frames,
                                                const struct wire_python *message);
const struct python_site *python_frames_note(struct python_frames *frames, const char *note);
/* Returns whether two walks have the same frames, with the innermost on the same line. */
bool python_walks_agree(const struct wire_python *a, const struct wire_python *b);
