/* The metric families. Each list ends with a row that has no name. */
#pragma once

#include "views/serve/series_writer.h"

/* A family sets exactly one of the callbacks. */
struct family {
    const char *name;
    const char *type;
    const char *help;
    void (*of_ioctl)(struct series_writer *writer, const struct ioctl_stats *stats);
    void (*of_role)(struct series_writer *writer, enum thread_role role);
    void (*of_failure)(struct series_writer *writer, const struct failure *failure);
    void (*of_group)(struct series_writer *writer, const struct rolling_group *group);
    void (*of_node)(struct series_writer *writer, const struct rolling_stats *rolling);
};

extern const struct family call_families[];
extern const struct family group_families[];
extern const struct family node_families[];
extern const struct family finding_families[];
