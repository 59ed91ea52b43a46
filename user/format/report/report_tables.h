/* The columns of the report's tables. A column that is added here appears in every format. */
#pragma once

#include "analysis/stats/summary.h"
#include "format/report/table.h"

/* A row of the main table, which is also a row of --stats-csv. */
struct row ioctl_row(const struct summary *summary, const struct ioctl_stats *stats);

/* Returns the heading of the part of the main table that these calls are in, or null for the first part. */
const char *ioctl_part(const struct summary *summary, const struct ioctl_stats *stats);

/* The rows that people see: the ioctls that have calls, with WAIT_EVENTS split by the role of the thread. */
struct shown_ioctls {
    const struct ioctl_stats *items[PLAN_NUMBERS + 1];
    size_t count;
};

struct shown_ioctls shown_ioctls(const struct summary *summary);

/* A row of the table of processes. `name` is its first cell, and must outlast it, as must `scratch`. */
struct row process_row(const struct summary *group, const char *name, struct buf *scratch);

/* A further table for each process or group. Text and HTML leave it out if it has no rows. */
struct report_section {
    const char *key; /* of its array in JSON; null in the entry that ends the list */
    const char *heading;
    void (*add_rows)(struct table *table, const struct summary *summary);
    bool has_own_text; /* it is too wide for a table in text */
};

extern const struct report_section report_sections[];
