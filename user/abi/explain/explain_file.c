/* Why opening and mapping /dev/kfd fail. */
#include "abi/explain/explain_table.h"

enum mmap_type {
    MMAP_MMIO,
    MMAP_RESERVED,
    MMAP_EVENTS,
    MMAP_DOORBELL,
};

enum {
    MMAP_TYPE_SHIFT = 62,
    EVENT_PAGE_SIZE = ABI_KFD_SIGNAL_EVENT_LIMIT * sizeof(uint64_t),
};

static enum verdict caller_has_32_bits(const struct abi_failure *failure)
{
    return proven_if(failure->caller_bits == 32);
}

static enum verdict maps(const struct abi_failure *failure, enum mmap_type type)
{
    return possible_if(failure->mmap_offset >> MMAP_TYPE_SHIFT == type);
}

static enum verdict maps_doorbells(const struct abi_failure *failure)
{
    return maps(failure, MMAP_DOORBELL);
}

static enum verdict maps_events(const struct abi_failure *failure)
{
    return maps(failure, MMAP_EVENTS);
}

static enum verdict maps_too_many_events(const struct abi_failure *failure)
{
    return failure->mmap_size > EVENT_PAGE_SIZE ? maps_events(failure) : RULED_OUT;
}

static enum verdict maps_reserved(const struct abi_failure *failure)
{
    return maps(failure, MMAP_RESERVED);
}

static enum verdict maps_mmio(const struct abi_failure *failure)
{
    return maps(failure, MMAP_MMIO);
}

static enum verdict maps_too_much_mmio(const struct abi_failure *failure)
{
    return proven_if(maps_mmio(failure) == POSSIBLE && failure->mmap_size > SMALL_PAGE);
}

/* clang-format off */
const struct explanation explain_file[] = {
    {ABI_OPEN_IN_DRIVER, EPERM, CAUSES(
        {.test = caller_has_32_bits, .clause = "the process is 32-bit, which the driver refuses",
         .alone = "The process is 32-bit, and the driver accepts only 64-bit processes."},
        {.clause = "the driver refused the process for another reason",
         .alone = "The driver refused a 64-bit process. kfdprof knows only one cause: the process opened "
                  "/dev/kfd with a 32-bit system call. dmesg may say more."})},
    {ABI_OPEN_IN_DRIVER, EINVAL, CAUSES(
        {.clause = "the driver has no working GPU"},
        {.clause = "a device cgroup hides every GPU from the process, which newer drivers refuse"},
        {.clause = "a GPU is being reset, suspended or repartitioned"}),
     .note = "See dmesg."},
    {ABI_OPEN_IN_DRIVER, EAGAIN, ALWAYS("A GPU is being reset or suspended. A later open may succeed.")},
    {ABI_OPEN_IN_DRIVER, EINTR,
     ALWAYS("A signal arrived while the driver set up the process. The program can open /dev/kfd again.")},
    {ABI_OPEN_IN_DRIVER, ENOSPC,
     ALWAYS("The driver has no address space id (PASID) left for another process.")},
    {ABI_OPEN_IN_DRIVER, ENOMEM, ALWAYS("The kernel could not allocate the process's state.")},
    {ABI_OPEN_IN_DRIVER, ENODEV, ALWAYS("The device node has the wrong minor number: /dev/kfd needs 0.")},
    {ABI_OPEN_IN_DRIVER, ANY_ERRNO, ALWAYS("The driver could not set up the process. dmesg may say more.")},

    {ABI_OPEN_BEFORE_DRIVER, EACCES, CAUSES(
        {.clause = "the file's permissions deny this user access"},
        {.clause = "a security module or a nodev mount denies access"}),
     .note = "To fix the permissions, add the user to the group that owns /dev/kfd, usually render, and log "
             "in again."},
    {ABI_OPEN_BEFORE_DRIVER, EPERM, CAUSES(
        {.clause = "a device cgroup denies access to /dev/kfd"},
        {.clause = "a security module or a seccomp filter denies access"}),
     .note = "For a cgroup, start the container with --device /dev/kfd, or request a GPU for the job."},
    {ABI_OPEN_BEFORE_DRIVER, ENOENT,
     ALWAYS("The process has no /dev/kfd. Its container may not have been given --device /dev/kfd, or amdgpu "
            "may have been unloaded.")},
    {ABI_OPEN_BEFORE_DRIVER, ENXIO,
     ALWAYS("No driver has this device number: amdgpu was unloaded, or reloaded with another major number.")},
    {ABI_OPEN_BEFORE_DRIVER, EMFILE, ALWAYS("The process has no free file descriptor. See ulimit -n.")},
    {ABI_OPEN_BEFORE_DRIVER, ANY_ERRNO, ALWAYS("The kernel refused the open before calling the driver.")},

    {ABI_MMAP, EINVAL, CAUSES(
        {.test = maps_too_much_mmio, .clause = "an MMIO page is mapped with a size above 4 KiB"},
        {.test = maps_doorbells,
         .clause = "the size does not match a process's doorbell area (8 KiB on most GPUs)"},
        {.test = maps_too_many_events, .clause = "the size is above the event page's 32 KiB"},
        {.test = maps_events, .clause = "the process has created no signal event yet"},
        {.test = maps_reserved, .clause = "the size does not match the trap handler's memory"},
        {.test = maps_events, .clause = "the driver no longer maps event pages, as in Linux 7.3"},
        {.test = maps_reserved, .clause = "the driver no longer maps reserved memory, as in Linux 7.3"},
        {.clause = "the process has not opened /dev/kfd itself, for example after a fork"})},
    {ABI_MMAP, ENODEV, ALWAYS("The GPU id in the mmap offset matches none of the process's GPUs.")},
    {ABI_MMAP, EBADF, CAUSES(NOT_THE_OPENER)},
    {ABI_MMAP, ENOMEM, CAUSES(
        {.test = maps_doorbells, .clause = "the GPU has no doorbell pages left for another process"},
        NO_KERNEL_MEMORY)},
    {ABI_MMAP, ANY_ERRNO, ALWAYS("This is an unusual error for a mapping of /dev/kfd. dmesg may say more.")},
    {0},
};
/* clang-format on */
