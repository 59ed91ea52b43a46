#include "analysis/tracker/families.h"

#include "base/mem.h"

static bool is_alive(const struct tracked_process *tracked)
{
    return !ledger_totals(tracked->ledger)->exited;
}

struct tracked_process *family_parent(const struct tracked_source *source, const struct process *child)
{
    for (struct tracked_process *tracked = source->processes; tracked; tracked = tracked->next) {
        if (child->parent_pid && tracked->process->pid == child->parent_pid && is_alive(tracked) &&
            tracked->process->start_ns <= child->start_ns)
            return tracked;
    }
    return NULL;
}

/* A child inherits its rank through any number of shells, so the parent's PID is not enough to find it. Of
 * two live processes with one rank, the later is taken for the child. */
void family_find_rank_children(struct tracked_process *tracked)
{
    const struct process *process = tracked->process;
    if (!process->labels[LABEL_RANK])
        return;
    for (struct tracked_process *other = tracked->source->processes; other; other = other->next) {
        if (other != tracked && is_alive(other) && !process_compare_launches(process, other->process) &&
            !process_compare_label(process, other->process, LABEL_RANK) &&
            !process_compare_label(process, other->process, LABEL_CONTAINER))
            (other->process->start_ns > process->start_ns ? other : tracked)->is_rank_child = true;
    }
}

static void locate(struct death *death, const struct tracked_process *owner)
{
    const struct location location = ledger_locate(owner->ledger, death->exit.address, 0, death->time_ns);
    if (location.place == PLACE_INSIDE || location.place == PLACE_FREED || location.place == PLACE_HOST) {
        death->owner = owner->process;
        death->location = location;
    }
}

struct death family_death(const struct record *exit, const struct tracked_process *tracked,
                          const struct tracked_process *parent)
{
    struct death death = {.process = exit->process,
                          .parent = parent ? parent->process : NULL,
                          .time_ns =
                              exit->exit.signal_ns ? MIN(exit->exit.signal_ns, exit->time_ns) : exit->time_ns,
                          .exit_ns = exit->time_ns,
                          .exit = exit->exit};
    if (death.exit.origin == ORIGIN_FAULT && tracked)
        locate(&death, tracked);
    if (death.exit.origin == ORIGIN_FAULT && !death.owner && death.exit.is_fork && parent)
        locate(&death, parent);
    return death;
}
