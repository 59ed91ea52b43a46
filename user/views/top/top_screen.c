#include "abi/abi.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/columns.h"
#include "format/losses.h"
#include "format/names.h"
#include "format/report/histogram_text.h"
#include "format/report/summary_text.h"
#include "views/top/top.h"

#define PLAIN ""
#define BOLD "\033[1m"
#define INVERSE "\033[7m"

enum {
    MIN_NAME_WIDTH = 14,
    MAX_NAME_WIDTH = 30,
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
};

static void truncate_text(struct buf *text, size_t start, size_t width)
{
    for (size_t at = start; at < text->size; at++) {
        if ((text->data[at] & 0xc0) != 0x80 && !width--)
            text->size = at;
    }
}

static void end_line(struct screen *screen, const char *escape)
{
    if (screen->lines_done < screen->top->height) {
        if (strcmp(escape, INVERSE) == 0)
            buf_align_left(&screen->line, 0, screen->top->width);
        truncate_text(&screen->line, 0, screen->top->width);
        buf_printf(screen->out, "\033[%zu;1H\033[K%s%s\033[0m", ++screen->lines_done, escape,
                   buf_text(&screen->line));
    }
    screen->line.size = 0;
}

/* Returns the number of free lines above the help line at the bottom. */
static size_t lines_left(const struct screen *screen)
{
    return screen->top->height - MIN(screen->lines_done + 1, screen->top->height);
}

/* Takes each column of this list that still fits. The sort column is first, so it has priority. */
static void choose_columns(struct screen *screen)
{
    const enum top_column wanted[] = {screen->top->sort, TOP_RATE,   TOP_DRIVER,  TOP_FAILED, TOP_P99,
                                      TOP_OLDEST,        TOP_MEMORY, TOP_EVICTED, TOP_CALLS};
    size_t room = screen->top->width;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        const size_t width = columns[wanted[i]].width;
        if (!screen->shows[wanted[i]] && room >= width + MIN_NAME_WIDTH) {
            screen->shows[wanted[i]] = true;
            room -= width;
        }
    }
    screen->name_width = MIN(room, MAX_NAME_WIDTH);
}

static void add_cell(struct buf *line, const struct top_row *row, enum top_column column)
{
    const uint64_t value = row->values[column];
    if (value == TOP_BLANK) {
        buf_str(line, row->nr == PLAN_NUMBERS ? "-" : "");
    } else if (column == TOP_DRIVER) {
        buf_uint(line, value / 10);
        buf_printf(line, value < 10000 ? ".%u%%" : "%%", (unsigned)(value % 10));
    } else if (column == TOP_P99 || column == TOP_OLDEST) {
        units_time(line, value);
    } else if (column == TOP_MEMORY) {
        buf_printf(line, "%s%s", row->group->bytes_are_partial ? "~" : "", AS_SIZE(value));
    } else {
        units_count(line, value);
    }
}

/* If `row` is null, it writes the column titles. */
static void add_row(struct screen *screen, const struct top_row *row)
{
    struct buf *line = &screen->line;
    const char *mark = screen->top->reversed ? "^" : "*";
    if (row)
        buf_printf(line, "%s%s", row->nr == PLAN_NUMBERS ? "" : "  ", row->name);
    else
        buf_printf(line, "name%s", screen->top->sort == TOP_NAME ? mark : "");
    truncate_text(line, 0, screen->name_width);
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

static void table(struct screen *screen)
{
    struct top *top = screen->top;
    size_t count;
    struct top_row *rows = top_rows(top, screen->rolling, &count);
    const size_t selected = top_selected(top, rows, count);
    choose_columns(screen);
    add_row(screen, NULL);
    end_line(screen, BOLD);
    const size_t room = MAX(lines_left(screen), 1);
    top->first_row = MIN(MIN(top->first_row, selected), count - MIN(count, room));
    top->first_row = MAX(top->first_row + room, selected + 1) - room;
    for (size_t i = top->first_row; i < count && lines_left(screen); i++) {
        add_row(screen, &rows[i]);
        end_line(screen, i == selected ? INVERSE : (rows[i].nr == PLAN_NUMBERS ? BOLD : PLAIN));
    }
    if (!count && lines_left(screen)) {
        buf_str(&screen->line, screen->rolling->groups ? "Nothing matches the filter; Esc clears it."
                                                       : "No process has made a KFD call yet.");
        end_line(screen, PLAIN);
    }
    free(rows);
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
        buf_str(text, "  ");
        if (recent->example)
            calls_fields_text(text, recent->example, FIELDS_BRIEF);
        buf_char(text, '\n');
    }
}

static void opened_row(struct screen *screen, const struct rolling_group *group)
{
    struct top *top = screen->top;
    const uint32_t nr = top->selected.nr;
    const struct ioctl_stats *stats = nr == PLAN_NUMBERS ? NULL : summary_find(&group->total, nr);
    const struct style style = {.utf8 = top->style.utf8, .all = true};
    names_group(&screen->line, &(struct report){.by = screen->rolling->by, .source_count = 1},
                &(struct summary){.process = group->process, .gpu_id = group->gpu_id});
    buf_printf(&screen->line, "%s%s, since top began", stats ? " " : "", stats ? abi_short_name(nr) : "");
    end_line(screen, BOLD);

    struct buf text = {0};
    if (stats) {
        buf_char(&text, '\n');
        histogram_text(&text, &stats->latency, &style);
    } else {
        summary_text(&text, &group->total, SECTION_TABLE, &style);
    }
    recent_failures(&text, screen->rolling, group, nr);
    if (!stats)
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
