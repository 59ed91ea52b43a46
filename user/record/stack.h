/* An unwound and symbolized stack. It is reference-counted. A source uses one object for equal user stacks,
 * so the address can be used as a key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STACK_MAX_FRAMES = 128,
};

struct frame {
    char *function;  /* demangled; null if it has no name */
    char *module;    /* the file's path, or a kernel module's name; null if unknown */
    uint64_t offset; /* in the module, or the address if there is none; in a kernel stack, in the function */
};

struct stack {
    struct frame *frames; /* innermost first */
    size_t count;
    bool truncated; /* unwinding stopped before the outermost frame */
    uint32_t references;
};

/* Returns an empty stack with one reference. */
struct stack *stack_new(void);
void stack_push(struct stack *stack, const char *function, const char *module, uint64_t offset);
/* Both accept null. */
struct stack *stack_hold(struct stack *stack);
void stack_release(struct stack *stack);
