#include "format/report/caveats.h"

#include "analysis/sentences/naming.h"
#include "base/text.h"
#include "base/units.h"
#include "format/losses.h"
#include "format/style.h"

/* Someone who watches a hung job for only a few seconds must not read that all is well. */
static void add_short_hang(struct buf *out, const struct report *report)
{
    const struct finding *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.items[i];
        if (finding->severity == SEVERITY_NOTE && rule_is_about_now(finding->rule) && !count++)
            first = finding;
    }
    if (!first)
        return;
    struct buf text = {0};
    buf_str(&text, "Too short to call a hang: ");
    names_process(&text, first->process, report->is_merged);
    buf_printf(&text, " %s.", first->statement.data);
    if (count > 1)
        buf_printf(&text, " There are such notes on %s.", AS_COUNTED(count, "process"));
    buf_str(&text, " --all says more.");
    text_wrap(out, buf_text(&text), 0, STYLE_WIDTH);
    buf_free(&text);
}

void report_caveats(struct buf *out, const struct report *report)
{
    add_short_hang(out, report);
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
