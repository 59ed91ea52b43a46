// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Queues, and the engine: a kernel worker that plays the GPU, watching doorbells and running packets. */
#include "standin.h"

#include <linux/kthread.h>
#include <linux/sched/mm.h>

#define MAX_QUEUES (STANDIN_DOORBELL_BYTES / 8)

struct queue {
    int gpu;
    u64 gpu_id, type, ring_size;
    u64 ring, read_pointer, done;
    bool faulted;
    struct kobject *folder;
    struct value_file files[3];
};

static u64 *doorbell(struct kfd_process *process, const struct queue *queue, int id)
{
    return (u64 *)process->gpus[queue->gpu].doorbells + id;
}

static bool is_valid(u32 percentage, u32 priority, u32 ring_size)
{
    return (percentage & 0xff) <= KFD_MAX_QUEUE_PERCENTAGE && priority <= KFD_MAX_QUEUE_PRIORITY &&
           !(ring_size & (ring_size - 1));
}

int create_queue(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_create_queue_args *args = data;
    int gpu = gpu_index(args->gpu_id);
    struct queue *queue;
    int id;

    if (!is_valid(args->queue_percentage, args->queue_priority, args->ring_size))
        return -EINVAL;
    if (args->queue_type > KFD_IOC_QUEUE_TYPE_SDMA_XGMI)
        return -ENOTSUPP;
    if (gpu < 0)
        return gpu;
    queue = kzalloc(sizeof(*queue), GFP_KERNEL);
    id = queue ? idr_alloc(&process->queues, queue, 0, MAX_QUEUES, GFP_KERNEL) : -ENOMEM;
    if (id < 0) {
        kfree(queue);
        return -ENOMEM;
    }
    queue->gpu = gpu;
    queue->gpu_id = args->gpu_id;
    queue->type = args->queue_type == KFD_IOC_QUEUE_TYPE_SDMA; /* sysfs shows the driver's own numbering */
    queue->ring_size = max_t(u32, args->ring_size, 1024);
    queue->ring = args->ring_base_address;
    queue->read_pointer = args->read_pointer_address;
    *doorbell(process, queue, id) = 0;
    queue->folder = add_folder(process->queues_folder, "%d", id);
    add_number(queue->folder, &queue->files[0], &queue->gpu_id, "gpuid");
    add_number(queue->folder, &queue->files[1], &queue->ring_size, "size");
    add_number(queue->folder, &queue->files[2], &queue->type, "type");

    args->queue_id = id;
    args->doorbell_offset = MMAP_DOORBELL << MMAP_TYPE_SHIFT | (u64)args->gpu_id << MMAP_GPU_SHIFT | id * 8;
    wake_engine(process);
    return 0;
}

static int remove_queue(struct kfd_process *process, u32 id)
{
    struct queue *queue = idr_remove(&process->queues, id);

    if (!queue)
        return -EINVAL;
    remove_folder(&queue->folder);
    kfree(queue);
    return 0;
}

int destroy_queue(struct kfd_process *process, void *data)
{
    return remove_queue(process, ((struct kfd_ioctl_destroy_queue_args *)data)->queue_id);
}

void destroy_queues(struct kfd_process *process)
{
    int id = 0;

    while (idr_get_next(&process->queues, &id))
        remove_queue(process, id);
}

int update_queue(struct kfd_process *process, void *data)
{
    const struct kfd_ioctl_update_queue_args *args = data;

    if (!is_valid(args->queue_percentage, args->queue_priority, args->ring_size))
        return -EINVAL;
    return idr_find(&process->queues, args->queue_id) ? 0 : -EFAULT;
}

int set_cu_mask(struct kfd_process *process, void *data)
{
    const struct kfd_ioctl_set_cu_mask_args *args = data;

    if (!args->num_cu_mask || args->num_cu_mask % 32)
        return -EINVAL;
    return idr_find(&process->queues, args->queue_id) ? 0 : -EFAULT;
}

static void fault(struct kfd_process *process, struct queue *queue, u64 address)
{
    struct kfd_event_data data = {
        .memory_exception_data = {.failure.NotPresent = 1, .va = address, .gpu_id = queue->gpu_id}};

    queue->faulted = true;
    raise_exception(process, KFD_IOC_EVENT_MEMORY, &data);
}

static void run_packet(struct kfd_process *process, struct queue *queue, int id)
{
    struct standin_packet packet;
    u64 slot = queue->ring + queue->done * sizeof(packet) % queue->ring_size;

    if (copy_from_user(&packet, u64_to_user_ptr(slot), sizeof(packet)))
        return fault(process, queue, slot);
    if (!is_mapped(process, queue->gpu, packet.address))
        return fault(process, queue, packet.address);

    mutex_unlock(&process->lock);
    pause_us(packet.work_us);
    mutex_lock(&process->lock);
    if (idr_find(&process->queues, id) != queue)
        return;
    queue->done++;
    if (put_user(queue->done, (u64 __user *)u64_to_user_ptr(queue->read_pointer)))
        return fault(process, queue, queue->read_pointer);
    signal_event(process, packet.event_id);
}

/* A doorbell is plain memory here, so the engine looks at every tick, and at once when the process starts to
 * wait. */
void run_engine(struct work_struct *work)
{
    struct kfd_process *process = container_of(work, struct kfd_process, engine.work);
    struct queue *queue;
    int id;

    if (!mmget_not_zero(process->mm))
        return;
    kthread_use_mm(process->mm);
    mutex_lock(&process->lock);
    idr_for_each_entry(&process->queues, queue, id) {
        if (!process->eviction_depth && !queue->faulted &&
            smp_load_acquire(doorbell(process, queue, id)) > queue->done)
            run_packet(process, queue, id);
    }
    if (!idr_is_empty(&process->queues))
        queue_delayed_work(system_unbound_wq, &process->engine, 1);
    mutex_unlock(&process->lock);
    kthread_unuse_mm(process->mm);
    mmput_async(process->mm);
}

void wake_engine(struct kfd_process *process)
{
    if (!idr_is_empty(&process->queues))
        mod_delayed_work(system_unbound_wq, &process->engine, 0);
}
