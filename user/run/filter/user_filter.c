#include "run/filter/user_filter.h"

#include "outcome.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"

bool user_filter_implies_failed(const struct user_filter *filter)
{
    return filter->errnos.count && !number_list_has(&filter->errnos, OUTCOME_EINTR) &&
           !number_list_has(&filter->errnos, OUTCOME_ERESTARTSYS);
}

static enum label_match match_label(const struct number_list *chosen, const char *label, bool is_unread)
{
    uint64_t number;
    if (!chosen->count || (label && units_parse_count(label, &number) && number_list_has(chosen, number)))
        return LABEL_MATCHES;
    return !label && is_unread ? LABEL_UNREAD : LABEL_DIFFERS;
}

/* The rank is read together with the program, so a process without a program has an unknown rank. */
enum label_match user_filter_match_rank(const struct user_filter *filter, const struct process *process)
{
    return match_label(&filter->ranks, process->labels[LABEL_RANK],
                       !process->labels[LABEL_PROGRAM] || (process->flags & PROCESS_RANK_UNREAD));
}

enum label_match user_filter_match_job(const struct user_filter *filter, const struct process *process)
{
    return match_label(&filter->jobs, process->labels[LABEL_JOB],
                       !process->pid || (process->flags & PROCESS_JOB_UNREAD));
}

static bool returned_fault_of(const struct gpu_choices *gpus, const struct record *call)
{
    struct abi_array events;
    struct abi_exception exception;
    for (abi_exceptions_open(&events, &call->call.snapshot); abi_exceptions_next(&events, &exception);) {
        if (gpu_choices_match(gpus, call->source, exception.gpu_id))
            return true;
    }
    return false;
}

static bool is_about_gpus(const struct gpu_choices *gpus, const struct record *record)
{
    if (record_traits[record->type].has_snapshot)
        return gpu_choices_match(gpus, record->source, abi_gpu_of(&record->call.snapshot)) ||
               (record->type == RECORD_CALL && returned_fault_of(gpus, record));
    if (record->type == RECORD_TALLY)
        return gpu_choices_match(gpus, record->source, record->tally.gpu_id);
    if (record->type == RECORD_USAGE)
        return gpu_choices_match(gpus, record->source, record->usage.gpu_id) &&
               (record->usage.vram_bytes || record->usage.queues);
    if (record->type == RECORD_QUEUE)
        return gpu_choices_match(gpus, record->source, record->queue.gpu_id);
    if (record->type == RECORD_SVM && record->svm.kind == SVM_MIGRATION)
        return gpu_choices_match(gpus, record->source, record->svm.from) ||
               gpu_choices_match(gpus, record->source, record->svm.to);
    /* An eviction stops a process's queues on every GPU. The other SVM events name none, and a refusal is
     * judged together with those of all the GPUs. */
    return record->type == RECORD_EVICTION || record->type == RECORD_SVM || record->type == RECORD_REFUSAL;
}

/* A call in progress passes, because it may still fail. */
static bool has_errno(const struct number_list *errnos, const struct record *record)
{
    if (record->type == RECORD_TALLY)
        return number_list_has(errnos, record->tally.error);
    return !record_traits[record->type].result_offset ||
           number_list_has(errnos, outcome_errno(record_result(record)));
}

bool user_filter_accepts_process(const struct user_filter *filter, const struct process *process)
{
    return user_filter_match_rank(filter, process) == LABEL_MATCHES &&
           user_filter_match_job(filter, process) == LABEL_MATCHES;
}

enum visibility user_filter_call_visibility(const struct user_filter *filter, const struct record *record)
{
    /* A process is selected by its first record on a chosen GPU, so `top` lists only those that use one. */
    if (filter->gpus.count && !is_about_gpus(&filter->gpus, record))
        return VISIBILITY_PROCESS_HIDDEN;
    return !filter->errnos.count || has_errno(&filter->errnos, record) ? VISIBILITY_SHOWN
                                                                       : VISIBILITY_RECORD_HIDDEN;
}

enum visibility user_filter_visibility(const struct user_filter *filter, const struct record *record)
{
    if (filters_ignore(record))
        return VISIBILITY_SHOWN;
    return user_filter_accepts_process(filter, record->process) ? user_filter_call_visibility(filter, record)
                                                                : VISIBILITY_PROCESS_HIDDEN;
}

void user_filter_free(struct user_filter *filter)
{
    free(filter->ranks.items);
    free(filter->jobs.items);
    free(filter->gpus.items);
    free(filter->errnos.items);
}
