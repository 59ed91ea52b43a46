/* The rule on a process that may not use a GPU's render node. */
#include <errno.h>

#include "analysis/findings/rules.h"
#include "analysis/sentences/refusal_text.h"
#include "base/mem.h"

/* A runtime goes on without the GPUs that are missing or that a cgroup denies, but not after the others. */
static bool stops_runtime(const struct refusal *refusal)
{
    return refusal->kind == REFUSED_NOEXEC || (refusal->error != ENOENT && refusal->error != EPERM);
}

static bool says_more(const struct refusal *a, const struct refusal *b)
{
    return stops_runtime(a) != stops_runtime(b) ? stops_runtime(a) : a->kind > b->kind;
}

static bool is_refused(const struct record_list *refusals, uint32_t gpu_id)
{
    for (size_t i = 0; i < refusals->count; i++) {
        if (refusals->items[i]->refusal.gpu_id == gpu_id)
            return true;
    }
    return false;
}

/* An open of /dev/kfd that fails has a finding of its own. */
static bool is_of_kfd_open(const struct refusal *refusal)
{
    return refusal->node == NODE_KFD && refusal->kind != REFUSED_NOEXEC;
}

static const struct record *main_refusal(const struct record_list *refusals, bool of_kfd_open)
{
    const struct record *found = NULL;
    for (size_t i = 0; i < refusals->count; i++) {
        const struct record *record = refusals->items[i];
        if (is_of_kfd_open(&record->refusal) == of_kfd_open &&
            (!found || says_more(&record->refusal, &found->refusal)))
            found = record;
    }
    return found;
}

const struct record *rules_refusal_of_kfd(const struct evidence *evidence, uint32_t error)
{
    const struct record *record = main_refusal(&evidence->incidents->refusals, true);
    /* An errno such as EMFILE has nothing to do with access, and its own meaning says more. */
    const bool is_about_access = error == EACCES || error == EPERM || error == ENOENT;
    return record && record->refusal.error == error && is_about_access ? record : NULL;
}

static size_t count_gpus(const struct capture_info *source)
{
    size_t count = 0;
    for (size_t i = 0; i < source->gpu_count; i++)
        count += !source->gpus[i].is_gone;
    return count;
}

static size_t count_refused_gpus(const struct capture_info *source, const struct record_list *refusals)
{
    size_t count = 0;
    for (size_t i = 0; i < source->gpu_count; i++)
        count += is_refused(refusals, source->gpus[i].id);
    return count;
}

bool rules_cgroup_hides_every_gpu(const struct evidence *evidence)
{
    const struct record_list *refusals = &evidence->incidents->refusals;
    const struct record *record = main_refusal(refusals, false);
    return record && record->refusal.kind == REFUSED_BY_CGROUP &&
           count_refused_gpus(record->source, refusals) >= count_gpus(record->source);
}

void rules_of_access(struct findings *findings, const struct evidence *evidence)
{
    const struct record_list *refusals = &evidence->incidents->refusals;
    const struct record *record = main_refusal(refusals, false);
    if (!record)
        return;
    const struct refusal *refusal = &record->refusal;
    const size_t gpus = count_gpus(record->source);
    const size_t refused = count_refused_gpus(record->source, refusals);
    const bool is_problem = refused >= gpus || stops_runtime(refusal);
    struct finding *finding = findings_add(findings, RULE_GPU_ACCESS,
                                           is_problem ? SEVERITY_WARNING : SEVERITY_NOTE, record->process);
    finding->time_ns = record->time_ns;
    finding->gpu_id = refusal->gpu_id;
    finding->kind = refusal->error << 8 | (refusal->kind + 1);
    if (refusal->kind == REFUSED_NOEXEC)
        buf_str(&finding->statement, "could not map GPU memory as executable");
    else if (refused >= gpus)
        buf_printf(&finding->statement, "was refused the render node of %s GPU", gpus > 1 ? "every" : "the");
    else if (is_problem)
        buf_printf(&finding->statement, "was refused the render node of GPU 0x%x", refusal->gpu_id);
    else
        buf_printf(&finding->statement, "was refused the render node of %zu of the %zu GPUs", refused, gpus);
    refusal_text(&finding->evidence, record);
    buf_str(&finding->next_step,
            is_problem ? ""
                       : "That is usual for a job that was given only some of the GPUs. If it needs more: ");
    refusal_advice(&finding->next_step, record);
}
