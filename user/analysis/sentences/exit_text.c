#include "analysis/sentences/exit_text.h"

#include <signal.h>

#include "analysis/sentences/fault_text.h"
#include "analysis/sentences/naming.h"
#include "base/text.h"
#include "base/units.h"

void exit_phrase(struct buf *out, const struct process_exit *exit)
{
    if (exit->signal) {
        buf_str(out, "was killed by ");
        names_signal(out, exit->signal);
    } else {
        buf_printf(out, exit->code ? "exited with code %u" : "exited", exit->code);
    }
}

void exit_sender(struct buf *out, const struct process_exit *exit)
{
    text_safe(out, exit->sender);
    buf_printf(out, exit->sender_pid ? " (%u)" : " (in another PID namespace)", exit->sender_pid);
}

static void add_fault(struct buf *out, const struct death *death)
{
    buf_printf(out, "Its CPU code accessed the bad address %s.", AS_HEX(death->exit.address));
    if (!death->owner)
        return;
    const bool is_parents = death->owner != death->process;
    buf_str(out, is_parents ? " In its parent, that address is " : " That address is ");
    fault_offset_text(out, &(struct fault){.time_ns = death->time_ns, .location = death->location});
    if (is_parents && !death->location.allocation.freed_ns)
        buf_str(out, " ROCm keeps the memory that it allocates for a GPU out of forked children, so fork "
                     "probably did not pass it on.");
}

void exit_origin_text(struct buf *out, const struct death *death)
{
    const struct process_exit *exit = &death->exit;
    switch (exit->origin) {
    case ORIGIN_FAULT:
        add_fault(out, death);
        break;
    case ORIGIN_KERNEL:
        buf_str(out, exit->signal == SIGINT || exit->signal == SIGQUIT || exit->signal == SIGHUP
                         ? "The kernel sent the signal, as it does for a terminal."
                         : "The kernel sent the signal.");
        break;
    case ORIGIN_OOM_KILLER:
        buf_str(out, "The kernel's OOM killer sent the signal: the host or the cgroup ran out of RAM.");
        break;
    case ORIGIN_ITSELF:
        buf_str(out, "It sent the signal to itself.");
        break;
    case ORIGIN_PROCESS:
        buf_str(out, "The signal came from ");
        exit_sender(out, exit);
        buf_char(out, '.');
        break;
    case ORIGIN_UNKNOWN:
    case ORIGIN_COUNT:
        buf_str(out, "The signal's sender is unknown.");
        break;
    }
}
