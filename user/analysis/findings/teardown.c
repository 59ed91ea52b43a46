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

static bool is_in_time(const struct finding *later, const struct finding *cause)
{
    return !process_compare_launches(later->owner, cause->owner) &&
           exit_unix_ns(later) - exit_unix_ns(cause) <= TEARDOWN_NS;
}

/* A rank that began after the cause had exited belongs to a later run, or to a restart. */
static bool follows(const struct finding *victim, const struct finding *cause)
{
    return !victim->is_dropped && may_be_teardown(victim) &&
           capture_unix_ns(victim->source, victim->time_ns) > exit_unix_ns(cause) &&
           capture_unix_ns(victim->source, victim->owner->start_ns) < exit_unix_ns(cause);
}

static void describe(struct finding *cause, const struct finding *first, size_t ranks, size_t children,
                     uint64_t signals)
{
    struct buf *out = &cause->evidence;
    buf_printf(out, " Then %s%s%s %s ended with ", ranks ? AS_COUNTED(ranks, "other rank") : "",
               ranks && children ? " and " : "", children ? AS_COUNTED(children, "child process") : "",
               ranks + children > 1 ? "were" : "was");
    for (; signals; signals &= signals - 1) {
        names_signal(out, (uint32_t)__builtin_ctzll(signals));
        buf_str(out, signals & (signals - 1) ? " or " : "");
    }
    if (first->exit.origin == ORIGIN_PROCESS) {
        buf_str(out, ranks + children > 1 ? ", the first by " : " by ");
        exit_sender(out, &first->exit);
    }
    buf_char(out, '.');
}

/* `ends` are sorted by launch, and then by the time of the exit. The first is the cause. */
static void combine(struct finding *const *ends, size_t count)
{
    struct finding *cause = ends[0];
    const struct finding *first = NULL;
    uint64_t signals = 0;
    size_t ranks = 0;
    size_t children = 0;
    for (size_t i = 1; i < count && is_in_time(ends[i], cause); i++) {
        struct finding *victim = ends[i];
        if (!follows(victim, cause))
            continue;
        first = first ? first : victim;
        signals |= UINT64_C(1) << victim->exit.signal;
        *(victim->rank_exit_ns ? &ranks : &children) += 1 + victim->more_children;
        victim->is_dropped = true;
        cause->severity = MIN(cause->severity, victim->severity);
        *MEM_PUSH(cause->also_ended, cause->also_ended_count) = process_hold(victim->process);
    }
    if (!first)
        return;
    cause->is_dropped = false;
    cause->kind = 0;
    describe(cause, first, ranks, children, signals);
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
    for (size_t i = 0; i < count; i++) {
        /* Of the ranks that are told to end, only the first can be why the others were. */
        const bool is_later_victim = i && may_be_teardown(ends[i]) && is_in_time(ends[i], ends[i - 1]);
        if (ends[i]->rank_exit_ns && !is_later_victim)
            combine(ends + i, count - i);
    }
    free(ends);
}
