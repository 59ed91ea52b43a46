#include "views/serve/metrics.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"
#include "views/serve/metric_families.h"

static void add_identity(struct series_writer *writer, const struct rolling_group *group)
{
    const struct rolling_stats *rolling = writer->rolling;
    struct buf *labels = &writer->labels;
    const struct process *process = group->process;
    if (rolling->by & BY_HOST)
        series_label(writer, "hostname", process->source->host);
    if (!process->pid) {
        series_label(writer, "overflow", "true");
        return;
    }
    if (rolling->by & BY_PROCESS) {
        buf_printf(labels, "pid=\"%u\",process_start=\"", process->pid);
        units_date(labels, process_start_date_ns(process));
        buf_str(labels, "\",");
    }
    if (rolling->by & (BY_PROCESS | BY_COMM))
        series_label(writer, "comm", process->comm);
    for (enum process_label label = 0; label < LABEL_COUNT; label++) {
        if ((rolling->by & BY_LABEL(label)) ||
            ((rolling->by & BY_PROCESS) && !label_table[label].is_verbose && !label_table[label].is_in_name))
            series_label(writer, label_table[label].metric_name, process->labels[label]);
    }
    if (group->gpu_id)
        series_label_gpu(writer, group->gpu_id);
}

static void write_group(struct series_writer *writer, const struct family *family,
                        const struct rolling_group *group)
{
    const size_t shared = writer->labels.size;
    writer->group = group;
    if (family->of_group)
        family->of_group(writer, group);
    for (size_t i = 0; family->of_ioctl && i < group->total.ioctl_count; i++) {
        series_label(writer, "ioctl", abi_name(group->total.ioctls[i].nr));
        family->of_ioctl(writer, &group->total.ioctls[i]);
        writer->labels.size = shared;
    }
    const bool has_waits = summary_find(&group->total, ABI_NR_WAIT_EVENTS);
    for (enum thread_role role = 0; family->of_role && has_waits && role < ROLE_COUNT; role++) {
        series_label(writer, "role", role_name(role));
        family->of_role(writer, role);
        writer->labels.size = shared;
    }
    for (size_t i = 0; family->of_failure && i < group->total.failures.count; i++) {
        const struct failure *failure = &group->total.failures.items[i];
        char buffer[ABI_ERRNO_NAME_SIZE];
        series_label(writer, "ioctl", failure_name(failure, true));
        series_label(writer, "errno", abi_errno_name(failure->error, buffer));
        family->of_failure(writer, failure);
        writer->labels.size = shared;
    }
}

static void write_family(struct series_writer *writer, const struct family *family)
{
    buf_printf(writer->out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
               family->type);
    writer->family = family->name;
    writer->group = NULL;
    writer->labels.size = 0;
    if (family->of_node)
        family->of_node(writer, writer->rolling);
    for (const struct rolling_group *group = writer->rolling->groups; group && !family->of_node;
         group = group->hh.next) {
        writer->labels.size = 0;
        add_identity(writer, group);
        write_group(writer, family, group);
    }
}

void metrics_text(struct buf *out, const struct rolling_stats *rolling,
                  const struct recent_findings *findings, const struct history_files *history)
{
    static const struct family *const lists[] = {call_families, group_families, finding_families,
                                                 node_families};
    struct series_writer writer = {.out = out, .rolling = rolling, .findings = findings, .history = history};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct family *family = lists[i]; family->name; family++)
            write_family(&writer, family);
    }
    buf_free(&writer.labels);
}
