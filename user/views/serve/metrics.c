#include "views/serve/metrics.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format/losses.h"

/* The bucket edges are 2^n ns, which are also edges of the probes' buckets. Every n is used from 1 us to 1 s,
 * and then every second n up to 69 s. */
enum {
    FIRST_EDGE = 10,
    LAST_FINE_EDGE = 30,
    LAST_EDGE = 36,
};

/* Writes the samples of one metric family for one group. */
struct series_writer {
    struct buf *out;
    const char *family;
    const struct rolling_group *group;
    struct buf labels; /* each label ends in a comma */
};

static void add_label(struct buf *labels, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    struct buf safe = {0};
    text_safe(&safe, value);
    buf_str(labels, name);
    buf_str(labels, "=\"");
    for (size_t i = 0; i < safe.size; i++) {
        if (safe.data[i] == '"' || safe.data[i] == '\\')
            buf_char(labels, '\\');
        buf_char(labels, safe.data[i]);
    }
    buf_str(labels, "\",");
    buf_free(&safe);
}

static void add_identity(struct buf *labels, const struct rolling_stats *rolling,
                         const struct rolling_group *group)
{
    const struct process *process = group->process;
    if (rolling->by & BY_HOST)
        add_label(labels, "hostname", process->source->host);
    if (!process->pid) {
        add_label(labels, "overflow", "true");
        return;
    }
    if (rolling->by & BY_PROCESS) {
        buf_printf(labels, "pid=\"%u\",process_start=\"", process->pid);
        units_date(labels, process_start_date_ns(process));
        buf_str(labels, "\",");
    }
    if (rolling->by & (BY_PROCESS | BY_COMM))
        add_label(labels, "comm", process->comm);
    for (enum process_label label = 0; label < LABEL_COUNT; label++) {
        if ((rolling->by & BY_LABEL(label)) ||
            ((rolling->by & BY_PROCESS) && !label_table[label].is_verbose && !label_table[label].is_in_name))
            add_label(labels, label_table[label].metric_name, process->labels[label]);
    }
    const struct gpu *gpu = capture_info_gpu(process->source, group->gpu_id);
    if (gpu) {
        buf_printf(labels, "gpu=\"0x%x\",", gpu->id);
        add_label(labels, "gpu_pci", gpu->pci);
    }
}

static void begin_sample(const struct series_writer *writer, const char *suffix)
{
    buf_str(writer->out, writer->family);
    buf_str(writer->out, suffix);
    if (writer->labels.size) {
        buf_char(writer->out, '{');
        buf_add(writer->out, writer->labels.data, writer->labels.size - 1);
        buf_char(writer->out, '}');
    }
    buf_char(writer->out, ' ');
}

static void count(const struct series_writer *writer, const char *suffix, uint64_t value)
{
    begin_sample(writer, suffix);
    buf_uint(writer->out, value);
    buf_char(writer->out, '\n');
}

static void seconds(const struct series_writer *writer, const char *suffix, uint64_t ns)
{
    begin_sample(writer, suffix);
    buf_uint(writer->out, ns / SECOND);
    buf_char(writer->out, '.');
    buf_digits(writer->out, ns % SECOND, 9);
    buf_char(writer->out, '\n');
}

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
        count(writer, "_bucket", below);
        writer->labels.size = shared;
    }
    add_label(&writer->labels, "le", "+Inf");
    count(writer, "_bucket", latency->count);
    writer->labels.size = shared;
    seconds(writer, "_sum", latency->total_ns);
    count(writer, "_count", latency->count);
}

static void bytes(struct series_writer *writer, const struct ioctl_stats *stats)
{
    if (stats->bytes)
        count(writer, "", stats->bytes);
}

static void unsized(struct series_writer *writer, const struct ioctl_stats *stats)
{
    if (stats->unsized)
        count(writer, "", stats->unsized);
}

static void in_progress(struct series_writer *writer, const struct ioctl_stats *stats)
{
    count(writer, "", stats->in_progress);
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
    seconds(writer, "", ns);
}

static void waits(struct series_writer *writer, enum thread_role role)
{
    count(writer, "", writer->group->total.waits[role].latency.count);
}

static void wait_time(struct series_writer *writer, enum thread_role role)
{
    seconds(writer, "", writer->group->total.waits[role].latency.total_ns);
}

static void waits_in_progress(struct series_writer *writer, enum thread_role role)
{
    count(writer, "", writer->group->total.waits[role].in_progress);
}

static void oldest_wait(struct series_writer *writer, enum thread_role role)
{
    seconds(writer, "", oldest_ns(writer->group, ABI_NR_WAIT_EVENTS, role));
}

static void failures(struct series_writer *writer, const struct failure *failure)
{
    count(writer, "", failure->count);
}

static void expected_failures(struct series_writer *writer, const struct failure *failure)
{
    const uint64_t calls = rolling_group_expected_calls(writer->group, failure);
    if (calls)
        count(writer, "", calls);
}

static void unexpected_failures(struct series_writer *writer, const struct failure *failure)
{
    const uint64_t calls = failure->count - rolling_group_expected_calls(writer->group, failure);
    if (calls)
        count(writer, "", calls);
}

static void out_of_memory(struct series_writer *writer, const struct rolling_group *group)
{
    count(writer, "", group->out_of_memory);
}

static void by_trigger(struct series_writer *writer, const struct rolling_group *group, bool as_time)
{
    const size_t shared = writer->labels.size;
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        const struct eviction_stats *stats = &group->total.evictions[trigger];
        if (!stats->count && !stats->total_ns)
            continue;
        add_label(&writer->labels, "trigger", eviction_trigger_name(trigger));
        if (as_time)
            seconds(writer, "", stats->total_ns);
        else
            count(writer, "", stats->count);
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
    count(writer, "", group->faults);
}

static void processes(struct series_writer *writer, const struct rolling_group *group)
{
    count(writer, "", group->live_processes);
}

static void build_info(struct series_writer *writer, const struct rolling_stats *rolling)
{
    add_label(&writer->labels, "version", KFDPROF_VERSION);
    add_label(&writer->labels, "abi", abi_version());
    if (rolling->source) {
        add_label(&writer->labels, "hostname", rolling->source->host);
        add_label(&writer->labels, "kernel", rolling->source->kernel);
        add_label(&writer->labels, "attach", rolling->source->attach);
        add_label(&writer->labels, "filters", rolling->source->filters);
        add_label(&writer->labels, "sees_evictions",
                  rolling->source->features & CAPTURES_EVICTIONS ? "true" : "false");
    }
    count(writer, "", 1);
}

static void losses(struct series_writer *writer, const struct rolling_stats *rolling)
{
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        /* `serve` shows no stacks, messages or SVM events, and reads no recording. */
        if (kind == LOSS_STACKS || kind == LOSS_BLOCKS || kind == LOSS_MESSAGES || kind == LOSS_SVM_EVENTS ||
            kind == LOSS_WHY_RECORDS)
            continue;
        writer->labels.size = 0;
        add_label(&writer->labels, "kind", losses_key(kind));
        count(writer, "", rolling->lost.counts[kind]);
    }
}

static void overflow(struct series_writer *writer, const struct rolling_stats *rolling)
{
    count(writer, "", rolling->overflow_calls);
}

static void updated(struct series_writer *writer, const struct rolling_stats *rolling)
{
    seconds(writer, "", rolling->end_date_ns);
}

static void probes_attached(struct series_writer *writer, const struct rolling_stats *rolling)
{
    if (rolling->source)
        count(writer, "", rolling->source->probes == PROBES_ATTACHED);
}

/* Each metric family sets exactly one of the callbacks. */
static const struct family {
    const char *name;
    const char *type;
    const char *help;
    void (*of_ioctl)(struct series_writer *writer, const struct ioctl_stats *stats);
    void (*of_role)(struct series_writer *writer, enum thread_role role);
    void (*of_failure)(struct series_writer *writer, const struct failure *failure);
    void (*of_group)(struct series_writer *writer, const struct rolling_group *group);
    void (*of_node)(struct series_writer *writer, const struct rolling_stats *rolling);
} families[] = {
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
    {"kfdprof_evictions_total", "counter", "Evictions of a process's queues.", .of_group = evictions},
    {"kfdprof_evicted_seconds_total", "counter", "Time for which evictions stopped the queues.",
     .of_group = evicted_time},
    {"kfdprof_gpu_faults_total", "counter", "GPU exceptions that waits returned.", .of_group = faults},
    {"kfdprof_out_of_memory_total", "counter",
     "Times that a process ran out of memory and no retry succeeded.", .of_group = out_of_memory},
    {"kfdprof_processes", "gauge", "Running processes that have used the driver.", .of_group = processes},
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
};

static void write_group(struct series_writer *writer, const struct family *family,
                        const struct rolling_group *group)
{
    const size_t shared = writer->labels.size;
    writer->group = group;
    if (family->of_group)
        family->of_group(writer, group);
    for (size_t i = 0; family->of_ioctl && i < group->total.ioctl_count; i++) {
        add_label(&writer->labels, "ioctl", abi_name(group->total.ioctls[i].nr));
        family->of_ioctl(writer, &group->total.ioctls[i]);
        writer->labels.size = shared;
    }
    const bool has_waits = summary_find(&group->total, ABI_NR_WAIT_EVENTS);
    for (enum thread_role role = 0; family->of_role && has_waits && role < ROLE_COUNT; role++) {
        add_label(&writer->labels, "role", role_name(role));
        family->of_role(writer, role);
        writer->labels.size = shared;
    }
    for (size_t i = 0; family->of_failure && i < group->total.failures.count; i++) {
        const struct failure *failure = &group->total.failures.items[i];
        char buffer[ABI_ERRNO_NAME_SIZE];
        add_label(&writer->labels, "ioctl", failure_name(failure, true));
        add_label(&writer->labels, "errno", abi_errno_name(failure->error, buffer));
        family->of_failure(writer, failure);
        writer->labels.size = shared;
    }
}

void metrics_text(struct buf *out, const struct rolling_stats *rolling)
{
    struct series_writer writer = {.out = out};
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
                   family->type);
        writer.family = family->name;
        writer.labels.size = 0;
        if (family->of_node)
            family->of_node(&writer, rolling);
        for (const struct rolling_group *group = rolling->groups; group && !family->of_node;
             group = group->hh.next) {
            writer.labels.size = 0;
            add_identity(&writer.labels, rolling, group);
            write_group(&writer, family, group);
        }
    }
    buf_free(&writer.labels);
}
