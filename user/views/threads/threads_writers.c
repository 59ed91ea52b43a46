#include "views/threads/threads_writers.h"

#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format/calls.h"
#include "format/losses.h"
#include "format/names.h"

enum {
    MAX_THREADS_PER_ACTIVITY = 20,
};

static size_t process_end(const struct thread_row *rows, size_t first, size_t count)
{
    size_t end = first;
    while (end < count && process_compare(rows[end].process, rows[first].process) == 0)
        end++;
    return end;
}

static void add_row(struct buf *out, const struct thread_row *row)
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
        buf_printf(out, " uses %u%% of a CPU and makes no KFD calls: `perf top -t %u` shows its loop",
                   percent, row->tid);
    } else if (row->activity == ACTIVITY_CALLING) {
        buf_printf(out, " uses %u%% of a CPU and makes KFD calls that return: `kfdprof -p %u` shows them",
                   percent, row->process->pid);
    } else if (row->activity == ACTIVITY_BLOCKED && row->state && row->state->thread.state == 'D') {
        buf_printf(out, " is blocked in the kernel, in no KFD ioctl: `sudo cat /proc/%u/stack` shows where",
                   row->tid);
    } else {
        buf_str(out, row->activity == ACTIVITY_BLOCKED ? " is stopped" : " is idle");
    }
    buf_char(out, '\n');
}

static void add_activities(struct buf *out, const struct thread_row *rows, size_t count,
                           const struct style *style)
{
    static const char *const descriptions[] = {"in calls", "spinning", "making calls", "blocked or stopped",
                                               "idle"};
    for (size_t first = 0, end; first < count; first = end) {
        const enum activity activity = rows[first].activity;
        const size_t max = activity == ACTIVITY_IDLE ? 0 : MAX_THREADS_PER_ACTIVITY;
        for (end = first; end < count && rows[end].activity == activity; end++) {
            if (style->all || end - first < max)
                add_row(out, &rows[end]);
        }
        if (style->all || end - first <= max)
            continue;
        buf_printf(out, "  %s %s%s\n", AS_COUNTED(end - first - max, max ? "more thread" : "thread"),
                   descriptions[activity], max ? "; --all shows them" : ", outside KFD");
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
        add_row(out, &rows[i]);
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

void threads_text(struct buf *out, const struct thread_row *rows, size_t count, const struct style *style,
                  bool with_host)
{
    for (size_t first = 0, end; first < count; first = end) {
        end = process_end(rows, first, count);
        buf_str(out, first ? "\n" : "");
        style_set(out, style, ATTR_BOLD);
        names_process(out, rows[first].process, with_host);
        style_set(out, style, ATTR_NORMAL);
        names_labels(out, ": ", rows[first].process);
        buf_char(out, '\n');
        add_process(out, rows + first, end - first, style);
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
    json_object_end(out);
}

void threads_json(struct buf *out, const struct thread_row *rows, size_t count, const struct losses *lost)
{
    json_object(out, NULL);
    losses_json(out, lost);
    json_array(out, "processes");
    for (size_t first = 0, end; first < count; first = end) {
        end = process_end(rows, first, count);
        json_object(out, NULL);
        names_process_json(out, rows[first].process);
        json_array(out, "threads");
        for (size_t i = first; i < end; i++)
            add_thread(out, &rows[i]);
        json_array_end(out);
        json_object_end(out);
    }
    json_array_end(out);
    json_object_end(out);
    buf_char(out, '\n');
}
