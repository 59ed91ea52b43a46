/* The metrics of the node, and of kfdprof itself. */
#include "abi/abi.h"
#include "format/losses.h"
#include "views/serve/metric_families.h"

static void build_info(struct series_writer *writer, const struct rolling_stats *rolling)
{
    series_label(writer, "version", KFDPROF_VERSION);
    series_label(writer, "abi", abi_version());
    if (rolling->source) {
        series_label(writer, "hostname", rolling->source->host);
        series_label(writer, "kernel", rolling->source->kernel);
        series_label(writer, "attach", rolling->source->attach);
        series_label(writer, "filters", rolling->source->filters);
        series_label(writer, "sees_evictions",
                     rolling->source->features & CAPTURES_EVICTIONS ? "true" : "false");
    }
    series_count(writer, "", 1);
}

static void losses(struct series_writer *writer, const struct rolling_stats *rolling)
{
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        /* `serve` shows no stacks, messages or SVM events, and reads no recording. */
        if (kind == LOSS_STACKS || kind == LOSS_BLOCKS || kind == LOSS_MESSAGES || kind == LOSS_SVM_EVENTS ||
            kind == LOSS_WHY_RECORDS)
            continue;
        writer->labels.size = 0;
        series_label(writer, "kind", losses_key(kind));
        series_count(writer, "", rolling->lost.counts[kind]);
    }
}

static void overflow(struct series_writer *writer, const struct rolling_stats *rolling)
{
    series_count(writer, "", rolling->overflow_calls);
}

static void updated(struct series_writer *writer, const struct rolling_stats *rolling)
{
    series_seconds(writer, "", rolling->end_date_ns);
}

static void probes_attached(struct series_writer *writer, const struct rolling_stats *rolling)
{
    if (rolling->source)
        series_count(writer, "", rolling->source->probes == PROBES_ATTACHED);
}

static void gpu_resets(struct series_writer *writer, const struct rolling_stats *rolling)
{
    /* The hook is also missing while a driver is reloaded. */
    if (rolling->gpu_resets || (rolling->source && rolling->source->features & CAPTURES_RESETS))
        series_count(writer, "", rolling->gpu_resets);
}

static void hidden_gpus(struct series_writer *writer, const struct rolling_stats *rolling)
{
    if (rolling->source)
        series_count(writer, "", rolling->source->hidden_gpus);
}

static void histories(struct series_writer *writer, const struct rolling_stats *rolling)
{
    (void)rolling;
    if (!writer->history)
        return;
    series_label(writer, "result", "saved");
    series_count(writer, "", writer->history->saved);
    writer->labels.size = 0;
    series_label(writer, "result", "failed");
    series_count(writer, "", writer->history->failed);
}

const struct family node_families[] = {
    {"kfdprof_histories_total", "counter",
     "Histories of a job that --history has saved, or has failed to save.", .of_node = histories},
    {"kfdprof_gpu_resets_total", "counter", "Resets of a GPU that have begun.", .of_node = gpu_resets},
    {"kfdprof_hidden_gpus", "gauge", "GPUs that a device cgroup hides from kfdprof.", .of_node = hidden_gpus},
    {"kfdprof_lost_total", "counter",
     "Data that kfdprof lost, in the kind's own unit. Only calls and untraced_ms make call counts too low.",
     .of_node = losses},
    {"kfdprof_overflow_calls_total", "counter",
     "Calls counted under the label overflow, because the limit on series was reached.", .of_node = overflow},
    {"kfdprof_last_update_timestamp_seconds", "gauge", "The moment up to which calls are counted.",
     .of_node = updated},
    {"kfdprof_probes_attached", "gauge",
     "1 if the probes are attached to a loaded amdgpu driver, and 0 if not.", .of_node = probes_attached},
    {"kfdprof_build_info", "gauge", "The build, and how it traces this machine.", .of_node = build_info},
    {0},
};
