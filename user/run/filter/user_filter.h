/* The filters that user space applies, in a live run as on a recording: --rank, --job, --gpu and --errno. */
#pragma once

#include "analysis/tracker/tracker.h"
#include "run/filter/gpu_choice.h"
#include "run/filter/number_list.h"

/* A zeroed filter shows every record. */
struct user_filter {
    struct number_list ranks;
    struct number_list jobs;
    struct gpu_choices gpus;
    struct number_list errnos;
};

enum label_match {
    LABEL_MATCHES,
    LABEL_DIFFERS,
    LABEL_UNREAD, /* the process may have the label, but it could not be read */
};

static inline bool user_filter_selects_processes(const struct user_filter *filter)
{
    return filter->ranks.count || filter->jobs.count;
}

static inline bool user_filter_selects_calls(const struct user_filter *filter)
{
    return filter->gpus.count || filter->errnos.count;
}

static inline bool user_filter_is_set(const struct user_filter *filter)
{
    return user_filter_selects_processes(filter) || user_filter_selects_calls(filter);
}

/* Whether --errno was given, and every call that it selects counts as failed. */
bool user_filter_implies_failed(const struct user_filter *filter);
enum label_match user_filter_match_rank(const struct user_filter *filter, const struct process *process);
enum label_match user_filter_match_job(const struct user_filter *filter, const struct process *process);
/* Applies --rank and --job. */
bool user_filter_accepts_process(const struct user_filter *filter, const struct process *process);
/* Applies --gpu and --errno. */
enum visibility user_filter_call_visibility(const struct user_filter *filter, const struct record *record);
/* Applies all four filters. */
enum visibility user_filter_visibility(const struct user_filter *filter, const struct record *record);
void user_filter_free(struct user_filter *filter);

/* No filter hides these records. A view that has shown a process must also show its end, even if the process
 * has had a new name or new labels since. */
static inline bool filters_ignore(const struct record *record)
{
    return !record->process || record->type == RECORD_EXEC || record->type == RECORD_EXIT ||
           record->type == RECORD_FORGET;
}
