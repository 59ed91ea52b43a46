/* The metrics of what a group holds in the driver, and of what has happened to it. */
#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/hang_text.h"
#include "views/serve/metric_families.h"

static void out_of_memory(struct series_writer *writer, const struct rolling_group *group)
{
    series_count(writer, "", group->out_of_memory);
}

static void by_trigger(struct series_writer *writer, const struct rolling_group *group, bool as_time)
{
    const size_t shared = writer->labels.size;
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        const struct eviction_stats *stats = &group->total.evictions[trigger];
        if (!stats->count && !stats->total_ns)
            continue;
        series_label(writer, "trigger", eviction_trigger_name(trigger));
        if (as_time)
            series_seconds(writer, "", stats->total_ns);
        else
            series_count(writer, "", stats->count);
        writer->labels.size = shared;
    }
}

static void evictions(struct series_writer *writer, const struct rolling_group *group)
{
    by_trigger(writer, group, false);
}

static void evicted_time(struct series_writer *writer, const struct rolling_group *group)
{
    by_trigger(writer, group, true);
}

static void faults(struct series_writer *writer, const struct rolling_group *group)
{
    series_count(writer, "", group->faults);
}

static void processes(struct series_writer *writer, const struct rolling_group *group)
{
    series_count(writer, "", group->live_processes);
}

/* The statistics also tell apart the tasks that caused the evictions, whose names have no bound. */
static void by_cause(struct series_writer *writer, const struct rolling_group *group, bool as_time)
{
    const size_t shared = writer->labels.size;
    const struct driver_work *work = &group->total.work;
    uint64_t sums[EVICTION_TRIGGERS][EVICTION_CAUSES] = {0};
    for (size_t i = 0; i < work->cause_count; i++) {
        const struct cause_stats *stats = &work->causes[i];
        sums[stats->trigger][stats->origin.cause] += as_time ? stats->total_ns : stats->count;
    }
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        for (size_t cause = 0; cause < EVICTION_CAUSES; cause++) {
            if (!sums[trigger][cause])
                continue;
            series_label(writer, "trigger", eviction_trigger_name(trigger));
            series_label(writer, "cause", cause == CAUSE_UNKNOWN ? "unknown" : cause_words[cause].key);
            (as_time ? series_seconds : series_count)(writer, "", sums[trigger][cause]);
            writer->labels.size = shared;
        }
    }
}

static void evictions_by_cause(struct series_writer *writer, const struct rolling_group *group)
{
    by_cause(writer, group, false);
}

static void evicted_time_by_cause(struct series_writer *writer, const struct rolling_group *group)
{
    by_cause(writer, group, true);
}

static void memory(struct series_writer *writer, const struct rolling_group *group)
{
    const size_t shared = writer->labels.size;
    for (size_t i = 0; i < group->holdings.gpu_count; i++) {
        const struct gpu_memory *gpu = &group->holdings.gpus[i];
        /* A GPU that has become known since has its own group now, with the same labels. */
        if ((writer->rolling->by & BY_GPU) && !group->gpu_id && group->process->pid &&
            capture_info_gpu(writer->rolling->source, gpu->gpu_id))
            continue;
        for (size_t kind = 0; kind < OWNED_KINDS; kind++) {
            if (!group->gpu_id)
                series_label_gpu(writer, gpu->gpu_id);
            series_label(writer, "kind", memory_kinds[kind].key);
            series_count(writer, "", gpu->bytes[kind]);
            writer->labels.size = shared;
        }
    }
}

static void partial_ledgers(struct series_writer *writer, const struct rolling_group *group)
{
    series_count(writer, "", group->holdings.partial_ledgers);
}

static bool sees_queues(const struct series_writer *writer)
{
    return writer->rolling->source->features & CAPTURES_HANGS;
}

static void queues(struct series_writer *writer, const struct rolling_group *group)
{
    const size_t shared = writer->labels.size;
    for (enum queue_state state = 0; sees_queues(writer) && state < QUEUE_STATES; state++) {
        series_label(writer, "state", queue_state_name(state));
        series_count(writer, "", group->holdings.queues[state]);
        writer->labels.size = shared;
    }
}

static void longest_stuck(struct series_writer *writer, const struct rolling_group *group)
{
    if (sees_queues(writer))
        series_seconds(writer, "", group->holdings.longest_stuck_ns);
}

static void signal_events(struct series_writer *writer, const struct rolling_group *group)
{
    series_count(writer, "", group->holdings.signal_events);
}

static void signal_limit(struct series_writer *writer, const struct rolling_group *group)
{
    if (group->holdings.signal_limit)
        series_count(writer, "", group->holdings.signal_limit);
}

const struct family group_families[] = {
    {"kfdprof_evictions_total", "counter", "Evictions of a process's queues.", .of_group = evictions},
    {"kfdprof_evicted_seconds_total", "counter", "Time for which evictions stopped the queues.",
     .of_group = evicted_time},
    {"kfdprof_gpu_faults_total", "counter", "GPU exceptions that waits returned.", .of_group = faults},
    {"kfdprof_out_of_memory_total", "counter",
     "Times that a process ran out of memory and no retry succeeded.", .of_group = out_of_memory},
    {"kfdprof_processes", "gauge", "Running processes that have used the driver.", .of_group = processes},
    {"kfdprof_evictions_by_cause_total", "counter", "Evictions of a process's queues, by their cause.",
     .of_group = evictions_by_cause},
    {"kfdprof_evicted_by_cause_seconds_total", "counter",
     "Time for which evictions stopped the queues, by their cause.", .of_group = evicted_time_by_cause},
    {"kfdprof_memory_bytes", "gauge", "Memory that running processes have allocated and not freed.",
     .of_group = memory},
    {"kfdprof_partial_ledgers", "gauge", "Running processes whose memory and events are only partly known.",
     .of_group = partial_ledgers},
    {"kfdprof_queues", "gauge", "GPU queues, by their state.", .of_group = queues},
    {"kfdprof_longest_stuck_queue_seconds", "gauge",
     "The longest time for which a queue has now had work and made no progress.", .of_group = longest_stuck},
    {"kfdprof_signal_events", "gauge", "Signal events of the process that has the most.",
     .of_group = signal_events},
    {"kfdprof_signal_events_limit", "gauge", "How many signal events that process can have.",
     .of_group = signal_limit},
    {0},
};
