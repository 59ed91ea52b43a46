/* Allocation that never returns null. When memory runs out, the process ends with a message and status 1. */
#pragma once

#include <stdlib.h>

/* Marks a function that most calls do not reach. Keeping it out of line makes its callers cheaper. */
#define RARE __attribute__((noinline))
/* Marks a function that most calls run through. All that it calls is inlined, except RARE functions. */
#define HOT __attribute__((flatten))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Prints the cause and the remedy, runs the clean-up, and exits. Call it if a library cannot allocate. */
_Noreturn void mem_exhausted(void) __attribute__((cold));
/* Sets the one function that mem_exhausted calls, or none if it is null. It must not allocate. A forked child
 * does not call it. */
void mem_set_clean_up(void (*clean_up)(void *self), void *self);

/* Returns zeroed memory. */
void *mem_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *mem_string(const char *text) __attribute__((returns_nonnull));
char *mem_string_up_to(const char *text, size_t max_size) __attribute__((returns_nonnull));
/* Adds space for one zeroed item to an array of `count` items. Only this function may have grown the array,
 * because it derives the capacity from `count`. */
void *mem_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Like qsort, but `items` may be null if `count` is 0. */
void mem_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* Appends a zeroed item with mem_grow, and returns its address. */
#define MEM_PUSH(items, count) ((items) = mem_grow((items), (count), sizeof(*(items))), &(items)[(count)++])
/* Returns -1, 0 or 1, for use in comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
