// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a process's state, from its first open to the end of its address space. */
#include "standin.h"

#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/vmalloc.h>

static LIST_HEAD(processes);
static DEFINE_MUTEX(processes_lock);

static void free_all(struct idr *table)
{
    void *entry;
    int id;

    idr_for_each_entry(table, entry, id)
        kfree(entry);
    idr_destroy(table);
}

static void free_process(struct kref *references)
{
    struct kfd_process *process = container_of(references, struct kfd_process, references);

    cancel_delayed_work_sync(&process->engine);
    for (int i = 0; i < STANDIN_GPUS; i++) {
        free_all(&process->gpus[i].allocations);
        vfree(process->gpus[i].doorbells);
    }
    free_all(&process->events);
    free_all(&process->queues);
    vfree(process->event_page);
    put_task_struct(process->lead_thread);
    mmdrop(process->mm);
    kfree(process);
}

void process_put(struct kfd_process *process)
{
    kref_put(&process->references, free_process);
}

static void address_space_ended(struct mmu_notifier *notifier, struct mm_struct *mm)
{
    struct kfd_process *process = container_of(notifier, struct kfd_process, notifier);

    mutex_lock(&processes_lock);
    list_del(&process->link);
    mutex_unlock(&processes_lock);

    mutex_lock(&process->lock);
    destroy_queues(process);
    for (int i = 0; i < STANDIN_GPUS; i++)
        remove_folder(&process->gpus[i].stats_folder);
    remove_folder(&process->queues_folder);
    remove_folder(&process->folder);
    mutex_unlock(&process->lock);
    mmu_notifier_put(notifier);
}

/* Unloading waits for this function to return, in mmu_notifier_synchronize(). */
static void notifier_freed(struct mmu_notifier *notifier)
{
    process_put(container_of(notifier, struct kfd_process, notifier));
    module_put(THIS_MODULE);
}

static const struct mmu_notifier_ops notifier_ops = {.release = address_space_ended,
                                                     .free_notifier = notifier_freed};

static void publish(struct kfd_process *process)
{
    process->folder = add_folder(processes_folder, "%d", process->pid);
    process->queues_folder = add_folder(process->folder, "queues");
    for (int i = 0; i < STANDIN_GPUS; i++) {
        struct process_gpu *gpu = &process->gpus[i];

        add_number(process->folder, &gpu->vram_file, &gpu->vram_bytes, "vram_%u", nodes[i].id);
        gpu->stats_folder = add_folder(process->folder, "stats_%u", nodes[i].id);
        add_number(gpu->stats_folder, &gpu->evicted_file, &gpu->evicted_ms, "evicted_ms");
    }
}

static struct kfd_process *create_process(void)
{
    struct kfd_process *process = kzalloc(sizeof(*process), GFP_KERNEL);
    bool allocated;
    int error;

    if (!process)
        return ERR_PTR(-ENOMEM);
    kref_init(&process->references);
    mutex_init(&process->lock);
    INIT_DELAYED_WORK(&process->engine, run_engine);
    idr_init(&process->events);
    idr_init(&process->queues);
    process->lead_thread = get_task_struct(current->group_leader);
    process->pid = current->tgid;
    process->mm = current->mm;
    mmgrab(process->mm);
    process->next_mmap_offset = 1ULL << 32;
    process->event_page = vmalloc_user(EVENT_PAGE_BYTES);
    allocated = process->event_page;
    for (int i = 0; i < STANDIN_GPUS; i++) {
        idr_init(&process->gpus[i].allocations);
        process->gpus[i].doorbells = vmalloc_user(STANDIN_DOORBELL_BYTES);
        allocated = allocated && process->gpus[i].doorbells;
    }

    process->notifier.ops = &notifier_ops;
    error = allocated ? mmu_notifier_register(&process->notifier, process->mm) : -ENOMEM;
    if (error) {
        process_put(process);
        return ERR_PTR(error);
    }
    __module_get(THIS_MODULE);
    publish(process);
    list_add(&process->link, &processes);
    return process;
}

static struct kfd_process *lookup(const struct mm_struct *mm, pid_t pid)
{
    struct kfd_process *process;

    list_for_each_entry(process, &processes, link)
        if (process->mm == mm || process->pid == pid)
            return process;
    return NULL;
}

struct kfd_process *process_open(void)
{
    struct kfd_process *process;

    mutex_lock(&processes_lock);
    process = lookup(current->mm, 0) ?: create_process();
    if (!IS_ERR(process))
        kref_get(&process->references);
    mutex_unlock(&processes_lock);
    return process;
}

struct kfd_process *process_find(pid_t pid)
{
    struct kfd_process *process;

    mutex_lock(&processes_lock);
    process = lookup(NULL, pid);
    if (process)
        kref_get(&process->references);
    mutex_unlock(&processes_lock);
    return process;
}
