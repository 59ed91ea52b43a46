/* A user stack that has been unwound and named. Its source makes one object of equal stacks, so the address
 * is a key; whoever keeps one holds a reference. */
#ifndef KFDPROF_RECORD_STACK_H
#define KFDPROF_RECORD_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STACK_MAX_FRAMES = 128,
};

struct frame {
    char *function;  /* demangled; null if it has no name */
    char *module;    /* the file's path; null if unknown */
    uint64_t offset; /* in the module, or else the address */
};

struct stack {
    struct frame *frames; /* innermost first */
    size_t count;
    bool truncated; /* it did not reach the thread's start */
    uint32_t references;
};

/* Empty, with one reference. */
struct stack *stack_new(void);
void stack_push(struct stack *stack, const char *function, const char *module, uint64_t offset);
/* Both take null. */
struct stack *stack_hold(struct stack *stack);
void stack_release(struct stack *stack);

#endif
