#include "unwind/mapping.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "sys/deadline.h"

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH. The path stays in the line. */
static bool parse_line(char *line, struct mapping *mapping, bool *executable)
{
    char *at;
    *mapping = (struct mapping){.start = strtoull(line, &at, 16)};
    if (*at != '-')
        return false;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 6) < 6)
        return false;
    *executable = at[3] == 'x';
    mapping->offset = strtoull(at + 6, &at, 16);
    mapping->id.major = (uint32_t)strtoul(at, &at, 16);
    if (*at != ':')
        return false;
    mapping->id.minor = (uint32_t)strtoul(at + 1, &at, 16);
    mapping->id.inode = strtoull(at, &at, 10);
    mapping->path = at + strspn(at, " ");
    mapping->path[strcspn(mapping->path, "\n")] = '\0';
    return true;
}

/* Reads the executable mappings, or with an `address` the one mapping that covers it. */
static bool read_file(struct mappings *mappings, const char *path, uint64_t address)
{
    *mappings = (struct mappings){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        struct mapping mapping;
        bool executable;
        if (parse_line(line, &mapping, &executable) &&
            (address ? mapping_covers(&mapping, address) : executable)) {
            mapping.path = mem_string(mapping.path);
            *MEM_PUSH(mappings->items, mappings->count) = mapping;
        }
    }
    free(line);
    fclose(file);
    return mappings->count;
}

struct maps_read {
    struct guard guard;
    struct mappings mappings;
};

static void read_maps(void *item)
{
    struct maps_read *read = item;
    char path[32];
    snprintf(path, sizeof(path), "/proc/%u/maps", read->guard.pid);
    read_file(&read->mappings, path, 0);
}

static void discard_maps(void *item)
{
    mappings_free(&((struct maps_read *)item)->mappings);
}

bool mappings_read(struct mappings *mappings, uint32_t pid)
{
    static const struct guarded_read how = {LOCK_MEMORY, sizeof(struct maps_read), read_maps, discard_maps};
    struct maps_read read = {.guard.pid = pid};
    deadline_read(&how, &read, 1);
    *mappings = read.mappings;
    return mappings->count;
}

void mappings_free(struct mappings *mappings)
{
    for (size_t i = 0; i < mappings->count; i++)
        free(mappings->items[i].path);
    free(mappings->items);
    *mappings = (struct mappings){0};
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
    for (size_t i = 0; i < mappings->count; i++) {
        if (mapping_covers(&mappings->items[i], address))
            return &mappings->items[i];
    }
    return NULL;
}

uint64_t mapping_end_at(uint32_t pid, uint32_t tid, uint64_t address)
{
    char path[64];
    struct mappings found;
    snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", pid, tid);
    const uint64_t end = read_file(&found, path, MAX(address, 1)) ? found.items[0].end : 0;
    mappings_free(&found);
    return end;
}

bool mappings_own_id(const void *address, struct file_id *id)
{
    struct mappings own;
    const bool found = read_file(&own, "/proc/self/maps", (uintptr_t)address);
    if (found)
        *id = own.items[0].id;
    mappings_free(&own);
    return found;
}
