#include "abi/abi.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/columns.h"
#include "format/failures/meanings.h"
#include "format/names.h"
#include "format/report/caveats.h"
#include "views/diff/diff_writers.h"

enum {
    MAX_ROWS = 12,
    LABEL_WIDTH = 30,
};

static const struct column {
    const char *title;
    enum diff_measure measure;
    size_t width;
    void (*add)(struct buf *out, uint64_t value, size_t width);
} columns[] = {
    {"calls", DIFF_CALLS, 11, column_count}, {"failed", DIFF_FAILED, 8, column_count},
    {"total", DIFF_TOTAL, 10, column_time},  {"p50", DIFF_P50, 9, column_time},
    {"p99", DIFF_P99, 9, column_time},       {"max", DIFF_MAX, 9, column_time},
    {"bytes", DIFF_BYTES, 11, column_size},
};

static const char *const letters[DIFF_SIDES] = {"A", "B"};

static void add_side(struct buf *out, const struct diff *diff, enum diff_side side, const char *name)
{
    const struct report *report = diff->reports[side];
    buf_printf(out, "%s  ", letters[side]);
    text_safe(out, name);
    buf_printf(out, ": %s in %s, %s failed", AS_COUNTED(report->calls, "call"),
               AS_TIME(report->end_unix_ns - report->start_unix_ns), AS_COUNT(report->failed));
    if (report->expected)
        buf_printf(out, " (%s expected)",
                   report->expected == report->failed ? "as" : AS_COUNT(report->expected));
    for (size_t i = 0; i < report->source_count; i++) {
        buf_str(out, ", on ");
        text_safe(out, report->sources[i]->host);
        buf_str(out, " with Linux ");
        text_safe(out, report->sources[i]->kernel);
        if (report->sources[i]->filters[0]) {
            buf_str(out, ", filtered by ");
            text_safe(out, report->sources[i]->filters);
        }
    }
    buf_char(out, '\n');
    struct buf caveats = {0};
    report_caveats(&caveats, report);
    for (const char *line = buf_text(&caveats), *end; (end = strchr(line, '\n')); line = end + 1)
        buf_printf(out, "   %.*s\n", (int)(end - line), line);
    buf_free(&caveats);
}

/* Writes `=`, `+12%`, `-3.5%`, `x240` or `new`. */
static void add_change(struct buf *out, uint64_t a, uint64_t b)
{
    if (a == b || !a) {
        buf_str(out, a == b ? "=" : "new");
        return;
    }
    if (b / 3 >= a) {
        const uint64_t tenths = (uint64_t)MIN((double)b * 10 / (double)a + 0.5, 1e18);
        buf_char(out, 'x');
        if (tenths < 100)
            buf_printf(out, "%u.%u", (unsigned)(tenths / 10), (unsigned)(tenths % 10));
        else
            units_count(out, (tenths + 5) / 10);
        return;
    }
    const unsigned per_mille = (unsigned)((double)(MAX(a, b) - MIN(a, b)) * 2000 / (double)a + 1) / 2;
    buf_char(out, b > a ? '+' : '-');
    if (per_mille < 100 || (b && b < a && per_mille >= 995))
        buf_printf(out, "%u.%u%%", MIN(per_mille, 999) / 10, MIN(per_mille, 999) % 10);
    else
        buf_printf(out, "%u%%", (per_mille + 5) / 10);
}

static bool applies(const struct diff_row *row, enum diff_measure measure)
{
    return measure != DIFF_BYTES || row->values[DIFF_A][DIFF_BYTES] || row->values[DIFF_B][DIFF_BYTES];
}

static void add_values(struct buf *out, const struct diff_row *row, enum diff_side side)
{
    column_text(out, letters[side], 2);
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        if (!diff_has_value(row, side, column->measure))
            column_text(out, "-", column->width);
        else if (applies(row, column->measure))
            column->add(out, row->values[side][column->measure], column->width);
    }
    buf_char(out, '\n');
}

static void add_changes(struct buf *out, const struct diff_row *row, const struct style *style)
{
    const uint64_t *a = row->values[DIFF_A];
    const uint64_t *b = row->values[DIFF_B];
    style_set(out, style, row->above ? ATTR_RED : ATTR_BOLD);
    const size_t label = out->size;
    buf_printf(out, "%s%s%s", b[DIFF_TOTAL] < a[DIFF_TOTAL] ? "    -" : "    +",
               AS_TIME(MAX(a[DIFF_TOTAL], b[DIFF_TOTAL]) - MIN(a[DIFF_TOTAL], b[DIFF_TOTAL])),
               row->above ? ", above the limit" : "");
    buf_align_left(out, label, LABEL_WIDTH + 2);
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        if (!applies(row, column->measure))
            continue;
        const size_t start = column_open(out);
        if (!diff_has_value(row, DIFF_A, column->measure) || !diff_has_value(row, DIFF_B, column->measure))
            buf_char(out, '-');
        else
            add_change(out, a[column->measure], b[column->measure]);
        buf_align_right(out, start, column->width - 1);
    }
    style_set(out, style, ATTR_NORMAL);
    buf_char(out, '\n');
}

static void add_name(struct buf *out, const struct diff *diff, const char *comm)
{
    diff_programs_name(out, diff_programs_of(diff, comm), comm);
}

/* `suffix` follows the name of the processes. A label that is too long gets a line of its own. */
static void add_row(struct buf *out, const struct diff *diff, const struct diff_row *row, const char *suffix,
                    const struct style *style)
{
    struct buf label = {0};
    buf_str(&label, "    ");
    add_name(&label, diff, row->comm);
    buf_str(&label, suffix);
    const bool fits = label.size <= LABEL_WIDTH;
    column_name(out, 2, abi_short_name(row->nr), LABEL_WIDTH);
    add_values(out, row, DIFF_A);
    column_name(out, 0, fits ? buf_text(&label) : "", LABEL_WIDTH);
    add_values(out, row, DIFF_B);
    add_changes(out, row, style);
    if (!fits)
        buf_printf(out, "%s\n", buf_text(&label));
    buf_free(&label);
}

static bool has_calls(const uint64_t values[DIFF_SIDES][DIFF_MEASURES])
{
    return values[DIFF_A][DIFF_CALLS] || values[DIFF_B][DIFF_CALLS];
}

/* The threshold applies to all the waits together, so neither part is marked as above it. */
static struct diff_row part_of_waits(const struct diff_row *row, enum thread_role role)
{
    struct diff_row part = {.comm = row->comm, .nr = row->nr, .is_wait = true};
    memcpy(part.values, row->waits[role], sizeof(part.values));
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++)
        part.expected[side] = MIN(row->expected[side], part.values[side][DIFF_FAILED]);
    return part;
}

/* Returns the rows without the waits of the runtime's listeners, sorted again. The caller frees them. */
static struct diff_row *application_rows(const struct diff *diff, size_t *count)
{
    struct diff_row *rows = mem_alloc(diff->row_count, sizeof(*rows));
    *count = 0;
    for (size_t i = 0; i < diff->row_count; i++) {
        const struct diff_row *row = &diff->rows[i];
        if (!has_calls(row->waits[ROLE_RUNTIME]))
            rows[(*count)++] = *row;
        else if (has_calls(row->waits[ROLE_APPLICATION]))
            rows[(*count)++] = part_of_waits(row, ROLE_APPLICATION);
    }
    diff_sort_rows(rows, *count);
    return rows;
}

static uint64_t unexpected_calls(const struct diff_row *row, enum diff_side side)
{
    return row->values[side][DIFF_FAILED] - row->expected[side];
}

static void add_listeners(struct buf *out, const struct diff *diff, const struct style *style)
{
    uint64_t total_ns[DIFF_SIDES] = {0};
    bool has_listeners = false;
    for (size_t i = 0; i < diff->row_count; i++) {
        const struct diff_row *row = &diff->rows[i];
        if (!has_calls(row->waits[ROLE_RUNTIME]))
            continue;
        const struct diff_row part = part_of_waits(row, ROLE_RUNTIME);
        if (style->all)
            add_row(out, diff, &part, ", listeners", style);
        has_listeners = true;
        for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++)
            total_ns[side] += part.values[side][DIFF_TOTAL];
    }
    if (has_listeners && !style->all)
        buf_printf(out,
                   "  Left out: the runtime's own listeners, which always wait, with %s in A and %s in B\n",
                   AS_TIME(total_ns[DIFF_A]), AS_TIME(total_ns[DIFF_B]));
}

static void add_table(struct buf *out, const struct diff *diff, const struct style *style)
{
    style_set(out, style, ATTR_DIM);
    column_name(out, 2, "ioctl, largest effect first", LABEL_WIDTH + 2);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        column_text(out, columns[i].title, columns[i].width);
    style_set(out, style, ATTR_NORMAL);
    buf_char(out, '\n');
    size_t count;
    struct diff_row *rows = application_rows(diff, &count);
    size_t left_out = 0;
    for (size_t i = 0; i < count; i++) {
        const struct diff_row *row = &rows[i];
        const bool same = memcmp(row->values[DIFF_A], row->values[DIFF_B], sizeof(row->values[DIFF_A])) == 0;
        if ((i < MAX_ROWS && !same) || style->all || row->above ||
            unexpected_calls(row, DIFF_A) != unexpected_calls(row, DIFF_B))
            add_row(out, diff, row, row->is_wait ? ", waiting" : "", style);
        else
            left_out++;
    }
    if (left_out && left_out == count)
        buf_str(out, "  Nothing differs; --all shows the figures.\n");
    else if (left_out)
        buf_printf(out, "  and %zu more, which changed less or not at all; --all shows them\n", left_out);
    add_listeners(out, diff, style);
    free(rows);
}

static void add_cause(struct buf *out, const struct diff *diff, const struct diff_failure *new_failure,
                      const struct failure_cause *cause)
{
    buf_printf(out, "  %s x %s  ", AS_COUNT(cause->count), failure_name(new_failure->failure, false));
    names_errno(out, new_failure->failure->error);
    buf_str(out, failure_cause_is_expected(new_failure->failure, cause) ? " (expected)  in " : "  in ");
    add_name(out, diff, new_failure->comm);
    if (cause->example) {
        buf_str(out, "  ");
        calls_fields_text(out, cause->example, FIELDS_BRIEF);
    }
    buf_char(out, '\n');
    meanings_paragraph(out, cause);
}

static void add_new_failures(struct buf *out, const struct diff *diff, const struct style *style)
{
    bool has_heading = false;
    uint64_t expected = 0;
    for (size_t i = 0; i < diff->new_failure_count; i++) {
        const struct failure *failure = diff->new_failures[i].failure;
        for (size_t j = 0; j < failure->cause_count; j++) {
            const struct failure_cause *cause = &failure->causes[j];
            if (!style->all && failure_cause_is_expected(failure, cause)) {
                expected += cause->count;
                continue;
            }
            if (!has_heading) {
                buf_char(out, '\n');
                style_text(out, style, ATTR_BOLD, "Failures that are new in B");
                buf_char(out, '\n');
            }
            has_heading = true;
            add_cause(out, diff, &diff->new_failures[i], cause);
        }
    }
    if (expected)
        buf_printf(out, "\nOnly B has %s, as healthy runs do; --all shows more.\n",
                   AS_COUNTED(expected, "expected failure"));
}

static void add_comparison(struct buf *out, const struct diff *diff, const char *comm_a, const char *comm_b)
{
    buf_str(out, "A's ");
    diff_programs_name(out, &diff->programs[DIFF_A], comm_a);
    buf_str(out, " is compared with B's ");
    diff_programs_name(out, &diff->programs[DIFF_B], comm_b);
}

/* Says where one process name stands for different programs. */
static void add_other_programs(struct buf *out, const struct diff *diff)
{
    const struct report *report = diff->reports[DIFF_B];
    for (size_t i = 0; i < report->group_count; i++) {
        const char *comm = report->groups[i]->process->comm;
        const char *a = diff_programs_find(&diff->programs[DIFF_A], comm);
        const char *b = diff_programs_find(&diff->programs[DIFF_B], comm);
        if (a && b && strcmp(a, b) != 0) {
            add_comparison(out, diff, comm, comm);
            buf_str(out, ", as both have the process name ");
            text_safe(out, comm);
            buf_str(out, ".\n");
        }
    }
}

static void add_names(struct buf *out, const struct diff *diff)
{
    if (diff->renamed) {
        buf_str(out, "Each recording has only one process name, so ");
        add_comparison(out, diff, diff->reports[DIFF_A]->groups[0]->process->comm,
                       diff->reports[DIFF_B]->groups[0]->process->comm);
        buf_str(out, ".\n");
    }
    add_other_programs(out, diff);
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        for (size_t i = 0; i < diff->unmatched_count[side]; i++) {
            buf_printf(out, i ? ", " : "Only in %s: ", letters[side]);
            diff_programs_name(out, &diff->programs[side], diff->unmatched[side][i]);
        }
        buf_str(out, diff->unmatched_count[side] ? "\n" : "");
    }
}

void diff_verdict(struct buf *out, const struct diff *diff)
{
    if (diff->above_count)
        buf_printf(out, "The time in %s", AS_COUNTED(diff->above_count, "ioctl"));
    else
        buf_str(out, "No ioctl's time");
    buf_printf(out, " grew by more than %.10g%% and by 1 ms or more.\n", diff->threshold_percent);
    for (size_t i = 0; i < diff->row_count; i++) {
        const struct diff_row *row = &diff->rows[i];
        if (row->above && has_calls(row->waits[ROLE_RUNTIME])) {
            buf_str(out, "That includes WAIT_EVENTS in ");
            add_name(out, diff, row->comm);
            buf_str(out, ", counted with the runtime's listeners. -e '!WAIT_EVENTS' leaves waits out.\n");
        }
    }
}

void diff_text(struct buf *out, const struct diff *diff, const char *const names[DIFF_SIDES],
               const struct style *style)
{
    add_side(out, diff, DIFF_A, names[DIFF_A]);
    add_side(out, diff, DIFF_B, names[DIFF_B]);
    diff_problems_text(out, diff, style);
    buf_char(out, '\n');
    const size_t names_start = out->size;
    add_names(out, diff);
    buf_str(out, out->size > names_start ? "\n" : "");
    if (diff->row_count)
        add_table(out, diff, style);
    else
        buf_str(out, "Neither recording has any KFD calls to compare.\n");
    add_new_failures(out, diff, style);
    if (diff->has_threshold) {
        buf_char(out, '\n');
        diff_verdict(out, diff);
    }
}
