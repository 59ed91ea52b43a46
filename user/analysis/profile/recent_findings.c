#include "analysis/profile/recent_findings.h"

#include "base/mem.h"
#include "base/units.h"

#define WINDOW_NS (10 * SECOND)
/* How long a finding stays after the last report that had it. */
#define ERROR_NS (600 * SECOND)
#define WARNING_NS (60 * SECOND)

enum origin {
    FROM_INTERVAL,
    FROM_WINDOW,
};

/* These rules judge a share of the time, a rate or a trend. */
static bool needs_window(enum rule_id rule)
{
    return rule == RULE_SLOW_HOST || rule == RULE_SLOW_PROCESS || rule == RULE_SLOW_CALL ||
           rule == RULE_EVICTION_STORM || rule == RULE_WAIT_SPIN || rule == RULE_MEMORY_GROWTH;
}

static void free_finding(struct recent_finding *kept)
{
    findings_clear(&(struct findings){kept->finding, 1});
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that drop_outdated overwrites a freed item */
    free(kept->serials);
    *kept = (struct recent_finding){0};
}

void recent_findings_clear(struct recent_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free_finding(&findings->items[i]);
    free(findings->items);
    profile_free(findings->window);
    *findings = (struct recent_findings){0};
}

/* A hang and growth describe the present, so each holds only until the next report that would have it.
 */
static bool is_outdated(const struct recent_finding *kept, const struct report *report, enum origin origin)
{
    const struct finding *finding = kept->finding;
    if (rule_is_about_now(finding->rule))
        return origin == FROM_INTERVAL;
    /* A window that had too many processes may lack what its intervals found. */
    if (origin == FROM_WINDOW)
        return finding->rule == RULE_MEMORY_GROWTH || (kept->awaits_window && !report->overflow_calls);
    return report->end_unix_ns - kept->unix_ns >
           (finding->severity == SEVERITY_ERROR ? ERROR_NS : WARNING_NS);
}

static void drop_outdated(struct recent_findings *findings, const struct report *report, enum origin origin)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        struct recent_finding *kept = &findings->items[i];
        if (is_outdated(kept, report, origin)) {
            free_finding(kept);
        } else {
            kept->awaits_window &= origin == FROM_INTERVAL;
            findings->items[count++] = *kept;
        }
    }
    findings->count = count;
}

static bool is_wanted(const struct finding *finding, enum origin origin)
{
    if (finding->severity == SEVERITY_NOTE)
        return false;
    return origin == FROM_WINDOW ? !rule_is_about_now(finding->rule) : !needs_window(finding->rule);
}

/* A later warning must not replace an error. */
static bool repeats(const struct finding *later, const struct finding *earlier)
{
    return later->owner == earlier->owner && later->rule == earlier->rule && later->nr == earlier->nr &&
           later->kind == earlier->kind && later->severity == earlier->severity &&
           (later->process == later->owner) == (earlier->process == earlier->owner);
}

static int compare_findings(const struct recent_finding *a, const struct recent_finding *b)
{
    if (a->finding->severity != b->finding->severity)
        return ORDER(a->finding->severity, b->finding->severity);
    if (a->finding->rule != b->finding->rule)
        return ORDER(a->finding->rule, b->finding->rule);
    return ORDER(b->unix_ns, a->unix_ns);
}

static void remove_at(struct recent_findings *findings, size_t index)
{
    free_finding(&findings->items[index]);
    memmove(findings->items + index, findings->items + index + 1,
            (--findings->count - index) * sizeof(*findings->items));
}

/* Findings that compare as equal stay in the order of their report. */
static void insert(struct recent_findings *findings, struct recent_finding added)
{
    if (!findings->items)
        findings->items = mem_alloc(RECENT_MAX_FINDINGS + 1, sizeof(*findings->items));
    for (size_t i = findings->count; i--;) {
        if (repeats(added.finding, findings->items[i].finding))
            remove_at(findings, i);
    }
    size_t at = findings->count++;
    for (; at && compare_findings(&added, &findings->items[at - 1]) < 0; at--)
        findings->items[at] = findings->items[at - 1];
    findings->items[at] = added;
    if (findings->count > RECENT_MAX_FINDINGS) {
        remove_at(findings, RECENT_MAX_FINDINGS);
        findings->dropped_unix_ns = added.unix_ns;
    }
}

static void take_findings(struct recent_findings *findings, struct report *report, enum origin origin)
{
    drop_outdated(findings, report, origin);
    for (size_t i = 0; i < report->findings.count; i++) {
        struct finding *finding = &report->findings.items[i];
        if (!is_wanted(finding, origin))
            continue;
        insert(findings, (struct recent_finding){.finding = mem_copy(finding, sizeof(*finding)),
                                                 .unix_ns = report->end_unix_ns,
                                                 .span_ns = report->end_unix_ns - report->start_unix_ns,
                                                 .awaits_window = origin == FROM_INTERVAL});
        *finding = (struct finding){0};
    }
}

/* With --by gpu, a finding marks each GPU that its process has a group for, as in the report. */
static void find_groups(struct recent_finding *kept, struct rolling_stats *rolling)
{
    struct process *owner = kept->finding->owner;
    free(kept->serials);
    kept->serials = NULL;
    kept->serial_count = 0;
    if (!owner)
        return;
    *MEM_PUSH(kept->serials, kept->serial_count) = rolling_stats_keep(rolling, owner)->serial;
    for (size_t i = 0; (rolling->by & BY_GPU) && i < owner->source->gpu_count; i++) {
        const struct rolling_group *group = rolling_stats_group_of(rolling, owner, owner->source->gpus[i].id);
        if (group)
            *MEM_PUSH(kept->serials, kept->serial_count) = group->serial;
    }
}

static bool has_live_process(const struct rolling_stats *rolling)
{
    const struct rolling_group *group = rolling->groups;
    while (group && !group->live_processes)
        group = group->hh.next;
    return group;
}

void recent_findings_update(struct recent_findings *findings, struct report *interval,
                            struct rolling_stats *rolling)
{
    take_findings(findings, interval, FROM_INTERVAL);
    findings->window_ns += interval->end_unix_ns - interval->start_unix_ns;
    /* Ticks are not exactly on time, and ten intervals of a second must make a window. Once every process has
     * ended, there is nothing to wait for. */
    if (findings->window_ns >= WINDOW_NS - SECOND / 2 || !has_live_process(rolling)) {
        struct report *window = profile_report(findings->window, &(struct losses){0});
        take_findings(findings, window, FROM_WINDOW);
        findings->window_overflowed = window->overflow_calls != 0;
        report_free(window);
        findings->window_ns = 0;
    }
    if (interval->end_unix_ns - findings->dropped_unix_ns > ERROR_NS)
        findings->dropped_unix_ns = 0;
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->keeps_groups || !findings->items[i].serial_count)
            find_groups(&findings->items[i], rolling);
    }
}

bool recent_finding_marks(const struct recent_finding *kept, const struct rolling_group *group)
{
    for (size_t i = 0; i < kept->serial_count; i++) {
        if (kept->serials[i] == group->serial)
            return true;
    }
    /* A finding about the whole host concerns every row. */
    return !kept->finding->owner;
}

const struct recent_finding *recent_findings_worst(const struct recent_findings *findings,
                                                   const struct rolling_group *group, uint32_t nr)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct recent_finding *kept = &findings->items[i];
        if ((nr == PLAN_NUMBERS || kept->finding->nr == nr) && recent_finding_marks(kept, group))
            return kept;
    }
    return NULL;
}
