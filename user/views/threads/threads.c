#include "views/threads/threads.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

enum {
    /* On an overloaded machine, a spinning thread gets much less than a whole CPU. */
    SPINNING_PERCENT = 20,
};

uint64_t thread_cpu_percent(const struct record *state)
{
    const uint64_t percent =
        state->duration_ns >= 100 ? state->thread.cpu_ns / (state->duration_ns / 100) : 0;
    return MIN(percent, 100);
}

static enum activity activity_of(const struct thread_row *row)
{
    const bool busy = row->state && thread_cpu_percent(row->state) >= SPINNING_PERCENT;
    /* A thread that makes calls constantly is often sampled during one, but is not blocked in it. */
    if (row->call &&
        (!busy || row->call->call.began_earlier || row->call->duration_ns >= row->state->duration_ns / 2))
        return ACTIVITY_IN_CALL;
    if (!row->state)
        return ACTIVITY_IDLE;
    if (row->state->thread.called)
        return ACTIVITY_CALLING;
    if (busy)
        return ACTIVITY_SPINNING;
    return row->state->thread.state && strchr("DTt", row->state->thread.state) ? ACTIVITY_BLOCKED
                                                                               : ACTIVITY_IDLE;
}

/* A listener that is between two waits is known from its earlier ones. */
static enum thread_role role_of(const struct tracker *tracker, const struct thread_row *row)
{
    if (row->call && role_of_call(row->call) == ROLE_RUNTIME)
        return ROLE_RUNTIME;
    const struct tracked_process *tracked = tracker_find(tracker, row->process);
    return tracked ? listeners_role_of(&tracked->listeners, row->tid) : ROLE_APPLICATION;
}

bool thread_is_listening(const struct thread_row *row)
{
    return row->activity == ACTIVITY_IN_CALL && role_of_call(row->call) == ROLE_RUNTIME;
}

static int compare_records(const void *left, const void *right)
{
    const struct record *a = *(const struct record *const *)left;
    const struct record *b = *(const struct record *const *)right;
    const int order = process_compare(a->process, b->process);
    return order ? order : ORDER(a->tid, b->tid);
}

static int compare_rows(const void *left, const void *right)
{
    const struct thread_row *a = left;
    const struct thread_row *b = right;
    const int order = process_compare(a->process, b->process);
    if (order || a->activity != b->activity)
        return order ? order : ORDER(a->activity, b->activity);
    return ORDER(a->tid, b->tid);
}

struct thread_row *threads_rows(const struct tracker *tracker, size_t *count)
{
    const struct record **items = NULL;
    size_t item_count = 0;
    for (size_t i = 0; i < tracker->source_count; i++) {
        const struct tracked_source *source = tracker->sources[i];
        for (size_t j = 0; j < source->in_progress.count; j++)
            *MEM_PUSH(items, item_count) = source->in_progress.items[j];
        for (size_t j = 0; j < source->threads.count; j++)
            *MEM_PUSH(items, item_count) = source->threads.items[j];
    }
    mem_sort(items, item_count, sizeof(*items), compare_records);
    struct thread_row *rows = mem_alloc(item_count, sizeof(*rows));
    *count = 0;
    for (size_t i = 0; i < item_count; i++) {
        if (!i || compare_records(&items[i - 1], &items[i]))
            rows[(*count)++] = (struct thread_row){.process = items[i]->process, .tid = items[i]->tid};
        struct thread_row *row = &rows[*count - 1];
        *(items[i]->type == RECORD_PENDING ? &row->call : &row->state) = items[i];
        row->activity = activity_of(row);
        row->role = role_of(tracker, row);
    }
    free(items);
    mem_sort(rows, *count, sizeof(*rows), compare_rows);
    return rows;
}
