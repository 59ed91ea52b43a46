/* Why the calls that allocate, map and free memory fail. */
#include "abi/explain/explain_table.h"

enum {
    VRAM = ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM,
    GTT = ABI_KFD_IOC_ALLOC_MEM_FLAGS_GTT,
    USERPTR = ABI_KFD_IOC_ALLOC_MEM_FLAGS_USERPTR,
    DOORBELL = ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL,
    MMIO_REMAP = ABI_KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP,
    MEDIUM_PAGE = 16 << 10,
    /* 1,024 doorbells of 8 bytes. Where they are smaller, or pages larger, a process has one page of them. */
    DOORBELL_SLICE = 8 << 10,
};

static uint32_t alloc_flags(const struct abi_failure *failure)
{
    return explain_arg32(failure, ABI_ALLOC_MEMORY_OF_GPU_flags);
}

static uint64_t alloc_size(const struct abi_failure *failure)
{
    return explain_arg64(failure, ABI_ALLOC_MEMORY_OF_GPU_size);
}

/* If the flags name several of VRAM, GTT and USERPTR, the driver takes the first. */
static enum verdict is_vram(const struct abi_failure *failure)
{
    return possible_if(alloc_flags(failure) & VRAM);
}

static enum verdict is_gtt(const struct abi_failure *failure)
{
    return possible_if((alloc_flags(failure) & (VRAM | GTT)) == GTT);
}

static enum verdict is_userptr(const struct abi_failure *failure)
{
    return possible_if((alloc_flags(failure) & (VRAM | GTT | USERPTR)) == USERPTR);
}

static enum verdict has_userptr_flag(const struct abi_failure *failure)
{
    return possible_if(alloc_flags(failure) & USERPTR);
}

static enum verdict is_doorbell(const struct abi_failure *failure)
{
    return possible_if(alloc_flags(failure) & DOORBELL);
}

static enum verdict is_mmio(const struct abi_failure *failure)
{
    return possible_if((alloc_flags(failure) & (DOORBELL | MMIO_REMAP)) == MMIO_REMAP);
}

static enum verdict is_public_vram(const struct abi_failure *failure)
{
    return alloc_flags(failure) & ABI_KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC ? is_vram(failure) : RULED_OUT;
}

static enum verdict size_is_0(const struct abi_failure *failure)
{
    return proven_if(!alloc_size(failure));
}

static enum verdict names_no_kind(const struct abi_failure *failure)
{
    return proven_if(!(alloc_flags(failure) & (VRAM | GTT | USERPTR | DOORBELL | MMIO_REMAP)));
}

static enum verdict userptr_lacks_address(const struct abi_failure *failure)
{
    return proven_if(is_userptr(failure) == POSSIBLE &&
                     !explain_arg64(failure, ABI_ALLOC_MEMORY_OF_GPU_mmap_offset));
}

static bool may_be_page_size(uint64_t size)
{
    return size == SMALL_PAGE || size == MEDIUM_PAGE || size == LARGE_PAGE;
}

static enum verdict bad_doorbell_size(const struct abi_failure *failure)
{
    if (is_doorbell(failure) == RULED_OUT)
        return RULED_OUT;
    return may_be_page_size(alloc_size(failure)) || alloc_size(failure) == DOORBELL_SLICE ? POSSIBLE : PROVEN;
}

static enum verdict bad_mmio_size(const struct abi_failure *failure)
{
    if (is_mmio(failure) == RULED_OUT)
        return RULED_OUT;
    return may_be_page_size(alloc_size(failure)) ? POSSIBLE : PROVEN;
}

/* VRAM may be allocated with no address, and mapped later through the render node. */
static enum verdict has_gpu_address(const struct abi_failure *failure)
{
    return possible_if(explain_arg64(failure, ABI_ALLOC_MEMORY_OF_GPU_va_addr) ||
                       is_vram(failure) == RULED_OUT);
}

/* MAP_MEMORY_TO_GPU and UNMAP_MEMORY_FROM_GPU have one layout. */
static enum verdict lists_no_gpu(const struct abi_failure *failure)
{
    return proven_if(!explain_arg32(failure, ABI_MAP_MEMORY_TO_GPU_n_devices));
}

static enum verdict starts_past_list(const struct abi_failure *failure)
{
    return proven_if(explain_arg32(failure, ABI_MAP_MEMORY_TO_GPU_n_success) >
                     explain_arg32(failure, ABI_MAP_MEMORY_TO_GPU_n_devices));
}

static enum verdict bad_list_pointer(const struct abi_failure *failure)
{
    return explain_bad_array(failure, ABI_MAP_MEMORY_TO_GPU_device_ids_array_ptr);
}

/* Once one GPU is done, the handle and the address that it was allocated with are known to be good. */
static enum verdict made_no_progress(const struct abi_failure *failure)
{
    uint32_t done = 0;
    abi_out32(failure->snapshot, ABI_MAP_MEMORY_TO_GPU_n_success, &done);
    return possible_if(done <= explain_arg32(failure, ABI_MAP_MEMORY_TO_GPU_n_success));
}

/* The GPU at which the driver stopped; false if the record does not say. */
static bool find_failed_gpu(const struct abi_failure *failure, uint32_t *gpu_id)
{
    uint32_t index;
    if (!abi_out32(failure->snapshot, ABI_MAP_MEMORY_TO_GPU_n_success, &index))
        return false;
    struct abi_array list;
    struct abi_element element;
    abi_array_open(&list, failure->snapshot, ABI_MAP_MEMORY_TO_GPU_device_ids_array_ptr, ABI_IN);
    while (abi_array_next(&list, &element)) {
        if (element.index == index)
            return abi_element32(&element, 0, gpu_id);
    }
    return false;
}

static enum verdict lists_unknown_gpu(const struct abi_failure *failure)
{
    uint32_t gpu_id;
    return find_failed_gpu(failure, &gpu_id) ? explain_unknown_gpu(failure, gpu_id) : POSSIBLE;
}

static enum verdict failed_on_peer(const struct abi_failure *failure)
{
    const uint64_t owner = explain_arg64(failure, ABI_MAP_MEMORY_TO_GPU_handle) >> 32;
    uint32_t gpu_id;
    return possible_if(!find_failed_gpu(failure, &gpu_id) || gpu_id != owner);
}

/* clang-format off */
#define PAGES_MOVING CAUSES( \
    {.test = is_userptr, \
     .alone = "The USERPTR's pages changed while the driver looked them up. Another thread may be changing " \
              "the range, or the kernel may be moving the pages because of NUMA balancing, compaction or " \
              "memory pressure."})
#define BAD_LIST \
    {.test = lists_no_gpu, .clause = "n_devices is 0"}, \
    {.test = starts_past_list, .clause = "n_success is above n_devices on entry"}, \
    WRONG_HANDLE, \
    {.test = lists_unknown_gpu, .clause = "an id in the device list matches no GPU", \
     .alone = "The list's id at index n_success is probably wrong: kfdprof found no GPU with this id."}
#define BAD_LIST_POINTER CAUSES( \
    {.test = bad_list_pointer, .clause = "the array at device_ids_array_ptr is unreadable"}, \
    BAD_STRUCT)
#define UNKNOWN_HANDLE {.test = made_no_progress, \
    .clause = "the process has no such handle, for example after a free (the driver returns ENOMEM for this)"}
#define PROGRESS "n_success is the number of GPUs on which the mapping succeeded."

const struct explanation explain_memory[] = {
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EINVAL, CAUSES(
        {.test = size_is_0, .clause = "the size is 0"},
        {.test = bad_doorbell_size,
         .clause = "the size does not match a process's doorbell area (8 KiB on most GPUs)"},
        {.test = bad_mmio_size, .clause = "the size of an MMIO_REMAP allocation is not one page"},
        {.test = names_no_kind, .clause = "the flags specify no memory type"},
        {.test = userptr_lacks_address, .clause = "a USERPTR has no host address in mmap_offset"},
        WRONG_GPU,
        {.test = is_public_vram, .clause = "PUBLIC VRAM was requested on a GPU without a large BAR"},
        HIDDEN_GPU)},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, ENOMEM, CAUSES(
        {.test = is_vram, .clause = "the allocation does not fit in the VRAM that all processes share",
         .alone = "The allocation does not fit. VRAM is limited, and all processes on the GPU share it. On "
                  "an APU, the GTT limits can also apply to VRAM."},
        {.test = is_gtt, .clause = "GTT use exceeds ttm's pages_limit or the driver's system memory limit",
         .alone = "The allocation does not fit. GTT is limited by ttm's pages_limit, the driver's system "
                  "memory limit and free RAM. All processes share these limits."},
        {.test = is_userptr, .clause = "USERPTR use exceeds the driver's system memory limit",
         .alone = "The range does not fit. USERPTR memory is limited by free RAM, by the process's cgroup, "
                  "and by the driver's system memory limit, which all processes share. amdgpu's "
                  "no_system_mem_limit removes that last limit."},
        {.test = is_doorbell, .clause = "the GPU has no doorbell pages left for another process"},
        {.test = is_mmio, .clause = "the GPU offers no MMIO_REMAP page",
         .alone = "The GPU offers no MMIO_REMAP page, for example on an SR-IOV virtual function or with a "
                  "page size above 4 KiB. ROCm requests the page once per GPU, and continues without it."})},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EADDRINUSE, CAUSES(
        {.test = has_gpu_address, .clause = "the range at va_addr overlaps a registered SVM range"},
        {.test = has_userptr_flag,
         .clause = "the host range at mmap_offset overlaps a registered SVM range"})},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EFAULT, CAUSES(
        {.test = is_userptr,
         .clause = "part of the USERPTR's range at mmap_offset is not mapped in the process, is PROT_NONE or "
                   "is a mapping of a device"},
        BAD_STRUCT)},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EPERM, CAUSES(
        {.test = is_userptr,
         .alone = "Part of the USERPTR's range at mmap_offset is mapped read-only. The driver needs write "
                  "access, regardless of the flags."})},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EAGAIN, PAGES_MOVING},
    /* Linux 6.1 gives this in the end, where later ones give EAGAIN. */
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EBUSY, PAGES_MOVING},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EOPNOTSUPP, CAUSES(
        {.test = has_userptr_flag, .clause = SECONDARY_CONTEXT ", which cannot have USERPTR memory"})},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, ENODEV, NO_VM},

    {ABI_NR_FREE_MEMORY_OF_GPU, EINVAL, CAUSES(
        WRONG_HANDLE,
        {.clause = "the process has no such handle, for example after a free",
         .alone = "The process has no such handle: it was freed already, or never allocated."})},
    {ABI_NR_FREE_MEMORY_OF_GPU, EBUSY,
     ALWAYS("The memory is still mapped on a GPU. It must be unmapped from all GPUs first.")},
    {ABI_NR_FREE_MEMORY_OF_GPU, EPERM,
     ALWAYS("This is the process's event page. It cannot be freed, and lasts until the process exits.")},

    {ABI_NR_MAP_MEMORY_TO_GPU, EINVAL, CAUSES(
        BAD_LIST,
        {.test = failed_on_peer,
         .clause = "the memory is another GPU's VRAM, doorbells or MMIO page, which this GPU cannot reach as "
                   "a peer"},
        {.clause = "the memory's addresses overlap another mapping on the GPU"},
        {.test = made_no_progress, .clause = "the memory's va_addr is 0 or not page-aligned"},
        {.clause = "the memory extends past the end of the GPU's address space"},
        HIDDEN_GPU),
     .note = PROGRESS},
    {ABI_NR_MAP_MEMORY_TO_GPU, ENOMEM, CAUSES(
        UNKNOWN_HANDLE,
        {.clause = "there was no room for the memory or its page tables"}),
     .note = PROGRESS},
    {ABI_NR_MAP_MEMORY_TO_GPU, EFAULT, BAD_LIST_POINTER},
    {ABI_NR_MAP_MEMORY_TO_GPU, ENODEV,
     ALWAYS("The process has not called ACQUIRE_VM for the handle's GPU, or for the GPU at index "
            "n_success.")},

    {ABI_NR_UNMAP_MEMORY_FROM_GPU, EINVAL, CAUSES(
        BAD_LIST,
        {.clause = "the memory is not mapped on the GPU at index n_success of the list"})},
    {ABI_NR_UNMAP_MEMORY_FROM_GPU, ENOMEM, CAUSES(UNKNOWN_HANDLE, NO_KERNEL_MEMORY)},
    {ABI_NR_UNMAP_MEMORY_FROM_GPU, EBUSY,
     ALWAYS("A queue still uses this memory. The queue must be destroyed first.")},
    {ABI_NR_UNMAP_MEMORY_FROM_GPU, EFAULT, BAD_LIST_POINTER},
    {0},
};
/* clang-format on */
