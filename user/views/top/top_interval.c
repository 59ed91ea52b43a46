/* What `top` does at the end of each interval. */
#include "views/top/top.h"

void top_add_interval(struct top *top, struct rolling_stats *rolling, struct profile *profile,
                      const struct tracker *tracker)
{
    struct report *report = profile_report(profile, &tracker->lost_in_interval);
    rolling->pinned = top->opened ? top->selected.serial : 0;
    rolling_stats_add(rolling, report, tracker);
    recent_findings_update(&top->findings, report, rolling);
    report_free(report);
}
