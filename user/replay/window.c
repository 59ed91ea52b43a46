#include "replay/window.h"

#include "base/mem.h"

static RARE void forward_filtered(struct window *window, const struct record *record, bool is_inside)
{
    enum visibility visibility = filter_visibility(&window->filter, record);
    filter_note(&window->filter, record, is_inside);
    if (visibility == VISIBILITY_SHOWN && !is_inside)
        visibility = VISIBILITY_RECORD_HIDDEN;
    if (!is_inside && record->type == RECORD_LOSS && record->loss.kind == LOSS_BLOCKS)
        window->hidden_loss = *record;
    struct record trimmed;
    if (visibility == VISIBILITY_SHOWN && record->type == RECORD_TALLY) {
        trimmed = *record;
        record = &trimmed;
        visibility =
            filter_trim_tally(&window->filter, &trimmed.tally) ? visibility : VISIBILITY_RECORD_HIDDEN;
    }
    tracker_add(window->tracker, record, visibility);
}

static void forward(struct window *window, const struct record *record, bool is_inside)
{
    if (is_inside && !window->filter.is_set)
        tracker_add(window->tracker, record, VISIBILITY_SHOWN);
    else
        forward_filtered(window, record, is_inside);
}

static struct record make_record(const struct window *window, enum record_type type, uint64_t time_ns)
{
    return (struct record){.type = type, .source = window->source, .time_ns = time_ns};
}

static RARE void add_start(struct window *window, const struct record *record)
{
    window->source = record->source;
    const struct record start = make_record(
        window, RECORD_START, capture_boot_ns(record->source, window->from_unix_ns, record->time_ns));
    window->needs_first_tick = start.time_ns > record->time_ns;
    window->from_ns = window->needs_first_tick ? start.time_ns : 0;
    window->to_ns = capture_boot_ns(record->source, window->to_unix_ns, start.time_ns);
    forward(window, &start, true);
}

RARE void window_enter(struct window *window)
{
    if (!window->needs_first_tick)
        return;
    window->needs_first_tick = false;
    const struct record tick = make_record(window, RECORD_TICK, window->from_ns);
    tracker_add_boundary(window->tracker, &tick);
}

static void end_window(struct window *window)
{
    for (size_t i = 0; i < window->spanning.count; i++) {
        struct record *call = window->spanning.items[i];
        struct snapshot *snapshot = &call->call.snapshot;
        call->type = RECORD_PENDING;
        snapshot->flags = (snapshot->flags & SNAPSHOT_IN_UNREADABLE) | SNAPSHOT_PENDING;
        snapshot->ret = 0;
        snapshot->out_size = 0;
        forward(window, call, true);
    }
    const struct record end = make_record(window, RECORD_END, window->to_ns);
    tracker_add_boundary(window->tracker, &end);
}

/* What is lost at a recording's end has no known time, so it may have been after --from. */
static void show_loss_at_end(struct window *window, const struct record *end)
{
    struct record loss = window->hidden_loss;
    if (!loss.loss.count || loss.time_ns < end->time_ns)
        return;
    loss.time_ns = window->from_ns;
    forward(window, &loss, true);
}

static RARE void add_tick(struct window *window, const struct record *record)
{
    struct record tick = *record;
    const bool is_inside = tick.time_ns >= window->from_ns;
    window->reached_from |= is_inside;
    window->has_ended = tick.type == RECORD_END || tick.time_ns >= window->to_ns;
    if (is_inside)
        window_enter(window);
    else if (tick.type == RECORD_END)
        show_loss_at_end(window, &tick);
    tick.ends_interval &= window->keeps_intervals;
    if (tick.type == RECORD_END)
        tick.time_ns = MAX(tick.time_ns, window->from_ns);
    if (tick.time_ns >= window->to_ns)
        end_window(window);
    else
        forward(window, &tick, is_inside);
}

void window_add(struct window *window, const struct record *record)
{
    const uint64_t end_ns = record_end_ns(record);
    if (record->type == RECORD_START) {
        add_start(window, record);
    } else if (record_traits[record->type].is_tick) {
        add_tick(window, record);
    } else if (record->type == RECORD_PENDING) {
        forward(window, record, true);
    } else if (record->type == RECORD_QUEUE || record->type == RECORD_KERNEL_STACK ||
               record->type == RECORD_USER_STACK) {
        /* The last set before --from still holds after it. */
        if (end_ns < window->to_ns)
            forward(window, record, true);
    } else if (end_ns < window->to_ns || record->type == RECORD_LOSS) {
        /* A loss is recorded late, so one just after --to may be about calls before --to. */
        if (window->needs_first_tick && end_ns >= window->from_ns)
            window_enter(window);
        forward(window, record, end_ns >= window->from_ns);
    } else if (record->type == RECORD_CALL && record->time_ns < window->to_ns) {
        record_list_add(&window->spanning, record);
    }
}

bool window_hides_call(struct window *window, const struct record *record)
{
    if (record->type != RECORD_CALL || record_end_ns(record) >= window->to_ns)
        return false;
    return record_end_ns(record) < window->from_ns ||
           (window->filter.is_set && filter_visibility(&window->filter, record) != VISIBILITY_SHOWN);
}

void window_clear(struct window *window)
{
    filter_clear(&window->filter);
    record_list_clear(&window->spanning);
}
