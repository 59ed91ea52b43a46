#include "views/folded/folded.h"

#include "base/hash.h"
#include "base/mem.h"

static struct folded_entry *find(const struct folded *folded, const struct folded_key *key)
{
    struct folded_entry *entry;
    HASH_FIND(hh, folded->entries, key, sizeof(*key), entry);
    return entry;
}

static void add(struct folded *folded, const struct record *record, enum thread_role role, uint32_t nr,
                uint64_t ns)
{
    struct folded_key key;
    memset(&key, 0, sizeof(key));
    key.stack = record->stack;
    key.nr = nr;
    key.role = role;
    memcpy(key.comm, record->process->comm, strnlen(record->process->comm, sizeof(key.comm) - 1));
    struct folded_entry *entry = find(folded, &key);
    if (!entry && HASH_COUNT(folded->entries) >= FOLDED_MAX_ENTRIES) {
        key = (struct folded_key){.nr = nr, .role = role, .comm = "other"};
        entry = find(folded, &key);
    }
    if (!entry) {
        entry = mem_alloc(1, sizeof(*entry));
        entry->key = key;
        stack_hold(key.stack);
        HASH_ADD(hh, folded->entries, key, sizeof(key), entry);
    }
    entry->total_ns += ns;
}

void folded_add(struct folded *folded, const struct record *record, enum thread_role role)
{
    if (record->type == RECORD_CALL)
        add(folded, record, role, CMD_NR(record->call.snapshot.cmd), record->duration_ns);
    else if (record->type == RECORD_TALLY)
        add(folded, record, role, CMD_NR(record->tally.nr), record->tally.total_ns);
}

void folded_clear(struct folded *folded)
{
    HASH_DRAIN(folded->entries, entry) {
        stack_release(entry->key.stack);
        free(entry);
    }
}
