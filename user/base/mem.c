#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory)
        abort();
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
