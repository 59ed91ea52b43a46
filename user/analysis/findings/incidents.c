#include "analysis/findings/incidents.h"

#include "base/mem.h"

static void clear_deaths(const struct deaths *deaths)
{
    process_release(deaths->latest.process);
    process_release(deaths->latest.parent);
    allocation_release(&deaths->latest.location.allocation);
}

static void add_death(struct deaths *deaths, const struct death *death)
{
    clear_deaths(deaths);
    deaths->latest = *death;
    deaths->count++;
    process_hold(death->process);
    if (death->parent)
        process_hold(death->parent);
    allocation_hold(&death->location.allocation);
}

static bool is_from_parent(const struct death *death)
{
    return death->exit.sender_pid == death->process->parent_pid;
}

static struct deaths *children_like(struct incidents *incidents, const struct death *death)
{
    for (size_t i = 0; i < incidents->child_kind_count; i++) {
        const struct death *known = &incidents->children[i].latest;
        if (known->exit.signal == death->exit.signal && known->exit.origin == death->exit.origin &&
            is_from_parent(known) == is_from_parent(death) && !known->owner == !death->owner)
            return &incidents->children[i];
    }
    return MEM_PUSH(incidents->children, incidents->child_kind_count);
}

static void add_shortage(struct incidents *incidents, const struct shortage *shortage)
{
    struct shortage_totals *totals = shortage->recovered_ns ? &incidents->recovered : &incidents->given_up;
    record_free(totals->latest.call);
    totals->latest = *shortage;
    totals->latest.call = record_copy(shortage->call);
    totals->failed_ns = totals->count ? MIN(totals->failed_ns, shortage->failed_ns) : shortage->failed_ns;
    totals->count++;
    totals->cost_ns += shortage->recovered_ns - MIN(shortage->first_ns, shortage->recovered_ns);
}

static void add_oversubscription(struct incidents *incidents, struct gpu_holders *holders)
{
    if (incidents->oversubscribed &&
        incidents->oversubscribed->use.compute_queues >= holders->use.compute_queues)
        return;
    gpu_holders_release(incidents->oversubscribed);
    incidents->oversubscribed = gpu_holders_hold(holders);
}

void incidents_add(struct incidents *incidents, const struct event *event)
{
    if (event->type == EVENT_REFUSAL)
        record_list_add(&incidents->refusals, event->record);
    else if (event->type == EVENT_OVERSUBSCRIPTION)
        add_oversubscription(incidents, event->holders);
    else if (event->type == EVENT_SHORTAGE)
        add_shortage(incidents, event->shortage);
    else if (event->type == EVENT_DEATH)
        add_death(&incidents->own, event->death);
    else
        add_death(children_like(incidents, event->death), event->death);
}

void incidents_clear(struct incidents *incidents)
{
    clear_deaths(&incidents->own);
    for (size_t i = 0; i < incidents->child_kind_count; i++)
        clear_deaths(&incidents->children[i]);
    free(incidents->children);
    record_free(incidents->recovered.latest.call);
    record_free(incidents->given_up.latest.call);
    record_list_clear(&incidents->refusals);
    gpu_holders_release(incidents->oversubscribed);
    *incidents = (struct incidents){0};
}
