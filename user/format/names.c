#include "format/names.h"

#include "abi/abi.h"
#include "base/json.h"
#include "base/text.h"

void names_program(struct buf *out, const struct process *process)
{
    text_safe(out, process_name(process));
    if (process->labels[LABEL_RANK])
        buf_printf(out, " rank %s", process->labels[LABEL_RANK]);
}

void names_process(struct buf *out, const struct process *process, bool with_host)
{
    names_program(out, process);
    if (process->pid) {
        buf_printf(out, " (%u", process->pid);
        if (process->ns_pid && process->ns_pid != process->pid)
            buf_printf(out, ", %u in its namespace", process->ns_pid);
        if (process->host_pid && process->host_pid != process->pid)
            buf_printf(out, ", %u on the host", process->host_pid);
        buf_char(out, ')');
    }
    if (with_host) {
        buf_str(out, " on ");
        text_safe(out, process->source->host);
    }
}

static void separate(struct buf *out, size_t start)
{
    if (out->size > start)
        buf_str(out, ", ");
}

static void add_label(struct buf *out, const struct process *process, enum process_label label)
{
    const char *value = process->labels[label];
    buf_printf(out, value ? "%s " : "no %s", label_table[label].name);
    const size_t digits = label_table[label].short_hex_digits;
    if (value && digits && strspn(value, "0123456789abcdef") > digits)
        buf_add(out, value, digits);
    else if (value)
        text_safe(out, value);
}

bool names_labels(struct buf *out, const char *before, const struct process *process)
{
    const size_t start = out->size;
    for (enum process_label label = 0; label < LABEL_COUNT; label++) {
        if (process->labels[label] && !label_table[label].is_verbose && !label_table[label].is_in_name) {
            buf_str(out, out->size > start ? ", " : before);
            add_label(out, process, label);
        }
    }
    return out->size > start;
}

void names_gpu(struct buf *out, const struct capture_info *source, uint32_t gpu_id)
{
    const struct gpu *gpu = capture_info_gpu(source, gpu_id);
    buf_printf(out, gpu_id ? "GPU 0x%x" : "no particular GPU", gpu_id);
    if (gpu && gpu->name[0]) {
        buf_str(out, " (");
        text_safe(out, gpu->name);
        buf_str(out, gpu->pci[0] ? " at " : "");
        text_safe(out, gpu->pci);
        buf_char(out, ')');
    }
}

void names_group(struct buf *out, const struct report *report, const struct summary *group)
{
    const struct process *process = group->process;
    const size_t start = out->size;
    const bool is_one_process = (report->by & BY_PROCESS) || !process->pid;
    if (is_one_process)
        names_process(out, process, false);
    else if (report->by & BY_COMM)
        text_safe(out, process->comm);
    for (enum process_label label = 0; label < LABEL_COUNT && !is_one_process; label++) {
        if (report->by & BY_LABEL(label)) {
            separate(out, start);
            add_label(out, process, label);
        }
    }
    if (report->by & BY_GPU) {
        separate(out, start);
        names_gpu(out, process->source, group->gpu_id);
    }
    if (report_has_host(report) && (report->is_merged || (report->by & BY_HOST))) {
        buf_str(out, out->size > start ? " on " : "");
        text_safe(out, process->source->host);
    }
}

void names_errno(struct buf *out, uint32_t error)
{
    char buffer[ABI_ERRNO_NAME_SIZE];
    buf_str(out, abi_errno_name(error, buffer));
}

static void add_identity(struct buf *out, const struct process *process, uint32_t shared)
{
    json_string(out, "host", shared & BY_HOST ? process->source->host : NULL);
    json_uint_if(out, "pid", shared & BY_PROCESS, process->pid);
    if ((shared & BY_PROCESS) && process->pid)
        json_date(out, "process_start", process_start_date_ns(process));
    else
        json_null(out, "process_start");
    json_string(out, "comm", (shared & BY_COMM) || !process->pid ? process->comm : NULL);
    if ((shared & BY_PROCESS) && process->ns_pid && process->ns_pid != process->pid)
        json_uint(out, "ns_pid", process->ns_pid);
    if ((shared & BY_PROCESS) && process->host_pid && process->host_pid != process->pid)
        json_uint(out, "host_pid", process->host_pid);
    for (enum process_label label = 0; label < LABEL_COUNT; label++) {
        if (!(shared & BY_LABEL(label)) || !process->labels[label])
            continue;
        if (label_table[label].is_number) {
            json_key(out, label_table[label].name);
            buf_str(out, process->labels[label]);
        } else {
            json_string(out, label_table[label].name, process->labels[label]);
        }
    }
}

void names_process_json(struct buf *out, const struct process *process)
{
    add_identity(out, process, UINT32_MAX);
}

void names_group_json(struct buf *out, const struct report *report, const struct summary *group)
{
    add_identity(out, group->process,
                 report->by & BY_PROCESS ? UINT32_MAX : report->by | (report_has_host(report) ? BY_HOST : 0));
    if (!(report->by & BY_PROCESS))
        json_uint(out, "process_count", group->process_count);
    if (!(report->by & BY_GPU))
        return;
    const struct gpu *gpu = capture_info_gpu(group->process->source, group->gpu_id);
    json_uint_if(out, "gpu_id", group->gpu_id, group->gpu_id);
    json_string(out, "gpu_name", gpu ? gpu->name : NULL);
    json_string(out, "gpu_pci", gpu ? gpu->pci : NULL);
}

void names_errno_json(struct buf *out, uint32_t error)
{
    char buffer[ABI_ERRNO_NAME_SIZE];
    json_text(out, "errno", error ? abi_errno_name(error, buffer) : NULL);
}

void names_source_json(struct buf *out, const struct capture_info *source)
{
    json_string(out, "host", source->host);
    json_string(out, "kernel", source->kernel);
    json_string(out, "attach", source->attach);
    json_string(out, "scope", source->scope);
    json_string(out, "filters", source->filters);
    json_bool(out, "sees_opens", source->features & CAPTURES_OPENS);
    json_bool(out, "sees_evictions", source->features & CAPTURES_EVICTIONS);
}
