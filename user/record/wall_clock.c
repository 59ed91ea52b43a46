#include "record/wall_clock.h"

#include <string.h>

#include "base/mem.h"

/* Returns the number of steps at or before this time. */
static size_t count_steps(const struct capture_info *source, uint64_t boot_ns)
{
    size_t low = 0;
    for (size_t high = source->step_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (source->steps[middle].time_ns <= boot_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void wall_clock_add_step(struct capture_info *source, struct clock_step step)
{
    const size_t index = count_steps(source, step.time_ns);
    if (index && source->steps[index - 1].time_ns == step.time_ns)
        return;
    source->steps = mem_grow(source->steps, source->step_count, sizeof(step));
    memmove(source->steps + index + 1, source->steps + index, (source->step_count++ - index) * sizeof(step));
    source->steps[index] = step;
}

const struct clock_step *wall_clock_step_at(const struct capture_info *source, uint64_t boot_ns)
{
    const size_t count = count_steps(source, boot_ns);
    return count ? &source->steps[count - 1] : NULL;
}

uint64_t wall_clock_date_ns(const struct capture_info *source, uint64_t boot_ns)
{
    const struct clock_step *step = wall_clock_step_at(source, boot_ns);
    return step ? step->date_ns + boot_ns - step->time_ns : capture_unix_ns(source, boot_ns);
}

struct date_range wall_clock_dates(const struct capture_info *source, uint64_t start_unix_ns,
                                   uint64_t end_unix_ns)
{
    if (!source)
        return (struct date_range){start_unix_ns, end_unix_ns};
    const uint64_t end_ns = wall_clock_date_ns(source, end_unix_ns - capture_unix_ns(source, 0));
    return (struct date_range){end_ns - MIN(end_unix_ns - start_unix_ns, end_ns), end_ns};
}

void wall_clock_align_at(struct capture_info *source, uint64_t boot_ns)
{
    const struct clock_step *step = wall_clock_step_at(source, boot_ns);
    if (!step)
        return;
    const uint64_t start_unix_ns = step->date_ns + source->start_ns - step->time_ns;
    /* A clock that was set to 1970 would put the start before the Unix epoch. */
    if (start_unix_ns > INT64_MAX)
        return;
    /* The times before the first step keep their dates. */
    wall_clock_add_step(source, (struct clock_step){0, capture_unix_ns(source, 0)});
    source->start_unix_ns = start_unix_ns;
}
