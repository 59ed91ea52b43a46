#include "analysis/findings/repeats.h"

#include "abi/layout.gen.h"
#include "abi/read.h"
#include "base/units.h"
#include "record/record_copy.h"

/* A wait that slept for longer than this is not part of a spin. */
#define MAX_SPIN_NS (500 * MICROSECOND)

void repeats_clear(struct repeats *repeats)
{
    record_free(repeats->example);
    *repeats = (struct repeats){0};
}

void repeats_add(struct repeats *repeats, const struct record *wait)
{
    /* One sample a millisecond is enough, whether the probes sent every wait or only some. */
    if (wait->duration_ns > MAX_SPIN_NS || wait->time_ns < repeats->next_ns)
        return;
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t digest = (wait->tid + UINT64_C(1)) * multiplier;
    struct abi_pairs events;
    struct abi_event event;
    abi_pairs_open(&events, &wait->call.snapshot, ABI_WAIT_EVENTS_events_ptr);
    /* ROCm begins each wait at age 1, so only the age that the driver returns shows progress. */
    while (abi_wait_next_event(&events, &event))
        digest =
            (((digest + event.id) * multiplier + event.age) * multiplier + event.returned_age) * multiplier;
    bool seen = false;
    for (size_t i = 0; i < REPEATS_MAX_DIGESTS; i++)
        seen |= repeats->digests[i] == digest;
    if (!seen)
        repeats->digests[(repeats->samples - repeats->repeated) % REPEATS_MAX_DIGESTS] = digest;
    else if (!repeats->repeated++)
        repeats->example = record_copy(wait);
    repeats->samples++;
    repeats->next_ns = wait->time_ns + MILLISECOND;
}
