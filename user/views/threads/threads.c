#include "views/threads/threads.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/findings/rules.h"
#include "base/mem.h"

/* A little less than the time for which the view watches by default. */
#define MIN_HANG_NS (300 * MILLISECOND)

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
static enum thread_role role_of(const struct tracked_process *tracked, const struct thread_row *row)
{
    if (row->call && role_of_call(row->call) == ROLE_RUNTIME)
        return ROLE_RUNTIME;
    return tracked ? listeners_role_of(&tracked->listeners, row->tid) : ROLE_APPLICATION;
}

bool thread_is_listening(const struct thread_row *row)
{
    return row->activity == ACTIVITY_IN_CALL && role_of_call(row->call) == ROLE_RUNTIME;
}

const struct frame *next_own_frame(const struct stack *stack, size_t *index)
{
    while (*index < stack->count) {
        const struct frame *frame = &stack->frames[(*index)++];
        if (!frame->is_library || frame->language == LANGUAGE_PYTHON)
            return frame;
    }
    return NULL;
}

bool thread_is_in_user_code(const struct thread_row *row)
{
    size_t index = 0;
    return row->user_stack && row->user_stack->stack && next_own_frame(row->user_stack->stack, &index);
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

static struct thread_row *make_rows(const struct tracker *tracker, size_t *count)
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
        const struct tracked_process *tracked = tracker_find(tracker, row->process);
        row->role = role_of(tracked, row);
        row->place = tracked ? hang_samples_stack_of(&tracked->hang, row->tid, RECORD_KERNEL_STACK) : NULL;
        row->user_stack = tracked ? hang_samples_stack_of(&tracked->hang, row->tid, RECORD_USER_STACK) : NULL;
    }
    free(items);
    mem_sort(rows, *count, sizeof(*rows), compare_rows);
    return rows;
}

static void add_process(struct thread_listing *listing, const struct tracker *tracker,
                        const struct process *process, const struct thread_row *rows, size_t count)
{
    const struct tracked_process *tracked = tracker_find(tracker, process);
    struct record_list calls = {0};
    for (size_t i = 0; i < count; i++) {
        if (rows[i].call)
            record_list_add(&calls, rows[i].call);
    }
    /* "other" stands for many processes. */
    if (tracked && process->pid)
        rules_of_stuck_calls(&listing->findings, tracked, &calls);
    record_list_clear(&calls);
    const bool has_queues = tracked && (process->source->features & CAPTURES_HANGS);
    *MEM_PUSH(listing->processes, listing->count) =
        (struct process_threads){process, rows, count, has_queues ? &tracked->hang.queues : NULL};
}

static int compare_processes(const void *a, const void *b)
{
    return process_compare(((const struct process_threads *)a)->process,
                           ((const struct process_threads *)b)->process);
}

struct thread_listing threads_list(const struct tracker *tracker)
{
    size_t count;
    struct thread_listing listing = {.rows = make_rows(tracker, &count)};
    const struct thread_row *rows = listing.rows;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && process_compare(rows[end].process, rows[first].process) == 0)
            end++;
        add_process(&listing, tracker, rows[first].process, rows + first, end - first);
    }
    /* Before its end, a recording knows only the threads that are in a call. */
    const size_t with_threads = listing.count;
    for (const struct tracked_process *tracked = tracker->processes; tracked; tracked = tracked->hh.next) {
        if (!tracked->is_selected || !tracked->hang.queues.count || ledger_totals(tracked->ledger)->exited)
            continue;
        rules_of_queues(&listing.findings, tracked, MIN_HANG_NS);
        const struct process_threads key = {.process = tracked->process};
        if (!with_threads || !bsearch(&key, listing.processes, with_threads, sizeof(key), compare_processes))
            add_process(&listing, tracker, tracked->process, rows, 0);
    }
    mem_sort(listing.processes, listing.count, sizeof(*listing.processes), compare_processes);
    findings_sort(&listing.findings);
    return listing;
}

void thread_listing_free(struct thread_listing *listing)
{
    findings_clear(&listing->findings);
    free(listing->processes);
    free(listing->rows);
}
