/* Compares the findings, GPU faults and evictions of two reports. */
#include "base/mem.h"
#include "views/diff/diff.h"

/* GPU ids differ between machines, and a finding that includes the end of other ranks has no kind. */
static bool is_same_kind(const struct finding *a, const struct finding *b)
{
    if (a->rule == RULE_KILLED)
        return a->exit.signal == b->exit.signal && (a->process == a->owner) == (b->process == b->owner);
    /* One recording may lack the causes of evictions. */
    if (a->rule == RULE_EVICTION_STORM && MIN(a->kind, b->kind) >> STORM_CAUSE_SHIFT == CAUSE_UNKNOWN)
        return (a->kind ^ b->kind) % (1 << STORM_CAUSE_SHIFT) == 0;
    return a->rule == RULE_HARDWARE_EXCEPTION || a->rule == RULE_OVERSUBSCRIPTION || !a->kind || !b->kind ||
           a->kind == b->kind;
}

/* PIDs and ranks do not count, since the same problem can hit another rank in each run. */
static bool is_same_problem(const struct diff *diff, const struct finding *a, const struct finding *b)
{
    if (a->rule != b->rule || a->nr != b->nr || !is_same_kind(a, b))
        return false;
    return diff->renamed || !a->owner || !b->owner || strcmp(a->owner->comm, b->owner->comm) == 0;
}

/* Returns whether the list has the same problem, with at least that severity. */
static bool has_problem(const struct diff *diff, const struct findings *list, const struct finding *finding)
{
    for (size_t i = 0; i < list->count && list->items[i].severity <= finding->severity; i++) {
        if (is_same_problem(diff, &list->items[i], finding))
            return true;
    }
    return false;
}

void diff_compare_findings(struct diff *diff)
{
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        const struct findings *own = &diff->reports[side]->findings;
        const struct findings *other = &diff->reports[diff_other_side(side)]->findings;
        for (size_t i = 0; i < own->count; i++) {
            const bool is_shared = has_problem(diff, other, &own->items[i]);
            struct findings *list = is_shared ? &diff->shared_findings : &diff->own_findings[side];
            if (!is_shared || side == DIFF_B)
                *MEM_PUSH(list->items, list->count) = own->items[i];
        }
    }
}

/* Addresses differ from run to run, so a fault is known by its cause and by the kind of place that it hit. */
static bool has_fault(const struct summary *group, const struct fault *fault)
{
    for (size_t i = 0; group && i < group->fault_count; i++) {
        const struct fault *other = &group->faults[i];
        if (other->exception.is_memory == fault->exception.is_memory &&
            other->location.place == fault->location.place &&
            strcmp(other->exception.cause, fault->exception.cause) == 0)
            return true;
    }
    return false;
}

void diff_compare_incidents(struct diff *diff, const struct summary *const groups[DIFF_SIDES],
                            const char *comm)
{
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        const struct summary *group = groups[side];
        for (size_t i = 0; group && i < group->fault_count; i++) {
            if (!has_fault(groups[diff_other_side(side)], &group->faults[i]))
                *MEM_PUSH(diff->own_faults[side], diff->own_fault_count[side]) = &group->faults[i];
        }
        diff->faults_left_out[side] += group ? group->faults_left_out : 0;
    }
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        struct diff_evictions evictions = {.comm = comm, .trigger = trigger};
        for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
            if (groups[side])
                evictions.sides[side] = groups[side]->evictions[trigger];
        }
        if (evictions.sides[DIFF_A].count || evictions.sides[DIFF_B].count)
            *MEM_PUSH(diff->evictions, diff->eviction_count) = evictions;
    }
}
