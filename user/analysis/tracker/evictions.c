#include "analysis/tracker/evictions.h"

#include "base/mem.h"

static uint32_t clamp_trigger(uint32_t raw)
{
    return MIN(raw, EVICTION_TRIGGERS - 1U);
}

static uint32_t latest_active(const struct eviction_state *state)
{
    uint32_t latest = 0;
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        const struct active_trigger *current = &state->triggers[trigger];
        if (current->count &&
            (!state->triggers[latest].count || current->order > state->triggers[latest].order))
            latest = trigger;
    }
    return latest;
}

void eviction_add_time(struct eviction_state *state, uint64_t now_ns, struct eviction_stats *stats)
{
    if (!state->depth || now_ns <= state->counted_until_ns)
        return;
    const uint32_t trigger = latest_active(state);
    const uint64_t elapsed_ns = now_ns - state->counted_until_ns;
    state->counted_until_ns = now_ns;
    state->triggers[trigger].share_ns += elapsed_ns;
    stats[trigger].total_ns += elapsed_ns;
    stats[trigger].max_ns = MAX(stats[trigger].max_ns, state->triggers[trigger].share_ns);
}

/* Returns the trigger whose eviction a restore ends. Of several candidates, it takes the lowest, because the
 * driver restores 1 ms after SVM and USERPTR, but 100 ms or more after the others. If no candidate is active,
 * it still takes an active trigger, because the driver's eviction count has gone down. */
static uint32_t ended_trigger(const struct eviction_state *state, uint32_t candidates)
{
    uint32_t active = 0;
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++)
        active |= state->triggers[trigger].count ? 1U << trigger : 0;
    return (uint32_t)__builtin_ctz(active & candidates ? active & candidates : active);
}

enum eviction_step eviction_step(struct eviction_state *state, const struct record *record,
                                 struct eviction_stats *stats)
{
    const struct eviction *event = &record->eviction;
    if (state->depth ? event->device != state->device : event->restore)
        return EVICTION_NO_EVENT;
    /* This restore ends an eviction that began before tracing. */
    if (event->restore && event->trigger && !(event->trigger & state->seen))
        return EVICTION_NO_EVENT;
    eviction_add_time(state, record->time_ns, stats);
    if (event->restore) {
        state->triggers[ended_trigger(state, event->trigger)].count--;
        return --state->depth ? EVICTION_NO_EVENT : EVICTION_ENDED;
    }
    if (!state->depth)
        *state = (struct eviction_state){.device = event->device,
                                         .seen = state->seen,
                                         .since_ns = record->time_ns,
                                         .counted_until_ns = record->time_ns};
    const uint32_t trigger = clamp_trigger(event->trigger);
    state->seen |= 1U << trigger;
    state->triggers[trigger].count++;
    state->triggers[trigger].order = ++state->last_order;
    state->triggers[trigger].origin = event->origin;
    state->triggers[trigger].time_ns = record->time_ns;
    stats[trigger].count++;
    return state->depth++ ? EVICTION_NESTED : EVICTION_BEGAN;
}

uint32_t eviction_main_trigger(const struct eviction_state *state)
{
    uint32_t largest = 0;
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        const struct active_trigger *current = &state->triggers[trigger];
        if (current->order &&
            (!state->triggers[largest].order || current->share_ns > state->triggers[largest].share_ns))
            largest = trigger;
    }
    return largest;
}

const char *eviction_trigger_name(uint32_t trigger)
{
    static const char *const names[EVICTION_TRIGGERS] = {
        "SVM", "USERPTR", "TTM", "SUSPEND", "CRIU_CHECKPOINT", "CRIU_RESTORE", "OTHER"};
    return names[clamp_trigger(trigger)];
}
