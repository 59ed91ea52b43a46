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

bool report_has_losses(const struct report *report)
{
    bool any = report->overflow_calls;
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        any |= report->lost.counts[kind] > 0;
    return any;
}

const char *report_all_clear(const struct report *report)
{
    if (report_has_losses(report))
        return "No problems found, but data was lost.";
    for (size_t i = 0; i < report->source_count; i++) {
        if (report->sources[i]->filters[0])
            return "No problems in what passes the filters.";
    }
    return "No problems found.";
}
