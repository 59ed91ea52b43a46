#include "views/threads/threads_writers.h"

#include "analysis/sentences/hang_text.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format/calls.h"
#include "format/frames.h"
#include "format/hang_json.h"
#include "format/losses.h"
#include "format/names.h"
#include "format/report/findings_text.h"
#include "views/threads/places.h"
#include "views/threads/queue_lines.h"

enum {
    MAX_THREADS_PER_ACTIVITY = 20,
};

static void add_place(struct buf *out, const struct record *place)
{
    struct buf text = {0};
    if (place->stack) {
        hang_text_sleep(&text, place->stack);
    } else {
        buf_str(&text, "no kernel stack: ");
        text_safe(&text, place->reason);
    }
    text_wrap(out, buf_text(&text), 4, STYLE_WIDTH);
    buf_free(&text);
}

static void add_user_stack(struct buf *out, const struct record *sample, const struct style *style)
{
    frames_text(out, sample->stack, 8, style->all);
    if (!sample->stack) {
        buf_str(out, "    no user stack: ");
        text_safe(out, sample->reason);
        buf_char(out, '\n');
    }
}

static void add_row(struct buf *out, const struct thread_row *row, const struct style *style)
{
    buf_printf(out, "  thread %u", row->tid);
    if (row->state) {
        buf_str(out, " (");
        text_safe(out, row->state->thread.name);
        buf_char(out, ')');
    }
    if (row->role == ROLE_RUNTIME)
        buf_str(out, ", a listener of the runtime,");
    const unsigned percent = row->state ? (unsigned)thread_cpu_percent(row->state) : 0;
    if (row->activity == ACTIVITY_IN_CALL) {
        buf_printf(out, " has been in this call for %s%s:\n    %s ",
                   row->call->call.began_earlier ? "at least " : "", AS_TIME(row->call->duration_ns),
                   calls_name(row->call));
        calls_fields_text(out, row->call, FIELDS_DECODED);
    } else if (row->activity == ACTIVITY_SPINNING) {
        buf_printf(out, " uses %u%% of a CPU and makes no KFD calls", percent);
        if (!row->user_stack)
            buf_str(out, ": --stack shows where");
    } else if (row->activity == ACTIVITY_CALLING) {
        buf_printf(out, " uses %u%% of a CPU and makes KFD calls that return: `kfdprof -p %u` shows them",
                   percent, row->process->pid);
    } else if (row->activity == ACTIVITY_BLOCKED && row->state && row->state->thread.state == 'D') {
        buf_str(out, " is blocked in the kernel, in no KFD ioctl");
        if (!row->place)
            buf_printf(out, ": `sudo cat /proc/%u/stack` shows where", row->tid);
    } else {
        buf_str(out, row->activity == ACTIVITY_BLOCKED ? " is stopped" : " is idle");
    }
    buf_char(out, '\n');
    if (row->place && row->activity != ACTIVITY_SPINNING && row->activity != ACTIVITY_CALLING)
        add_place(out, row->place);
    if (row->user_stack)
        add_user_stack(out, row->user_stack, style);
}

static void add_activities(struct buf *out, const struct thread_row *rows, size_t count,
                           const struct style *style)
{
    static const char *const descriptions[] = {"in calls", "spinning", "making calls", "blocked or stopped",
                                               "idle"};
    for (size_t first = 0, end; first < count; first = end) {
        const enum activity activity = rows[first].activity;
        const bool is_idle = activity == ACTIVITY_IDLE;
        size_t shown = 0;
        for (end = first; end < count && rows[end].activity == activity; end++) {
            /* A rank that hangs often sleeps outside KFD, on a lock or a socket. */
            const bool is_main = rows[end].user_stack && rows[end].tid == rows[end].process->pid;
            if (style->all || (shown < MAX_THREADS_PER_ACTIVITY &&
                               (!is_idle || is_main || thread_is_in_user_code(&rows[end])))) {
                add_row(out, &rows[end], style);
                shown++;
            }
        }
        if (shown < end - first)
            buf_printf(out, "  %s %s%s\n", AS_COUNTED(end - first - shown, shown ? "more thread" : "thread"),
                       descriptions[activity], is_idle ? ", outside KFD" : "; --all shows them");
    }
}

static void add_listeners(struct buf *out, const struct thread_row *rows, size_t count,
                          const struct style *style)
{
    if (!count)
        return;
    struct buf text = {0};
    buf_printf(&text, "The runtime's own listeners, which always wait: thread%s", count > 1 ? "s" : "");
    for (size_t i = 0; i < count; i++)
        buf_printf(&text, "%s %u", i ? "," : "", rows[i].tid);
    style_set(out, style, ATTR_DIM);
    text_wrap(out, buf_text(&text), 2, STYLE_WIDTH);
    style_set(out, style, ATTR_NORMAL);
    for (size_t i = 0; style->all && i < count; i++)
        add_row(out, &rows[i], style);
    buf_free(&text);
}

static void add_process(struct buf *out, const struct thread_row *rows, size_t count,
                        const struct style *style)
{
    struct thread_row *listeners = mem_alloc(count, sizeof(*listeners));
    struct thread_row *others = mem_alloc(count, sizeof(*others));
    size_t listener_count = 0;
    size_t other_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (thread_is_listening(&rows[i]))
            listeners[listener_count++] = rows[i];
        else
            others[other_count++] = rows[i];
    }
    add_activities(out, others, other_count, style);
    add_listeners(out, listeners, listener_count, style);
    free(listeners);
    free(others);
}

void threads_text(struct buf *out, const struct thread_listing *listing, const struct style *style,
                  bool with_host)
{
    struct style with_notes = *style;
    with_notes.notes = true;
    findings_text(out, &listing->findings, with_host, &with_notes);
    places_text(out, listing, style, with_host);
    for (size_t i = 0; i < listing->count; i++) {
        const struct process_threads *item = &listing->processes[i];
        buf_str(out, i ? "\n" : "");
        style_set(out, style, ATTR_BOLD);
        names_process(out, item->process, with_host);
        style_set(out, style, ATTR_NORMAL);
        names_labels(out, ": ", item->process);
        buf_char(out, '\n');
        add_process(out, item->rows, item->count, style);
        if (item->queues)
            queue_lines(out, item->queues, style);
    }
}

static void add_thread(struct buf *out, const struct thread_row *row)
{
    static const char *const activities[] = {"in_call", "spinning", "calling", "blocked", "idle"};
    json_object(out, NULL);
    json_uint(out, "tid", row->tid);
    json_text(out, "activity", activities[row->activity]);
    json_text(out, "role", role_name(row->role));
    if (row->state) {
        json_string(out, "name", row->state->thread.name);
        json_string(out, "state", (const char[]){row->state->thread.state, '\0'});
        json_uint(out, "cpu_ns", row->state->thread.cpu_ns);
        json_uint(out, "watched_ns", row->state->duration_ns);
    }
    calls_object(out, "call", row->call);
    hang_json_kernel_stack(out, row->place);
    if (row->user_stack && !row->user_stack->stack)
        json_string(out, "stack_unknown", row->user_stack->reason);
    frames_json(out, row->user_stack ? row->user_stack->stack : NULL);
    json_object_end(out);
}

void threads_json(struct buf *out, const struct thread_listing *listing, const struct losses *lost)
{
    json_object(out, NULL);
    losses_json(out, lost);
    json_array(out, "processes");
    for (size_t i = 0; i < listing->count; i++) {
        const struct process_threads *item = &listing->processes[i];
        json_object(out, NULL);
        names_process_json(out, item->process);
        json_array(out, "threads");
        for (size_t j = 0; j < item->count; j++)
            add_thread(out, &item->rows[j]);
        json_array_end(out);
        if (item->queues)
            hang_json_queues(out, item->queues);
        else
            json_null(out, "queues");
        json_object_end(out);
    }
    json_array_end(out);
    places_json(out, listing);
    json_array(out, "findings");
    for (size_t i = 0; i < listing->findings.count; i++)
        finding_json(out, &listing->findings.items[i]);
    json_array_end(out);
    json_object_end(out);
    buf_char(out, '\n');
}
