/* A library for LD_PRELOAD. A program's first $ALLOCATIONS allocations succeed, and all later ones fail. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static bool may_allocate(void)
{
    static unsigned long long count;
    const char *limit = getenv("ALLOCATIONS");
    if (!limit || count++ < strtoull(limit, NULL, 10))
        return true;
    errno = ENOMEM;
    return false;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
void *malloc(size_t size)
{
    return may_allocate() ? real_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
    return may_allocate() ? real_calloc(count, size) : NULL;
}

void *realloc(void *memory, size_t size)
{
    return may_allocate() ? real_realloc(memory, size) : NULL;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
