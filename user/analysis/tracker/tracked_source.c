#include "analysis/tracker/tracked_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

void tracked_source_free(struct tracked_source *source)
{
    record_list_clear(&source->in_progress);
    record_list_clear(&source->threads);
    record_list_clear(&source->next_set);
    driver_state_clear(&source->driver);
    free(source);
}

bool tracked_source_take_set(struct tracked_source *source, const struct record *tick)
{
    /* The END of a truncated recording has no set of its own, so the last tick's set stays current. */
    if (tick->type == RECORD_END && !source->next_set.count && tick->time_ns <= source->now_ns)
        return false;
    record_list_clear(&source->in_progress);
    record_list_clear(&source->threads);
    for (size_t i = 0; i < source->next_set.count; i++) {
        struct record *record = source->next_set.items[i];
        struct record_list *list = record->type == RECORD_PENDING ? &source->in_progress : &source->threads;
        *MEM_PUSH(list->items, list->count) = record;
    }
    free(source->next_set.items);
    source->next_set = (struct record_list){0};
    return true;
}

static void drop_call(struct record_list *calls, size_t index)
{
    record_free(calls->items[index]);
    memmove(calls->items + index, calls->items + index + 1, (--calls->count - index) * sizeof(*calls->items));
}

void tracked_source_age_calls(struct tracked_source *source, uint64_t time_ns)
{
    for (size_t i = source->in_progress.count; i--;) {
        struct record *call = source->in_progress.items[i];
        if (call->time_ns < time_ns)
            call->duration_ns = time_ns - call->time_ns;
        else
            drop_call(&source->in_progress, i);
    }
}

void tracked_source_note_return(struct tracked_source *source, const struct record *call)
{
    for (size_t i = 0; call->time_ns <= source->now_ns && i < source->in_progress.count; i++) {
        const struct record *pending = source->in_progress.items[i];
        if (pending->tid == call->tid && pending->process == call->process) {
            drop_call(&source->in_progress, i);
            return;
        }
    }
}
