#include "analysis/evictions.h"

#include "base/mem.h"

enum eviction_step eviction_step(struct eviction_state *state, const struct record *record)
{
    const struct eviction *event = &record->eviction;
    if (state->depth ? event->device != state->device : event->restore)
        return EVICTION_NOTHING;
    if (event->restore)
        return --state->depth ? EVICTION_NOTHING : EVICTION_ENDED;
    if (state->depth++)
        return EVICTION_NESTED;
    state->device = event->device;
    state->trigger = eviction_trigger(event->trigger);
    state->since_ns = record->time_ns;
    return EVICTION_BEGAN;
}

uint32_t eviction_trigger(uint32_t raw)
{
    return MIN(raw, EVICTION_TRIGGERS - 1U);
}

const char *eviction_trigger_name(uint32_t trigger)
{
    static const char *const names[EVICTION_TRIGGERS] = {
        "SVM", "USERPTR", "TTM", "SUSPEND", "CRIU_CHECKPOINT", "CRIU_RESTORE", "OTHER"};
    return names[eviction_trigger(trigger)];
}
