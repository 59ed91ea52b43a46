/* Links a finding to the rows and pictures that have its evidence. A link is written only if the page has its
 * target. */
#include <errno.h>

#include "outcome.h"

#include "abi/abi.h"
#include "analysis/tracker/tracker.h"
#include "base/mem.h"
#include "format/report/report_tables.h"
#include "views/html/html.h"
#include "views/html/page.h"

/* What one group has for a finding. Where several groups may have it, the largest weight wins. */
struct match {
    uint64_t weight; /* 0 if the group has nothing */
    size_t item;
};

typedef struct match find_match(const struct summary *group, const struct finding *finding);

static bool is_same_call(const struct record *a, const struct record *b)
{
    return a && b && a->process == b->process && a->tid == b->tid && a->time_ns == b->time_ns;
}

static struct match find_fault(const struct summary *group, const struct finding *finding)
{
    for (size_t i = 0; i < group->fault_count; i++) {
        if (group->faults[i].process == finding->process && group->faults[i].time_ns == finding->time_ns)
            return (struct match){1, i};
    }
    return (struct match){0};
}

static struct match find_pending(const struct summary *group, const struct finding *finding)
{
    for (size_t i = 0; i < group->at_end.count; i++) {
        if (is_same_call(group->at_end.items[i], finding->call))
            return (struct match){1, i};
    }
    return (struct match){0};
}

static struct match find_slowest(const struct summary *group, const struct finding *finding)
{
    for (size_t i = 0; i < group->slowest_count; i++) {
        if (is_same_call(group->slowest[i].call, finding->call))
            return (struct match){1, i};
    }
    return (struct match){0};
}

static bool is_failure_of(const struct failure *failure, const struct finding *finding)
{
    if (finding->rule == RULE_RUNTIME_AHEAD)
        return (finding->nr == FINDING_NO_IOCTL || failure->nr == finding->nr) && failure->nr < FAILED_OPEN &&
               (failure->error == ENOTTY || !abi_is_known(failure->nr));
    if (finding->rule == RULE_EVENT_SLOTS)
        return failure->nr == finding->nr && failure->error == ENOSPC;
    const uint32_t other = finding->rule == RULE_REFUSED_OPEN ? FAILED_OPEN : FAILED_MMAP;
    return failure->nr == (finding->nr == FINDING_NO_IOCTL ? other : finding->nr) &&
           (!finding->call || failure->error == outcome_errno(record_result(finding->call)));
}

static struct match find_failure(const struct summary *group, const struct finding *finding)
{
    struct match match = {0};
    for (size_t i = 0; i < group->failures.count; i++) {
        const struct failure *failure = &group->failures.items[i];
        if (!is_failure_of(failure, finding))
            continue;
        /* A finding without an example does not say which errno it is about. */
        if (match.weight)
            return finding->rule == RULE_RUNTIME_AHEAD ? match : (struct match){0};
        match = (struct match){failure->count, i};
        for (size_t j = 0; j < failure->cause_count; j++)
            match.weight =
                is_same_call(failure->causes[j].example, finding->call) ? UINT64_MAX : match.weight;
    }
    return match;
}

static struct match find_ioctl(const struct summary *group, const struct finding *finding)
{
    const struct shown_ioctls shown = shown_ioctls(group);
    struct match match = {0};
    /* WAIT_EVENTS has a row for each role, and a finding on waits is about their number. */
    for (size_t i = 0; i < shown.count; i++) {
        const struct ioctl_stats *stats = shown.items[i];
        const uint64_t weight =
            stats->plan_flags & PLAN_WAIT ? stats->latency.count : MAX(stats->latency.total_ns, 1);
        if (stats->nr == finding->nr && weight > match.weight)
            match = (struct match){weight, i};
    }
    return match;
}

static struct match find_evictions(const struct summary *group, const struct finding *finding)
{
    (void)finding;
    return (struct match){.weight = summary_totals(group).evictions.count};
}

static struct match find_group(const struct summary *group, const struct finding *finding)
{
    (void)finding;
    return (struct match){.weight = summary_totals(group).calls + 1};
}

struct link_writer {
    struct buf *out;
    const struct evidence_index *index;
    const struct finding *finding;
    size_t *groups; /* those that have the calls of the finding's process or host */
    size_t group_count;
};

static void collect_groups(struct link_writer *writer)
{
    const struct report *report = writer->index->report;
    const struct finding *finding = writer->finding;
    size_t count;
    const size_t *groups = group_lookup_find(writer->index->groups, finding->owner, &count);
    for (size_t i = 0; i < count; i++)
        *MEM_PUSH(writer->groups, writer->group_count) = groups[i];
    for (size_t i = 0; !finding->owner && report_has_host(report) && i < report->group_count; i++) {
        if (!strcmp(report->groups[i]->process->source->host, finding->source->host))
            *MEM_PUSH(writer->groups, writer->group_count) = i;
    }
}

/* The result's section is null if no group has a match. */
static struct anchor locate(const struct link_writer *writer, const char *section, find_match *find)
{
    struct anchor anchor = {0};
    uint64_t weight = 0;
    for (size_t i = 0; i < writer->group_count; i++) {
        const struct match match = find(writer->index->report->groups[writer->groups[i]], writer->finding);
        if (match.weight > weight) {
            weight = match.weight;
            anchor = (struct anchor){section, writer->groups[i], match.item};
        }
    }
    return anchor;
}

static void add_link(const struct link_writer *writer, struct anchor anchor, const char *text)
{
    if (!anchor.section)
        return;
    buf_str(writer->out, " <a href=\"#");
    html_anchor(writer->out, anchor);
    buf_printf(writer->out, "\">%s</a>", text);
}

static void link_ioctl(const struct link_writer *writer)
{
    const struct anchor histogram = locate(writer, "histograms", find_ioctl);
    if (histogram.group < PAGE_MAX_HISTOGRAM_GROUPS)
        add_link(writer, histogram, "the histogram");
    add_link(writer, locate(writer, "summary", find_ioctl), "the ioctl's totals");
}

static void link_failure(const struct link_writer *writer)
{
    const struct anchor failure = locate(writer, "failures", find_failure);
    if (failure.section)
        add_link(writer, failure, "the failed calls");
    else
        add_link(writer, locate(writer, "summary", find_ioctl), "the ioctl's totals");
}

static void link_comparison(const struct link_writer *writer, find_match *find)
{
    const struct anchor bar = locate(writer, "compare", find);
    if (bar.section && writer->index->comparison->is_compared[bar.group])
        buf_printf(writer->out, " <a href=\"#compare\" data-group=\"%zu\">the comparison</a>", bar.group);
}

static void link_memory(const struct link_writer *writer)
{
    const struct report *report = writer->index->report;
    for (size_t i = 0; i < report->process_count; i++) {
        if (report->processes[i]->process == writer->finding->owner &&
            page_plots_memory(report->processes[i]))
            buf_printf(writer->out, " <a href=\"#memory\" data-line=\"line-%zu\">its memory over time</a>",
                       i);
    }
}

static void link_process(const struct link_writer *writer)
{
    const struct finding *finding = writer->finding;
    const bool is_own = finding->process == finding->owner;
    const char *text = is_own ? "the process" : "its parent";
    if (!(writer->index->report->by & BY_PROCESS))
        text = is_own ? "its group" : "its parent's group";
    if (finding->owner)
        add_link(writer, locate(writer, "processes", find_group), text);
}

static bool has_messages(const struct report *report)
{
    for (size_t i = 0; i < report->log_count; i++) {
        if (report->logs[i].count)
            return true;
    }
    return false;
}

static void add_links(const struct link_writer *writer)
{
    switch (writer->finding->rule) {
    case RULE_GPU_FAULT:
        add_link(writer, locate(writer, "faults", find_fault), "the fault");
        link_memory(writer);
        break;
    case RULE_HARDWARE_EXCEPTION:
        add_link(writer, locate(writer, "faults", find_fault), "the exception");
        break;
    case RULE_STUCK_CALL:
        add_link(writer, locate(writer, "pending", find_pending), "the call in progress");
        link_comparison(writer, find_pending);
        break;
    case RULE_STUCK_QUEUE:
    case RULE_IDLE_WAIT:
        if (writer->finding->call)
            add_link(writer, locate(writer, "pending", find_pending), "the wait in progress");
        break;
    case RULE_SLOW_HOST:
    case RULE_SLOW_PROCESS:
        link_comparison(writer, find_ioctl);
        link_ioctl(writer);
        break;
    case RULE_OUT_OF_MEMORY:
        link_failure(writer);
        link_memory(writer);
        break;
    case RULE_REFUSED_OPEN:
    case RULE_FAILED_CALL:
    case RULE_RUNTIME_AHEAD:
    case RULE_RETRY_STORM:
    case RULE_EVENT_SLOTS:
        link_failure(writer);
        break;
    case RULE_SLOW_CALL:
    case RULE_WAIT_SPIN:
        link_ioctl(writer);
        add_link(writer, locate(writer, "slowest", find_slowest), "the slowest call");
        break;
    case RULE_EVICTION_STORM:
        add_link(writer, locate(writer, "evictions", find_evictions), "the evictions");
        break;
    case RULE_MEMORY_GROWTH:
        link_memory(writer);
        break;
    case RULE_GPU_RESET:
    case RULE_DRIVER_WARNING:
        if (has_messages(writer->index->report))
            buf_str(writer->out, " <a href=\"#driver-log\">the driver's messages</a>");
        break;
    case RULE_OVERSUBSCRIPTION:
    case RULE_GPU_ACCESS:
    case RULE_RANK_FAILED:
    case RULE_KILLED:
    case RULE_BUSY_WITHOUT_CALLS:
    case RULE_COUNT:
        break;
    }
    link_process(writer);
}

void page_evidence(struct buf *out, const struct evidence_index *index, const struct finding *finding)
{
    struct buf links = {0};
    struct link_writer writer = {.out = &links, .index = index, .finding = finding};
    collect_groups(&writer);
    add_links(&writer);
    if (links.size)
        buf_printf(out, "<p class=\"evidence\"><b>See:</b>%s</p>", buf_text(&links));
    buf_free(&links);
    free(writer.groups);
}
