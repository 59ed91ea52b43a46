#include "analysis/findings/incidents.h"

#include "base/mem.h"
#include "record/record_copy.h"

static void add_death(struct deaths *deaths, const struct death *death)
{
    if (deaths->count++)
        return;
    deaths->first = *death;
    process_hold(death->process);
    if (death->parent)
        process_hold(death->parent);
    stack_hold(death->location.allocation.stack);
}

static void clear_deaths(const struct deaths *deaths)
{
    process_release(deaths->first.process);
    process_release(deaths->first.parent);
    stack_release(deaths->first.location.allocation.stack);
}

static struct deaths *children_with_signal(struct incidents *incidents, uint8_t signal)
{
    for (size_t i = 0; i < incidents->child_signal_count; i++) {
        if (incidents->children[i].first.exit.signal == signal)
            return &incidents->children[i];
    }
    return MEM_PUSH(incidents->children, incidents->child_signal_count);
}

static void add_shortage(struct incidents *incidents, const struct shortage *shortage)
{
    struct shortage_totals *totals = shortage->recovered_ns ? &incidents->recovered : &incidents->given_up;
    record_free(totals->latest.call);
    totals->latest = *shortage;
    totals->latest.call = record_copy(shortage->call);
    totals->count++;
    totals->cost_ns += shortage->recovered_ns - MIN(shortage->first_ns, shortage->recovered_ns);
}

void incidents_add(struct incidents *incidents, const struct event *event)
{
    if (event->type == EVENT_SHORTAGE)
        add_shortage(incidents, event->shortage);
    else if (event->type == EVENT_DEATH)
        add_death(&incidents->own, event->death);
    else
        add_death(children_with_signal(incidents, event->death->exit.signal), event->death);
}

void incidents_clear(struct incidents *incidents)
{
    clear_deaths(&incidents->own);
    for (size_t i = 0; i < incidents->child_signal_count; i++)
        clear_deaths(&incidents->children[i]);
    free(incidents->children);
    record_free(incidents->recovered.latest.call);
    record_free(incidents->given_up.latest.call);
    *incidents = (struct incidents){0};
}
