#include "analysis/tracker/hang_samples.h"

#include "abi/layout.gen.h"
#include "analysis/tracker/roles.h"
#include "base/mem.h"

static void clear_current(struct hang_samples *samples)
{
    record_list_clear(&samples->queues);
    record_list_clear(&samples->stacks);
    record_free(samples->wait);
    samples->wait = NULL;
}

void hang_samples_clear(struct hang_samples *samples)
{
    clear_current(samples);
    record_list_clear(&samples->next);
}

static int compare_threads(const void *left, const void *right)
{
    const struct record *a = *(const struct record *const *)left;
    const struct record *b = *(const struct record *const *)right;
    return a->tid != b->tid ? ORDER(a->tid, b->tid) : ORDER(a->type, b->type);
}

void hang_samples_advance(struct hang_samples *samples)
{
    clear_current(samples);
    for (size_t i = 0; i < samples->next.count; i++) {
        struct record *record = samples->next.items[i];
        struct record_list *list = record->type == RECORD_QUEUE ? &samples->queues : &samples->stacks;
        *MEM_PUSH(list->items, list->count) = record;
    }
    free(samples->next.items);
    samples->next = (struct record_list){0};
    mem_sort(samples->stacks.items, samples->stacks.count, sizeof(struct record *), compare_threads);
}

/* A wait whose arguments are unknown may be a listener's. */
void hang_samples_add_pending(struct hang_samples *samples, const struct record *call)
{
    const struct snapshot *snapshot = &call->call.snapshot;
    if (!samples->queues.count || CMD_NR(snapshot->cmd) != ABI_NR_WAIT_EVENTS || !snapshot->in_size ||
        role_of_call(call) == ROLE_RUNTIME ||
        (samples->wait && record_compare_longest(samples->wait, call) <= 0))
        return;
    record_free(samples->wait);
    samples->wait = record_copy(call);
}

struct queue_counts hang_samples_count(const struct hang_samples *samples)
{
    struct queue_counts counts = {0};
    uint64_t idle_ns = UINT64_MAX;
    bool is_used = false;
    for (size_t i = 0; i < samples->queues.count; i++) {
        const struct record *sample = samples->queues.items[i];
        counts.by_state[sample->queue.state]++;
        is_used |= sample->queue.write_index > 0;
        idle_ns = MIN(idle_ns, sample->queue.state == QUEUE_IDLE ? sample->duration_ns : 0);
        if (sample->queue.state == QUEUE_STUCK &&
            (!counts.longest_stuck || sample->duration_ns > counts.longest_stuck->duration_ns))
            counts.longest_stuck = sample;
    }
    counts.all_idle_ns = is_used ? idle_ns : 0;
    return counts;
}

const struct record *hang_samples_stack_of(const struct hang_samples *samples, uint32_t tid,
                                           enum record_type type)
{
    const struct record *key = &(struct record){.type = type, .tid = tid};
    struct record *const *found = samples->stacks.count
                                      ? bsearch(&key, samples->stacks.items, samples->stacks.count,
                                                sizeof(struct record *), compare_threads)
                                      : NULL;
    return found ? *found : NULL;
}
