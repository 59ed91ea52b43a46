#include "replay/date_window.h"

#include "base/mem.h"
#include "record/wall_clock.h"

/* A part of a recording in which the wall clock was not stepped. */
struct clock_period {
    uint64_t start_ns;
    uint64_t end_ns;
    struct date_range dates;
};

/* Returns the period that begins at `start_ns`. It ends at the next step, or at `end_ns`. */
static struct clock_period period_from(const struct capture_info *source, uint64_t start_ns, uint64_t end_ns)
{
    const struct clock_step *step = wall_clock_step_at(source, start_ns);
    const size_t next = step ? (size_t)(step - source->steps) + 1 : 0;
    if (next < source->step_count)
        end_ns = MIN(end_ns, source->steps[next].time_ns);
    const uint64_t date_ns = wall_clock_date_ns(source, start_ns);
    return (struct clock_period){start_ns, end_ns, {date_ns, date_ns + end_ns - start_ns}};
}

/* Returns the first moment at which the clock showed the date. If it never did, returns the first moment at
 * which it showed a later one that is before `to_date_ns`, or else `end_ns`. */
static uint64_t find_from(const struct capture_info *source, uint64_t start_ns, uint64_t end_ns,
                          uint64_t date_ns, uint64_t to_date_ns)
{
    uint64_t later_ns = end_ns;
    while (start_ns < end_ns) {
        const struct clock_period period = period_from(source, start_ns, end_ns);
        if (period.dates.start_ns <= date_ns && date_ns < period.dates.end_ns)
            return start_ns + date_ns - period.dates.start_ns;
        if (date_ns < period.dates.start_ns && period.dates.start_ns < to_date_ns)
            later_ns = MIN(later_ns, start_ns);
        start_ns = period.end_ns;
    }
    return later_ns;
}

/* Returns the last moment at which the clock reached the date. If it never did, returns the last moment at
 * which it showed an earlier one, or else `start_ns`. */
static uint64_t find_to(const struct capture_info *source, uint64_t start_ns, uint64_t end_ns,
                        uint64_t date_ns)
{
    uint64_t earlier_ns = start_ns;
    uint64_t reached_ns = 0;
    while (start_ns < end_ns) {
        const struct clock_period period = period_from(source, start_ns, end_ns);
        if (period.dates.end_ns < date_ns)
            earlier_ns = period.end_ns;
        else if (period.dates.start_ns < date_ns)
            reached_ns = start_ns + date_ns - period.dates.start_ns;
        start_ns = period.end_ns;
    }
    return reached_ns ? reached_ns : earlier_ns;
}

struct date_window date_window_find(struct reader *reader, uint64_t start_ns, const struct options *options,
                                    bool is_merged)
{
    struct capture_info *source = reader_source(reader);
    const struct time_spec from = options->from;
    const struct time_spec to = options->to;
    struct date_window window = {.aligned_ns = start_ns, .from_ns = start_ns};
    /* The END itself is inside the recording. */
    const uint64_t end_ns =
        date_window_has_date(options) ? reader_find_clock_steps(reader, UINT64_MAX) + 1 : 0;
    if (source->step_count && end_ns > start_ns) {
        window.has_from = from.kind == TIME_DATE;
        window.has_to = to.kind == TIME_DATE;
        if (window.has_from)
            window.from_ns = window.aligned_ns =
                find_from(source, start_ns, end_ns, from.ns, window.has_to ? to.ns : UINT64_MAX);
        if (window.has_to)
            window.to_ns = find_to(source, window.from_ns, end_ns, to.ns);
    }
    /* In a merge, the moment that an offset stands for depends on where the recordings are placed. */
    if (from.kind == TIME_OFFSET && !is_merged) {
        window.aligned_ns = MAX(start_ns, source->start_ns + from.ns);
        if (!end_ns)
            reader_find_clock_steps(reader, window.aligned_ns);
    }
    wall_clock_align_at(source, window.aligned_ns);
    return window;
}
