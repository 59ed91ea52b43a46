// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /dev/kfd with KFD's dispatch rules, and two render nodes that accept any ioctl. */
#include "standin.h"

#include <linux/compat.h>
#include <linux/device.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/version.h>
#include <linux/vmalloc.h>

struct kfd_node nodes[STANDIN_GPUS] = {{STANDIN_GPU_0, 0xc200}, {STANDIN_GPU_1, 0x8500}};

static int major;
static struct class *class;

static __maybe_unused int succeed(struct kfd_process *process, void *args)
{
    return 0;
}

static int forbid(struct kfd_process *process, void *args)
{
    return -EPERM;
}

/* For calls that are not modelled: a test that wants them to succeed scripts a reply. */
static int refuse(struct kfd_process *process, void *args)
{
    return -EINVAL;
}

#define IOCTL(name, handler) [_IOC_NR(AMDKFD_IOC_##name)] = {AMDKFD_IOC_##name, #name, handler}
static const struct {
    unsigned int cmd;
    const char *name;
    ioctl_handler *handler;
} ioctls[256] = {
    IOCTL(GET_VERSION, get_version),
    IOCTL(CREATE_QUEUE, create_queue),
    IOCTL(DESTROY_QUEUE, destroy_queue),
    IOCTL(SET_MEMORY_POLICY, set_memory_policy),
    IOCTL(GET_CLOCK_COUNTERS, get_clock_counters),
    IOCTL(GET_PROCESS_APERTURES, get_apertures),
    IOCTL(UPDATE_QUEUE, update_queue),
    IOCTL(CREATE_EVENT, create_event),
    IOCTL(DESTROY_EVENT, destroy_event),
    IOCTL(SET_EVENT, set_event),
    IOCTL(RESET_EVENT, reset_event),
    IOCTL(WAIT_EVENTS, wait_events),
    IOCTL(DBG_REGISTER_DEPRECATED, forbid),
    IOCTL(DBG_UNREGISTER_DEPRECATED, forbid),
    IOCTL(DBG_ADDRESS_WATCH_DEPRECATED, forbid),
    IOCTL(DBG_WAVE_CONTROL_DEPRECATED, forbid),
    IOCTL(SET_SCRATCH_BACKING_VA, set_scratch_backing),
    IOCTL(GET_TILE_CONFIG, get_tile_config),
    IOCTL(SET_TRAP_HANDLER, set_trap_handler),
    IOCTL(GET_PROCESS_APERTURES_NEW, get_apertures_new),
    IOCTL(ACQUIRE_VM, acquire_vm),
    IOCTL(ALLOC_MEMORY_OF_GPU, alloc_memory),
    IOCTL(FREE_MEMORY_OF_GPU, free_memory),
    IOCTL(MAP_MEMORY_TO_GPU, map_memory),
    IOCTL(UNMAP_MEMORY_FROM_GPU, unmap_memory),
    IOCTL(SET_CU_MASK, set_cu_mask),
    IOCTL(GET_QUEUE_WAVE_STATE, refuse),
    IOCTL(GET_DMABUF_INFO, refuse),
    IOCTL(IMPORT_DMABUF, import_dmabuf),
    IOCTL(ALLOC_QUEUE_GWS, refuse),
    IOCTL(SMI_EVENTS, refuse),
    IOCTL(SVM, svm),
    IOCTL(SET_XNACK_MODE, set_xnack_mode),
    IOCTL(CRIU_OP, refuse),
    IOCTL(AVAILABLE_MEMORY, available_memory),
#ifdef AMDKFD_IOC_DBG_TRAP
    IOCTL(EXPORT_DMABUF, refuse),
    IOCTL(RUNTIME_ENABLE, succeed),
    IOCTL(DBG_TRAP, refuse),
#endif
};

int gpu_index(u32 gpu_id)
{
    for (int i = 0; i < STANDIN_GPUS; i++)
        if (nodes[i].id == gpu_id)
            return i;
    return -EINVAL;
}

int ioctl_number(const char *name)
{
    u8 number;

    for (int i = 0; i < ARRAY_SIZE(ioctls); i++)
        if (ioctls[i].name && !strcasecmp(ioctls[i].name, name))
            return i;
    return kstrtou8(name, 0, &number) ?: number;
}

static int handle(struct kfd_process *process, u8 number, void *args, size_t size)
{
    const struct kfd_ioctl_svm_args *range = args;
    int result;

    apply_delay(number);
    if (apply_reply(number, args, size, &result))
        return result;
    if (!ioctls[number].handler)
        return -ENOTTY;
    if (ioctls[number].handler == svm && struct_size(range, attrs, range->nattr) > size)
        return -EINVAL;
    mutex_lock(&process->lock);
    result = ioctls[number].handler(process, args);
    mutex_unlock(&process->lock);
    return result;
}

/* The number alone selects the handler, the direction is the driver's, and the size is the caller's. */
static noinline long kfd_ioctl(struct file *filep, unsigned int cmd, unsigned long arg)
{
    struct kfd_process *process = filep->private_data;
    u8 number = _IOC_NR(cmd);
    unsigned int own_cmd = ioctls[number].cmd ?: cmd;
    size_t user_size = _IOC_SIZE(cmd);
    size_t size = max_t(size_t, user_size, _IOC_SIZE(own_cmd));
    void *args;
    long result;

    if (!ioctls[number].handler && !has_reply(number))
        return -ENOTTY;
    if (process->lead_thread != current->group_leader)
        return -EBADF;
    args = kzalloc(size, GFP_KERNEL);
    if (!args)
        return -ENOMEM;
    if ((own_cmd & IOC_IN) && copy_from_user(args, (void __user *)arg, user_size)) {
        result = -EFAULT;
    } else {
        result = handle(process, number, args, size);
        if ((own_cmd & IOC_OUT) && copy_to_user((void __user *)arg, args, user_size))
            result = -EFAULT;
    }
    kfree(args);
    return result;
}

static noinline int kfd_open(struct inode *inode, struct file *filep)
{
    int refusal = READ_ONCE(open_errno);

    if (refusal)
        return -refusal;
    if (in_compat_syscall())
        return -EPERM;
    filep->private_data = process_open();
    return PTR_ERR_OR_ZERO(filep->private_data);
}

static int kfd_release(struct inode *inode, struct file *filep)
{
    process_put(filep->private_data);
    return 0;
}

static noinline int kfd_mmap(struct file *filp, struct vm_area_struct *vma)
{
    struct kfd_process *process = filp->private_data;
    u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
    unsigned long size = vma->vm_end - vma->vm_start;
    int gpu = gpu_index((u16)(offset >> MMAP_GPU_SHIFT));

    if (process->mm != current->mm)
        return -EINVAL;
    if (offset >> MMAP_TYPE_SHIFT == MMAP_EVENTS) {
        if (!READ_ONCE(process->signal_slots) || size > EVENT_PAGE_BYTES)
            return -EINVAL;
        WRITE_ONCE(process->signal_slots, size / 8);
        return remap_vmalloc_range(vma, process->event_page, 0);
    }
    if (gpu < 0)
        return -ENODEV;
    if (offset >> MMAP_TYPE_SHIFT != MMAP_DOORBELL || size != STANDIN_DOORBELL_BYTES)
        return -EINVAL;
    return remap_vmalloc_range(vma, process->gpus[gpu].doorbells, 0);
}

static const struct file_operations kfd_fops = {
    .owner = THIS_MODULE,
    .open = kfd_open,
    .release = kfd_release,
    .unlocked_ioctl = kfd_ioctl,
    .mmap = kfd_mmap,
};

static long render_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
    return 0;
}

static const struct file_operations render_fops = {.owner = THIS_MODULE, .unlocked_ioctl = render_ioctl};

#define RENDER_NODE(node)                                                                                    \
    {                                                                                                        \
        .minor = MISC_DYNAMIC_MINOR, .name = node, .nodename = "dri/" node, .mode = 0666,                    \
        .fops = &render_fops                                                                                 \
    }
static struct miscdevice render_nodes[STANDIN_GPUS] = {RENDER_NODE("renderD128"), RENDER_NODE("renderD129")};

static int __init standin_init(void)
{
    struct device *device;
    int error;

    major = register_chrdev(0, "kfd", &kfd_fops);
    if (major < 0)
        return major;
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
    class = class_create(THIS_MODULE, "kfd");
#else
    class = class_create("kfd");
#endif
    error = PTR_ERR_OR_ZERO(class);
    if (error)
        goto no_class;
    device = device_create(class, NULL, MKDEV(major, 0), NULL, "kfd");
    error = PTR_ERR_OR_ZERO(device);
    if (error)
        goto no_device;
    topology_init(&device->kobj);
    error = misc_register(&render_nodes[0]);
    if (error)
        goto no_first_node;
    error = misc_register(&render_nodes[1]);
    if (error)
        goto no_second_node;
    error = control_init();
    if (!error)
        return 0;

    misc_deregister(&render_nodes[1]);
no_second_node:
    misc_deregister(&render_nodes[0]);
no_first_node:
    topology_exit();
    device_destroy(class, MKDEV(major, 0));
no_device:
    class_destroy(class);
no_class:
    unregister_chrdev(major, "kfd");
    return error;
}

static void __exit standin_exit(void)
{
    control_exit();
    mmu_notifier_synchronize();
    script_reset();
    misc_deregister(&render_nodes[1]);
    misc_deregister(&render_nodes[0]);
    topology_exit();
    device_destroy(class, MKDEV(major, 0));
    class_destroy(class);
    unregister_chrdev(major, "kfd");
}

module_init(standin_init);
module_exit(standin_exit);
MODULE_DESCRIPTION("A stand-in for KFD, for kfdprof's tests");
MODULE_LICENSE("Dual MIT/GPL");
