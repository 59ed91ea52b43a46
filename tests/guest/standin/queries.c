// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The calls that only ask something, or set something that the stand-in need not remember. */
#include "standin.h"

#include <linux/file.h>
#include <linux/timekeeping.h>

#define TILE_CONFIGS 32U
#define MACRO_TILE_CONFIGS 16U

static int check_gpu(u32 gpu_id)
{
    return min(gpu_index(gpu_id), 0);
}

int get_version(struct kfd_process *process, void *data)
{
    *(struct kfd_ioctl_get_version_args *)data =
        (struct kfd_ioctl_get_version_args){KFD_IOCTL_MAJOR_VERSION, KFD_IOCTL_MINOR_VERSION};
    return 0;
}

int get_clock_counters(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_get_clock_counters_args *args = data;

    args->cpu_clock_counter = ktime_get_raw_ns();
    args->gpu_clock_counter = check_gpu(args->gpu_id) ? 0 : args->cpu_clock_counter / 10;
    args->system_clock_counter = ktime_get_boottime_ns();
    args->system_clock_freq = NSEC_PER_SEC;
    return 0;
}

static struct kfd_process_device_apertures apertures(int gpu)
{
    return (struct kfd_process_device_apertures){
        .lds_base = 1ULL << 48,
        .lds_limit = (1ULL << 48) + U32_MAX,
        .scratch_base = 2ULL << 48,
        .scratch_limit = (2ULL << 48) + U32_MAX,
        .gpuvm_base = 0x10000,
        .gpuvm_limit = (1ULL << 47) - 1,
        .gpu_id = nodes[gpu].id,
    };
}

int get_apertures(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_get_process_apertures_args *args = data;

    args->num_of_nodes = STANDIN_GPUS;
    for (int i = 0; i < STANDIN_GPUS; i++)
        args->process_apertures[i] = apertures(i);
    return 0;
}

int get_apertures_new(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_get_process_apertures_new_args *args = data;
    struct kfd_process_device_apertures all[STANDIN_GPUS] = {apertures(0), apertures(1)};
    u32 count = min_t(u32, args->num_of_nodes, STANDIN_GPUS);

    args->num_of_nodes = count ?: STANDIN_GPUS;
    return copy_to_user(u64_to_user_ptr(args->kfd_process_device_apertures_ptr), all, count * sizeof(*all))
               ? -EFAULT
               : 0;
}

static int put_sequence(u64 pointer, u32 count, u32 first)
{
    for (u32 i = 0; i < count; i++)
        if (put_user(first + i, (u32 __user *)u64_to_user_ptr(pointer) + i))
            return -EFAULT;
    return 0;
}

int get_tile_config(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_get_tile_config_args *args = data;

    if (check_gpu(args->gpu_id))
        return -EINVAL;
    args->gb_addr_config = 0x2a114042;
    args->num_banks = 4;
    args->num_ranks = 1;
    args->num_tile_configs = min(args->num_tile_configs, TILE_CONFIGS);
    args->num_macro_tile_configs = min(args->num_macro_tile_configs, MACRO_TILE_CONFIGS);
    return put_sequence(args->tile_config_ptr, args->num_tile_configs, 0x100)
               ?: put_sequence(args->macro_tile_config_ptr, args->num_macro_tile_configs, 0x200);
}

int acquire_vm(struct kfd_process *process, void *data)
{
    const struct kfd_ioctl_acquire_vm_args *args = data;
    struct file *render_node = fget(args->drm_fd);

    if (!render_node)
        return -EINVAL;
    fput(render_node);
    return check_gpu(args->gpu_id);
}

int set_memory_policy(struct kfd_process *process, void *data)
{
    const struct kfd_ioctl_set_memory_policy_args *args = data;

    if (max(args->default_policy, args->alternate_policy) > KFD_IOC_CACHE_POLICY_NONCOHERENT)
        return -EINVAL;
    return check_gpu(args->gpu_id);
}

int set_scratch_backing(struct kfd_process *process, void *data)
{
    return check_gpu(((struct kfd_ioctl_set_scratch_backing_va_args *)data)->gpu_id);
}

int set_trap_handler(struct kfd_process *process, void *data)
{
    return check_gpu(((struct kfd_ioctl_set_trap_handler_args *)data)->gpu_id);
}

int set_xnack_mode(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_set_xnack_mode_args *args = data;

    if (args->xnack_enabled < 0)
        args->xnack_enabled = process->xnack;
    else if (!idr_is_empty(&process->queues))
        return -EBUSY;
    else
        process->xnack = !!args->xnack_enabled;
    return 0;
}
