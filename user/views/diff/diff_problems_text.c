/* The first part of a diff's text: the problems that are new in B, and briefly the others. */
#include "analysis/sentences/fault_text.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format/names.h"
#include "format/report/findings_text.h"
#include "views/diff/diff_writers.h"

enum {
    MAX_LINES = 5,
    /* Evictions that both sides have are shown if their number has at least doubled, and grown by this. */
    MORE_EVICTIONS = 10,
};

/* A list of sentences under a heading, which is left out if the list is empty. */
struct problem_list {
    struct buf *out;
    const struct style *style;
    const char *heading;
    struct buf line;
    size_t count;
};

static void add_heading(struct buf *out, const struct style *style, const char *heading)
{
    buf_char(out, '\n');
    style_text(out, style, ATTR_BOLD, heading);
    buf_char(out, '\n');
}

static void end_item(struct problem_list *list)
{
    if (!list->count)
        add_heading(list->out, list->style, list->heading);
    if (list->count++ < MAX_LINES || list->style->all)
        text_wrap(list->out, buf_text(&list->line), 2, STYLE_WIDTH);
    list->line.size = 0;
}

static void end_list(struct problem_list *list)
{
    if (list->count > MAX_LINES && !list->style->all)
        buf_printf(list->out, "  and %s more; --all shows them\n", AS_COUNT(list->count - MAX_LINES));
    buf_free(&list->line);
}

static void add_headlines(struct problem_list *list, const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->severity == SEVERITY_NOTE && !list->style->all)
            continue;
        buf_printf(&list->line, "%s: ", severity_name(finding->severity));
        finding_headline(&list->line, finding, false);
        end_item(list);
    }
}

static bool is_evidence(const struct findings *findings, const struct fault *fault)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if ((finding->rule == RULE_GPU_FAULT || finding->rule == RULE_HARDWARE_EXCEPTION) &&
            finding->process == fault->process && finding->time_ns == fault->time_ns)
            return true;
    }
    return false;
}

/* Leaves out the faults that this side's own findings are about. */
static void add_faults(struct problem_list *list, const struct diff *diff, enum diff_side side)
{
    for (size_t i = 0; i < diff->own_fault_count[side]; i++) {
        const struct fault *fault = diff->own_faults[side][i];
        if (is_evidence(&diff->own_findings[side], fault))
            continue;
        names_process(&list->line, fault->process, false);
        buf_str(&list->line, ": ");
        fault_text(&list->line, fault);
        end_item(list);
    }
}

static bool has_grown(const struct diff_evictions *evictions)
{
    const uint64_t a = evictions->sides[DIFF_A].count;
    return a && evictions->sides[DIFF_B].count >= a + MAX(a, MORE_EVICTIONS);
}

static void add_evictions(struct problem_list *list, const struct diff *diff, enum diff_side side)
{
    for (size_t i = 0; i < diff->eviction_count; i++) {
        const struct diff_evictions *evictions = &diff->evictions[i];
        const struct eviction_stats *stats = evictions->sides;
        const bool is_more = side == DIFF_B && has_grown(evictions);
        if (!is_more && !diff_evictions_only_in(diff, evictions, side))
            continue;
        /* A row has B's name for the processes, also where A's differs. */
        const char *comm = diff->renamed ? diff->reports[side]->groups[0]->process->comm : evictions->comm;
        diff_programs_name(&list->line, &diff->programs[side], comm);
        buf_printf(&list->line, " had %s by %s, which stopped its queues for %s",
                   AS_COUNTED(stats[side].count, "eviction"), eviction_trigger_name(evictions->trigger),
                   AS_TIME(stats[side].total_ns));
        if (is_more)
            buf_printf(&list->line, "; in A it had %s, for %s", AS_COUNT(stats[DIFF_A].count),
                       AS_TIME(stats[DIFF_A].total_ns));
        end_item(list);
    }
}

static void add_new_findings(struct buf *out, const struct findings *findings, const struct style *style)
{
    struct buf counts = {0};
    struct buf heading = {0};
    if (findings_count_text(&counts, findings))
        buf_printf(&heading, "New in B: %s.", buf_text(&counts));
    else
        buf_str(&heading, "No error or warning is new in B.");
    add_heading(out, style, buf_text(&heading));
    buf_char(out, '\n');
    findings_text(out, findings, false, style);
    /* Each finding ends with an empty line, and each later part begins with one. */
    out->size--;
    buf_free(&counts);
    buf_free(&heading);
}

void diff_problems_text(struct buf *out, const struct diff *diff, const struct style *style)
{
    add_new_findings(out, &diff->own_findings[DIFF_B], style);

    struct problem_list list = {out, style, .heading = "GPU faults that are new in B"};
    add_faults(&list, diff, DIFF_B);
    end_list(&list);
    if (diff->faults_left_out[DIFF_A] || diff->faults_left_out[DIFF_B])
        buf_printf(
            out,
            "\nGPU faults that were not compared: %s in A and %s in B. `kfdprof trace` shows every one.\n",
            AS_COUNT(diff->faults_left_out[DIFF_A]), AS_COUNT(diff->faults_left_out[DIFF_B]));

    list = (struct problem_list){out, style, .heading = "Evictions that are new or more frequent in B"};
    add_evictions(&list, diff, DIFF_B);
    end_list(&list);

    list = (struct problem_list){out, style, .heading = "In B, as in A"};
    add_headlines(&list, &diff->shared_findings);
    end_list(&list);

    list = (struct problem_list){out, style, .heading = "In A, and gone in B"};
    add_headlines(&list, &diff->own_findings[DIFF_A]);
    add_faults(&list, diff, DIFF_A);
    add_evictions(&list, diff, DIFF_A);
    end_list(&list);
}
