/* The metrics of the recent errors and warnings. */
#include "views/serve/metric_families.h"

/* The serial is a group's, or 0 for the findings about the whole node. */
static void by_rule(struct series_writer *writer, uint64_t serial)
{
    const size_t shared = writer->labels.size;
    uint64_t counts[RULE_COUNT][SEVERITY_COUNT] = {0};
    for (size_t i = 0; i < writer->findings->count; i++) {
        const struct recent_finding *kept = &writer->findings->items[i];
        counts[kept->finding->rule][kept->finding->severity] +=
            (kept->serial_count ? kept->serials[0] : 0) == serial;
    }
    for (enum rule_id rule = 0; rule < RULE_COUNT; rule++) {
        for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++) {
            if (!counts[rule][severity])
                continue;
            series_label(writer, "rule", rule_name(rule));
            series_label(writer, "severity", severity_name(severity));
            series_count(writer, "", counts[rule][severity]);
            writer->labels.size = shared;
        }
    }
}

static void of_group(struct series_writer *writer, const struct rolling_group *group)
{
    by_rule(writer, group->serial);
}

static void of_node(struct series_writer *writer, const struct rolling_stats *rolling)
{
    (void)rolling;
    by_rule(writer, 0);
}

static void are_incomplete(struct series_writer *writer, const struct rolling_stats *rolling)
{
    (void)rolling;
    series_count(writer, "", writer->findings->dropped_unix_ns || writer->findings->window_overflowed);
}

const struct family finding_families[] = {
    {"kfdprof_findings", "gauge", "Recent errors and warnings about processes.", .of_group = of_group},
    {"kfdprof_node_findings", "gauge", "Recent errors and warnings about the whole node.",
     .of_node = of_node},
    {"kfdprof_findings_incomplete", "gauge",
     "1 if findings may be missing, as there were too many of them or too many processes.",
     .of_node = are_incomplete},
    {0},
};
