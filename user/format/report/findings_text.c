#include "format/report/findings_text.h"

#include "abi/abi.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/driver_json.h"
#include "format/frames.h"
#include "format/hang_json.h"
#include "format/names.h"

enum {
    INDENT = 2,
    MAX_PER_RULE = 5,
    MAX_NAMED = 8,
};

void finding_headline(struct buf *out, const struct finding *finding, bool with_host)
{
    buf_printf(out, "%s: ", finding->title);
    if (finding->process)
        names_process(out, finding->process, with_host);
    else
        text_safe(out, finding->source->host);
    buf_printf(out, " %s", finding->statement.data);
}

static void add_body(struct buf *out, const struct finding *finding, bool with_host,
                     const struct style *style)
{
    static const enum text_attr attrs[SEVERITY_COUNT] = {ATTR_RED, ATTR_YELLOW, ATTR_NORMAL};
    struct buf text = {0};
    buf_printf(&text, "%s: ", severity_name(finding->severity));
    finding_headline(&text, finding, with_host);
    style_set(out, style, attrs[finding->severity]);
    style_set(out, style, ATTR_BOLD);
    /* Only the later lines of a long headline are indented. */
    const size_t start = out->size;
    text_wrap(out, buf_text(&text), 0, STYLE_WIDTH);
    const size_t first_line = strcspn(buf_text(out) + start, "\n");
    out->size = start + first_line + 1;
    if (first_line < text.size)
        text_wrap(out, text.data + first_line, 2 * (size_t)INDENT, STYLE_WIDTH);
    out->size--;
    style_set(out, style, ATTR_NORMAL);
    buf_char(out, '\n');
    text_wrap(out, finding->evidence.data, INDENT, STYLE_WIDTH);
    if (finding->allocated_by) {
        buf_str(out, "  That memory was allocated by:\n");
        frames_text(out, finding->allocated_by, INDENT + 4, style->all);
    }
    if (finding->freed_by) {
        buf_str(out, "  That memory was freed by:\n");
        frames_text(out, finding->freed_by, INDENT + 4, style->all);
    }
    if (finding->call) {
        text.size = 0;
        buf_printf(&text, "thread %u: ", finding->call->tid);
        calls_brief(&text, finding->call);
        text_wrap(out, buf_text(&text), 2 * (size_t)INDENT, STYLE_WIDTH);
        frames_text(out, finding->call->stack, INDENT + 4, style->all);
    }
    text.size = 0;
    buf_printf(&text, "Next: %s", finding->next_step.data);
    text_wrap(out, buf_text(&text), INDENT, STYLE_WIDTH);
    buf_free(&text);
}

void finding_text(struct buf *out, const struct finding *finding, bool with_host, const struct style *style)
{
    add_body(out, finding, with_host, style);
    buf_char(out, '\n');
}

static bool is_alike(const struct finding *a, const struct finding *b)
{
    return a->kind && a->kind == b->kind;
}

/* Names the later findings that are like the first, and returns their number. */
static size_t add_alike(struct buf *out, const struct finding *first, const struct finding *end,
                        bool with_host)
{
    struct buf text = {0};
    size_t count = 0;
    for (const struct finding *other = first + 1; other < end; other++) {
        if (is_alike(first, other) && count++ < MAX_NAMED) {
            buf_str(&text, count > 1 ? ", " : "Likewise ");
            names_process(&text, other->process, with_host);
        }
    }
    if (count > MAX_NAMED)
        buf_printf(&text, " and %s more", AS_COUNT(count - MAX_NAMED));
    buf_str(&text, "; --all shows each.");
    if (count)
        text_wrap(out, buf_text(&text), INDENT, STYLE_WIDTH);
    buf_free(&text);
    return count;
}

/* These findings have one rule and one severity. */
static void add_rule(struct buf *out, const struct finding *first, const struct finding *end, bool with_host,
                     const struct style *style)
{
    const struct finding *shown[MAX_PER_RULE];
    size_t count = 0;
    size_t left = (size_t)(end - first);
    for (const struct finding *finding = first; finding < end && count < MAX_PER_RULE; finding++) {
        bool is_named = false;
        for (size_t i = 0; i < count; i++)
            is_named |= is_alike(shown[i], finding);
        if (is_named)
            continue;
        shown[count++] = finding;
        add_body(out, finding, with_host, style);
        left -= 1 + add_alike(out, finding, end, with_host);
        buf_char(out, '\n');
    }
    if (left)
        buf_printf(out, "%s: %s more by the same rule; --all shows them.\n\n", severity_name(first->severity),
                   AS_COUNT(left));
}

void findings_text(struct buf *out, const struct findings *findings, bool with_host,
                   const struct style *style)
{
    for (size_t first = 0, end = 0; first < findings->count; first = end) {
        const struct finding *finding = &findings->items[first];
        do
            end++;
        while (!style->all && end < findings->count && findings->items[end].rule == finding->rule &&
               findings->items[end].severity == finding->severity);
        if (style->all || style->notes || finding->severity != SEVERITY_NOTE)
            add_rule(out, finding, findings->items + end, with_host, style);
    }
}

bool findings_count_text(struct buf *out, const struct findings *findings)
{
    const size_t errors = findings_count(findings, SEVERITY_ERROR);
    const size_t warnings = findings_count(findings, SEVERITY_WARNING);
    buf_printf(out, "%s%s%s", errors ? AS_COUNTED(errors, "error") : "", errors && warnings ? ", " : "",
               warnings ? AS_COUNTED(warnings, "warning") : "");
    return errors || warnings;
}

void finding_json(struct buf *out, const struct finding *finding)
{
    struct buf headline = {0};
    finding_headline(&headline, finding, false);
    json_object(out, NULL);
    json_text(out, "rule", rule_name(finding->rule));
    json_text(out, "severity", severity_name(finding->severity));
    json_text(out, "title", finding->title);
    json_text(out, "headline", buf_text(&headline));
    if (finding->process)
        names_process_json(out, finding->process);
    else
        json_string(out, "host", finding->source->host);
    if (finding->process != finding->owner)
        json_uint(out, "parent_pid", finding->owner->pid);
    json_text(out, "evidence", finding->evidence.data);
    json_text(out, "next_step", finding->next_step.data);
    if (finding->nr != FINDING_NO_IOCTL)
        json_text(out, "ioctl", abi_name(finding->nr));
    if (finding->time_ns)
        json_uint(out, "time_ns", finding->time_ns);
    if (finding->cost_ns)
        json_uint(out, "cost_ns", finding->cost_ns);
    if (finding->exit.is_known)
        names_exit_json(out, &finding->exit);
    if (finding->also_ended_count) {
        json_array(out, "also_ended");
        for (size_t i = 0; i < finding->also_ended_count; i++) {
            json_object(out, NULL);
            names_process_json(out, finding->also_ended[i]);
            json_object_end(out);
        }
        json_array_end(out);
    }
    if (finding->call)
        calls_object(out, "call", finding->call);
    if (finding->line) {
        json_object(out, "user_line");
        frames_user_line_json(out, finding->line);
        json_object_end(out);
    }
    if (finding->kernel_stack)
        hang_json_kernel_stack(out, finding->kernel_stack);
    if (finding->queues.count)
        hang_json_queues(out, &finding->queues);
    if (finding->holders) {
        json_object(out, "gpu");
        holders_json(out, finding->holders, finding->source);
        json_object_end(out);
    }
    json_object_end(out);
    buf_free(&headline);
}
