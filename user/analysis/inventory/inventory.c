#include "analysis/inventory/inventory.h"

#include "base/hash.h"
#include "base/mem.h"

struct inventory_member {
    struct process *process;
    UT_hash_handle hh;
};

static void free_member(struct inventory_member *member)
{
    process_release(member->process);
    free(member);
}

void inventory_clear(struct inventory *inventory)
{
    HASH_DRAIN(inventory->members, member)
        free_member(member);
    for (size_t i = 0; i < inventory->host_count; i++) {
        for (size_t j = 0; j < inventory->hosts[i].process_count; j++)
            process_release(inventory->hosts[i].processes[j]);
        free(inventory->hosts[i].processes);
    }
    free(inventory->hosts);
    *inventory = (struct inventory){0};
}

void inventory_add_host(struct inventory *inventory, const struct capture_info *source)
{
    MEM_PUSH(inventory->hosts, inventory->host_count)->source = source;
}

static struct inventory_member *find(const struct inventory *inventory, const struct process *process)
{
    struct inventory_member *member;
    HASH_FIND_PTR(inventory->members, &process, member);
    return member;
}

void inventory_add_process(struct inventory *inventory, size_t host, struct process *process)
{
    if (!process->pid || find(inventory, process))
        return;
    struct inventory_member *member = mem_alloc(1, sizeof(*member));
    member->process = process_hold(process);
    HASH_ADD_PTR(inventory->members, process, member);
    struct inventory_host *owner = &inventory->hosts[host];
    if (inventory->process_count == inventory->max_processes) {
        owner->left_out++;
        return;
    }
    inventory->process_count++;
    *MEM_PUSH(owner->processes, owner->process_count) = process_hold(process);
}

static void forget(struct inventory *inventory, const struct process *process)
{
    struct inventory_member *member = find(inventory, process);
    if (member) {
        HASH_DEL(inventory->members, member);
        free_member(member);
    }
}

void inventory_add(struct inventory *inventory, const struct event *event)
{
    const struct tracked_process *tracked = event->tracked;
    if (event->type == EVENT_CALL) {
        struct inventory_host *host = &inventory->hosts[tracked->source->index];
        if (!host->abi[0] && event->record->type == RECORD_CALL)
            abi_driver_version(&event->record->call.snapshot, host->abi);
    } else if (event->type == EVENT_START) {
        inventory_add_host(inventory, event->record->source);
    } else if (event->type == EVENT_PROCESS || event->type == EVENT_TALLY || event->type == EVENT_SAMPLE) {
        inventory_add_process(inventory, tracked->source->index, tracked->process);
    } else if (event->type == EVENT_FORGET) {
        forget(inventory, tracked->process);
    }
}

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left;
    const struct process *b = *(struct process *const *)right;
    int order = facts_compare(a->libraries, b->libraries);
    order = order ? order : facts_compare(a->variables, b->variables);
    return order ? order : process_compare(a, b);
}

void inventory_finish(struct inventory *inventory, const struct tracker *tracker)
{
    for (const struct tracked_process *tracked = tracker->processes; tracked; tracked = tracked->hh.next) {
        if (tracked->is_selected && !tracked->exited_earlier)
            inventory_add_process(inventory, tracked->source->index, tracked->process);
    }
    for (size_t i = 0; i < inventory->host_count; i++) {
        struct inventory_host *host = &inventory->hosts[i];
        mem_sort(host->processes, host->process_count, sizeof(*host->processes), compare_processes);
    }
}
