/* The metrics of a group's calls. */
#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"
#include "views/serve/metric_families.h"

/* The bucket edges are 2^n ns, which are also edges of the probes' buckets. Every n is used from 1 us to 1 s,
 * and then every second n up to 69 s. */
enum {
    FIRST_EDGE = 10,
    LAST_FINE_EDGE = 30,
    LAST_EDGE = 36,
};

static void durations(struct series_writer *writer, const struct ioctl_stats *stats)
{
    const struct histogram *latency = &stats->latency;
    const size_t shared = writer->labels.size;
    uint64_t below = 0;
    uint32_t at = 0;
    for (unsigned edge = FIRST_EDGE; edge <= LAST_EDGE; edge += edge < LAST_FINE_EDGE ? 1 : 2) {
        for (; at < latency->size && latency->first + at < bucket_of(UINT64_C(1) << edge); at++)
            below += latency->counts[at];
        /* This is how Prometheus itself formats the number. */
        buf_printf(&writer->labels, "le=\"%.12g\",", (double)(UINT64_C(1) << edge) / SECOND);
        series_count(writer, "_bucket", below);
        writer->labels.size = shared;
    }
    series_label(writer, "le", "+Inf");
    series_count(writer, "_bucket", latency->count);
    writer->labels.size = shared;
    series_seconds(writer, "_sum", latency->total_ns);
    series_count(writer, "_count", latency->count);
}

static void bytes(struct series_writer *writer, const struct ioctl_stats *stats)
{
    if (stats->bytes)
        series_count(writer, "", stats->bytes);
}

static void unsized(struct series_writer *writer, const struct ioctl_stats *stats)
{
    if (stats->unsized)
        series_count(writer, "", stats->unsized);
}

static void in_progress(struct series_writer *writer, const struct ioctl_stats *stats)
{
    series_count(writer, "", stats->in_progress);
}

static uint64_t oldest_ns(const struct rolling_group *group, uint32_t nr, enum thread_role role)
{
    const struct record *call = rolling_group_oldest_call(group, nr, role);
    return call ? call->duration_ns : 0;
}

static void oldest(struct series_writer *writer, const struct ioctl_stats *stats)
{
    uint64_t ns = 0;
    for (enum thread_role role = 0; stats->in_progress && role < ROLE_COUNT; role++) {
        const uint64_t role_ns = oldest_ns(writer->group, stats->nr, role);
        ns = MAX(ns, role_ns);
    }
    series_seconds(writer, "", ns);
}

static void waits(struct series_writer *writer, enum thread_role role)
{
    series_count(writer, "", writer->group->total.waits[role].latency.count);
}

static void wait_time(struct series_writer *writer, enum thread_role role)
{
    series_seconds(writer, "", writer->group->total.waits[role].latency.total_ns);
}

static void waits_in_progress(struct series_writer *writer, enum thread_role role)
{
    series_count(writer, "", writer->group->total.waits[role].in_progress);
}

static void oldest_wait(struct series_writer *writer, enum thread_role role)
{
    series_seconds(writer, "", oldest_ns(writer->group, ABI_NR_WAIT_EVENTS, role));
}

static void failures(struct series_writer *writer, const struct failure *failure)
{
    series_count(writer, "", failure->count);
}

static void expected_failures(struct series_writer *writer, const struct failure *failure)
{
    const uint64_t calls = rolling_group_expected_calls(writer->group, failure);
    if (calls)
        series_count(writer, "", calls);
}

static void unexpected_failures(struct series_writer *writer, const struct failure *failure)
{
    const uint64_t calls = failure->count - rolling_group_expected_calls(writer->group, failure);
    if (calls)
        series_count(writer, "", calls);
}

const struct family call_families[] = {
    {"kfdprof_ioctl_duration_seconds", "histogram", "Time that finished calls spent in the driver.",
     .of_ioctl = durations},
    {"kfdprof_ioctl_failures_total", "counter", "Failed calls, and failed opens and mappings of /dev/kfd.",
     .of_failure = failures},
    {"kfdprof_ioctl_expected_failures_total", "counter",
     "The failures that healthy runtimes make and survive.", .of_failure = expected_failures},
    {"kfdprof_ioctl_unexpected_failures_total", "counter", "The failures that are not expected.",
     .of_failure = unexpected_failures},
    {"kfdprof_ioctl_bytes_total", "counter", "Memory that successful calls dealt with.", .of_ioctl = bytes},
    {"kfdprof_ioctl_unsized_total", "counter", "Successful memory calls whose size is unknown.",
     .of_ioctl = unsized},
    {"kfdprof_ioctl_in_progress", "gauge", "Calls that have not returned.", .of_ioctl = in_progress},
    {"kfdprof_ioctl_oldest_in_progress_seconds", "gauge", "Age of the oldest call that has not returned.",
     .of_ioctl = oldest},
    {"kfdprof_waits_total", "counter", "Finished calls of WAIT_EVENTS, by the role of the thread.",
     .of_role = waits},
    {"kfdprof_wait_seconds_total", "counter",
     "Time in finished calls of WAIT_EVENTS, by the role of the thread.", .of_role = wait_time},
    {"kfdprof_waits_in_progress", "gauge",
     "Calls of WAIT_EVENTS that have not returned, by the role of the thread.", .of_role = waits_in_progress},
    {"kfdprof_oldest_wait_seconds", "gauge",
     "Age of the oldest call of WAIT_EVENTS that has not returned, by the role of the thread.",
     .of_role = oldest_wait},
    {0},
};
