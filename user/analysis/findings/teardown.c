#include "analysis/findings/teardown.h"

#include <signal.h>

#include "analysis/sentences/exit_text.h"
#include "analysis/sentences/naming.h"
#include "base/mem.h"

/* torchrun sends SIGTERM at once and SIGKILL 30 s later, and Slurm's default is the same. */
#define TEARDOWN_NS (90 * SECOND)

static bool may_be_teardown(const struct finding *finding)
{
    const struct process_exit *exit = &finding->exit;
    const bool is_request = exit->signal == SIGTERM || exit->signal == SIGKILL || exit->signal == SIGINT ||
                            exit->signal == SIGHUP;
    return finding->rule == RULE_KILLED && finding->owner->labels[LABEL_RANK] && is_request &&
           (exit->origin == ORIGIN_PROCESS || exit->origin == ORIGIN_UNKNOWN);
}

/* A cause counts from its exit, which is when a launcher learns of it. So ranks that are all signalled
 * together are not taken for each other's cause. */
static uint64_t exit_unix_ns(const struct finding *finding)
{
    return capture_unix_ns(finding->source, finding->rank_exit_ns ? finding->rank_exit_ns : finding->time_ns);
}

static int compare_ends(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;
    const int order = process_compare_launches(a->owner, b->owner);
    if (order || exit_unix_ns(a) != exit_unix_ns(b))
        return order ? order : ORDER(exit_unix_ns(a), exit_unix_ns(b));
    return process_compare(a->process, b->process);
}

static bool follows(const struct finding *victim, const struct finding *cause)
{
    const uint64_t signal_unix_ns = capture_unix_ns(victim->source, victim->time_ns);
    return may_be_teardown(victim) && signal_unix_ns > exit_unix_ns(cause) &&
           signal_unix_ns - exit_unix_ns(cause) <= TEARDOWN_NS;
}

static void describe(struct finding *cause, const struct finding *first, size_t ranks, uint64_t signals)
{
    struct buf *out = &cause->evidence;
    const size_t children = cause->also_ended_count - ranks;
    buf_printf(out, " Then %s%s%s %s ended with ", ranks ? AS_COUNTED(ranks, "other rank") : "",
               ranks && children ? " and " : "", children ? AS_COUNTED(children, "child process") : "",
               cause->also_ended_count > 1 ? "were" : "was");
    for (; signals; signals &= signals - 1) {
        names_signal(out, (uint32_t)__builtin_ctzll(signals));
        buf_str(out, signals & (signals - 1) ? " or " : "");
    }
    if (first->exit.origin == ORIGIN_PROCESS) {
        buf_str(out, cause->also_ended_count > 1 ? ", the first by " : " by ");
        exit_sender(out, &first->exit);
    }
    buf_char(out, '.');
}

/* `ends` are the findings of one launch, in the order of the exits. The first is the cause. */
static void combine(struct finding *const *ends, size_t count)
{
    struct finding *cause = ends[0];
    const struct finding *first = NULL;
    uint64_t signals = 0;
    size_t ranks = 0;
    for (size_t i = 1; i < count; i++) {
        struct finding *victim = ends[i];
        if (victim->is_dropped || !follows(victim, cause))
            continue;
        first = first ? first : victim;
        signals |= UINT64_C(1) << victim->exit.signal;
        ranks += victim->rank_exit_ns != 0;
        victim->is_dropped = true;
        cause->severity = MIN(cause->severity, victim->severity);
        *MEM_PUSH(cause->also_ended, cause->also_ended_count) = process_hold(victim->process);
    }
    if (!first)
        return;
    cause->is_dropped = false;
    cause->kind = 0;
    describe(cause, first, ranks, signals);
}

void teardown_combine(struct findings *findings)
{
    struct finding **ends = NULL;
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].rank_exit_ns || may_be_teardown(&findings->items[i]))
            *MEM_PUSH(ends, count) = &findings->items[i];
    }
    mem_sort(ends, count, sizeof(*ends), compare_ends);
    /* A launch can be repeated in one run, so after each teardown's time the next end may be a cause again.
     */
    for (size_t first = 0, end = 0; first < count; first = end) {
        if (!ends[first]->rank_exit_ns || (ends[first]->is_dropped && ends[first]->rule == RULE_KILLED)) {
            end = first + 1;
            continue;
        }
        while (end < count && !process_compare_launches(ends[first]->owner, ends[end]->owner) &&
               exit_unix_ns(ends[end]) - exit_unix_ns(ends[first]) <= TEARDOWN_NS)
            end++;
        combine(ends + first, end - first);
    }
    free(ends);
}
