// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Events, waits and exceptions. Each kernel's build has that kernel's behaviour: 6.1 knows no ages or
 * hardware data. */
#include "standin.h"

#include <linux/sched/signal.h>

#define FIRST_OTHER_ID 0x40000000
#define UNMAPPED_SIGNAL_SLOTS 256
#define HAS_AGES (KFD_IOCTL_MINOR_VERSION >= 14)

struct event {
    u32 type;
    bool auto_reset, signaled;
    u64 age;
    struct kfd_event_data exception;
    struct list_head waiters;
};

struct waiter {
    struct list_head link;
    struct task_struct *task;
    struct event *event; /* NULL once it is destroyed */
    bool activated, wants_age;
};

static bool is_signal(u32 type)
{
    return type == KFD_IOC_EVENT_SIGNAL || type == KFD_IOC_EVENT_DEBUG_EVENT;
}

int create_event(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_create_event_args *args = data;
    struct event *event;
    int id;

    if (args->event_page_offset) {
        if (process->signal_slots || !is_allocated(process, args->event_page_offset))
            return -EINVAL;
        process->signal_page_handle = args->event_page_offset;
        process->signal_slots = KFD_SIGNAL_EVENT_LIMIT;
    }
    event = kmalloc(sizeof(*event), GFP_KERNEL);
    if (!event)
        return -ENOMEM;
    *event = (struct event){.type = args->event_type, .auto_reset = args->auto_reset, .age = 1};
    INIT_LIST_HEAD(&event->waiters);

    args->event_page_offset = 0;
    if (is_signal(event->type)) {
        process->signal_slots = process->signal_slots ?: UNMAPPED_SIGNAL_SLOTS;
        id = idr_alloc(&process->events, event, 1, process->signal_slots, GFP_KERNEL);
    } else {
        id = idr_alloc(&process->events, event, FIRST_OTHER_ID, 0, GFP_KERNEL);
    }
    if (id < 0) {
        kfree(event);
        return id;
    }
    args->event_id = args->event_trigger_data = id;
    if (is_signal(event->type)) {
        args->event_page_offset = MMAP_EVENTS << MMAP_TYPE_SHIFT;
        args->event_slot_index = id;
    }
    return 0;
}

int destroy_event(struct kfd_process *process, void *data)
{
    const struct kfd_ioctl_destroy_event_args *args = data;
    struct event *event = idr_remove(&process->events, args->event_id);
    struct waiter *waiter, *next;

    if (!event)
        return -EINVAL;
    list_for_each_entry_safe(waiter, next, &event->waiters, link) {
        list_del_init(&waiter->link);
        waiter->event = NULL;
        wake_up_process(waiter->task);
    }
    kfree(event);
    return 0;
}

static void fire(struct event *event)
{
    struct waiter *waiter;

    event->signaled = !event->auto_reset || list_empty(&event->waiters);
    event->age++;
    list_for_each_entry(waiter, &event->waiters, link) {
        waiter->activated = true;
        wake_up_process(waiter->task);
    }
}

int signal_event(struct kfd_process *process, u32 id)
{
    struct event *event = idr_find(&process->events, id);

    if (!event || event->type != KFD_IOC_EVENT_SIGNAL)
        return -EINVAL;
    fire(event);
    return 0;
}

int set_event(struct kfd_process *process, void *data)
{
    return signal_event(process, ((struct kfd_ioctl_set_event_args *)data)->event_id);
}

int reset_event(struct kfd_process *process, void *data)
{
    struct event *event = idr_find(&process->events, ((struct kfd_ioctl_reset_event_args *)data)->event_id);

    if (!event || event->type != KFD_IOC_EVENT_SIGNAL)
        return -EINVAL;
    event->signaled = false;
    return 0;
}

void raise_exception(struct kfd_process *process, u32 type, const struct kfd_event_data *data)
{
    struct event *event;
    int id;

    idr_for_each_entry(&process->events, event, id) {
        if (event->type == type) {
            event->exception = *data;
            fire(event);
        }
    }
}

static int enlist(struct kfd_process *process, struct waiter *waiter,
                  const struct kfd_event_data __user *entry)
{
    struct kfd_event_data data;
    u64 last_age;

    if (copy_from_user(&data, entry, sizeof(data)))
        return -EFAULT;
    waiter->event = idr_find(&process->events, data.event_id);
    if (!waiter->event)
        return -EINVAL;
    memcpy(&last_age, &data, sizeof(last_age));
    waiter->task = current;
    waiter->wants_age = HAS_AGES && waiter->event->type == KFD_IOC_EVENT_SIGNAL && last_age;
    waiter->activated = waiter->event->signaled || (waiter->wants_age && last_age != waiter->event->age);
    if (waiter->event->auto_reset)
        waiter->event->signaled = false;
    INIT_LIST_HEAD(&waiter->link);
    if (!waiter->activated)
        list_add(&waiter->link, &waiter->event->waiters);
    return 0;
}

static u32 outcome(const struct kfd_ioctl_wait_events_args *args, const struct waiter *waiters)
{
    u32 activated = 0;

    for (u32 i = 0; i < args->num_events; i++) {
        if (!waiters[i].event)
            return KFD_IOC_WAIT_RESULT_FAIL;
        if (waiters[i].activated && !args->wait_for_all)
            return KFD_IOC_WAIT_RESULT_COMPLETE;
        activated += waiters[i].activated;
    }
    return activated == args->num_events ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
}

static int sleep_on(struct kfd_process *process, struct kfd_ioctl_wait_events_args *args,
                    const struct waiter *waiters)
{
    bool timed = args->timeout && args->timeout != U32_MAX;
    long left = args->timeout ? MAX_SCHEDULE_TIMEOUT : 0;

    if (timed)
        left = msecs_to_jiffies(min_t(u32, args->timeout, S32_MAX)) + 1;
    while ((args->wait_result = outcome(args, waiters)) == KFD_IOC_WAIT_RESULT_TIMEOUT) {
        if (fatal_signal_pending(current))
            return -EINTR;
        if (signal_pending(current)) {
            if (timed)
                args->timeout = jiffies_to_msecs(max(0L, left - 1));
            return -ERESTARTSYS;
        }
        if (!left)
            break;
        wake_engine(process);
        set_current_state(TASK_INTERRUPTIBLE);
        mutex_unlock(&process->lock);
        left = schedule_timeout(left);
        mutex_lock(&process->lock);
    }
    return args->wait_result == KFD_IOC_WAIT_RESULT_FAIL ? -EIO : 0;
}

static int report(const struct waiter *waiter, struct kfd_event_data __user *entry)
{
    const struct event *event = waiter->event;
    unsigned long missed = 0;

    if (!event)
        return -EINVAL;
    if (!waiter->activated)
        return 0;
    if (event->type == KFD_IOC_EVENT_MEMORY)
        missed = copy_to_user(entry, &event->exception, sizeof(struct kfd_hsa_memory_exception_data));
    else if (event->type == KFD_IOC_EVENT_HW_EXCEPTION && HAS_AGES)
        missed = copy_to_user(entry, &event->exception, sizeof(struct kfd_hsa_hw_exception_data));
    else if (waiter->wants_age)
        missed = copy_to_user(entry, &event->age, sizeof(event->age));
    return missed ? -EFAULT : 0;
}

int wait_events(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_wait_events_args *args = data;
    struct kfd_event_data __user *entries = u64_to_user_ptr(args->events_ptr);
    struct waiter *waiters = kcalloc(args->num_events, sizeof(*waiters), GFP_KERNEL | __GFP_NOWARN);
    int error = waiters ? 0 : -ENOMEM;

    for (u32 i = 0; !error && i < args->num_events; i++)
        error = enlist(process, &waiters[i], &entries[i]);
    error = error ?: sleep_on(process, args, waiters);
    for (u32 i = 0; !error && args->wait_result == KFD_IOC_WAIT_RESULT_COMPLETE && i < args->num_events; i++)
        error = report(&waiters[i], &entries[i]);

    for (u32 i = 0; waiters && i < args->num_events; i++) {
        struct event *event = waiters[i].event;

        if (!event)
            continue;
        list_del(&waiters[i].link);
        if (error == -ERESTARTSYS && waiters[i].activated && event->auto_reset)
            fire(event); /* the restarted wait must still find it */
    }
    kfree(waiters);
    if (error)
        args->wait_result = KFD_IOC_WAIT_RESULT_FAIL;
    return error;
}
