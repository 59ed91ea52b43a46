/* The rules on calls that failed. */
#include <errno.h>
#include <signal.h>

#include "abi/abi.h"
#include "abi/read.h"
#include "analysis/findings/rules.h"
#include "analysis/sentences/holder_text.h"
#include "analysis/sentences/naming.h"
#include "analysis/sentences/refusal_text.h"
#include "analysis/stats/expected.h"
#include "base/mem.h"

static bool is_retry_storm(const struct failure *failure)
{
    return failure->longest_tries >= EXPECTED_MAX_TRIES;
}

static void retry_storm(struct findings *findings, const struct evidence *evidence)
{
    const struct failures *failures = &evidence->summary->failures;
    const struct failure *worst = NULL;
    for (size_t i = 0; i < failures->count; i++) {
        if (is_retry_storm(&failures->items[i]) &&
            (!worst || failures->items[i].longest_tries >= worst->longest_tries))
            worst = &failures->items[i];
    }
    if (!worst)
        return;
    struct finding *finding =
        findings_add(findings, RULE_RETRY_STORM, SEVERITY_WARNING, evidence->tracked->process);
    finding_set_call(finding, worst->example);
    finding->cost_ns = worst->longest_ns;
    finding->kind = worst->nr + 1;
    buf_printf(&finding->statement, "tried one %s %s times", failure_name(worst, false),
               AS_COUNT(worst->longest_tries));
    buf_printf(&finding->evidence, "The call got EAGAIN again and again, for %s.",
               AS_TIME(worst->longest_ns));
    if (worst->nr == ABI_NR_SVM || worst->nr == ABI_NR_ALLOC_MEMORY_OF_GPU) {
        buf_str(&finding->evidence, " ROCm retries silently, so the program sees only a slow call.");
        buf_str(&finding->next_step,
                "The memory's pages kept changing while the driver looked them up. " PAGE_CHANGES " ");
    }
    buf_str(&finding->next_step, "--stack --failed shows the caller.");
}

static void event_slots(struct findings *findings, const struct evidence *evidence)
{
    const struct failure *full = failures_find(&evidence->summary->failures, ABI_NR_CREATE_EVENT, ENOSPC);
    const struct ledger_totals *totals = ledger_totals(evidence->tracked->ledger);
    if (!full && (!totals->signal_limit || totals->signal_events.live * 10 < totals->signal_limit * 9))
        return;
    struct finding *finding = findings_add(findings, RULE_EVENT_SLOTS,
                                           full && full->is_excessive ? SEVERITY_WARNING : SEVERITY_NOTE,
                                           evidence->tracked->process);
    finding->nr = ABI_NR_CREATE_EVENT;
    finding->kind = 1;
    buf_str(&finding->statement, full ? "ran out of signal events" : "is running out of signal events");
    buf_str(&finding->evidence, totals->gaps ? "It holds at least " : "It holds ");
    if (totals->signal_limit)
        buf_printf(&finding->evidence, "%s of the %s that it may have", AS_COUNT(totals->signal_events.live),
                   AS_COUNTED(totals->signal_limit, "signal event"));
    else
        buf_printf(&finding->evidence, "%s, of an unknown limit",
                   AS_COUNTED(totals->signal_events.live, "signal event"));
    if (full)
        buf_printf(&finding->evidence, ", and CREATE_EVENT returned ENOSPC %s",
                   AS_COUNTED(full->count, "time"));
    buf_char(&finding->evidence, '.');
    buf_str(&finding->next_step,
            "ROCm keeps the events of destroyed signals for reuse, so this need not be a leak. Past the "
            "limit the program continues, but a wait for a new signal then polls, which uses a CPU. Keep "
            "fewer streams, events and signals at a time; --stack -e CREATE_EVENT shows who makes them.");
}

/* Old kernels and AMD's DKMS driver return EINVAL for an unknown ioctl number. */
static bool is_unsupported(const struct failure *failure)
{
    return failure->nr < FAILED_OPEN &&
           (failure->error == ENOTTY || (failure->error == EINVAL && !abi_is_known(failure->nr)));
}

static uint64_t last_unexpected_ns(const struct failure *failure)
{
    uint64_t last_ns = 0;
    for (size_t i = 0; i < failure->cause_count; i++)
        last_ns =
            MAX(last_ns,
                failure_cause_is_expected(failure, &failure->causes[i]) ? 0 : failure->causes[i].last_ns);
    return last_ns;
}

static void runtime_ahead(struct findings *findings, const struct evidence *evidence)
{
    const struct failures *failures = &evidence->summary->failures;
    struct finding *finding = NULL;
    bool ipc = false;
    bool newer_kernel_may_help = false;
    for (size_t i = 0; i < failures->count; i++) {
        const struct failure *failure = &failures->items[i];
        if (!is_unsupported(failure))
            continue;
        if (!finding)
            finding = findings_add(findings, RULE_RUNTIME_AHEAD, SEVERITY_NOTE, evidence->tracked->process);
        buf_printf(&finding->evidence, "%s%s", finding->evidence.size ? ", " : "This driver does not know ",
                   failure_name(failure, false));
        if (abi_is_out_of_tree(failure->nr))
            buf_str(&finding->evidence, " (only in AMD's DKMS driver)");
        else if (failure->error == EINVAL)
            buf_str(&finding->evidence, " (a guess: its EINVAL may also be for an argument)");
        ipc |= failure->nr == ABI_NR_IPC_EXPORT_HANDLE || failure->nr == ABI_NR_IPC_IMPORT_HANDLE;
        newer_kernel_may_help |= !abi_is_out_of_tree(failure->nr);
        finding->kind += failure->nr + 1;
        finding->time_ns = MAX(finding->time_ns, last_unexpected_ns(failure));
        if (failure_expected_calls(failure) < failure->count) {
            finding->severity = SEVERITY_WARNING;
            finding->nr = failure->nr;
        }
    }
    if (!finding)
        return;
    buf_str(&finding->statement, "called an ioctl that this driver lacks");
    buf_char(&finding->evidence, '.');
    if (ipc)
        buf_str(&finding->next_step,
                "Sharing GPU memory between processes failed. Install the amdgpu-dkms of "
                "your ROCm release. Or, with ROCm 6.4 and a driver that has EXPORT_DMABUF, "
                "set HSA_ENABLE_IPC_MODE_LEGACY=0 to share through dma-bufs.");
    else
        buf_printf(&finding->next_step,
                   "Runtimes test what the driver supports, so this is harmless unless the program stopped "
                   "right after it. In that case, try the amdgpu-dkms of your ROCm release%s.",
                   newer_kernel_may_help ? ", or a newer kernel" : "");
}

uint64_t rules_fatal_ns(const struct evidence *evidence)
{
    const struct death *death = &evidence->incidents->own.latest;
    const uint64_t killed_ns = death->exit.signal == SIGKILL ? death->time_ns : UINT64_MAX;
    return evidence->summary->fault_count ? MIN(evidence->summary->faults[0].time_ns, killed_ns) : killed_ns;
}

static bool is_consequence(const struct evidence *evidence, const struct failure_cause *cause)
{
    return cause->example && record_end_ns(cause->example) >= rules_fatal_ns(evidence);
}

void rules_add_later_failures(struct finding *finding, const struct evidence *evidence)
{
    const struct failures *failures = &evidence->summary->failures;
    uint64_t calls = 0;
    for (size_t i = 0; i < failures->count; i++) {
        const struct failure *failure = &failures->items[i];
        for (const struct failure_cause *cause = failure->causes;
             cause < failure->causes + failure->cause_count; cause++)
            calls += is_consequence(evidence, cause) && !failure_cause_is_expected(failure, cause)
                         ? cause->count
                         : 0;
    }
    if (calls)
        buf_printf(&finding->evidence, " %s failed after that.", AS_COUNTED(calls, "call"));
}

static bool needs_finding(const struct evidence *evidence, const struct failure *failure,
                          const struct failure_cause *cause)
{
    return !failure_cause_is_expected(failure, cause) && !is_consequence(evidence, cause) &&
           !(cause->example && shortage_is_failure(cause->example));
}

static bool is_sdma_queue(const struct snapshot *snapshot)
{
    uint32_t type = 0;
    return CMD_NR(snapshot->cmd) == ABI_NR_CREATE_QUEUE &&
           abi_in32(snapshot, ABI_CREATE_QUEUE_queue_type, &type) && type != ABI_KFD_IOC_QUEUE_TYPE_COMPUTE &&
           type != ABI_KFD_IOC_QUEUE_TYPE_COMPUTE_AQL;
}

static void add_notes(struct finding *finding)
{
    const struct record *call = finding->call;
    if (!call || !call->notes)
        return;
    if (finding->rule == RULE_FAILED_CALL)
        call_notes_text(&finding->evidence, call->notes);
    finding->holders = gpu_holders_hold(call->notes->holders);
    if (!finding->holders)
        return;
    holders_queue_counts_text(&finding->evidence, finding->holders,
                              (struct holder_subject){.moment_ns = record_end_ns(call)});
    holders_queue_owners_text(&finding->evidence, finding->holders, call->process->pid,
                              is_sdma_queue(&call->call.snapshot));
}

static void add_failure(struct findings *findings, const struct evidence *evidence,
                        const struct failure *failure)
{
    const struct summary *summary = evidence->summary;
    const struct failure_cause *main_cause = NULL;
    uint64_t count = 0;
    for (const struct failure_cause *cause = failure->causes; cause < failure->causes + failure->cause_count;
         cause++) {
        if (!needs_finding(evidence, failure, cause))
            continue;
        count += cause->count;
        main_cause = main_cause && main_cause->count >= cause->count ? main_cause : cause;
    }
    if (!main_cause)
        return;
    const bool is_open = failure->nr == FAILED_OPEN;
    if (is_open && failure->error == EINVAL && rules_cgroup_hides_every_gpu(evidence))
        return;
    struct finding *finding = findings_add(findings, is_open ? RULE_REFUSED_OPEN : RULE_FAILED_CALL,
                                           is_open && !summary->opens ? SEVERITY_ERROR : SEVERITY_WARNING,
                                           evidence->tracked->process);
    finding_set_call(finding, main_cause->example);
    finding->nr = failure->nr < FAILED_OPEN ? failure->nr : FINDING_NO_IOCTL;
    finding->time_ns = last_unexpected_ns(failure);
    finding->kind = failure->nr << 16 | failure->error;
    buf_str(&finding->statement, "got ");
    names_errno(&finding->statement, failure->error);
    buf_printf(&finding->statement, " from %s%s", failure_name(failure, false),
               failure->nr < FAILED_OPEN ? "" : " of /dev/kfd");
    if (count > 1)
        buf_printf(&finding->statement, " %s times", AS_COUNT(count));
    if (main_cause->count < count)
        buf_printf(&finding->evidence, "The calls differ, and this is about %s of them. ",
                   AS_COUNT(main_cause->count));
    const struct record *refusal = is_open && main_cause->example && !main_cause->example->open.reached_driver
                                       ? rules_refusal_of_kfd(evidence, failure->error)
                                       : NULL;
    if (refusal)
        refusal_text(&finding->evidence, refusal);
    else
        failure_cause_text(&finding->evidence, main_cause);
    add_notes(finding);
    if ((ledger_totals(evidence->tracked->ledger)->gaps & GAP_FILTERED) &&
        expected_call(failure->nr, failure->error, (struct ledger_bytes){.failed_on_registers = true}))
        buf_str(&finding->evidence, " For an MMIO or doorbell page this failure is harmless, but the filters "
                                    "hide what the handle is.");
    if (refusal)
        refusal_advice(&finding->next_step, refusal);
    else if (failure_cause_reason(main_cause))
        buf_str(&finding->next_step, failure_cause_reason(main_cause)->advice);
    else if (is_open && (failure->error == EMFILE || failure->error == EINTR))
        buf_str(&finding->next_step,
                failure->error == EMFILE
                    ? "Raise the limit with `ulimit -n`, or close files that the process no longer needs."
                    : "Make the program retry the open.");
    else if (is_open)
        buf_str(&finding->next_step, "Compare `ls -l /dev/kfd` with `id` of that user. In a container, pass "
                                     "/dev/kfd and /dev/dri in. dmesg has the driver's own reasons.");
    else
        buf_printf(&finding->next_step,
                   "`kfdprof trace --failed --stack -- COMMAND` shows each failed call, and the code that "
                   "made it.%s",
                   (evidence->tracked->process->source->features & CAPTURES_WHY) || failure->nr >= FAILED_OPEN
                       ? ""
                       : " --why shows which of the driver's checks failed.");
}

void rules_of_failures(struct findings *findings, const struct evidence *evidence)
{
    const struct failures *failures = &evidence->summary->failures;
    for (size_t i = 0; i < failures->count; i++) {
        const struct failure *failure = &failures->items[i];
        const bool is_full = failure->nr == ABI_NR_CREATE_EVENT && failure->error == ENOSPC;
        if (!is_unsupported(failure) && !is_retry_storm(failure) && !is_full)
            add_failure(findings, evidence, failure);
    }
    retry_storm(findings, evidence);
    event_slots(findings, evidence);
    runtime_ahead(findings, evidence);
}
