/* A label says what a process runs or belongs to, such as a job or a container. Text, CSV, JSON, metrics,
 * --by and recordings all read this table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Recordings store the labels in this order, so add a new one at the end. In a recording that is older than a
 * label, no process has that label.
 *
 * The metrics use other names, because Prometheus has its own `job` label, and Kubernetes uses `pod` and
 * `container` for names, while ours are ids. */
#define PROCESS_LABELS(LABEL)                                                                                \
    LABEL(CGROUP, .name = "cgroup", .metric_name = "cgroup", .is_verbose = true)                             \
    LABEL(JOB, .name = "job", .metric_name = "job_id")                                                       \
    LABEL(CONTAINER, .name = "container", .metric_name = "container_id", .short_hex_digits = 12)             \
    LABEL(POD, .name = "pod", .metric_name = "pod_uid")                                                      \
    LABEL(UNIT, .name = "unit", .metric_name = "unit")                                                       \
    LABEL(PROGRAM, .name = "program", .metric_name = "program", .is_in_name = true)                          \
    LABEL(RANK, .name = "rank", .metric_name = "rank", .is_in_name = true, .is_number = true)                \
    LABEL(LOCAL_RANK, .name = "local_rank", .metric_name = "local_rank", .is_in_name = true,                 \
          .is_number = true)

#define LABEL_ENUMERATOR(id, ...) LABEL_##id,
enum process_label {
    PROCESS_LABELS(LABEL_ENUMERATOR) LABEL_COUNT,
};

struct label_info {
    const char *name; /* in text, CSV, JSON and --by */
    const char *metric_name;
    /* JSON always shows a verbose label, text and metrics only if --by names it, and CSV never. */
    bool is_verbose;
    /* Text has it only as a part of the process's name. Metrics show it only if --by names it. */
    bool is_in_name;
    /* The value is a decimal number with no leading zero, which JSON shows as a number. */
    bool is_number;
    /* Text shortens a hexadecimal id to this many digits, as container engines do. 0 means no limit. */
    size_t short_hex_digits;
};

extern const struct label_info label_table[LABEL_COUNT];
