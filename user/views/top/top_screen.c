#include "abi/abi.h"
#include "analysis/sentences/exit_text.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/columns.h"
#include "format/losses.h"
#include "format/names.h"
#include "format/report/findings_text.h"
#include "format/report/histogram_text.h"
#include "format/report/summary_text.h"
#include "views/top/top_names.h"

#define PLAIN ""
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define INVERSE "\033[7m"
#define BOLD_RED "\033[1;31m"
#define BOLD_YELLOW "\033[1;33m"

enum {
    /* The widths of the first column include its mark. */
    MARK_WIDTH = 2,
    MIN_NAME_WIDTH = 16,
    /* It holds a short program's name, a rank and a PID. The less important columns leave this much. */
    USUAL_NAME_WIDTH = 26,
    /* The column is this wide if there is room, and wider only for a long name. */
    WIDE_NAME_WIDTH = 32,
    MAX_NAME_WIDTH = 60,
};

static const struct {
    const char *title;
    size_t width;
} columns[TOP_COLUMNS] = {
    [TOP_NAME] = {"name", 0},       [TOP_RATE] = {"calls/s", 10},  [TOP_CALLS] = {"calls", 14},
    [TOP_DRIVER] = {"driver", 8},   [TOP_P99] = {"p99", 9},        [TOP_FAILED] = {"failed", 8},
    [TOP_EVICTED] = {"evicted", 9}, [TOP_MEMORY] = {"memory", 10}, [TOP_OLDEST] = {"oldest", 9},
};

struct screen {
    struct buf *out;
    struct top *top;
    const struct rolling_stats *rolling;
    struct buf line;
    size_t lines_done;
    size_t name_width;
    bool shows[TOP_COLUMNS];
    bool has_findings_line;
};

static void end_line(struct screen *screen, const char *escape)
{
    if (screen->lines_done < screen->top->height) {
        if (strcmp(escape, INVERSE) == 0)
            buf_align_left(&screen->line, 0, screen->top->width);
        top_text_cut(&screen->line, 0, screen->top->width);
        buf_printf(screen->out, "\033[%zu;1H\033[K%s%s\033[0m", ++screen->lines_done, escape,
                   buf_text(&screen->line));
    }
    screen->line.size = 0;
}

/* Returns the number of free lines above the help line at the bottom, and above that of the findings. */
static size_t lines_left(const struct screen *screen)
{
    return screen->top->height - MIN(screen->lines_done + 1 + screen->has_findings_line, screen->top->height);
}

/* Takes each column of this list that still fits. The sort column is first, so it has priority. */
static void choose_columns(struct screen *screen, const struct top_row *rows, size_t count)
{
    const struct {
        enum top_column column;
        size_t name_width; /* that it must leave */
    } wanted[] = {
        {screen->top->sort, MIN_NAME_WIDTH}, {TOP_RATE, MIN_NAME_WIDTH},      {TOP_DRIVER, MIN_NAME_WIDTH},
        {TOP_FAILED, USUAL_NAME_WIDTH},      {TOP_OLDEST, USUAL_NAME_WIDTH},  {TOP_P99, USUAL_NAME_WIDTH},
        {TOP_MEMORY, USUAL_NAME_WIDTH},      {TOP_EVICTED, USUAL_NAME_WIDTH}, {TOP_CALLS, USUAL_NAME_WIDTH},
    };
    size_t room = screen->top->width;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        const enum top_column column = wanted[i].column;
        if (!screen->shows[column] && room >= columns[column].width + wanted[i].name_width) {
            screen->shows[column] = true;
            room -= columns[column].width;
        }
    }
    size_t longest = WIDE_NAME_WIDTH;
    for (size_t i = 0; i < count; i++) {
        const size_t width = MARK_WIDTH + top_text_width(rows[i].name);
        longest = MAX(longest, width);
    }
    screen->name_width = MIN(room, MIN(longest, MAX_NAME_WIDTH));
}

static bool has_ended(const struct top_row *row)
{
    return row->nr == PLAN_NUMBERS && row->group->process->pid && !row->group->live_processes;
}

/* Only the row of a single process says how it ended. */
static void add_end(struct buf *line, const struct summary *total)
{
    if (total->process_count == 1 && total->exit.signal)
        names_signal(line, total->exit.signal);
    else if (total->process_count == 1 && total->exit.code)
        buf_printf(line, "code %u", total->exit.code);
    else
        buf_str(line, "ended");
}

static const char *finding_escape(const struct screen *screen, const struct finding *finding)
{
    if (!screen->top->style.colour)
        return BOLD;
    return finding->severity == SEVERITY_ERROR ? BOLD_RED : BOLD_YELLOW;
}

static const char *row_escape(const struct screen *screen, const struct top_row *row)
{
    if (row->worst)
        return finding_escape(screen, row->worst->finding);
    if (row->nr == TOP_LISTENERS || has_ended(row))
        return DIM;
    return row->nr == PLAN_NUMBERS ? BOLD : PLAIN;
}

static void add_cell(struct buf *line, const struct top_row *row, enum top_column column)
{
    const uint64_t value = row->values[column];
    if (value == TOP_BLANK && column == TOP_OLDEST && has_ended(row)) {
        add_end(line, &row->group->total);
    } else if (value == TOP_BLANK) {
        buf_str(line, row->nr == PLAN_NUMBERS ? "-" : "");
    } else if (column == TOP_DRIVER) {
        buf_uint(line, value / 10);
        buf_printf(line, value < 10000 ? ".%u%%" : "%%", (unsigned)(value % 10));
    } else if (column == TOP_P99 || column == TOP_OLDEST) {
        units_time(line, value);
    } else if (column == TOP_MEMORY) {
        buf_printf(line, "%s%s", row->group->bytes_are_partial ? "~" : "", AS_SIZE(value));
    } else if (column == TOP_FAILED && value && value == row->expected) {
        buf_printf(line, "(%s)", AS_COUNT(value));
    } else {
        units_count(line, value);
    }
}

/* If `row` is null, it writes the column titles. */
static void add_row(struct screen *screen, const struct top_row *row)
{
    struct buf *line = &screen->line;
    const char *mark = screen->top->reversed ? "^" : "*";
    if (row) {
        buf_printf(line, "%s%s", row->worst ? "! " : "  ", row->nr == PLAN_NUMBERS ? "" : "  ");
        top_row_name(line, row, screen->rolling->by,
                     screen->name_width - MIN(line->size, screen->name_width));
    } else {
        buf_printf(line, "  name%s", screen->top->sort == TOP_NAME ? mark : "");
    }
    buf_align_left(line, 0, screen->name_width);
    for (enum top_column column = TOP_RATE; column < TOP_COLUMNS; column++) {
        if (!screen->shows[column])
            continue;
        const size_t start = column_open(line);
        if (row)
            add_cell(line, row, column);
        else
            buf_printf(line, "%s%s", columns[column].title, screen->top->sort == column ? mark : "");
        buf_align_right(line, start, columns[column].width - 1);
    }
    if (row && row->nr == PLAN_NUMBERS && (screen->rolling->by & BY_PROCESS)) {
        buf_str(line, "  ");
        names_labels(line, "", row->group->process);
    }
}

/* Names the selected row's worst finding, or else the worst of all. */
static void findings_line(struct screen *screen, const struct top_row *selected)
{
    const struct recent_findings *findings = &screen->top->findings;
    const struct finding *finding =
        (selected && selected->worst ? selected->worst : findings->items)->finding;
    if (findings->count > 1)
        buf_printf(&screen->line, "(1 of %s%zu) ", findings->dropped_unix_ns ? "over " : "", findings->count);
    buf_printf(&screen->line, "%s: ", severity_name(finding->severity));
    finding_headline(&screen->line, finding, false);
    const size_t width = screen->top->width;
    if (top_text_width(buf_text(&screen->line)) > width && width) {
        top_text_cut(&screen->line, 0, width - 1);
        buf_char(&screen->line, '~');
    }
    end_line(screen, finding_escape(screen, finding));
}

static void table(struct screen *screen)
{
    struct top *top = screen->top;
    size_t count;
    struct top_row *rows = top_rows(top, screen->rolling, &count);
    const size_t selected = top_selected(top, rows, count);
    screen->has_findings_line = top->findings.count && lines_left(screen) > 2;
    choose_columns(screen, rows, count);
    add_row(screen, NULL);
    end_line(screen, BOLD);
    const size_t room = MAX(lines_left(screen), 1);
    top->first_row = MIN(MIN(top->first_row, selected), count - MIN(count, room));
    top->first_row = MAX(top->first_row + room, selected + 1) - room;
    for (size_t i = top->first_row; i < count && lines_left(screen); i++) {
        add_row(screen, &rows[i]);
        end_line(screen, i == selected ? INVERSE : row_escape(screen, &rows[i]));
    }
    if (!count && lines_left(screen)) {
        buf_str(&screen->line, screen->rolling->groups ? "Nothing matches the filter; Esc clears it."
                                                       : "No process has made a KFD call yet.");
        end_line(screen, PLAIN);
    }
    while (lines_left(screen))
        end_line(screen, PLAIN);
    if (screen->has_findings_line)
        findings_line(screen, count ? &rows[selected] : NULL);
    free(rows);
}

/* The report's text is wrapped for a wider terminal than many have, so this wraps each part again. */
static void add_finding(struct buf *text, const struct screen *screen, const struct recent_finding *kept)
{
    const struct finding *finding = kept->finding;
    const size_t width = MIN(screen->top->width, STYLE_WIDTH);
    struct buf part = {0};
    buf_char(text, '\n');
    buf_printf(&part, "%s: ", severity_name(finding->severity));
    finding_headline(&part, finding, false);
    text_wrap(text, buf_text(&part), 0, width);
    part.size = 0;
    buf_printf(&part, "Seen %u s ago, in a report of %s. %s",
               (unsigned)((screen->rolling->end_unix_ns - kept->unix_ns) / SECOND), AS_TIME(kept->span_ns),
               finding->evidence.data);
    text_wrap(text, buf_text(&part), 2, width);
    if (finding->call) {
        part.size = 0;
        buf_printf(&part, "thread %u ", finding->call->tid);
        calls_brief(&part, finding->call);
        text_wrap(text, buf_text(&part), 2, width);
    }
    part.size = 0;
    buf_printf(&part, "Next: %s", finding->next_step.data);
    text_wrap(text, buf_text(&part), 2, width);
    buf_free(&part);
}

static void add_findings(struct buf *text, const struct screen *screen, const struct rolling_group *group,
                         uint32_t nr)
{
    const struct recent_findings *findings = &screen->top->findings;
    for (size_t i = 0; i < findings->count; i++) {
        const struct recent_finding *kept = &findings->items[i];
        if (recent_finding_marks(kept, group) && (nr == PLAN_NUMBERS || kept->finding->nr == nr))
            add_finding(text, screen, kept);
    }
}

static void recent_failures(struct buf *text, const struct rolling_stats *rolling,
                            const struct rolling_group *group, uint32_t nr)
{
    const char *heading = "\n  Recent failures\n";
    for (const struct recent_failure *recent = group->recent; recent < group->recent + group->recent_count;
         recent++) {
        if (nr != PLAN_NUMBERS && recent->nr != nr)
            continue;
        buf_printf(text, "%s    %u s ago  ", heading,
                   (unsigned)((rolling->end_unix_ns - recent->unix_ns) / SECOND));
        heading = "";
        buf_printf(text, "%s x %s  ", AS_COUNT(recent->count),
                   failure_name(&(struct failure){.nr = recent->nr}, false));
        names_errno(text, recent->error);
        buf_str(text, recent->is_expected ? " (expected)  " : "  ");
        if (recent->example)
            calls_fields_text(text, recent->example, FIELDS_BRIEF);
        buf_char(text, '\n');
    }
}

static void opened_row(struct screen *screen, const struct rolling_group *group)
{
    struct top *top = screen->top;
    const uint32_t nr = top->selected.nr;
    const struct ioctl_stats *stats = nr == PLAN_NUMBERS ? NULL : top_row_stats(&group->total, nr);
    const struct style style = {.utf8 = top->style.utf8, .all = true};
    names_group(&screen->line, &(struct report){.by = screen->rolling->by, .source_count = 1},
                &(struct summary){.process = group->process, .gpu_id = group->gpu_id});
    if (nr == TOP_LISTENERS)
        buf_str(&screen->line, " WAIT_EVENTS of the runtime's own listeners");
    else if (nr != PLAN_NUMBERS)
        buf_printf(&screen->line, " %s", abi_short_name(nr));
    buf_str(&screen->line, ", since top began");
    if (group->total.process_count == 1 && process_exit_failed(&group->total.exit)) {
        buf_str(&screen->line, "; it ");
        exit_phrase(&screen->line, &group->total.exit);
    }
    end_line(screen, BOLD);

    struct buf text = {0};
    add_findings(&text, screen, group, nr);
    if (stats) {
        buf_char(&text, '\n');
        histogram_text(&text, &stats->latency, &style);
    } else if (nr == PLAN_NUMBERS) {
        summary_text(&text, &group->total, SECTION_TABLE, &style);
    }
    recent_failures(&text, screen->rolling, group, nr);
    if (nr == PLAN_NUMBERS)
        summary_text(&text, &group->total, SECTION_HISTOGRAMS | SECTION_DETAILS | SECTION_PROBLEMS, &style);
    const size_t lines = text_lines(&text, 0);
    top->first_line = MIN(top->first_line, lines - MIN(lines, lines_left(screen)));
    const char *at = buf_text(&text);
    for (size_t i = 0; i < lines && lines_left(screen); i++) {
        const size_t size = strcspn(at, "\n");
        if (i >= top->first_line) {
            buf_add(&screen->line, at, size);
            end_line(screen, PLAIN);
        }
        at += size + 1;
    }
    buf_free(&text);
}

static void heading(struct screen *screen)
{
    const struct rolling_stats *rolling = screen->rolling;
    struct buf *line = &screen->line;
    buf_str(line, screen->top->paused ? "PAUSED  kfdprof top" : "kfdprof top");
    if (screen->top->filter[0]) {
        buf_str(line, "  /");
        text_safe(line, screen->top->filter);
    }
    if (rolling->source) {
        buf_str(line, "  ");
        text_safe(line, rolling->source->scope);
        buf_str(line, " on ");
        text_safe(line, rolling->source->host);
        buf_str(line, "  ");
        text_safe(line, rolling->source->filters);
    }
    end_line(screen, PLAIN);
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        if (rolling->lost.counts[kind]) {
            losses_sentence(line, kind, rolling->lost.counts[kind]);
            end_line(screen, screen->top->style.colour ? "\033[31m" : PLAIN);
        }
    }
    if (rolling->source && losses_missing_hooks(rolling->source->features)) {
        buf_str(line, losses_missing_hooks(rolling->source->features));
        end_line(screen, PLAIN);
    }
    if (rolling->overflow_calls) {
        buf_printf(line, "%s under \"other\". Raise --max-processes, or group with --by.",
                   AS_COUNTED(rolling->overflow_calls, "call"));
        end_line(screen, PLAIN);
    }
}

void top_screen(struct buf *out, struct top *top, const struct rolling_stats *rolling)
{
    struct screen screen = {.out = out, .top = top, .rolling = rolling};
    const struct rolling_group *opened =
        top->opened ? rolling_stats_find(rolling, top->selected.serial) : NULL;
    heading(&screen);
    if (opened)
        opened_row(&screen, opened);
    else
        table(&screen);
    while (lines_left(&screen))
        end_line(&screen, PLAIN);
    if (top->typing) {
        buf_str(&screen.line, "Filter: ");
        text_safe(&screen.line, top->filter);
        buf_char(&screen.line, '_');
    } else {
        buf_str(&screen.line, opened ? "q quit  Esc back  Up/Down scroll  p pause"
                                     : "q quit  Enter open  / filter  s sort  r reverse  p pause  i ioctls");
    }
    end_line(&screen, INVERSE);
    buf_free(&screen.line);
}
