#include "analysis/sentences/naming.h"

#include <signal.h>

#include "abi/abi.h"
#include "base/mem.h"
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

void names_label(struct buf *out, const struct process *process, enum process_label label)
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
            names_label(out, process, label);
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

void names_errno(struct buf *out, uint32_t error)
{
    char buffer[ABI_ERRNO_NAME_SIZE];
    buf_str(out, abi_errno_name(error, buffer));
}

void names_signal(struct buf *out, uint32_t signal)
{
#define NAME(signal) [signal] = #signal
    static const char *const names[] = {
        NAME(SIGHUP),  NAME(SIGINT),  NAME(SIGQUIT), NAME(SIGILL),  NAME(SIGTRAP), NAME(SIGABRT),
        NAME(SIGBUS),  NAME(SIGFPE),  NAME(SIGKILL), NAME(SIGUSR1), NAME(SIGSEGV), NAME(SIGUSR2),
        NAME(SIGPIPE), NAME(SIGALRM), NAME(SIGTERM), NAME(SIGXCPU), NAME(SIGXFSZ), NAME(SIGVTALRM),
        NAME(SIGPROF), NAME(SIGIO),   NAME(SIGPWR),  NAME(SIGSYS),
    };
    if (signal < COUNT_OF(names) && names[signal])
        buf_str(out, names[signal]);
    else
        buf_printf(out, "SIG%u", signal);
}
