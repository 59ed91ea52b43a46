/* The findings, worst first. The notes, and the findings that repeat others, are folded away. */
#include <inttypes.h>

#include "analysis/sentences/naming.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/calls.h"
#include "format/report/findings_text.h"
#include "views/html/html.h"
#include "views/html/page.h"

enum {
    MAX_OPEN_PER_RULE = 3,
};

/* Writes kfdprof's own text, in which a command is between backquotes. */
static void add_advice(struct buf *out, const char *text)
{
    struct buf escaped = {0};
    html_text(&escaped, text);
    bool is_code = false;
    for (const char *at = buf_text(&escaped); *at; at++) {
        if (*at == '`' && (is_code || strchr(at + 1, '`'))) {
            is_code = !is_code;
            buf_str(out, is_code ? "<code>" : "</code>");
        } else {
            buf_char(out, *at);
        }
    }
    buf_free(&escaped);
}

static void add_also_ended(struct buf *out, const struct report *report, const struct finding *finding)
{
    if (!finding->also_ended_count)
        return;
    buf_printf(out, "<details><summary>%s ended after it</summary><p>",
               AS_COUNTED(finding->also_ended_count, "process"));
    const size_t start = out->size;
    for (size_t i = 0; i < finding->also_ended_count; i++) {
        buf_str(out, i ? ", " : "");
        names_process(out, finding->also_ended[i], report->is_merged);
    }
    html_escape(out, start);
    buf_str(out, "</p></details>");
}

/* With the time and the groups, charts.js marks the finding in the charts. */
static void open_article(struct buf *out, const struct evidence_index *index, const struct finding *finding)
{
    const struct report *report = index->report;
    const uint64_t unix_ns = capture_unix_ns(finding->source, finding->time_ns);
    buf_printf(out, "<article id=\"finding-%td\" data-severity=\"%s\"", finding - report->findings.items,
               severity_name(finding->severity));
    if (finding->time_ns && unix_ns >= report->start_unix_ns) {
        buf_printf(out, " data-time=\"%" PRIu64 "\" data-title=\"%s\" data-groups=\"",
                   unix_ns - report->start_unix_ns, finding->title);
        group_lookup_write(out, index->groups, finding->owner, ' ');
        buf_char(out, '"');
    }
    buf_char(out, '>');
}

static void add_finding(struct buf *out, const struct evidence_index *index, const struct finding *finding)
{
    open_article(out, index, finding);
    buf_printf(out, "<h3><span class=\"tag bad\">%s</span> ", severity_name(finding->severity));
    size_t start = out->size;
    finding_headline(out, finding, index->report->is_merged);
    html_escape(out, start);
    buf_str(out, "</h3><p>");
    html_text(out, finding->evidence.data);
    buf_str(out, "</p>");
    html_stack(out, "where that memory was allocated", finding->allocated_by);
    html_stack(out, "where it was freed", finding->freed_by);
    if (finding->call) {
        buf_printf(out, "<p><code>thread %u  ", finding->call->tid);
        start = out->size;
        calls_brief(out, finding->call);
        html_escape(out, start);
        buf_str(out, "</code></p>");
        html_stack(out, "stack", finding->call->stack);
    }
    page_holders(out, finding->holders);
    add_also_ended(out, index->report, finding);
    buf_str(out, "<p><b>Next:</b> ");
    add_advice(out, finding->next_step.data);
    buf_str(out, "</p>");
    page_evidence(out, index, finding);
    buf_str(out, "</article>\n");
}

/* These findings have one rule and one severity. */
static void add_rule(struct buf *out, const struct evidence_index *index, const struct finding *first,
                     const struct finding *end)
{
    uint32_t kinds[MAX_OPEN_PER_RULE];
    size_t open = 0;
    struct buf folded = {0};
    for (const struct finding *finding = first; finding < end; finding++) {
        bool is_folded = open == MAX_OPEN_PER_RULE;
        for (size_t i = 0; i < open; i++)
            is_folded |= finding->kind && finding->kind == kinds[i];
        if (!is_folded)
            kinds[open++] = finding->kind;
        add_finding(is_folded ? &folded : out, index, finding);
    }
    if (folded.size)
        buf_printf(out, "<details class=\"more\"><summary>%s of this kind</summary>\n%s</details>\n",
                   AS_COUNTED((size_t)(end - first) - open,
                              first->severity == SEVERITY_ERROR ? "more error" : "more warning"),
                   buf_text(&folded));
    buf_free(&folded);
}

void page_findings(struct buf *out, const struct evidence_index *index)
{
    const struct findings *findings = &index->report->findings;
    const size_t notes = findings_count(findings, SEVERITY_NOTE);
    const size_t problems = findings->count - notes;
    buf_str(out, "<section id=\"findings\" aria-label=\"Findings\">\n");
    for (size_t first = 0, end = 0; first < problems; first = end) {
        const struct finding *finding = &findings->items[first];
        while (end < problems && findings->items[end].rule == finding->rule &&
               findings->items[end].severity == finding->severity)
            end++;
        add_rule(out, index, finding, findings->items + end);
    }
    if (notes) {
        buf_printf(out, "<details id=\"notes\"><summary>%s</summary>\n", AS_COUNTED(notes, "note"));
        for (size_t i = problems; i < findings->count; i++)
            add_finding(out, index, &findings->items[i]);
        buf_str(out, "</details>\n");
    }
    buf_str(out, "</section>\n");
}
