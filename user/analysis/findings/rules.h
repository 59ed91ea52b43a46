/* The rules that look at one process or at one driver. docs/findings.md lists their thresholds. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/findings/incidents.h"
#include "analysis/findings/repeats.h"
#include "analysis/sentences/driver_text.h"
#include "analysis/stats/driver_log.h"
#include "analysis/stats/summary.h"
#include "analysis/tracker/tracker.h"

/* Healthy jobs have long kernels too, so a queue's state is only a note until it has lasted this long. */
#define HANG_WARNING_NS (10 * SECOND)

/* The input of the rules. `tracked` covers the whole run, and the rest covers the report's time. */
struct evidence {
    const struct tracked_process *tracked;
    const struct summary *summary;
    const struct incidents *incidents;
    const struct repeats *repeats;
    uint64_t lived_ns; /* the part of the report's time in which the process existed */
    uint64_t end_ns;   /* when that part ended */
};

void rules_of_time(struct findings *findings, const struct evidence *evidence);
/* These two need only the tracker. `calls` are the process's calls in progress. */
void rules_of_stuck_calls(struct findings *findings, const struct tracked_process *tracked,
                          const struct record_list *calls);
/* It ignores a state that has lasted less than `min_ns`, which is above 0. */
void rules_of_queues(struct findings *findings, const struct tracked_process *tracked, uint64_t min_ns);
void rules_of_failures(struct findings *findings, const struct evidence *evidence);
void rules_of_memory(struct findings *findings, const struct evidence *evidence);
void rules_of_access(struct findings *findings, const struct evidence *evidence);
void rules_of_sharing(struct findings *findings, const struct evidence *evidence);
/* Call it last. The findings from index `first` on are this process's, and one may come to include its end.
 */
void rules_of_exits(struct findings *findings, const struct evidence *evidence, size_t first);

/* Call it after the rules of all processes. It may add to their findings. */
void rules_of_driver_log(struct findings *findings, const struct driver_log *log);

/* Returns the REFUSAL that explains an open of /dev/kfd with this errno, or null. */
const struct record *rules_refusal_of_kfd(const struct evidence *evidence, uint32_t error);
/* Newer drivers then refuse an open of /dev/kfd with EINVAL, which needs no finding of its own. */
bool rules_cgroup_hides_every_gpu(const struct evidence *evidence);
/* Returns the time from which the process's calls fail for a reason that has its own finding: a GPU exception
 * or SIGKILL. Returns UINT64_MAX if there is none. */
uint64_t rules_fatal_ns(const struct evidence *evidence);
/* Adds a sentence to the evidence if any calls failed from that time on. */
void rules_add_later_failures(struct finding *finding, const struct evidence *evidence);

static inline void rules_apply(struct findings *findings, const struct evidence *evidence)
{
    const size_t first = findings->count;
    rules_of_stuck_calls(findings, evidence->tracked, &evidence->summary->at_end);
    rules_of_time(findings, evidence);
    /* A GPU fault halts the queues, and has a finding of its own. */
    if (!evidence->summary->fault_count && !evidence->tracked->exited_earlier)
        rules_of_queues(findings, evidence->tracked, SECOND);
    rules_of_failures(findings, evidence);
    rules_of_memory(findings, evidence);
    rules_of_access(findings, evidence);
    rules_of_sharing(findings, evidence);
    /* A finding on a failed call has placed its messages itself. */
    for (size_t i = first; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (finding->call && finding->rule != RULE_FAILED_CALL)
            call_notes_text(&finding->evidence, finding->call->notes);
    }
    rules_of_exits(findings, evidence, first);
}

#define PAGE_CHANGES                                                                                         \
    "Possible causes are fork, madvise, mprotect or munmap in the process, and NUMA balancing or "           \
    "compaction in the kernel."
