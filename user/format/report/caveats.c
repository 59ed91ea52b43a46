#include "format/report/caveats.h"

#include "base/units.h"
#include "format/losses.h"

void report_caveats(struct buf *out, const struct report *report)
{
    if (report->in_progress)
        buf_printf(out, "Still in progress, and so not in the counts: %s",
                   AS_COUNTED(report->in_progress, "call"));
    if (report->listeners)
        buf_printf(out, ", %s of the runtime's own listeners",
                   report->listeners == report->in_progress ? "only" : AS_COUNT(report->listeners));
    buf_str(out, report->in_progress ? ".\n" : "");
    if (report->overflow_calls)
        buf_printf(out,
                   "Counted %s under \"other\", as there were more than %s. Raise --max-processes.\n"
                   "No findings are made for those processes.\n",
                   AS_COUNTED(report->overflow_calls, "call"), AS_COUNTED(report->max_processes, "process"));
    losses_text(out, &report->lost);
    uint32_t common = UINT32_MAX;
    for (size_t i = 0; i < report->source_count; i++)
        common &= report->sources[i]->features;
    if (losses_missing_hooks(common))
        buf_printf(out, "%s\n", losses_missing_hooks(common));
}
