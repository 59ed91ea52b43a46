/* The parsed command line. An option has the same meaning in every view. */
#pragma once

#include "capture/attach/request.h"
#include "run/filter/user_filter.h"
#include "run/options/address.h"
#include "run/options/time_spec.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_ABOVE_THRESHOLD = 3,
};

enum view_id {
    VIEW_SUMMARY,
    VIEW_TRACE,
    VIEW_THREADS,
    VIEW_RESOURCES,
    VIEW_TOP,
    VIEW_RECORD,
    VIEW_DIFF,
    VIEW_SERVE,
    VIEW_LIST,
    VIEW_CHECK,
    VIEW_INFO,
    VIEW_COUNT,
};

enum output_id {
    OUTPUT_TEXT,
    OUTPUT_CSV,
    OUTPUT_STATS_CSV,
    OUTPUT_JSON,
    OUTPUT_HTML,
    OUTPUT_PERFETTO,
    OUTPUT_FOLDED,
    OUTPUT_RECORDING,
    OUTPUT_COUNT,
};

enum timeline_clock {
    /* Since the first capture began. */
    TIMELINE_RELATIVE,
    /* CLOCK_BOOTTIME, as in rocprofv3 and Perfetto. Other hosts' times are converted to the first host's
     * clock. */
    TIMELINE_BOOTTIME,
    /* Unix time since the start of the period that PyTorch's profiler counts from. */
    TIMELINE_PYTORCH,
    TIMELINE_UNIX,
};

struct string_list {
    const char **items;
    size_t count;
};

struct threshold {
    bool is_set;
    double percent;
};

/* option_table.c says which option sets which member. */
struct options {
    enum view_id view;
    struct string_list operands; /* of list and diff */
    char *const *command;        /* after --, or null */
    const char *user;
    struct string_list environment;
    struct string_list recordings;

    /* What to capture. With -r, its filters select from the recordings. */
    struct request request;
    struct user_filter user_filter;
    struct string_list ioctls;
    struct time_spec from;
    struct time_spec to;
    char filters[256]; /* the filter options, as typed */

    uint64_t duration_ns;
    uint64_t interval_ns;
    uint32_t by; /* a set of enum grouping */
    uint32_t max_processes;
    bool all;
    bool summary;
    bool raw;
    bool wall_clock;
    bool ask_driver;
    bool is_private;
    bool namespace_pids;
    struct threshold fail_above;

    /* Each is a path, "-" for standard output, or null. By default the text goes to standard output, unless
     * another output goes there. */
    const char *outputs[OUTPUT_COUNT];
    enum timeline_clock clock;
    uint64_t max_size;
    struct address listen;
    const char *textfile;
    uint64_t expiry_ns;
    const char *history;
    uint64_t history_ns;
    uint64_t history_memory;
    uint64_t history_disk;

    bool help;
    bool version;
};

/* Whether an output other than the text goes to standard output. */
bool options_take_stdout(const struct options *options);
void options_free(struct options *options);
