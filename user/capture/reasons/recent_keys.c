#include "capture/reasons/recent_keys.h"

#include "base/units.h"

bool recent_keys_add(struct recent_keys *recent, uint64_t key, uint64_t time_ns)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    struct recent_key *slot = &recent->slots[key * golden_ratio >> (64 - RECENT_KEY_BITS)];
    if (slot->key == key && time_ns < slot->time_ns + SECOND)
        return false;
    *slot = (struct recent_key){key, time_ns};
    return true;
}
