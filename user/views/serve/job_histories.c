#include "views/serve/job_histories.h"

#include "analysis/sentences/naming.h"
#include "base/hash.h"
#include "base/mem.h"
#include "base/units.h"
#include "run/privacy.h"

/* A file waits this long after the finding, so that it also has the consequences, such as a death. */
#define AFTER_ERROR_NS (3 * SECOND)
/* A file that begins with a loss is made a tick shorter, if it then still has this much before the error. */
#define BEFORE_ERROR_NS (3 * SECOND)

struct history_job {
    char *name; /* "job 42" */
    char *key;
    /* The next three are zeroed while it has no process. It is then kept only for `error_ns`. */
    char *cgroup;
    struct privacy privacy;
    struct recent_records recent;
    size_t live_members;
    uint64_t latest_error_ns;
    uint64_t error_ns[RULE_COUNT]; /* when each rule last gave an error, or 0 */
    /* The error that is to be saved, and when. `due_ns` is 0 if there is none. */
    enum rule_id rule;
    uint64_t due_ns;
    uint64_t before_error_ns;
    UT_hash_handle hh;
};

/* A process stays with the job of its first record. */
struct history_member {
    struct process *process;
    struct history_job *job;
    bool is_forgotten; /* it is kept until the end of the interval, which may have a finding about it */
    UT_hash_handle hh;
};

static void add_name(struct buf *name, const struct process *process)
{
    static const enum process_label labels[] = {LABEL_JOB, LABEL_POD, LABEL_CONTAINER, LABEL_CGROUP};
    for (size_t i = 0; i < COUNT_OF(labels) && !name->size; i++) {
        if (process->labels[labels[i]])
            names_label(name, process, labels[i]);
    }
    if (!name->size)
        buf_printf(name, "PID %u", process->pid);
}

/* Returns the cgroup that has all of the job's tasks, or null. Every other cgroup is below the root. */
static char *cgroup_of_job(const struct process *process)
{
    const char *path = process->labels[LABEL_CGROUP];
    if (!path || strcmp(path, "/") == 0)
        return NULL;
    char *cgroup = mem_string(path);
    char *step = process->labels[LABEL_JOB] ? strstr(cgroup, "/step_") : NULL;
    if (step)
        *step = 0;
    return cgroup;
}

static struct history_job *get_or_add_job(struct job_histories *history, const struct process *process)
{
    struct buf key = {0};
    add_name(&key, process);
    const size_t name_size = key.size;
    char *cgroup = cgroup_of_job(process);
    /* The job label can come from the environment, which any process can set. */
    if (process->labels[LABEL_JOB] && cgroup)
        buf_printf(&key, " in %s", cgroup);
    struct history_job *job;
    HASH_FIND_STR(history->jobs, buf_text(&key), job);
    if (!job) {
        job = mem_alloc(1, sizeof(*job));
        job->key = mem_string(key.data);
        job->name = mem_string(key.data);
        job->name[name_size] = '\0';
        HASH_ADD_STR(history->jobs, key, job);
    }
    buf_free(&key);
    if (job->recent.source) {
        free(cgroup);
        return job;
    }
    job->cgroup = cgroup;
    job->privacy = (struct privacy){.next = {recent_records_add, &job->recent}, .cgroup = cgroup};
    job->recent = (struct recent_records){
        .source = process->source, .start_ns = history->now_ns, .loss_ns = history->loss_ns};
    return job;
}

static struct history_member *find_member(const struct job_histories *history, const struct process *process)
{
    struct history_member *member;
    HASH_FIND_PTR(history->members, &process, member);
    return member;
}

static struct history_member *add_member(struct job_histories *history, struct process *process)
{
    struct history_member *member = mem_alloc(1, sizeof(*member));
    *member =
        (struct history_member){.process = process_hold(process), .job = get_or_add_job(history, process)};
    member->job->live_members++;
    HASH_ADD_PTR(history->members, process, member);
    return member;
}

static void add_to_job(struct job_histories *history, struct history_job *job, const struct record *record)
{
    history->bytes -= job->recent.bytes;
    privacy_consume(&job->privacy, record);
    if (record->type == RECORD_TICK)
        recent_records_drop_until(&job->recent, record->time_ns - MIN(history->window_ns, record->time_ns));
    history->bytes += job->recent.bytes;
}

/* The job that has the most gives way, so that a busy job does not shorten a quiet job's window. */
static RARE void make_room(struct job_histories *history)
{
    for (bool has_dropped = true; has_dropped && history->jobs && history->bytes > history->max_bytes;) {
        struct history_job *largest = history->jobs;
        for (struct history_job *job = history->jobs; job; job = job->hh.next)
            largest = job->recent.bytes > largest->recent.bytes ? job : largest;
        history->bytes -= largest->recent.bytes;
        /* With some room to spare, the next call need not search the jobs again. */
        const size_t goal = largest->recent.bytes - largest->recent.bytes / 16;
        has_dropped = false;
        while (largest->recent.bytes > goal && recent_records_drop_oldest(&largest->recent))
            has_dropped = true;
        history->bytes += largest->recent.bytes;
    }
}

/* The calls under "other" belong to no known job, so a file counts them only as a loss. */
static void add_of_process(struct job_histories *history, const struct record *record)
{
    struct history_member *member = find_member(history, record->process);
    if (!member && (!record->process->pid || record->type == RECORD_FORGET))
        return;
    member = member ? member : add_member(history, record->process);
    if (record->type == RECORD_TALLY && record->tally.ring_full)
        add_to_job(history, member->job,
                   &(struct record){.type = RECORD_LOSS,
                                    .source = record->source,
                                    .time_ns = record_end_ns(record),
                                    .loss = {LOSS_DETAILS, tally_calls(&record->tally)}});
    add_to_job(history, member->job, record);
    member->is_forgotten = record->type == RECORD_FORGET;
    member->job->live_members -= member->is_forgotten;
}

void job_histories_add(struct job_histories *history, const struct record *record)
{
    if (record->process)
        add_of_process(history, record);
    /* A job's own tallies say which details it has lost. The node's total can come with every call. */
    const bool is_for_all =
        !record->process && !(record->type == RECORD_LOSS && record->loss.kind == LOSS_DETAILS);
    for (struct history_job *job = history->jobs; job && is_for_all; job = job->hh.next) {
        if (job->recent.source)
            add_to_job(history, job, record);
    }
    if (record->type == RECORD_START || record_traits[record->type].is_tick)
        history->now_ns = record->time_ns;
    if (record->type == RECORD_LOSS && ledger_gaps_of_loss(record->loss.kind))
        history->loss_ns = record->time_ns;
    if (history->bytes > history->max_bytes)
        make_room(history);
}

/* An error that lasts or keeps recurring is saved once. */
static void note_error(const struct job_histories *history, struct history_job *job, enum rule_id rule)
{
    const bool is_new = !job->error_ns[rule] || history->now_ns - job->error_ns[rule] > history->window_ns;
    job->latest_error_ns = job->error_ns[rule] = history->now_ns;
    if (!is_new || job->due_ns)
        return;
    job->rule = rule;
    const uint64_t delay_ns = MIN(AFTER_ERROR_NS, history->window_ns / 2);
    const uint64_t interval_ns = job->recent.source->interval_ns;
    job->due_ns = history->now_ns + (interval_ns <= delay_ns ? delay_ns : 0);
    job->before_error_ns = history->now_ns - MIN(history->now_ns, interval_ns + BEFORE_ERROR_NS);
}

static void save(struct job_histories *history, struct history_job *job)
{
    history->bytes -= job->recent.bytes;
    recent_records_skip_loss(&job->recent, job->before_error_ns);
    history->bytes += job->recent.bytes;
    history_files_save(&history->files, &job->recent, job->name, rule_name(job->rule));
    job->due_ns = 0;
}

static void free_member(struct history_member *member)
{
    process_release(member->process);
    free(member);
}

static void drop_records(struct job_histories *history, struct history_job *job)
{
    history->bytes -= job->recent.bytes;
    recent_records_clear(&job->recent);
    privacy_clear(&job->privacy);
    free(job->cgroup);
    job->cgroup = NULL;
}

static void free_job(struct history_job *job)
{
    free(job->name);
    free(job->key);
    free(job);
}

void job_histories_update(struct job_histories *history, const struct findings *findings, bool is_last)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        const struct history_member *member = find_member(history, finding->owner);
        if (member && finding->severity == SEVERITY_ERROR)
            note_error(history, member->job, finding->rule);
    }
    HASH_DRAIN(history->members, member) {
        if (member->is_forgotten)
            free_member(member);
        else
            HASH_ADD_PTR(history->members, process, member);
    }
    HASH_DRAIN(history->jobs, job) {
        /* Where memory is short, the error itself could be dropped while the file waits. */
        const bool is_urgent = is_last || !job->live_members || history->bytes > history->max_bytes / 2;
        if (job->due_ns && (job->due_ns <= history->now_ns || is_urgent))
            save(history, job);
        if (!job->live_members)
            drop_records(history, job);
        if (job->live_members ||
            (job->latest_error_ns && history->now_ns - job->latest_error_ns <= history->window_ns))
            HASH_ADD_STR(history->jobs, key, job);
        else
            free_job(job);
    }
}

void job_histories_clear(struct job_histories *history)
{
    HASH_DRAIN(history->members, member)
        free_member(member);
    HASH_DRAIN(history->jobs, job) {
        drop_records(history, job);
        free_job(job);
    }
}
