#include "views/html/group_lookup.h"

#include "base/hash.h"
#include "base/mem.h"

struct group_list {
    struct buf key;
    size_t *indexes;
    size_t count;
    UT_hash_handle hh;
};

/* Sets `key` to the process's key. Returns null if no group has that key. */
static struct group_list *find(const struct group_lookup *lookup, const struct process *process,
                               struct buf *key)
{
    struct group_list *list;
    grouping_key(key, lookup->by, process, 0);
    HASH_FIND(hh, lookup->lists, key->data, (unsigned)key->size, list);
    return list;
}

struct group_lookup group_lookup_new(const struct report *report)
{
    struct group_lookup lookup = {.by = report->by};
    for (size_t i = 0; i < report->group_count; i++) {
        struct buf key = {0};
        struct group_list *list = find(&lookup, report->groups[i]->process, &key);
        if (list) {
            buf_free(&key);
        } else {
            list = mem_alloc(1, sizeof(*list));
            list->key = key;
            HASH_ADD_KEYPTR(hh, lookup.lists, key.data, (unsigned)key.size, list);
        }
        *MEM_PUSH(list->indexes, list->count) = i;
    }
    return lookup;
}

void group_lookup_clear(struct group_lookup *lookup)
{
    HASH_DRAIN(lookup->lists, list) {
        buf_free(&list->key);
        free(list->indexes);
        free(list);
    }
}

const size_t *group_lookup_find(const struct group_lookup *lookup, const struct process *process,
                                size_t *count)
{
    struct buf key = {0};
    const struct group_list *list = process ? find(lookup, process, &key) : NULL;
    buf_free(&key);
    *count = list ? list->count : 0;
    return list ? list->indexes : NULL;
}

void group_lookup_write(struct buf *out, const struct group_lookup *lookup, const struct process *process,
                        char separator)
{
    size_t count;
    const size_t *indexes = group_lookup_find(lookup, process, &count);
    for (size_t i = 0; i < count; i++) {
        if (i)
            buf_char(out, separator);
        buf_uint(out, indexes[i]);
    }
}
