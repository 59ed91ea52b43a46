#include "format/report/problems_text.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/failures/meanings.h"
#include "format/faults.h"
#include "format/names.h"
#include "format/report/report_tables.h"
#include "format/report/sections.h"

enum {
    MAX_PENDING = 6,
    MAX_FAILURES = 12,
    MAX_CAUSES = 4,
};

struct text_writer {
    struct buf *out;
    const struct summary *summary;
    const struct style *style;
};

static void note_omitted(const struct text_writer *writer, size_t count)
{
    if (!count)
        return;
    buf_printf(writer->out, "    and %s more; --all shows them\n", AS_COUNT(count));
}

/* Ends a call's line, and adds its stack. */
static void end_call(const struct text_writer *writer, const struct record *call)
{
    if (writer->summary->process_count > 1) {
        buf_str(writer->out, "  in ");
        names_process(writer->out, call->process, false);
    }
    buf_char(writer->out, '\n');
    section_stack(writer->out, writer->style, call->stack);
}

/* Retries are counted for each ioctl and errno, not for each cause. */
static void retries(struct buf *out, const struct failure *failure)
{
    if (failure->cause_count == 1)
        buf_str(out, "      These are retries of ");
    else
        buf_printf(out, "      All %s with this errno are retries of ", AS_COUNT(failure->count));
    buf_printf(out, "%s; the longest series took %s tries and %s.\n",
               AS_COUNTED(failure->retried_calls, "call"), AS_COUNT(failure->longest_tries),
               AS_TIME(failure->longest_ns));
}

static void failure_cause(const struct text_writer *writer, const struct failure *failure,
                          const struct failure_cause *cause)
{
    struct buf *out = writer->out;
    buf_printf(out, "    %s x %s  ", AS_COUNT(cause->count), failure_name(failure, false));
    const bool is_expected = failure_cause_is_expected(failure, cause);
    style_set(out, writer->style, is_expected ? ATTR_NORMAL : ATTR_RED);
    names_errno(out, failure->error);
    style_set(out, writer->style, ATTR_NORMAL);
    buf_str(out, is_expected ? " (expected)  " : "  ");
    if (cause->example) {
        calls_fields_text(out, cause->example, FIELDS_BRIEF);
        end_call(writer, cause->example);
    } else {
        buf_str(out, "(details lost)\n");
    }
    if (failure->longest_tries > 1 && cause == failure->causes)
        retries(out, failure);
    meanings_paragraph(out, cause);
}

static bool is_listed(const struct text_writer *writer, const struct failure *failure,
                      const struct failure_cause *cause)
{
    return writer->style->all || !failure_cause_is_expected(failure, cause);
}

static void failures(const struct text_writer *writer)
{
    const struct failures *all = &writer->summary->failures;
    size_t shown = 0;
    size_t hidden = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct failure *failure = &all->items[i];
        size_t causes = 0;
        for (const struct failure_cause *cause = failure->causes;
             cause < failure->causes + failure->cause_count; cause++) {
            if (!is_listed(writer, failure, cause))
                continue;
            /* Whoever has asked why wants each check that failed. */
            const bool has_steps =
                cause->example && cause->example->notes && cause->example->notes->step_count;
            if (!writer->style->all && !has_steps && (shown >= MAX_FAILURES || causes >= MAX_CAUSES)) {
                hidden++;
                continue;
            }
            if (!shown && !causes)
                section_heading(writer->out, writer->style, "Failed");
            failure_cause(writer, failure, cause);
            causes++;
        }
        shown += causes > 0;
    }
    note_omitted(writer, hidden);
}

static void expected_failures(const struct text_writer *writer)
{
    struct buf *out = writer->out;
    const struct failures *all = &writer->summary->failures;
    const uint64_t count = summary_totals(writer->summary).expected;
    if (!count || writer->style->all)
        return;
    buf_char(out, '\n');
    const size_t start = out->size;
    buf_printf(out, "  %s, as in healthy runs:", AS_COUNTED(count, "expected failure"));
    size_t named = 0;
    size_t more = 0;
    for (size_t i = 0; i < all->count; i++) {
        const char *name = failure_name(&all->items[i], false);
        if (!failure_expected_calls(&all->items[i]))
            continue;
        if (more || out->size - start + strlen(name) + strlen(",  and 99 more") > STYLE_WIDTH)
            more++;
        else
            buf_printf(out, "%s %s", named++ ? "," : "", name);
    }
    buf_printf(out, more ? " and %zu more\n" : "\n", more);
}

static void faults(const struct text_writer *writer)
{
    struct buf text = {0};
    if (writer->summary->fault_count)
        section_heading(writer->out, writer->style, "GPU faults");
    for (size_t i = 0; i < writer->summary->fault_count; i++) {
        const struct fault *fault = &writer->summary->faults[i];
        text.size = 0;
        if (writer->summary->process_count > 1) {
            names_process(&text, fault->process, false);
            buf_str(&text, ": ");
        }
        fault_text(&text, fault);
        if (fault->location.allocation.stack)
            buf_str(&text, " It was allocated by:");
        text_wrap(writer->out, buf_text(&text), 4, STYLE_WIDTH);
        section_stack(writer->out, writer->style, fault->location.allocation.stack);
        if (fault->location.allocation.freed_by)
            buf_str(writer->out, "    It was freed by:\n");
        section_stack(writer->out, writer->style, fault->location.allocation.freed_by);
    }
    if (writer->summary->faults_left_out)
        buf_printf(writer->out, "    and %s more; `kfdprof trace` shows every one\n",
                   AS_COUNT(writer->summary->faults_left_out));
    buf_free(&text);
}

static void section_table(const struct text_writer *writer, const struct report_section *section)
{
    struct table table = {0};
    section->add_rows(&table, writer->summary);
    if (table.count)
        section_heading(writer->out, writer->style, section->heading);
    table_text(writer->out, &table, 4, writer->style);
    free(table.rows);
}

static void pending_call(const struct text_writer *writer, const struct record *call)
{
    const bool is_wait = abi_plan(CMD_NR(call->call.snapshot.cmd))->flags & PLAN_WAIT;
    struct buf line = {0};
    buf_printf(&line, "    thread %u%s, for %s%s  ", call->tid,
               role_of_call(call) == ROLE_RUNTIME ? " (a listener)" : "",
               call->call.began_earlier ? "at least " : "", AS_TIME(call->duration_ns));
    calls_brief(&line, call);
    end_call(&(struct text_writer){&line, writer->summary, writer->style}, call);
    line.size--;
    if (is_wait && !call->stack && !writer->style->all && line.size > STYLE_WIDTH)
        text_wrap(writer->out, buf_text(&line), 4, STYLE_WIDTH);
    else
        buf_printf(writer->out, "%s\n", buf_text(&line));
    calls_messages_text(writer->out, call, 6, STYLE_WIDTH);
    buf_free(&line);
}

static void pending(const struct text_writer *writer, const char *title, const struct record_list *calls)
{
    size_t count = 0;
    for (size_t i = 0; i < calls->count; i++) {
        if (!writer->style->all && role_of_call(calls->items[i]) == ROLE_RUNTIME)
            continue;
        if (!count)
            section_heading(writer->out, writer->style, title);
        if (count++ < MAX_PENDING || writer->style->all)
            pending_call(writer, calls->items[i]);
    }
    note_omitted(writer, writer->style->all ? 0 : count - MIN(count, MAX_PENDING));
}

void problems_text(struct buf *out, const struct summary *summary, const struct style *style)
{
    const struct text_writer writer = {out, summary, style};
    failures(&writer);
    expected_failures(&writer);
    faults(&writer);
    for (const struct report_section *section = report_sections; section->key; section++) {
        if (!section->has_own_text)
            section_table(&writer, section);
    }
    if (summary->still_evicted)
        buf_str(out, "\n  Its queues are still stopped by an eviction.\n");
    pending(&writer, "In progress at the start", &summary->at_start);
    pending(&writer, "Still in progress", &summary->at_end);
}
