#include "recording/read/fact_store.h"

#include "base/hash.h"
#include "base/mem.h"
#include "recording/format.h"
#include "recording/schema.h"

enum {
    MAX_BYTES = 32 << 20,
    /* When the lists take more than this, those that nothing references are freed. */
    CACHE_BYTES = 1 << 20,
};

struct stored_facts {
    struct facts *facts;
    size_t bytes;
    UT_hash_handle hh;
    uint8_t description[];
};

static void release_lists(struct fact_store *store, bool all)
{
    HASH_DRAIN(store->stored, stored) {
        if (!all && stored->facts->references > 1) {
            const unsigned size = stored->hh.keylen;
            HASH_ADD(hh, store->stored, description, size, stored);
            continue;
        }
        store->bytes -= stored->bytes;
        facts_release(stored->facts);
        free(stored);
    }
    store->held_bytes = store->bytes;
}

void fact_store_clear(struct fact_store *store)
{
    fact_store_next_block(store);
    release_lists(store, true);
}

void fact_store_next_block(struct fact_store *store)
{
    if (store->bytes > CACHE_BYTES + store->held_bytes)
        release_lists(store, false);
    free(store->numbered);
    store->numbered = NULL;
    store->count = 0;
}

void fact_store_add(struct fact_store *store, struct cursor *in)
{
    const uint8_t *description = in->at;
    const unsigned size = (unsigned)(in->end - in->at);
    if (store->count == FORMAT_MAX_FACT_LISTS) {
        in->bad = true;
        return;
    }
    struct stored_facts *stored;
    HASH_FIND(hh, store->stored, description, size, stored);
    if (!stored && store->bytes < MAX_BYTES) {
        struct facts *facts = schema_get_facts(in);
        if (!facts)
            return;
        stored = mem_alloc(1, sizeof(*stored) + size);
        stored->facts = facts;
        stored->bytes = sizeof(*stored) + 2 * (size + (facts->count + 1) * sizeof(struct fact));
        memcpy(stored->description, description, size);
        HASH_ADD(hh, store->stored, description, size, stored);
        store->bytes += stored->bytes;
    }
    *MEM_PUSH(store->numbered, store->count) = stored ? stored->facts : NULL;
}

struct facts *fact_store_get(const struct fact_store *store, struct cursor *in)
{
    const uint64_t number = varint_get(in, store->count);
    return number ? store->numbered[number - 1] : NULL;
}
