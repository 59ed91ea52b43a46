#include "format/names.h"

#include "abi/abi.h"
#include "base/json.h"
#include "base/text.h"

static void separate(struct buf *out, size_t start)
{
    if (out->size > start)
        buf_str(out, ", ");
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
            names_label(out, process, label);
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
    json_bool(out, "sees_eviction_causes", source->features & CAPTURES_CAUSES);
    json_bool(out, "sees_driver_messages", source->features & CAPTURES_MESSAGES);
    json_bool(out, "sees_svm", source->features & CAPTURES_SVM);
    json_bool(out, "sees_resets", source->features & CAPTURES_RESETS);
    json_bool(out, "sees_inside_calls", source->features & CAPTURES_WHY);
}

void names_exit_json(struct buf *out, const struct process_exit *exit)
{
    static const char *const origins[ORIGIN_COUNT] = {[ORIGIN_FAULT] = "fault",
                                                      [ORIGIN_KERNEL] = "kernel",
                                                      [ORIGIN_OOM_KILLER] = "oom_killer",
                                                      [ORIGIN_ITSELF] = "itself",
                                                      [ORIGIN_PROCESS] = "process"};
    if (!exit->is_known) {
        json_null(out, "exit");
        return;
    }
    struct buf signal = {0};
    names_signal(&signal, exit->signal);
    json_object(out, "exit");
    json_uint_if(out, "code", !exit->signal, exit->code);
    json_text(out, "signal", exit->signal ? buf_text(&signal) : NULL);
    if (exit->signal)
        json_text(out, "origin", origins[exit->origin]);
    if (exit->origin == ORIGIN_FAULT)
        json_hex(out, "address", exit->address);
    if (exit->origin == ORIGIN_PROCESS) {
        json_object(out, "sender");
        json_uint_if(out, "pid", exit->sender_pid, exit->sender_pid);
        json_string(out, "comm", exit->sender);
        json_object_end(out);
    }
    json_object_end(out);
    buf_free(&signal);
}
