#include "recording/read/dictionary.h"

#include "base/hash.h"
#include "base/mem.h"
#include "recording/format.h"
#include "recording/schema.h"
#include <stdlib.h>

enum {
    /* This is enough for about 100,000 live processes. */
    MAX_PROCESS_BYTES = 48 << 20,
    /* When the stacks take more than this, those that no view references are freed. */
    STACK_CACHE_BYTES = 4 << 20,
};

struct dictionary_entry {
    struct process_ref ref; /* must be first: dictionary_forget casts it to the entry */
    struct process *process;
    uint64_t id;
    size_t bytes;
    UT_hash_handle hh;
    struct dictionary_entry *next_forgotten;
};

struct shared_stack {
    struct stack *stack;
    size_t bytes;
    UT_hash_handle hh;
    uint8_t description[];
};

struct dictionary {
    struct dictionary_entry *entries;
    struct dictionary_entry *forgotten;
    size_t process_bytes;
    struct process_ref **refs;
    size_t ref_count;
    struct shared_stack *shared;
    size_t stack_bytes;
    size_t held_stack_bytes;
    struct stack **stacks;
    size_t stack_count;
};

struct dictionary *dictionary_new(void)
{
    return mem_alloc(1, sizeof(struct dictionary));
}

static void release_stacks(struct dictionary *dictionary, bool all)
{
    HASH_DRAIN(dictionary->shared, shared) {
        if (!all && shared->stack->references > 1) {
            const unsigned size = shared->hh.keylen;
            HASH_ADD(hh, dictionary->shared, description, size, shared);
            continue;
        }
        dictionary->stack_bytes -= shared->bytes;
        stack_release(shared->stack);
        free(shared);
    }
    dictionary->held_stack_bytes = dictionary->stack_bytes;
}

void dictionary_free(struct dictionary *dictionary)
{
    while (dictionary->entries)
        dictionary_forget(dictionary, &dictionary->entries->ref);
    dictionary_next_block(dictionary);
    release_stacks(dictionary, true);
    free(dictionary);
}

void dictionary_next_block(struct dictionary *dictionary)
{
    while (dictionary->forgotten) {
        struct dictionary_entry *entry = dictionary->forgotten;
        dictionary->forgotten = entry->next_forgotten;
        dictionary->process_bytes -= entry->bytes;
        process_release(entry->process);
        free(entry);
    }
    if (dictionary->stack_bytes > STACK_CACHE_BYTES + 2 * dictionary->held_stack_bytes)
        release_stacks(dictionary, false);
    free(dictionary->refs);
    free(dictionary->stacks);
    dictionary->refs = NULL;
    dictionary->stacks = NULL;
    dictionary->ref_count = dictionary->stack_count = 0;
}

void dictionary_add_process(struct dictionary *dictionary, struct cursor *in,
                            const struct capture_info *source)
{
    const size_t bytes =
        sizeof(struct dictionary_entry) + sizeof(struct process) + (size_t)(in->end - in->at);
    const uint64_t id = varint_get(in, UINT64_MAX);
    struct dictionary_entry *entry;
    HASH_FIND(hh, dictionary->entries, &id, sizeof(id), entry);
    if (dictionary->process_bytes - (entry ? entry->bytes : 0) + bytes > MAX_PROCESS_BYTES) {
        in->bad = true;
        return;
    }
    if (!entry) {
        entry = mem_alloc(1, sizeof(*entry));
        entry->ref.process = entry->process = process_new(source);
        entry->id = id;
        HASH_ADD(hh, dictionary->entries, id, sizeof(id), entry);
    }
    dictionary->process_bytes += bytes - entry->bytes;
    entry->bytes = bytes;
    schema_get_process(in, entry->process);
    *MEM_PUSH(dictionary->refs, dictionary->ref_count) = &entry->ref;
}

void dictionary_add_stack(struct dictionary *dictionary, struct cursor *in)
{
    const uint8_t *description = in->at;
    const unsigned size = (unsigned)(in->end - in->at);
    if (dictionary->stack_count == FORMAT_MAX_STACKS) {
        in->bad = true;
        return;
    }
    struct shared_stack *shared;
    HASH_FIND(hh, dictionary->shared, description, size, shared);
    if (!shared) {
        struct stack *stack = schema_get_stack(in);
        if (!stack)
            return;
        shared = mem_alloc(1, sizeof(*shared) + size);
        shared->stack = stack;
        shared->bytes = sizeof(*shared) + 2 * (size + stack->count * sizeof(struct frame));
        memcpy(shared->description, description, size);
        HASH_ADD(hh, dictionary->shared, description, size, shared);
        dictionary->stack_bytes += shared->bytes;
    }
    *MEM_PUSH(dictionary->stacks, dictionary->stack_count) = shared->stack;
}

struct process_ref *dictionary_process(const struct dictionary *dictionary, uint64_t number)
{
    return number - 1 < dictionary->ref_count ? dictionary->refs[number - 1] : NULL;
}

struct stack *dictionary_stack(const struct dictionary *dictionary, uint64_t number)
{
    return number - 1 < dictionary->stack_count ? dictionary->stacks[number - 1] : NULL;
}

void dictionary_forget(struct dictionary *dictionary, struct process_ref *ref)
{
    struct dictionary_entry *entry = (struct dictionary_entry *)ref;
    HASH_DEL(dictionary->entries, entry);
    ref->process = NULL;
    entry->next_forgotten = dictionary->forgotten;
    dictionary->forgotten = entry;
}
