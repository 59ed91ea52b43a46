/* The rules on how a process or its children ended. An end that follows another finding becomes a part of it.
 */
#include <signal.h>

#include "analysis/findings/rules.h"
#include "analysis/sentences/exit_text.h"
#include "analysis/sentences/naming.h"
#include "base/mem.h"

/* How long before its end a process's failed call, or its child's death, can be the reason for that end. */
#define CAUSE_NS (10 * SECOND)

static bool is_crash(uint8_t signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL || signal == SIGFPE;
}

static enum severity severity_of(uint8_t signal)
{
    if (is_crash(signal) || signal == SIGKILL)
        return SEVERITY_ERROR;
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGPIPE ? SEVERITY_NOTE
                                                                                          : SEVERITY_WARNING;
}

static const char *death_advice(const struct death *death)
{
    const struct process_exit *exit = &death->exit;
    if (death->owner && death->owner != death->process)
        return "Do not use the parent's GPU memory in a forked child. In Python's multiprocessing, start "
               "workers with spawn.";
    if (exit->origin == ORIGIN_OOM_KILLER)
        return "dmesg has the OOM killer's report. Raise the job's limit on host memory, or use less.";
    if (exit->origin == ORIGIN_PROCESS)
        return "See why the sender ended it. A launcher or a scheduler usually logs its reason.";
    if (is_crash(exit->signal))
        return "See the program's own messages. A core dump or a debugger shows where it was.";
    return "If the end was not intended, see the logs of whatever started the process, and dmesg.";
}

static struct finding *add_killed(struct findings *findings, const struct deaths *deaths)
{
    const struct death *death = &deaths->latest;
    struct finding *finding =
        findings_add(findings, RULE_KILLED, severity_of(death->exit.signal), death->process);
    finding->title = is_crash(death->exit.signal) ? "Crash" : "Signal";
    finding->time_ns = death->time_ns;
    finding->exit = death->exit;
    finding->more_children = deaths->count - 1;
    finding->kind = (uint32_t)death->exit.signal << 8 | death->exit.origin << 1 | (death->owner != NULL);
    finding->allocated_by = stack_hold(death->location.allocation.stack);
    finding->freed_by = stack_hold(death->location.allocation.freed_by);
    exit_phrase(&finding->statement, &death->exit);
    if (death->parent) {
        buf_printf(&finding->evidence, "It was a%s child of ", death->exit.is_fork ? " forked" : "");
        names_process(&finding->evidence, death->parent, false);
        buf_str(&finding->evidence, ". ");
    }
    exit_origin_text(&finding->evidence, death);
    if (deaths->count > 1)
        buf_printf(&finding->evidence, " The same signal ended %s more of that process's children.",
                   AS_COUNT(deaths->count - 1));
    if (finding->source->filters[0] && death->exit.signal == SIGABRT)
        buf_str(&finding->next_step,
                "Look again without the filters, which may hide a GPU fault or a failed call. ");
    buf_str(&finding->next_step, death_advice(death));
    return finding;
}

static bool can_explain(const struct finding *finding, const struct death *death)
{
    if (finding->severity == SEVERITY_NOTE || !finding->time_ns || finding->time_ns > death->time_ns)
        return false;
    /* The runtime may write a GPU core dump for minutes before it aborts. */
    if (finding->rule == RULE_GPU_FAULT || finding->rule == RULE_HARDWARE_EXCEPTION)
        return true;
    const bool is_failure = finding->rule == RULE_REFUSED_OPEN || finding->rule == RULE_GPU_ACCESS ||
                            finding->rule == RULE_FAILED_CALL || finding->rule == RULE_RUNTIME_AHEAD ||
                            finding->rule == RULE_KILLED ||
                            (finding->rule == RULE_OUT_OF_MEMORY && !finding->cost_ns);
    return is_failure && death->time_ns - finding->time_ns <= CAUSE_NS;
}

static bool is_better_cause(const struct finding *a, const struct finding *b)
{
    return a->severity != b->severity ? a->severity < b->severity
           : a->rule != b->rule       ? a->rule < b->rule
                                      : a->time_ns > b->time_ns;
}

/* Returns null if nothing explains the end, or if the signal came from outside. */
static struct finding *find_cause(const struct findings *findings, size_t first, const struct death *death)
{
    const struct process_exit *exit = &death->exit;
    struct finding *cause = NULL;
    if (exit->signal && (!is_crash(exit->signal) || exit->origin == ORIGIN_PROCESS))
        return NULL;
    for (size_t i = first; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (can_explain(finding, death) && (!cause || is_better_cause(finding, cause)))
            cause = finding;
    }
    return cause;
}

/* It states only the order of the two, because that is all that was observed. */
static void add_consequence(struct finding *cause, const struct death *death)
{
    const bool is_own = cause->process == death->process;
    cause->severity = SEVERITY_ERROR;
    const bool is_exception = cause->rule == RULE_GPU_FAULT || cause->rule == RULE_HARDWARE_EXCEPTION;
    buf_str(&cause->evidence, is_own ? " The process " : " The parent ");
    exit_phrase(&cause->evidence, &death->exit);
    buf_printf(&cause->evidence, ", %s after the %s.", AS_TIME(death->time_ns - cause->time_ns),
               is_exception ? "exception"
               : is_own     ? "failed call"
                            : "child");
    if (death->exit.origin == ORIGIN_FAULT) {
        buf_char(&cause->evidence, ' ');
        exit_origin_text(&cause->evidence, death);
    }
    if (!is_own)
        return;
    cause->exit = death->exit;
    buf_str(&cause->statement, " and ");
    exit_phrase(&cause->statement, &death->exit);
}

static struct finding *add_failed_rank(struct findings *findings, const struct death *death)
{
    struct finding *finding = findings_add(findings, RULE_RANK_FAILED, SEVERITY_ERROR, death->process);
    finding->time_ns = death->time_ns;
    finding->exit = death->exit;
    /* It is a finding only if other ranks turn out to have been ended after it. */
    finding->is_dropped = true;
    exit_phrase(&finding->statement, &death->exit);
    buf_str(&finding->evidence, "No failed call was seen just before its exit.");
    buf_str(&finding->next_step,
            "See that rank's own messages. The other ranks' errors are probably consequences.");
    return finding;
}

void rules_of_exits(struct findings *findings, const struct evidence *evidence, size_t first)
{
    const struct incidents *incidents = evidence->incidents;
    for (size_t i = 0; i < incidents->child_kind_count; i++) {
        struct finding *finding = add_killed(findings, &incidents->children[i]);
        process_release(finding->owner);
        finding->owner = process_hold(evidence->tracked->process);
    }
    if (!incidents->own.count)
        return;
    const struct death *death = &incidents->own.latest;
    const bool is_rank = death->process->labels[LABEL_RANK] && !evidence->tracked->is_rank_child;
    struct finding *finding = find_cause(findings, first, death);
    if (finding)
        add_consequence(finding, death);
    else if (death->exit.signal)
        finding = add_killed(findings, &incidents->own);
    else if (is_rank)
        finding = add_failed_rank(findings, death);
    if (death->exit.signal == SIGKILL && rules_fatal_ns(evidence) == death->time_ns)
        rules_add_later_failures(finding, evidence);
    if (finding && is_rank)
        finding->rank_exit_ns = death->exit_ns;
}
