#include "views/html/comparison.h"

#include "analysis/tracker/tracker.h"
#include "base/mem.h"

/* Returns a flag for each group. A child that only inherited a rank's variables is not a rank. */
static bool *find_ranks(const struct report *report, const struct group_lookup *groups)
{
    bool *is_rank = mem_alloc(report->group_count, sizeof(*is_rank));
    if ((report->by & (BY_PROCESS | BY_GPU)) != BY_PROCESS)
        return is_rank;
    for (size_t i = 0; i < report->process_count; i++) {
        const struct tracked_process *tracked = report->processes[i];
        size_t count;
        const size_t *group = group_lookup_find(groups, tracked->process, &count);
        if (count)
            is_rank[*group] = tracked->process->labels[LABEL_RANK] && !tracked->is_rank_child;
    }
    return is_rank;
}

/* It takes the set's array. */
static void add_set(struct comparison *comparison, struct compared_set set)
{
    if (set.count < 2) {
        free(set.groups);
        return;
    }
    for (size_t i = 0; i < set.count; i++)
        comparison->is_compared[set.groups[i]] = true;
    *MEM_PUSH(comparison->sets, comparison->count) = set;
}

struct comparison comparison_new(const struct report *report, const struct group_lookup *groups)
{
    struct comparison comparison = {.is_compared = mem_alloc(report->group_count, sizeof(bool))};
    bool *is_rank = find_ranks(report, groups);
    struct compared_set rest = {0};
    for (size_t first = 0; first < report->group_count; first++) {
        const struct process *process = report->groups[first]->process;
        if (is_rank[first] && !comparison.is_compared[first]) {
            struct compared_set ranks = {.are_ranks = true};
            for (size_t i = first; i < report->group_count; i++) {
                if (is_rank[i] && !process_compare_launches(process, report->groups[i]->process))
                    *MEM_PUSH(ranks.groups, ranks.count) = i;
            }
            add_set(&comparison, ranks);
        }
        if (!comparison.is_compared[first])
            *MEM_PUSH(rest.groups, rest.count) = first;
    }
    add_set(&comparison, rest);
    free(is_rank);
    return comparison;
}

void comparison_clear(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        free(comparison->sets[i].groups);
    free(comparison->sets);
    free(comparison->is_compared);
    *comparison = (struct comparison){0};
}
