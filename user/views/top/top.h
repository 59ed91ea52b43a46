/* The two screens of `top`: a table of groups and their ioctls, and the details of one row. It does no
 * I/O. */
#pragma once

#include "analysis/profile/recent_findings.h"
#include "analysis/profile/rolling_stats.h"
#include "format/style.h"

enum top_column {
    TOP_NAME,
    TOP_RATE,
    TOP_CALLS,
    TOP_DRIVER,
    TOP_P99,
    TOP_FAILED,
    TOP_EVICTED,
    TOP_MEMORY,
    TOP_OLDEST,
    TOP_COLUMNS,
};

#define TOP_BLANK UINT64_MAX

enum {
    /* In place of an ioctl's number: the waits of the runtime's listeners, which WAIT_EVENTS's row lacks. */
    TOP_LISTENERS = PLAN_NUMBERS + 1,
};

struct top_row_id {
    uint64_t serial; /* of a group; 0 for none */
    uint32_t nr;     /* PLAN_NUMBERS for the group's own row */
};

struct top_row {
    const struct rolling_group *group;
    uint32_t nr;
    uint64_t values[TOP_COLUMNS];       /* or TOP_BLANK */
    uint64_t expected;                  /* the part of the failed calls that healthy runtimes make too */
    const struct recent_finding *worst; /* or null */
    char name[96];
    uint64_t sort_value; /* the value in the sort column */
};

/* The state of the user interface. */
struct top {
    struct recent_findings findings;
    struct style style;
    size_t width;
    size_t height;
    enum top_column sort;
    bool reversed;
    bool hides_ioctls;
    bool paused;
    bool typing;
    char filter[48];
    struct top_row_id selected;
    bool opened;
    size_t first_row;  /* the scroll position of the table */
    size_t first_line; /* the scroll position of the opened row's details */
};

/* Adds the interval that has just ended to `rolling` and to the findings. */
void top_add_interval(struct top *top, struct rolling_stats *rolling, struct profile *profile,
                      const struct tracker *tracker);
/* Returns the calls that the row of an ioctl or of the listeners stands for, or null if there are none. */
const struct ioctl_stats *top_row_stats(const struct summary *summary, uint32_t nr);
/* Returns the filtered, sorted rows, which are valid until the next interval. The caller frees the array. */
struct top_row *top_rows(const struct top *top, const struct rolling_stats *rolling, size_t *count);
/* Returns the index of the selected row, or 0 if that row is not there. */
size_t top_selected(const struct top *top, const struct top_row *rows, size_t count);
/* Writes a whole screen, with terminal escape codes. It scrolls to keep the selected row visible. */
void top_screen(struct buf *out, struct top *top, const struct rolling_stats *rolling);
/* Handles the bytes of one read from the terminal. Returns true if the user quits. */
bool top_keys(struct top *top, const struct rolling_stats *rolling, const char *typed);
