#include "format/why_writers.h"

#include "analysis/sentences/why_text.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/columns.h"
#include "format/driver_json.h"

enum {
    TIME_WIDTH = 9,
    /* Without --all, a site needs this part of the total time to be listed. */
    SMALLEST_PART = 50,
    /* And this many samples, since fewer say little. */
    FEWEST_SAMPLES = 3,
};

/* Further lines begin below the text, and not below the time. */
static void timed_line(struct buf *out, uint64_t ns, const char *text, size_t indent, size_t width)
{
    const size_t start = out->size;
    text_wrap(out, text, indent + TIME_WIDTH + 2, width);
    struct buf time = {0};
    column_time(&time, ns, TIME_WIDTH);
    memcpy(out->data + start + indent, time.data, MIN(time.size, TIME_WIDTH + 1));
    buf_free(&time);
}

void sites_text(struct buf *out, const struct slow_stats *stats, size_t indent, size_t width,
                size_t max_sites)
{
    const uint64_t least_ns = max_sites == SIZE_MAX ? 1 : MAX(stats->total_ns / SMALLEST_PART, 1);
    const uint64_t cpu_ns = call_time_on_cpu(&stats->time, stats->total_ns);
    /* What no line has shown yet: blocked, and on CPU. */
    uint64_t rest_ns[] = {stats->time.blocked_ns, cpu_ns};
    struct buf line = {0};
    for (size_t i = 0, shown = 0; i < stats->site_count && shown < max_sites; i++) {
        const struct call_site *site = &stats->sites[i];
        const bool on_cpu = site->kind == SITE_ON_CPU;
        if (site->total_ns < least_ns || (on_cpu && site->count < FEWEST_SAMPLES && max_sites != SIZE_MAX))
            continue;
        line.size = 0;
        site_text(&line, site);
        timed_line(out, site->total_ns, buf_text(&line), indent, width);
        rest_ns[on_cpu] -= MIN(site->total_ns, rest_ns[on_cpu]);
        shown++;
    }
    buf_free(&line);
    /* If no line has any of it, the split has said it all. */
    if (rest_ns[false] >= least_ns && rest_ns[false] < stats->time.blocked_ns)
        timed_line(out, rest_ns[false], "blocked elsewhere", indent, width);
    if (rest_ns[true] >= MAX(least_ns, cpu_ns / 1000) && rest_ns[true] < cpu_ns)
        timed_line(out, rest_ns[true], "on CPU elsewhere, or not sampled", indent, width);
}

void call_time_text(struct buf *out, const struct record *call, size_t indent, size_t width, size_t max_sites)
{
    const struct slow_stats stats = slow_stats_of(call);
    if (!stats.count)
        return;
    struct buf line = {0};
    time_split_text(&line, &stats);
    text_wrap(out, buf_text(&line), indent, width);
    buf_free(&line);
    sites_text(out, &stats, indent, width, max_sites);
}

void call_steps_text(struct buf *out, const struct record *call, size_t indent, size_t width)
{
    if (!call->notes || !call->notes->step_count)
        return;
    struct buf line = {0};
    buf_str(&line, "failed in: ");
    failed_steps_text(&line, call->notes);
    text_wrap(out, buf_text(&line), indent, width);
    buf_free(&line);
}

static void site_json(struct buf *out, const struct call_site *site)
{
    json_object(out, NULL);
    json_text(out, "kind", site_words[site->kind].key);
    json_uint(out, "total_ns", site->total_ns);
    json_uint(out, "count", site->count);
    json_text(out, "function", site->function[0] ? site->function : NULL);
    json_text(out, "driver_function", site->driver_function[0] ? site->driver_function : NULL);
    task_json(out, "held_by", &site->holder);
    json_object_end(out);
}

static void time_json(struct buf *out, const struct slow_stats *stats)
{
    json_object(out, "inside");
    json_uint(out, "cpu_ns", call_time_on_cpu(&stats->time, stats->total_ns));
    json_uint(out, "runnable_ns", stats->time.runnable_ns);
    json_uint(out, "blocked_ns", stats->time.blocked_ns);
    json_uint(out, "minor_faults", stats->time.minor_faults);
    json_uint(out, "major_faults", stats->time.major_faults);
    json_array(out, "backing");
    for (const struct backing_words *words = backing_words; words->flag; words++) {
        if (stats->time.backing & words->flag)
            json_text(out, NULL, words->key);
    }
    json_array_end(out);
    json_array(out, "sites");
    for (size_t i = 0; i < stats->site_count; i++)
        site_json(out, &stats->sites[i]);
    json_array_end(out);
    json_object_end(out);
}

void call_why_json(struct buf *out, const struct record *call)
{
    const struct slow_stats stats = slow_stats_of(call);
    if (stats.count)
        time_json(out, &stats);
    if (!call->notes || !call->notes->step_count)
        return;
    json_array(out, "failed_in");
    for (size_t i = 0; i < call->notes->step_count; i++) {
        const struct failed_step *step = &call->notes->steps[i];
        json_object(out, NULL);
        json_text(out, "function", step->function);
        json_bool(out, "returned_null", step->is_null);
        if (step->has_buffer) {
            json_hex(out, "address", step->address);
            json_uint(out, "expected_size", step->size);
        }
        json_object_end(out);
    }
    json_array_end(out);
}
