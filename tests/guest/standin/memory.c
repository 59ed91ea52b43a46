// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Allocations, their mappings and SVM ranges. Only the books are kept: no memory stands behind them. */
#include "standin.h"

#define MEMORY_KINDS                                                                                         \
    (KFD_IOC_ALLOC_MEM_FLAGS_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_GTT | KFD_IOC_ALLOC_MEM_FLAGS_USERPTR |          \
     KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL | KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP)

struct allocation {
    u64 address, size, vram_bytes;
    unsigned long mapped_gpus;
};

static struct allocation *find(struct kfd_process *process, u64 handle)
{
    int gpu = gpu_index(upper_32_bits(handle));

    return gpu < 0 ? NULL : idr_find(&process->gpus[gpu].allocations, lower_32_bits(handle));
}

bool is_allocated(struct kfd_process *process, u64 handle)
{
    return find(process, handle);
}

bool is_mapped(struct kfd_process *process, int gpu, u64 address)
{
    const struct allocation *allocation;
    int id;

    for (int owner = 0; owner < STANDIN_GPUS; owner++) {
        idr_for_each_entry(&process->gpus[owner].allocations, allocation, id) {
            if (test_bit(gpu, &allocation->mapped_gpus) && address - allocation->address < allocation->size)
                return true;
        }
    }
    return false;
}

static int add(struct kfd_process *process, u32 gpu_id, const struct allocation *wanted, u64 *handle)
{
    int gpu = gpu_index(gpu_id);
    struct allocation *allocation;
    int id;

    if (gpu < 0)
        return gpu;
    if (wanted->vram_bytes > VRAM_BYTES - process->gpus[gpu].vram_bytes)
        return -ENOMEM;
    allocation = kmemdup(wanted, sizeof(*wanted), GFP_KERNEL);
    id = allocation ? idr_alloc(&process->gpus[gpu].allocations, allocation, 0, 0, GFP_KERNEL) : -ENOMEM;
    if (id < 0) {
        kfree(allocation);
        return id;
    }
    process->gpus[gpu].vram_bytes += wanted->vram_bytes;
    *handle = (u64)gpu_id << 32 | id;
    return 0;
}

int alloc_memory(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_alloc_memory_of_gpu_args *args = data;
    struct allocation wanted = {.address = args->va_addr, .size = PAGE_ALIGN(args->size)};
    int error;

    if (!wanted.size || !(args->flags & MEMORY_KINDS))
        return -EINVAL;
    if (args->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM)
        wanted.vram_bytes = PAGE_ALIGN(args->size >> !!(args->flags & KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM));
    error = add(process, args->gpu_id, &wanted, &args->handle);
    if (error)
        return error;
    args->mmap_offset = process->next_mmap_offset;
    process->next_mmap_offset += wanted.size;
    return 0;
}

int import_dmabuf(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_import_dmabuf_args *args = data;

    return add(process, args->gpu_id, &(struct allocation){args->va_addr, PAGE_SIZE}, &args->handle);
}

int free_memory(struct kfd_process *process, void *data)
{
    u64 handle = ((struct kfd_ioctl_free_memory_of_gpu_args *)data)->handle;
    struct allocation *allocation = find(process, handle);
    struct process_gpu *gpu;

    if (!allocation)
        return -EINVAL;
    if (handle == process->signal_page_handle)
        return -EPERM;
    if (allocation->mapped_gpus)
        return -EBUSY;
    gpu = &process->gpus[gpu_index(upper_32_bits(handle))];
    gpu->vram_bytes -= allocation->vram_bytes;
    kfree(idr_remove(&gpu->allocations, lower_32_bits(handle)));
    return 0;
}

/* Both calls' structs have this layout. n_success says where to resume, and how far a failed call came. */
static int change_mappings(struct kfd_process *process, struct kfd_ioctl_map_memory_to_gpu_args *args,
                           bool map)
{
    const u32 __user *gpu_ids = u64_to_user_ptr(args->device_ids_array_ptr);
    struct allocation *allocation = find(process, args->handle);

    if (!args->n_devices || args->n_success > args->n_devices || gpu_index(upper_32_bits(args->handle)) < 0)
        return -EINVAL;
    if (!allocation)
        return -ENOMEM;
    for (; args->n_success < args->n_devices; args->n_success++) {
        u32 gpu_id;
        int gpu;

        if (get_user(gpu_id, &gpu_ids[args->n_success]))
            return -EFAULT;
        gpu = gpu_index(gpu_id);
        if (gpu < 0 || (!map && !test_bit(gpu, &allocation->mapped_gpus)))
            return -EINVAL;
        __assign_bit(gpu, &allocation->mapped_gpus, map);
    }
    return 0;
}

int map_memory(struct kfd_process *process, void *data)
{
    return change_mappings(process, data, true);
}

int unmap_memory(struct kfd_process *process, void *data)
{
    return change_mappings(process, data, false);
}

int available_memory(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_get_available_memory_args *args = data;
    int gpu = gpu_index(args->gpu_id);

    if (gpu < 0)
        return gpu;
    args->available = VRAM_BYTES - process->gpus[gpu].vram_bytes;
    return 0;
}

/* GET_ATTR gives the value that was last set for each type, whatever the range. */
int svm(struct kfd_process *process, void *data)
{
    struct kfd_ioctl_svm_args *args = data;

    if (!args->start_addr || !args->size || !PAGE_ALIGNED(args->start_addr | args->size) ||
        args->op > KFD_IOCTL_SVM_OP_GET_ATTR)
        return -EINVAL;
    for (u32 i = 0; i < args->nattr; i++) {
        struct kfd_ioctl_svm_attribute *attribute = &args->attrs[i];

        if (attribute->type >= SVM_ATTRIBUTES)
            return -EINVAL;
        if (args->op == KFD_IOCTL_SVM_OP_SET_ATTR)
            process->svm_attributes[attribute->type] = attribute->value;
        else
            attribute->value = process->svm_attributes[attribute->type];
    }
    return 0;
}
