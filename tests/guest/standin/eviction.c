// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Evictions, which nest and stop the engine. As in KFD, they are announced once per GPU, by a kernel worker.
 */
#include "standin.h"

#include <linux/timekeeping.h>

struct announcement {
    struct work_struct work;
    pid_t pid;
    bool restored;
    u32 trigger;
};

/* noipa keeps these two out of line with all their arguments, for tracers to hook. */
__attribute__((noipa)) void kfd_smi_event_queue_eviction(struct kfd_node *node, pid_t pid, uint32_t trigger)
{
    node->evictions++;
}

__attribute__((noipa)) void kfd_smi_event_queue_restore(struct kfd_node *node, pid_t pid)
{
    node->restores++;
}

static void call_hooks(struct work_struct *work)
{
    const struct announcement *news = container_of(work, struct announcement, work);

    for (int i = 0; i < STANDIN_GPUS; i++) {
        if (news->restored)
            kfd_smi_event_queue_restore(&nodes[i], news->pid);
        else
            kfd_smi_event_queue_eviction(&nodes[i], news->pid, news->trigger);
    }
}

static void announce(struct announcement news)
{
    INIT_WORK_ONSTACK(&news.work, call_hooks);
    schedule_work(&news.work);
    flush_work(&news.work);
    destroy_work_on_stack(&news.work);
}

int evict(struct kfd_process *process, u32 trigger)
{
    if (!process->eviction_depth++)
        process->evicted_since_ns = ktime_get_ns();
    announce((struct announcement){.pid = process->pid, .trigger = trigger});
    return 0;
}

int restore(struct kfd_process *process)
{
    if (!process->eviction_depth)
        return -EINVAL;
    announce((struct announcement){.pid = process->pid, .restored = true});
    if (--process->eviction_depth)
        return 0;
    process->evicted_ns += ktime_get_ns() - process->evicted_since_ns;
    for (int i = 0; i < STANDIN_GPUS; i++)
        process->gpus[i].evicted_ms = process->evicted_ns / NSEC_PER_MSEC;
    wake_engine(process);
    return 0;
}
