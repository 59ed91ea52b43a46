/* The kinds of value that options take: how each is parsed, and what the shell can offer for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"

/* What the shell offers for a value. */
enum completion_kind {
    COMPLETE_CHOICE, /* one of its choices, if it has any */
    COMPLETE_CHOICE_LIST,
    COMPLETE_FILES,
    COMPLETE_DIRECTORIES,
    COMPLETE_USERS,
    COMPLETE_IOCTLS,
    COMPLETE_PIDS,
    COMPLETE_COMMS,
    COMPLETE_GPUS,
    COMPLETE_ERRNOS,
};

/* Whether the words after a value can continue it. */
enum list_kind {
    LIST_NONE,
    /* Only across a comma, as in `-e memory, queue`, since almost any word could be an item. */
    LIST_WITH_COMMAS,
    /* Also without a comma, as in `-p $(pgrep python)`, if the word is a valid item. */
    LIST_OF_WORDS,
};

struct value_type {
    /* Stores the value, or returns false if the text is not valid. */
    bool (*parse)(void *destination, const char *text);
    /* Completes the error "--option takes ...". If it is null, the error lists the choices. */
    const char *expected;
    /* For a value from a fixed list: returns the name at an index, or null past the last one. */
    const char *(*choice)(size_t index);
    enum completion_kind completion;
    enum list_kind list;
    /* A sentence for the error about a value that is missing or blank, or null. */
    const char *if_missing;
};

/* Lists also come from pgrep and pidof, so white space separates items as commas do. */
#define LIST_SEPARATORS ", \t\r\n"

/* The comment beside each kind names the type of its destination. */
extern const struct value_type value_flag;       /* bool */
extern const struct value_type value_output;     /* const char * */
extern const struct value_type value_user;       /* const char * */
extern const struct value_type value_directory;  /* const char * */
extern const struct value_type value_cgroup;     /* const char * */
extern const struct value_type value_recordings; /* struct string_list */
extern const struct value_type value_variables;  /* struct string_list */
extern const struct value_type value_ioctls;     /* struct string_list */
extern const struct value_type value_pids;       /* struct process_filter */
extern const struct value_type value_comms;      /* struct process_filter */
extern const struct value_type value_ranks;      /* struct number_list */
extern const struct value_type value_jobs;       /* struct number_list */
extern const struct value_type value_errnos;     /* struct number_list */
extern const struct value_type value_gpus;       /* struct gpu_choices */
extern const struct value_type value_time;       /* uint64_t, in nanoseconds */
extern const struct value_type value_duration;   /* uint64_t, in nanoseconds */
extern const struct value_type value_interval;   /* uint64_t, in nanoseconds */
extern const struct value_type value_time_spec;  /* struct time_spec */
extern const struct value_type value_size;       /* uint64_t */
extern const struct value_type value_ring_size;  /* uint32_t */
extern const struct value_type value_threads;    /* uint32_t */
extern const struct value_type value_processes;  /* uint32_t */
extern const struct value_type value_threshold;  /* struct threshold */
extern const struct value_type value_address;    /* struct address */
extern const struct value_type value_grouping;   /* uint32_t, a set of enum grouping */
extern const struct value_type value_attach;     /* enum attach_mode */
extern const struct value_type value_clock;      /* enum timeline_clock */

/* Writes "a, b or c". */
void value_list_choices(struct buf *out, const struct value_type *type);
