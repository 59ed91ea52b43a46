#include "run/filter/filter_notes.h"

#include "abi/abi.h"
#include "base/hash.h"
#include "base/units.h"
#include "format/names.h"

enum {
    MAX_NAMED_PROCESSES = 3,
};

struct noted_process {
    struct process *process;
    uint32_t revision;
    bool is_counted; /* in `unread_processes` */
    UT_hash_handle hh;
};

static void insert_label(struct number_list *seen, const char *label)
{
    uint64_t number;
    if (label && units_parse_count(label, &number))
        number_list_insert(seen, number);
}

static struct noted_process *note_labels(struct filter_notes *notes, struct process *process)
{
    struct noted_process *noted;
    HASH_FIND_PTR(notes->noted, &process, noted);
    if (noted && noted->revision == process->revision)
        return noted;
    if (!noted) {
        noted = mem_alloc(1, sizeof(*noted));
        noted->process = process_hold(process);
        HASH_ADD_PTR(notes->noted, process, noted);
    }
    noted->revision = process->revision;
    if (notes->filter->jobs.count)
        insert_label(&notes->jobs, process->labels[LABEL_JOB]);
    if (notes->filter->ranks.count && user_filter_match_job(notes->filter, process) == LABEL_MATCHES)
        insert_label(&notes->ranks, process->labels[LABEL_RANK]);
    return noted;
}

static void forget(struct filter_notes *notes, const struct process *process)
{
    struct noted_process *noted;
    HASH_FIND_PTR(notes->noted, &process, noted);
    if (!noted)
        return;
    HASH_DEL(notes->noted, noted);
    process_release(noted->process);
    free(noted);
}

static uint64_t calls_in(const struct record *record)
{
    return record->type == RECORD_TALLY ? tally_calls(&record->tally) : record->type == RECORD_CALL;
}

/* The probes keep neither the process nor the GPU of a call that they count under "other". */
static void add_other(struct filter_notes *notes, const struct record *record)
{
    const struct user_filter *filter = notes->filter;
    if (record->type != RECORD_TALLY ||
        (filter->errnos.count && !number_list_has(&filter->errnos, record->tally.error)))
        return;
    if (filter->gpus.count ? abi_plan(record->tally.nr)->gpu_offset != PLAN_NONE
                           : user_filter_selects_processes(filter))
        notes->calls_of_other += calls_in(record);
}

static void add_if_unread(struct filter_notes *notes, struct noted_process *noted,
                          const struct record *record)
{
    const enum label_match rank = user_filter_match_rank(notes->filter, record->process);
    const enum label_match job = user_filter_match_job(notes->filter, record->process);
    if (rank == LABEL_DIFFERS || job == LABEL_DIFFERS || (rank == LABEL_MATCHES && job == LABEL_MATCHES) ||
        user_filter_call_visibility(notes->filter, record) != VISIBILITY_SHOWN)
        return;
    notes->has_unread_rank |= rank == LABEL_UNREAD;
    notes->has_unread_job |= job == LABEL_UNREAD;
    notes->unread_calls += calls_in(record);
    if (noted->is_counted)
        return;
    noted->is_counted = true;
    if (notes->unread_processes++ < MAX_NAMED_PROCESSES) {
        buf_str(&notes->unread_names, notes->unread_names.size ? ", " : "");
        names_process(&notes->unread_names, record->process, false);
    }
}

void filter_notes_add(struct filter_notes *notes, const struct record *record, bool is_wanted)
{
    if (!record->process)
        return;
    if (record->type == RECORD_FORGET) {
        forget(notes, record->process);
    } else if (!record->process->pid) {
        if (is_wanted)
            add_other(notes, record);
    } else if (user_filter_selects_processes(notes->filter)) {
        struct noted_process *noted = note_labels(notes, record->process);
        if (is_wanted && !filters_ignore(record))
            add_if_unread(notes, noted, record);
    }
}

/* Returns whether any of the chosen items matches. */
static bool add_unmatched(struct buf *out, const char *label, const struct number_list *chosen,
                          const struct number_list *seen, const char *where, const char *origin)
{
    struct number_list unmatched = {0};
    for (size_t i = 0; i < chosen->count; i++) {
        if (!number_list_overlaps(seen, chosen->items[i]))
            number_list_add(&unmatched, chosen->items[i]);
    }
    if (unmatched.count) {
        buf_printf(out, "--%s ", label);
        number_list_text(out, &unmatched);
        buf_printf(out, " matches no process%s. ", where);
        buf_printf(out, seen->count ? "These %ss were seen: " : "No %s was seen. ", label);
        number_list_text(out, seen);
        buf_printf(out, "%s.\n", seen->count ? "" : origin);
    }
    free(unmatched.items);
    return unmatched.count < chosen->count;
}

void filter_notes_unmatched(struct buf *out, const struct filter_notes *notes)
{
    const struct user_filter *filter = notes->filter;
    const bool has_job = add_unmatched(out, "job", &filter->jobs, &notes->jobs, "",
                                       "A job comes from Slurm's cgroup, or from SLURM_JOB_ID");
    if (has_job || !filter->jobs.count)
        add_unmatched(out, "rank", &filter->ranks, &notes->ranks, has_job ? " that passes --job" : "",
                      "A rank comes from RANK, OMPI_COMM_WORLD_RANK or SLURM_PROCID when a process starts");
}

void filter_notes_left_out(struct buf *out, const struct filter_notes *notes)
{
    if (notes->unread_processes) {
        buf_printf(out, "Left out %s whose %s could not be read, with %s: ",
                   AS_COUNTED(notes->unread_processes, "process"),
                   !notes->has_unread_job ? "rank" : (notes->has_unread_rank ? "rank or job" : "job"),
                   AS_COUNTED(notes->unread_calls, "call"));
        buf_add(out, notes->unread_names.data, notes->unread_names.size);
        buf_printf(
            out,
            "%s. Possible causes: the process exited too soon; its environment was not readable%s. -p and "
            "--comm do not need it.\n",
            notes->unread_processes > MAX_NAMED_PROCESSES ? " and more" : "",
            notes->has_unread_rank && notes->is_replay ? "; an older kfdprof recorded it" : "");
    }
    if (notes->calls_of_other)
        buf_printf(out,
                   "Left out %s under \"other\", whose process and GPU are unknown. Raise --max-threads.\n",
                   AS_COUNTED(notes->calls_of_other, "call"));
}

void filter_notes_clear(struct filter_notes *notes)
{
    HASH_DRAIN(notes->noted, noted) {
        process_release(noted->process);
        free(noted);
    }
    free(notes->jobs.items);
    free(notes->ranks.items);
    buf_free(&notes->unread_names);
}
