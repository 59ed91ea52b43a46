#include "analysis/tracker/driver_state.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"

/* When calls fail in a row, not each gets a reading of its own. */
#define MAX_READING_AGE_NS (5 * SECOND)
/* A GPU whose reset has not finished after this long is dead, and the next reset is another one. */
#define MAX_RESET_SPREAD_NS (60 * SECOND)

enum {
    MAX_WAITING_CALLS = 256,
    MAX_ACTIVE_RESETS = 256,
};

struct active_reset {
    uint32_t device;
    uint64_t since_ns; /* when the first of its GPUs began */
};

void driver_state_clear(struct driver_state *state)
{
    for (size_t i = 0; i < state->waiting_count; i++)
        call_notes_release(state->waiting[i].notes);
    for (size_t i = 0; i < state->gpu_count; i++)
        gpu_holders_release(state->gpus[i]);
    gpu_holders_release(state->next);
    free(state->waiting);
    free(state->gpus);
    free(state->resets);
    *state = (struct driver_state){0};
}

static struct waiting_messages *find_waiting(const struct driver_state *state, uint32_t tid, uint64_t call_ns)
{
    for (size_t i = 0; i < state->waiting_count; i++) {
        if (state->waiting[i].tid == tid && state->waiting[i].call_ns == call_ns)
            return &state->waiting[i];
    }
    return NULL;
}

static struct waiting_messages take_waiting(struct driver_state *state, struct waiting_messages *waiting)
{
    const struct waiting_messages taken = *waiting;
    memmove(waiting, waiting + 1,
            (size_t)(state->waiting + --state->waiting_count - waiting) * sizeof(*waiting));
    return taken;
}

/* Returns null if too many calls have notes already. */
static struct waiting_messages *get_waiting(struct driver_state *state, const struct record *note,
                                            uint64_t call_ns)
{
    struct waiting_messages *waiting = find_waiting(state, note->tid, call_ns);
    if (!waiting && state->waiting_count == MAX_WAITING_CALLS)
        return NULL;
    if (!waiting) {
        waiting = MEM_PUSH(state->waiting, state->waiting_count);
        *waiting = (struct waiting_messages){
            .tid = note->tid, .call_ns = call_ns, .time_ns = note->time_ns, .notes = call_notes_new()};
    }
    waiting->is_last_try = false;
    return waiting;
}

bool driver_state_keep_message(struct driver_state *state, const struct record *message)
{
    const uint64_t call_ns = message->message.call_ns;
    struct waiting_messages *waiting = call_ns ? get_waiting(state, message, call_ns) : NULL;
    if (waiting)
        call_notes_add_message(&waiting->notes, &message->message);
    return waiting != NULL;
}

/* A filter can drop calls and keep these records. Those of the thread's earlier calls must not fill the list.
 */
static void drop_earlier_insides(struct driver_state *state, const struct record *record)
{
    for (size_t i = state->waiting_count; i--;) {
        struct waiting_messages *waiting = &state->waiting[i];
        if (waiting->tid == record->tid && waiting->call_ns != record->time_ns &&
            !waiting->notes->message_count)
            call_notes_release(take_waiting(state, waiting).notes);
    }
}

void driver_state_keep_inside(struct driver_state *state, const struct record *record)
{
    drop_earlier_insides(state, record);
    struct waiting_messages *waiting = get_waiting(state, record, record->time_ns);
    if (!waiting)
        return;
    call_notes_unshare(&waiting->notes);
    struct call_notes *notes = waiting->notes;
    if (record->type == RECORD_CALL_TIME) {
        notes->has_time = true;
        notes->time = record->call_time;
    } else if (record->type == RECORD_CALL_SITE && notes->site_count < MAX_CALL_SITES) {
        *MEM_PUSH(notes->sites, notes->site_count) = record->site;
    } else if (record->type == RECORD_FAILED_STEP && notes->step_count < MAX_FAILED_STEPS) {
        *MEM_PUSH(notes->steps, notes->step_count) = record->step;
    }
}

static struct gpu_holders **reading_of(const struct driver_state *state, uint32_t gpu_id)
{
    for (size_t i = 0; i < state->gpu_count; i++) {
        if (state->gpus[i]->use.gpu_id == gpu_id)
            return &state->gpus[i];
    }
    return NULL;
}

static struct gpu_holders *holders_for(const struct driver_state *state, const struct record *call)
{
    if (call->type != RECORD_CALL || !abi_ran_out_on_gpu(&call->call.snapshot))
        return NULL;
    struct gpu_holders *const *reading = reading_of(state, abi_gpu_of(&call->call.snapshot));
    return reading && (*reading)->time_ns + MAX_READING_AGE_NS >= call->time_ns ? *reading : NULL;
}

struct call_notes *driver_state_take_notes(struct driver_state *state, const struct record *call)
{
    const bool is_pending = call->type == RECORD_PENDING;
    if (!is_pending && !record_traits[call->type].result_offset)
        return NULL;
    struct waiting_messages *waiting = find_waiting(state, call->tid, call->time_ns);
    if (waiting && is_pending) {
        waiting->is_pending = true;
        return call_notes_hold(waiting->notes);
    }
    struct gpu_holders *holders = holders_for(state, call);
    if (!waiting && !holders)
        return NULL;
    struct call_notes *notes = waiting ? take_waiting(state, waiting).notes : call_notes_new();
    call_notes_unshare(&notes);
    notes->holders = gpu_holders_hold(holders);
    return notes;
}

bool driver_state_take_unclaimed(struct driver_state *state, bool is_end, struct waiting_messages *unclaimed)
{
    for (size_t i = 0; i < state->waiting_count; i++) {
        struct waiting_messages *waiting = &state->waiting[i];
        if (!waiting->is_pending && (waiting->is_last_try || is_end)) {
            *unclaimed = take_waiting(state, waiting);
            return true;
        }
    }
    return false;
}

void driver_state_end_tick(struct driver_state *state)
{
    for (size_t i = 0; i < state->waiting_count; i++) {
        state->waiting[i].is_last_try = true;
        state->waiting[i].is_pending = false;
    }
    gpu_holders_release(state->next);
    state->next = NULL;
}

void driver_state_add_holder(struct driver_state *state, const struct holder *holder)
{
    if (!state->next)
        state->next = gpu_holders_new();
    gpu_holders_add(state->next, holder);
}

struct gpu_holders *driver_state_add_use(struct driver_state *state, const struct record *use)
{
    struct gpu_holders *holders = state->next ? state->next : gpu_holders_new();
    state->next = NULL;
    if (!capture_info_gpu(use->source, use->gpu_use.gpu_id)) {
        gpu_holders_release(holders);
        return NULL;
    }
    holders->time_ns = use->time_ns;
    holders->use = use->gpu_use;
    struct gpu_holders **reading = reading_of(state, use->gpu_use.gpu_id);
    if (!reading)
        reading = MEM_PUSH(state->gpus, state->gpu_count);
    gpu_holders_release(*reading);
    return *reading = holders;
}

bool driver_state_add_reset(struct driver_state *state, const struct record *reset, uint64_t *took_ns)
{
    const uint64_t now_ns = reset->time_ns;
    uint64_t since_ns = state->reset_ns = now_ns;
    for (size_t i = state->reset_count; i--;) {
        if (state->resets[i].device == reset->reset.device) {
            since_ns = reset->reset.is_done ? MIN(state->resets[i].since_ns, now_ns) : now_ns;
            state->resets[i] = state->resets[--state->reset_count];
        }
    }
    bool has_peer = false;
    for (size_t i = 0; i < state->reset_count && !has_peer; i++) {
        const uint64_t peer_ns = state->resets[i].since_ns;
        has_peer = reset->reset.is_done ? peer_ns == since_ns : now_ns - peer_ns < MAX_RESET_SPREAD_NS;
        since_ns = has_peer ? peer_ns : since_ns;
    }
    if (!reset->reset.is_done && state->reset_count < MAX_ACTIVE_RESETS)
        *MEM_PUSH(state->resets, state->reset_count) = (struct active_reset){reset->reset.device, since_ns};
    *took_ns = reset->reset.is_done ? now_ns - since_ns : 0;
    return !has_peer;
}
