/* The rules on where a process hangs: in a call, or on its queues. */
#include "abi/abi.h"
#include "analysis/findings/rules.h"
#include "analysis/sentences/hang_text.h"
#include "analysis/sentences/naming.h"
#include "base/mem.h"

#define STUCK_NS (5 * SECOND)

enum {
    MAX_NAMED = 3,
};

static bool is_wait(const struct record *call)
{
    return abi_plan(CMD_NR(call->call.snapshot.cmd))->flags & PLAN_WAIT;
}

/* `sample` is the KERNEL_STACK record of the stuck call's thread, or null. */
static void add_place(struct finding *finding, const struct record *sample)
{
    finding->kernel_stack = sample ? record_copy(sample) : NULL;
    if (sample && sample->stack) {
        buf_str(&finding->evidence, " The thread ");
        hang_text_sleep(&finding->evidence, sample->stack);
        buf_char(&finding->evidence, '.');
        buf_str(&finding->next_step,
                "If it waits for a lock, see where the other threads sleep in `kfdprof threads`. ");
    } else {
        buf_printf(&finding->next_step,
                   "While it is stuck, `sudo cat /proc/%u/task/%u/stack` shows where the driver blocks. ",
                   finding->process->pid, finding->call->tid);
    }
    buf_str(&finding->next_step, "Look in dmesg for a GPU timeout or reset.");
}

void rules_of_stuck_calls(struct findings *findings, const struct tracked_process *tracked,
                          const struct record_list *calls)
{
    const struct record *longest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < calls->count; i++) {
        if (is_wait(calls->items[i]) || calls->items[i]->duration_ns < STUCK_NS)
            continue;
        count++;
        longest = longest && record_compare_longest(longest, calls->items[i]) < 0 ? longest : calls->items[i];
    }
    if (!longest)
        return;
    struct process *process = tracked->process;
    struct finding *finding = findings_add(findings, RULE_STUCK_CALL, SEVERITY_ERROR, process);
    finding_set_call(finding, longest);
    if (process->labels[LABEL_RANK] && !tracked->is_rank_child)
        finding->title = "Stuck rank";
    finding->time_ns = longest->time_ns;
    finding->cost_ns = longest->duration_ns;
    finding->kind = finding->nr + 1;
    buf_printf(&finding->statement, "has been in %s for %s%s", abi_short_name(finding->nr),
               longest->call.began_earlier ? "at least " : "", AS_TIME(longest->duration_ns));
    buf_printf(&finding->evidence, "The call of thread %u has not returned.", longest->tid);
    const struct allocation *memory = ledger_allocation_of(tracked->ledger, longest);
    if (memory && memory->bytes) {
        buf_printf(&finding->evidence, " Its handle is %s of %s.", AS_SIZE(memory->bytes),
                   memory_kinds[memory->kind].text);
        finding->allocated_by = stack_hold(memory->stack);
    }
    if (count > 1)
        buf_printf(&finding->evidence, " The process has %s in the driver for %s or more.",
                   AS_COUNTED(count - 1, "other call"), AS_TIME(STUCK_NS));
    add_place(finding, hang_samples_stack_of(&tracked->hang, longest->tid, RECORD_KERNEL_STACK));
}

static struct finding *add_finding(struct findings *findings, enum rule_id rule,
                                   const struct tracked_process *tracked, uint64_t duration_ns)
{
    const bool is_long = duration_ns >= HANG_WARNING_NS;
    struct finding *finding =
        findings_add(findings, rule, is_long ? SEVERITY_WARNING : SEVERITY_NOTE, tracked->process);
    finding->cost_ns = duration_ns;
    finding->kind = 1;
    for (size_t i = 0; i < tracked->hang.queues.count; i++)
        record_list_add(&finding->queues, tracked->hang.queues.items[i]);
    finding_set_call(finding, tracked->hang.wait);
    return finding;
}

static void end_finding(struct finding *finding, const struct tracked_process *tracked)
{
    if (tracked->exit.is_known)
        buf_str(&finding->statement, " when it ended");
    else if (finding->severity == SEVERITY_NOTE)
        buf_printf(&finding->evidence, " It becomes a warning after %u s: watch for longer with -d.",
                   (unsigned)(HANG_WARNING_NS / SECOND));
}

static bool is_other_rank(const struct tracked_process *other, const struct tracked_process *tracked)
{
    const struct process *a = other->process;
    const struct process *b = tracked->process;
    const char *jobs[] = {a->labels[LABEL_JOB], b->labels[LABEL_JOB]};
    return other != tracked && other->is_selected && !other->exited_earlier && !other->is_rank_child &&
           a->labels[LABEL_RANK] && b->labels[LABEL_RANK] && a->launch_id == b->launch_id &&
           strcmp(jobs[0] ? jobs[0] : "", jobs[1] ? jobs[1] : "") == 0;
}

/* When a collective hangs, the ranks that have reached it are stuck, and the one that has not is the cause.
 */
static void add_ranks_not_stuck(struct buf *out, const struct tracked_process *tracked)
{
    struct buf names = {0};
    size_t stuck = 1;
    size_t free_count = 0;
    for (const struct tracked_process *other = tracked->source->processes; other; other = other->next) {
        if (!is_other_rank(other, tracked) || !other->hang.queues.count)
            continue;
        const struct queue_counts counts = hang_samples_count(&other->hang);
        stuck += counts.longest_stuck != NULL;
        if (!counts.longest_stuck && !counts.by_state[QUEUE_UNKNOWN] && free_count++ < MAX_NAMED) {
            buf_str(&names, names.size ? ", " : "");
            names_process(&names, other->process, false);
        }
    }
    if (free_count && free_count <= MAX_NAMED && free_count < stuck)
        buf_printf(out, " %s here have a stuck queue, and may be waiting for %s, which %s none.",
                   AS_COUNTED(stuck, "rank"), buf_text(&names), free_count > 1 ? "have" : "has");
    buf_free(&names);
}

static void stuck_queue(struct findings *findings, const struct tracked_process *tracked,
                        const struct queue_counts *counts)
{
    const struct record *sample = counts->longest_stuck;
    const struct queue_sample *queue = &sample->queue;
    struct finding *finding = add_finding(findings, RULE_STUCK_QUEUE, tracked, sample->duration_ns);
    finding->time_ns = sample->time_ns;
    finding->gpu_id = queue->gpu_id;
    buf_printf(&finding->statement, "%s GPU work outstanding, with no progress, for at least %s",
               tracked->exit.is_known ? "had" : "has had", AS_TIME(sample->duration_ns));
    struct buf *evidence = &finding->evidence;
    buf_str(evidence, "The read index of ");
    hang_text_queue(evidence, queue);
    buf_printf(evidence, " stays at %s, and its write index is %s.", AS_COUNT(queue->read_index),
               AS_COUNT(queue->write_index));
    if (counts->by_state[QUEUE_STUCK] > 1)
        buf_printf(evidence, " The process has %s.",
                   AS_COUNTED(counts->by_state[QUEUE_STUCK], "stuck queue"));
    add_ranks_not_stuck(evidence, tracked);
    if (tracked->eviction.depth) {
        buf_printf(evidence, " The driver has stopped the process's queues, with the trigger %s.",
                   eviction_trigger_name(eviction_main_trigger(&tracked->eviction)));
        buf_str(&finding->next_step,
                "`kfdprof trace` shows each eviction, and whether it ends. Look in dmesg "
                "for why the driver cannot restore the queues.");
    } else {
        buf_str(evidence, " A long GPU kernel, or a collective that waits for another rank, looks the same.");
        buf_str(&finding->next_step,
                "Look in dmesg for a GPU timeout or reset. To find the kernel, run a HIP "
                "program with AMD_SERIALIZE_KERNEL=3 AMD_LOG_LEVEL=3, and read the last "
                "launch.");
    }
    end_finding(finding, tracked);
}

static void idle_wait(struct findings *findings, const struct tracked_process *tracked, uint64_t duration_ns)
{
    struct finding *finding = add_finding(findings, RULE_IDLE_WAIT, tracked, duration_ns);
    finding->time_ns = tracked->hang.wait->time_ns;
    buf_printf(&finding->statement, "%s waited for the GPU for at least %s with no work in its queues",
               tracked->exit.is_known ? "had" : "has", AS_TIME(duration_ns));
    buf_str(
        &finding->evidence,
        "The GPU has taken every packet, which does not prove that it has finished them. An interrupt may "
        "have been lost. Or the last kernel may still run, or the thread may wait for a signal that another "
        "thread or process sets.");
    buf_str(&finding->next_step,
            "Run the job with HSA_ENABLE_INTERRUPT=0, so that the runtime polls. If the hang "
            "goes away, the interrupt was probably lost.");
    end_finding(finding, tracked);
}

void rules_of_queues(struct findings *findings, const struct tracked_process *tracked, uint64_t min_ns)
{
    const struct queue_counts counts = hang_samples_count(&tracked->hang);
    const struct record *wait = tracked->hang.wait;
    if (counts.longest_stuck && counts.longest_stuck->duration_ns >= min_ns)
        stuck_queue(findings, tracked, &counts);
    else if (wait && MIN(wait->duration_ns, counts.all_idle_ns) >= min_ns)
        idle_wait(findings, tracked, MIN(wait->duration_ns, counts.all_idle_ns));
}
