/* Collects what the user must be told about a user_filter: the ranks and jobs that match no process, and what
 * was left out only because its rank, job or GPU is unknown. */
#pragma once

#include "run/filter/user_filter.h"

/* Zero it, and set the first two members. One serves all the sources of a run. */
struct filter_notes {
    const struct user_filter *filter;
    bool is_replay;
    struct number_list jobs;
    struct number_list ranks;    /* of the processes that pass --job */
    struct noted_process *noted; /* until they are forgotten */
    uint64_t unread_processes;
    uint64_t unread_calls;
    struct buf unread_names;
    bool has_unread_rank;
    bool has_unread_job;
    uint64_t calls_of_other;
};

/* Pass it each record of the processes that pass -p, --comm and --cgroup, and each FORGET. `is_wanted` says
 * whether the record passes every filter that is not in the user_filter. */
void filter_notes_add(struct filter_notes *notes, const struct record *record, bool is_wanted);
/* These write complete lines that are safe for a terminal, or nothing. */
void filter_notes_unmatched(struct buf *out, const struct filter_notes *notes);
void filter_notes_left_out(struct buf *out, const struct filter_notes *notes);
void filter_notes_clear(struct filter_notes *notes);
