/* The rules on where a process's time went. */
#include "abi/abi.h"
#include "abi/read.h"
#include "analysis/findings/rules.h"
#include "analysis/sentences/why_text.h"
#include "base/mem.h"

#define SLOW_TOTAL_NS (2 * SECOND)
#define SLOW_MEAN_NS MILLISECOND
#define SPIN_WAITS 10000
#define SPIN_WAITS_PER_SECOND 1000
#define SPIN_MEDIAN_NS (100 * MICROSECOND)
/* Up to half of a healthy ROCm's waits return at once, so a majority is not enough. */
#define SPIN_REPEATS_IN_TEN 9
#define STORM_EVICTIONS 20
#define STORM_EVICTIONS_PER_SECOND 10
#define BUSY_NS (900 * MILLISECOND)

static uint64_t per_second(uint64_t count, const struct evidence *evidence)
{
    return (uint64_t)((double)count / ((double)MAX(evidence->lived_ns, SECOND) / SECOND));
}

static const struct slow_call *slowest_of(const struct summary *summary, uint32_t nr)
{
    for (size_t i = 0; i < summary->slowest_count; i++) {
        if (CMD_NR(summary->slowest[i].call->call.snapshot.cmd) == nr)
            return &summary->slowest[i];
    }
    return NULL;
}

/* Makes the slowest of the calls the example. */
static void describe_calls(struct finding *finding, const struct summary *summary,
                           const struct ioctl_stats *stats)
{
    const struct histogram *latency = &stats->latency;
    const struct slow_call *slowest = slowest_of(summary, stats->nr);
    finding->nr = stats->nr;
    buf_printf(&finding->evidence, "It made %s", AS_COUNTED(latency->count, "call"));
    if (stats->bytes && latency->count > 1)
        buf_printf(&finding->evidence, " for %s in all", AS_SIZE(stats->bytes));
    if (latency->count > 1)
        buf_printf(&finding->evidence, ". The median took %s, and the slowest %s",
                   AS_TIME(histogram_percentile(latency, 500)), AS_TIME(latency->max_ns));
    if (slowest && slowest->memory.bytes)
        buf_printf(&finding->evidence, ", for %s of %s", AS_SIZE(slowest->memory.bytes),
                   memory_kinds[slowest->memory.kind].text);
    buf_char(&finding->evidence, '.');
    if (slowest) {
        finding_set_call(finding, slowest->call);
        finding->time_ns = slowest->call->time_ns;
    }
}

static void slow_call(struct findings *findings, const struct evidence *evidence)
{
    const struct summary *summary = evidence->summary;
    const struct ioctl_stats *worst = NULL;
    for (size_t i = 0; i < summary->ioctl_count; i++) {
        const struct ioctl_stats *stats = &summary->ioctls[i];
        if (!(stats->plan_flags & PLAN_WAIT) && (!worst || stats->latency.total_ns > worst->latency.total_ns))
            worst = stats;
    }
    if (!worst || worst->latency.total_ns < MAX(SLOW_TOTAL_NS, evidence->lived_ns / 2) ||
        worst->latency.total_ns / worst->latency.count < SLOW_MEAN_NS)
        return;
    struct finding *finding =
        findings_add(findings, RULE_SLOW_CALL, SEVERITY_WARNING, evidence->tracked->process);
    finding->cost_ns = worst->latency.total_ns;
    finding->kind = worst->nr + 1;
    buf_printf(&finding->statement, "spent %s", AS_TIME(finding->cost_ns));
    /* Several threads, or a call that began before the report, can take longer than the report's time. */
    if (finding->cost_ns <= evidence->lived_ns)
        buf_printf(&finding->statement, " of %s", AS_TIME(evidence->lived_ns));
    buf_printf(&finding->statement, " in %s", abi_short_name(worst->nr));
    describe_calls(finding, summary, worst);
    const struct slow_stats *slow = slow_calls_find(&summary->slow, worst->nr);
    const char *advice = slow ? slow_stats_sentences(&finding->evidence, slow) : NULL;
    const uint32_t backing = finding->call ? slow_stats_of(finding->call).time.backing : 0;
    if (slow && slow->count > 1 && backing) {
        buf_str(&finding->evidence, " The slowest was backed by ");
        backing_text(&finding->evidence, backing);
        buf_char(&finding->evidence, '.');
    }
    if (advice)
        buf_printf(&finding->next_step, "%s ", advice);
    else if (worst->bytes)
        buf_str(&finding->next_step,
                "If the program allocates or registers memory again and again, reuse it. ");
    buf_printf(&finding->next_step,
               "`kfdprof trace --stack -e %s -- COMMAND` shows which code makes the calls%s.",
               abi_short_name(worst->nr), slow ? "" : ", and --why where their time goes");
}

static const char *why_wait_returned(const struct snapshot *wait)
{
    uint32_t timeout;
    if (wait->ret < 0)
        return "This wait failed or was interrupted. ";
    if (!abi_in32(wait, ABI_WAIT_EVENTS_timeout, &timeout))
        return "";
    if (!timeout)
        return "This wait has a timeout of 0, so the thread polls. ";
    return "This wait did not sleep, because an event was already set, or its age differed from the age that "
           "the caller passed. ";
}

static void wait_spin(struct findings *findings, const struct evidence *evidence)
{
    const struct ioctl_stats *waits = summary_find(evidence->summary, ABI_NR_WAIT_EVENTS);
    const struct repeats *repeats = evidence->repeats;
    if (!waits || !repeats->example || waits->latency.count < SPIN_WAITS ||
        per_second(waits->latency.count, evidence) < SPIN_WAITS_PER_SECOND ||
        histogram_percentile(&waits->latency, 500) > SPIN_MEDIAN_NS ||
        repeats->repeated * 10 < repeats->samples * SPIN_REPEATS_IN_TEN ||
        summary_totals(evidence->summary).calls - waits->latency.count > waits->latency.count / 10)
        return;
    struct finding *finding =
        findings_add(findings, RULE_WAIT_SPIN, SEVERITY_WARNING, evidence->tracked->process);
    finding_set_call(finding, repeats->example);
    finding->kind = 1;
    buf_printf(&finding->statement, "made %s waits that returned at once", AS_COUNT(waits->latency.count));
    buf_printf(
        &finding->evidence,
        "The median took %s, and nearly all were for the same events at the same ages as the one before.",
        AS_TIME(histogram_percentile(&waits->latency, 500)));
    buf_str(&finding->next_step, why_wait_returned(&repeats->example->call.snapshot));
    buf_str(&finding->next_step, "--stack -e WAIT_EVENTS shows which code is looping.");
}

/* These are the possible causes of each trigger, for when the real one is unknown. */
static const char *eviction_advice(uint32_t trigger)
{
    switch (trigger) {
    case ABI_KFD_QUEUE_EVICTION_TRIGGER_SVM:
        return "Pages of an SVM range changed or moved. Such a range is managed memory, or host memory that "
               "was registered or copied. Possible causes are fork, madvise or mprotect in the process, "
               "migration to or from a GPU, and NUMA balancing or compaction in the kernel.";
    case ABI_KFD_QUEUE_EVICTION_TRIGGER_USERPTR:
        return "Pages of host memory that is registered with the GPU changed. " PAGE_CHANGES
               " hipHostMalloc's memory is of this kind too, unless HSA_USERPTR_FOR_PAGED_MEM=0 makes it "
               "GTT. If the program registers a buffer itself, madvise(MADV_DONTFORK) stops fork from "
               "changing its pages.";
    case ABI_KFD_QUEUE_EVICTION_TRIGGER_TTM:
        return "GPU memory may be short: compare mem_info_vram_used with mem_info_vram_total in "
               "/sys/class/drm/card*/device, and see `kfdprof resources` for who holds it. Or the process "
               "may be starting others: on some kernels, each child that closes the inherited render node "
               "causes an eviction.";
    case ABI_KFD_QUEUE_EVICTION_TRIGGER_SUSPEND:
        return "The driver stops every process's queues when a GPU is reset or the machine suspends. Look in "
               "dmesg for either.";
    case ABI_KFD_QUEUE_EVICTION_CRIU_CHECKPOINT:
    case ABI_KFD_QUEUE_EVICTION_CRIU_RESTORE:
        return "It is being checkpointed or restored. `kfdprof trace -e CRIU_OP` shows by which process.";
    default:
        return "kfdprof does not know this trigger. `kfdprof trace` shows the calls around each eviction.";
    }
}

static void eviction_storm(struct findings *findings, const struct evidence *evidence)
{
    const struct summary *summary = evidence->summary;
    const struct eviction_stats all = summary_totals(summary).evictions;
    if (all.count < STORM_EVICTIONS || (per_second(all.count, evidence) < STORM_EVICTIONS_PER_SECOND &&
                                        all.total_ns < evidence->lived_ns / 20))
        return;
    uint32_t main_trigger = 0;
    for (uint32_t trigger = 1; trigger < EVICTION_TRIGGERS; trigger++)
        main_trigger = summary->evictions[trigger].total_ns > summary->evictions[main_trigger].total_ns
                           ? trigger
                           : main_trigger;
    struct finding *finding =
        findings_add(findings, RULE_EVICTION_STORM, SEVERITY_WARNING, evidence->tracked->process);
    finding->cost_ns = all.total_ns;
    finding->kind = main_trigger + 1;
    buf_printf(&finding->statement, "had its GPU queues stopped %s", AS_COUNTED(all.count, "time"));
    buf_printf(&finding->evidence, "They were stopped for %s of %s. %s has the largest share of that time.",
               AS_TIME(all.total_ns), AS_TIME(evidence->lived_ns), eviction_trigger_name(main_trigger));
    const struct main_cause total = driver_work_main_cause(&summary->work, main_trigger);
    const struct cause_stats *main_cause = total.largest;
    const char *advice = main_cause ? cause_words[main_cause->origin.cause].advice : NULL;
    if (main_cause && eviction_origin_is_known(&main_cause->origin)) {
        finding->kind |= main_cause->origin.cause << STORM_CAUSE_SHIFT;
        finding->allocated_by = stack_hold(main_cause->memory.stack);
        if (main_cause->origin.cause != CAUSE_UNKNOWN)
            buf_printf(&finding->statement, ", %s by %s",
                       total.count == all.count ? "all" : AS_COUNT(total.count),
                       cause_words[main_cause->origin.cause].text);
        buf_str(&finding->evidence, " One such eviction came from ");
        eviction_origin_text(&finding->evidence, &main_cause->origin, &main_cause->memory);
        buf_char(&finding->evidence, '.');
    }
    buf_str(&finding->next_step, advice ? advice : eviction_advice(main_trigger));
}

static bool has_work_in_progress(const struct summary *summary)
{
    for (size_t i = 0; i < summary->ioctl_count; i++) {
        if (summary->ioctls[i].in_progress && !(summary->ioctls[i].plan_flags & PLAN_WAIT))
            return true;
    }
    return false;
}

static void busy_without_calls(struct findings *findings, const struct evidence *evidence)
{
    const struct summary *summary = evidence->summary;
    const struct call_filter *filter = &summary->process->source->filter;
    /* With a call filter, the process may have made calls that were not captured. */
    if (summary->busy_ns < BUSY_NS || summary->busy_ns < evidence->lived_ns / 3 || call_filter_is_set(filter))
        return;
    struct finding *finding =
        findings_add(findings, RULE_BUSY_WITHOUT_CALLS, SEVERITY_NOTE, evidence->tracked->process);
    finding->kind = 1;
    buf_printf(&finding->statement, "used a CPU for %s without a KFD call", AS_TIME(summary->busy_ns));
    buf_printf(&finding->evidence,
               "It used %.0f%% of a CPU for %s in total, and made no KFD call in that time.",
               100.0 * (double)summary->busy_cpu_ns / (double)summary->busy_ns, AS_TIME(summary->busy_ns));
    buf_str(&finding->next_step,
            has_work_in_progress(summary)
                ? "A call other than a wait is still in progress, and may be what uses the CPU."
                : "It may be computing or polling memory. By default, HIP polls while it waits for a GPU, "
                  "whether that GPU is working or hung.");
    buf_str(&finding->next_step,
            " While it runs, `kfdprof threads --stack` shows which thread spins, and where.");
}

void rules_of_time(struct findings *findings, const struct evidence *evidence)
{
    slow_call(findings, evidence);
    wait_spin(findings, evidence);
    eviction_storm(findings, evidence);
    busy_without_calls(findings, evidence);
}
