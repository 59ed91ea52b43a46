#include "analysis/stats/driver_work.h"

#include "analysis/tracker/tracker.h"
#include "base/mem.h"

enum {
    /* With more rows than these, a cause's tasks and a migration's GPUs are no longer told apart. */
    MAX_EXACT_CAUSES = 16,
    MAX_EXACT_SVM_ROWS = 256,
};

static struct cause_stats *find_cause(const struct driver_work *work, uint32_t trigger,
                                      const struct eviction_origin *origin)
{
    struct cause_stats *similar = NULL;
    for (size_t i = 0; i < work->cause_count; i++) {
        struct cause_stats *stats = &work->causes[i];
        if (stats->trigger != trigger || stats->origin.cause != origin->cause)
            continue;
        if (strcmp(stats->origin.by.comm, origin->by.comm) == 0)
            return stats;
        similar = stats;
    }
    return work->cause_count < MAX_EXACT_CAUSES ? NULL : similar;
}

static void add_cause(struct driver_work *work, const struct cause_stats *more)
{
    struct cause_stats *stats = find_cause(work, more->trigger, &more->origin);
    if (stats) {
        stats->count += more->count;
        stats->total_ns += more->total_ns;
    } else {
        *MEM_PUSH(work->causes, work->cause_count) = *more;
        allocation_hold(&more->memory);
    }
}

void driver_work_add_evictions(struct driver_work *work, const struct event *event)
{
    if (!(event->record->source->features & CAPTURES_CAUSES))
        return;
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        const struct active_trigger *active = &event->tracked->eviction.triggers[trigger];
        struct cause_stats more = {.trigger = trigger,
                                   .origin = active->origin,
                                   .count = event->evictions[trigger].count,
                                   .total_ns = event->evictions[trigger].total_ns};
        if (!more.count && !more.total_ns)
            continue;
        /* The search goes through the whole ledger, so it is made only for a new row. */
        if (!find_cause(work, trigger, &more.origin))
            more.memory = ledger_host_memory_at(event->tracked->ledger, more.origin.address, active->time_ns);
        add_cause(work, &more);
    }
}

static struct svm_stats *find_svm(const struct driver_work *work, const struct svm_event *like)
{
    for (size_t i = 0; i < work->svm_count; i++) {
        struct svm_stats *stats = &work->svm[i];
        if (stats->like.kind == like->kind && stats->like.trigger == like->trigger &&
            stats->like.from == like->from && stats->like.to == like->to)
            return stats;
    }
    return NULL;
}

static void add_svm(struct driver_work *work, struct svm_stats more)
{
    struct svm_stats *stats = find_svm(work, &more.like);
    if (!stats && work->svm_count >= MAX_EXACT_SVM_ROWS) {
        more.like =
            (struct svm_event){.kind = more.like.kind, .trigger = SVM_ANY_TRIGGER, .bytes = more.like.bytes};
        stats = find_svm(work, &more.like);
    }
    if (!stats) {
        *MEM_PUSH(work->svm, work->svm_count) = more;
        return;
    }
    stats->like.bytes += more.like.bytes;
    stats->count += more.count;
    stats->total_ns += more.total_ns;
    stats->max_ns = MAX(stats->max_ns, more.max_ns);
}

void driver_work_add_svm(struct driver_work *work, const struct record *record)
{
    add_svm(work, (struct svm_stats){record->svm, 1, record->duration_ns, record->duration_ns});
}

void driver_work_merge(struct driver_work *work, const struct driver_work *more)
{
    for (size_t i = 0; i < more->cause_count; i++)
        add_cause(work, &more->causes[i]);
    for (size_t i = 0; i < more->svm_count; i++)
        add_svm(work, more->svm[i]);
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause_stats *a = left;
    const struct cause_stats *b = right;
    if (a->total_ns != b->total_ns)
        return ORDER(b->total_ns, a->total_ns);
    const int order =
        ORDER(a->trigger * EVICTION_CAUSES + a->origin.cause, b->trigger * EVICTION_CAUSES + b->origin.cause);
    return order ? order : strcmp(a->origin.by.comm, b->origin.by.comm);
}

static int compare_svm(const void *left, const void *right)
{
    const struct svm_stats *a = left;
    const struct svm_stats *b = right;
    if (a->total_ns != b->total_ns)
        return ORDER(b->total_ns, a->total_ns);
    return a->like.kind != b->like.kind ? ORDER(a->like.kind, b->like.kind)
                                        : ORDER(a->like.trigger, b->like.trigger);
}

void driver_work_sort(struct driver_work *work)
{
    mem_sort(work->causes, work->cause_count, sizeof(*work->causes), compare_causes);
    mem_sort(work->svm, work->svm_count, sizeof(*work->svm), compare_svm);
}

struct main_cause driver_work_main_cause(const struct driver_work *work, uint32_t trigger)
{
    struct main_cause causes[EVICTION_CAUSES] = {0};
    for (size_t i = 0; i < work->cause_count; i++) {
        const struct cause_stats *stats = &work->causes[i];
        struct main_cause *cause = &causes[stats->origin.cause];
        if (stats->trigger != trigger)
            continue;
        cause->count += stats->count;
        cause->total_ns += stats->total_ns;
        if (!cause->largest || compare_causes(stats, cause->largest) < 0)
            cause->largest = stats;
    }
    struct main_cause found = {0};
    for (size_t i = 0; i < EVICTION_CAUSES; i++) {
        if (causes[i].largest && (!found.largest || causes[i].total_ns > found.total_ns))
            found = causes[i];
    }
    return found;
}

void driver_work_clear(struct driver_work *work)
{
    for (size_t i = 0; i < work->cause_count; i++)
        allocation_release(&work->causes[i].memory);
    free(work->causes);
    free(work->svm);
    *work = (struct driver_work){0};
}
