#include "base/mem.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static struct {
    void (*run)(void *self);
    void *self;
    pid_t pid;
} at_exhaustion;

void mem_set_clean_up(void (*clean_up)(void *self), void *self)
{
    at_exhaustion.run = clean_up;
    at_exhaustion.self = self;
    at_exhaustion.pid = getpid();
}

/* Returns whether the limit is set. Standard error has no buffer, so printing allocates nothing. */
static bool say_limit(unsigned resource, const char *what, char ulimit_option)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return false;
    fprintf(stderr, " Its %s is limited to %llu KiB: raise that with `ulimit -%c`.", what,
            (unsigned long long)limit.rlim_cur >> 10, ulimit_option);
    return true;
}

void mem_exhausted(void)
{
    fputs("kfdprof: out of memory.", stderr);
    const bool limits_space = say_limit(RLIMIT_AS, "address space", 'v');
    const bool limits_data = say_limit(RLIMIT_DATA, "data", 'd');
    if (!limits_space && !limits_data)
        fputs(" Free some memory on this machine.", stderr);
    fputs(" Or give it less to keep: a lower --max-processes, or fewer recordings.\n", stderr);
    if (at_exhaustion.run && at_exhaustion.pid == getpid())
        at_exhaustion.run(at_exhaustion.self);
    _exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    if (!memory)
        mem_exhausted();
    return memory;
}

void *mem_alloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *items, size_t count, size_t size)
{
    return checked(reallocarray(items, MAX(count, 1), MAX(size, 1)));
}

void *mem_copy(const void *bytes, size_t size)
{
    void *copy = mem_alloc(1, size);
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

char *mem_string(const char *text)
{
    return mem_copy(text, strlen(text) + 1);
}

char *mem_string_up_to(const char *text, size_t max_size)
{
    const size_t size = strnlen(text, max_size);
    return memcpy(mem_alloc(size + 1, 1), text, size);
}

void *mem_grow(void *items, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        items = mem_resize(items, count * 2, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

void mem_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
