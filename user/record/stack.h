/* An unwound and symbolized stack. It is reference-counted. A source uses one object for equal user stacks,
 * so the address can be used as a key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STACK_MAX_FRAMES = 128, /* native ones */
    STACK_MAX_PYTHON_FRAMES = 1024,
};

enum frame_language {
    LANGUAGE_NATIVE,
    LANGUAGE_PYTHON,
};

struct frame {
    char *function;  /* demangled; null if it has no name */
    char *module;    /* the file's path, or a kernel module's name; null if unknown, and for Python */
    uint64_t offset; /* in the module, or the address if there is none; in a kernel stack, in the function */
    char *file;      /* of the source code; null if unknown */
    uint32_t line;   /* 0 if unknown */
    enum frame_language language;
    /* These follow from the names. */
    bool is_library;
    bool is_api;
};

struct stack {
    struct frame *frames; /* innermost first */
    size_t count;
    bool truncated;    /* unwinding stopped before the outermost native frame */
    char *python_note; /* in a Python process, why Python frames are missing; otherwise null */
    uint32_t references;
};

struct source_line {
    const char *file;
    uint32_t line;
};

/* Returns an empty stack with one reference. */
struct stack *stack_new(void);
/* These add a frame that is further out. Any string may be null. */
void stack_push(struct stack *stack, const char *function, const char *module, uint64_t offset);
void stack_push_python(struct stack *stack, const char *function, struct source_line source);
/* Sets the source of the last frame, which is native. */
void stack_set_source(struct stack *stack, struct source_line source);
/* Both accept null. */
struct stack *stack_hold(struct stack *stack);
void stack_release(struct stack *stack);
/* Returns the user's line: the innermost Python frame outside the libraries, or else, if none is missing, the
 * innermost Python frame. For a program without Python, it is the innermost frame outside the libraries that
 * has a line. Returns null if there is none. */
const struct frame *stack_user_line(const struct stack *stack);
/* Returns whether the two are at the same place in the code. */
bool frame_is_same(const struct frame *a, const struct frame *b);
