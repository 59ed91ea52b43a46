/* What each errno means for each ioctl, as read in the driver: Linux 6.12 for most, 7.3 for the calls that
 * came later, and AMD's DKMS tree for its own. */
#include "abi/explain.h"

#include <errno.h>

#include "abi/abi.h"
#include "abi/layout.gen.h"
#include "base/mem.h"

/* In place of an ioctl's number. */
enum {
    ANY_IOCTL = PLAN_NUMBERS,
    ANY_OUT_OF_TREE,
    ANY_UNKNOWN,
    OPEN_IN_DRIVER,
    OPEN_BEFORE_DRIVER,
};

/* In place of an errno. */
enum {
    ANY_ERRNO = 0
};

#define NO_GPU "gpu_id is not one of this process's GPUs"
#define NO_VM "The process has not called ACQUIRE_VM for this GPU."
#define NO_SCHEDULER                                                                                         \
    "The GPU's scheduler did not answer in time: the GPU has probably hung, and a reset follows. See dmesg."
#define IN_RESET "The GPU is being reset, or has had a fatal error. See dmesg."
#define OLD_DEBUGGER "Linux has removed this debugger interface, and always refuses it. DBG_TRAP replaces it."
#define NO_EVENT "No signal event has this id: it was destroyed or never created, or it is of another type."

static const struct sentence {
    uint16_t nr;
    uint16_t error;
    const char *text;
} sentences[] = {
    {ABI_NR_CREATE_QUEUE, EINVAL,
     "The driver refused an argument. Newer kernels check ctl_stack_size, ctx_save_restore_size and "
     "eop_buffer_size against their own figures, which a runtime of another release may compute differently, "
     "and that every buffer is mapped on the GPU. Otherwise: an unknown gpu_id, a ring_size that is no power "
     "of "
     "two, a priority above 15 or a percentage above 100."},
    {ABI_NR_CREATE_QUEUE, EFAULT,
     "The struct is unreadable, or one of its addresses lies outside user space."},
    {ABI_NR_CREATE_QUEUE, ENOTSUPP,
     "This driver does not know the queue_type, so the runtime is probably newer than the driver."},
    {ABI_NR_CREATE_QUEUE, ENOMEM,
     "The GPU has no free SDMA queue, the process has no free queue id, or there is no memory for the "
     "queue's "
     "descriptor. SDMA queues are shared by all processes; dmesg says when they have run out."},
    {ABI_NR_CREATE_QUEUE, ENOSPC,
     "The process has as many queues on this GPU as it may. Destroy or share some."},
    {ABI_NR_CREATE_QUEUE, EPERM,
     "The GPU has as many queues as amdgpu's max_num_of_queues_per_device allows, or its sched_policy "
     "forbids "
     "more queues than the hardware has."},
    {ABI_NR_CREATE_QUEUE, EBUSY, "The process has no doorbell left on this GPU."},
    {ABI_NR_CREATE_QUEUE, ESRCH, NO_VM},
    {ABI_NR_DESTROY_QUEUE, EINVAL,
     "The process has no queue with this id: it was destroyed or never created."},
    {ABI_NR_DESTROY_QUEUE, ETIME, NO_SCHEDULER},
    {ABI_NR_DESTROY_QUEUE, EIO, IN_RESET},
    {ABI_NR_DESTROY_QUEUE, EBUSY, "A debugger is attached to the process and holds the queue."},
    {ABI_NR_UPDATE_QUEUE, EINVAL,
     "The ring_size is no power of two, the priority is above 15, or the percentage is above 100."},
    {ABI_NR_UPDATE_QUEUE, EFAULT,
     "The process has no queue with this id, or the ring is not mapped on the GPU."},
    {ABI_NR_UPDATE_QUEUE, ETIME, NO_SCHEDULER},
    {ABI_NR_UPDATE_QUEUE, EIO, IN_RESET},
    {ABI_NR_SET_CU_MASK, EINVAL,
     "num_cu_mask counts bits, and must be a multiple of 32 above 0. GPUs that pair their CUs also refuse a "
     "mask "
     "that enables one CU of a pair."},
    {ABI_NR_SET_CU_MASK, EFAULT, "The process has no queue with this id, or cu_mask_ptr is a bad pointer."},
    {ABI_NR_SET_CU_MASK, EBUSY, "A debugger has masked this queue's CUs."},
    {ABI_NR_GET_QUEUE_WAVE_STATE, EINVAL,
     "The queue is still active or is no compute queue, or saving waves (CWSR) is turned off."},
    {ABI_NR_GET_QUEUE_WAVE_STATE, EFAULT,
     "The process has no queue with this id, or ctl_stack_address is a bad pointer."},
    {ABI_NR_ALLOC_QUEUE_GWS, EINVAL,
     "The process has no queue with this id, or releases GWS that it does not have."},
    {ABI_NR_ALLOC_QUEUE_GWS, ENODEV,
     "This GPU has no global wave sync, which cooperative launches need, or its hardware scheduler is off."},
    {ABI_NR_ALLOC_QUEUE_GWS, EBUSY,
     "Another of the process's queues has GWS already, or this GPU cannot use it under a debugger."},

    {ABI_NR_CREATE_EVENT, ENOSPC,
     "The process has used all its signal event slots: about 255 until its event page is mapped, and 4,095 "
     "at "
     "most. Events are probably being created and never destroyed."},
    {ABI_NR_CREATE_EVENT, EINVAL,
     "event_page_offset must be 0 once the process has an event page. Before that it may be the handle of an "
     "allocation that is large enough to be one."},
    {ABI_NR_DESTROY_EVENT, EINVAL,
     "The process has no event with this id: it was destroyed or never created."},
    {ABI_NR_SET_EVENT, EINVAL, NO_EVENT},
    {ABI_NR_RESET_EVENT, EINVAL, NO_EVENT},
    {ABI_NR_WAIT_EVENTS, EINVAL,
     "One of the event ids does not exist: that event was destroyed or never created."},
    {ABI_NR_WAIT_EVENTS, EIO,
     "One of the events was destroyed during the wait, as often happens at shutdown."},
    {ABI_NR_WAIT_EVENTS, EFAULT,
     "The struct or events_ptr is a bad pointer, or num_events runs past the array."},
    {ABI_NR_WAIT_EVENTS, ENOMEM, "The kernel has no room to wait for so many events. Check num_events."},
    {ABI_NR_WAIT_EVENTS, EINTR, "The process was killed during the wait."},

    {ABI_NR_ACQUIRE_VM, EINVAL,
     "drm_fd is not an open amdgpu render node or is in use for compute already, or " NO_GPU "."},
    {ABI_NR_ACQUIRE_VM, EBUSY,
     "The process has acquired this GPU through another render node descriptor. Two runtimes in one process "
     "do "
     "that."},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, ENOMEM,
     "The allocation does not fit. VRAM is limited by what all processes together hold on that GPU; GTT and "
     "USERPTR by the driver's caps on system memory, which for GTT is ttm's pages_limit."},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EINVAL,
     "The size is 0 or wrong for a DOORBELL or MMIO page, " NO_GPU
     ", the flags name no kind of memory, USERPTR "
     "has no address in mmap_offset, or PUBLIC VRAM was asked of a GPU without a large BAR."},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EADDRINUSE,
     "The range at va_addr, or a USERPTR's at mmap_offset, is registered with SVM already."},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EFAULT,
     "The struct is a bad pointer, or a USERPTR's range at mmap_offset is not all mapped in the process."},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EPERM,
     "A USERPTR's range at mmap_offset is mapped read-only. The driver needs to write it, whatever the "
     "flags."},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EAGAIN,
     "The kernel was moving a USERPTR's pages while the driver looked them up. The runtime retries silently; "
     "long "
     "runs point to NUMA balancing, compaction or memory pressure."},
    {ABI_NR_ALLOC_MEMORY_OF_GPU, ENODEV, NO_VM},
    {ABI_NR_FREE_MEMORY_OF_GPU, EINVAL,
     "The process has no such handle: it was freed already, or never allocated."},
    {ABI_NR_FREE_MEMORY_OF_GPU, EBUSY,
     "The memory is still mapped on a GPU. It must be unmapped from all first."},
    {ABI_NR_FREE_MEMORY_OF_GPU, EPERM,
     "This is the process's event page. It cannot be freed, and lasts until the process exits."},
    {ABI_NR_MAP_MEMORY_TO_GPU, ENOMEM,
     "The handle is unknown, as after a free: the driver reports that as ENOMEM. If it is good, there was no "
     "room "
     "for the memory or its page tables. n_success says how many GPUs were done."},
    {ABI_NR_MAP_MEMORY_TO_GPU, EINVAL,
     "The list of GPUs is empty, the handle or the list names a GPU that the process lacks, one of them "
     "cannot "
     "reach this VRAM as a peer, or the address is 0 or taken. n_success says how many GPUs were done."},
    {ABI_NR_MAP_MEMORY_TO_GPU, EFAULT, "The struct or device_ids_array_ptr is a bad pointer."},
    {ABI_NR_MAP_MEMORY_TO_GPU, ENODEV, "The process has not called ACQUIRE_VM for one of these GPUs."},
    {ABI_NR_UNMAP_MEMORY_FROM_GPU, ENOMEM,
     "The handle is probably unknown, as after a free: the driver reports that as ENOMEM."},
    {ABI_NR_UNMAP_MEMORY_FROM_GPU, EINVAL,
     "The memory is not mapped on one of these GPUs, the list is empty, or the handle or the list names a "
     "GPU that "
     "the process lacks. n_success says how many GPUs were done."},
    {ABI_NR_UNMAP_MEMORY_FROM_GPU, EBUSY,
     "A queue still uses this memory. The queue must be destroyed first."},
    {ABI_NR_UNMAP_MEMORY_FROM_GPU, EFAULT, "The struct or device_ids_array_ptr is a bad pointer."},
    {ABI_NR_SVM, EPERM,
     "This kernel was built without SVM (CONFIG_HSA_AMD_SVM), as Debian's are. Managed memory needs another "
     "kernel or AMD's DKMS driver."},
    {ABI_NR_SVM, EINVAL,
     "The address or size is 0 or not page-aligned, the op or an attribute is unknown, an attribute names a "
     "GPU "
     "that the process lacks or that has no SVM, or the struct is too short for nattr."},
    {ABI_NR_SVM, EFAULT, "Part of the range is not mapped in the process, or is a mapping of a device."},
    {ABI_NR_SVM, EADDRINUSE,
     "The range overlaps memory that ALLOC_MEMORY_OF_GPU has allocated or registered."},
    {ABI_NR_SVM, ENOMEM,
     "Memory ran out, or the range passes the driver's cap on system memory that GPUs may map. With XNACK "
     "off, "
     "every registered byte counts; amdgpu's no_system_mem_limit lifts the cap."},
    {ABI_NR_SVM, EAGAIN,
     "The range's pages moved or were unmapped while the driver mapped them. The runtime retries silently; "
     "long "
     "runs point to NUMA balancing, compaction or memory pressure."},
    {ABI_NR_SET_XNACK_MODE, EPERM,
     "This kernel was built without SVM (CONFIG_HSA_AMD_SVM), or XNACK was asked for and one of the GPUs "
     "cannot "
     "retry page faults. Runtimes ask at start-up, and carry on without it."},
    {ABI_NR_SET_XNACK_MODE, EBUSY, "XNACK cannot change once the process has a queue."},
    {ABI_NR_SET_MEMORY_POLICY, EINVAL,
     "A policy is unknown, the GPU cannot use the alternate aperture, or " NO_GPU "."},
    {ABI_NR_SET_MEMORY_POLICY, ESRCH, NO_VM},
    {ABI_NR_SET_SCRATCH_BACKING_VA, EINVAL, "The " NO_GPU "."},
    {ABI_NR_SET_SCRATCH_BACKING_VA, ENODEV, NO_VM},
    {ABI_NR_AVAILABLE_MEMORY, EINVAL, "The " NO_GPU ", or the driver is too old for this call."},
    {ABI_NR_GET_DMABUF_INFO, EINVAL,
     "The dma-buf is not amdgpu's VRAM or GTT, metadata_size is too small, or the process may use no GPU."},
    {ABI_NR_IMPORT_DMABUF, EINVAL, "dmabuf_fd is no dma-buf in VRAM or GTT, or " NO_GPU "."},
    {ABI_NR_IMPORT_DMABUF, EBADF,
     "dmabuf_fd is not open, or this process inherited /dev/kfd through fork and must open its own."},
    {ABI_NR_IMPORT_DMABUF, ENODEV, NO_VM},
    {ABI_NR_EXPORT_DMABUF, EINVAL, "The process has no such handle, or the driver is too old for this call."},
    {ABI_NR_EXPORT_DMABUF, EMFILE,
     "The process has no free file descriptor. Each export takes one; see ulimit -n."},
    {ABI_NR_IPC_IMPORT_HANDLE, EINVAL,
     "Nothing is shared under this handle, as when its owner has freed it or exited. Older upstream kernels, "
     "which lack this DKMS-only call, also answer so."},

    {ABI_NR_GET_PROCESS_APERTURES_NEW, EINVAL, "num_of_nodes is more than the topology has."},
    {ABI_NR_GET_TILE_CONFIG, EINVAL, "The " NO_GPU "."},
    {ABI_NR_SMI_EVENTS, EINVAL, "The gpuid is not one of this process's GPUs."},
    {ABI_NR_CREATE_PROCESS, EINVAL,
     "This descriptor has a context of its own already, or the driver is older than ABI 1.19."},
    {ABI_NR_CRIU_OP, EACCES, "Checkpoint and restore need CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN."},

    {ABI_NR_SET_TRAP_HANDLER, EINVAL, "The " NO_GPU "."},
    {ABI_NR_SET_TRAP_HANDLER, ESRCH, NO_VM},
    {ABI_NR_DBG_REGISTER_DEPRECATED, EPERM, OLD_DEBUGGER},
    {ABI_NR_DBG_UNREGISTER_DEPRECATED, EPERM, OLD_DEBUGGER},
    {ABI_NR_DBG_ADDRESS_WATCH_DEPRECATED, EPERM, OLD_DEBUGGER},
    {ABI_NR_DBG_WAVE_CONTROL_DEPRECATED, EPERM, OLD_DEBUGGER},
    {ABI_NR_RUNTIME_ENABLE, EBUSY, "The process has enabled a runtime already. It may have loaded two."},
    {ABI_NR_RUNTIME_ENABLE, EEXIST, "The runtime must be enabled before the process creates a queue."},
    {ABI_NR_DBG_TRAP, ESRCH, "There is no process with this pid, or it has not opened /dev/kfd."},
    {ABI_NR_DBG_TRAP, EPERM,
     "The caller is not the target's ptracer, or the op needs the target to have called RUNTIME_ENABLE."},
    {ABI_NR_DBG_TRAP, EINVAL,
     "The op or one of its arguments is unknown, debugging is not enabled for the target, or the hardware "
     "scheduler is off."},
    {ABI_NR_DBG_TRAP, EAGAIN,
     "No debug event is waiting. Debuggers query until they get this, so it is normal."},
    {ABI_NR_DBG_TRAP, ENODATA, "The exception that was asked about has not been raised."},
    {ABI_NR_DBG_TRAP, EALREADY, "Debugging is enabled for the target already."},
    {ABI_NR_DBG_TRAP, ENODEV, "The target has no GPU with this id, or has one that is too old to debug."},
    {ABI_NR_DBG_TRAP, EACCES, "One of the target's GPUs does not support what was asked for."},
    {ABI_NR_DBG_TRAP, ENOMEM, "The GPU has no address watch point left."},
    {ABI_NR_PROFILER, EPERM, "Performance counters need CAP_PERFMON or CAP_SYS_ADMIN."},
    {ABI_NR_PROFILER, EBUSY, "Another process has locked this GPU for profiling."},
    {ABI_NR_PROFILER, EALREADY, "This process has locked the GPU for profiling already."},
    {ABI_NR_PC_SAMPLE, EOPNOTSUPP,
     "This GPU cannot sample at all, or not with this method, unit and interval."},
    {ABI_NR_PC_SAMPLE, EEXIST, "The GPU is being sampled already, with other settings."},
    {ABI_NR_PC_SAMPLE, ENOSPC, "The array is too short. num_sample_info now says how long it must be."},
    {ABI_NR_DBG_TRAP_DEPRECATED, ENOTTY,
     "ROCm 3.5 to 5.6 make this debugger call at start-up, and only AMD's DKMS driver has it. Without it "
     "they "
     "run, but cannot be debugged."},
    {ABI_NR_DBG_TRAP_DEPRECATED, EINVAL,
     "ROCm 3.5 to 5.6 make this debugger call at start-up, and only AMD's DKMS driver of that time has it. "
     "Without "
     "it they run, but cannot be debugged."},

    {ANY_OUT_OF_TREE, ENOTTY,
     "Only AMD's DKMS driver has this call, and this kernel's amdgpu is not that one. Install amdgpu-dkms, "
     "or keep "
     "the runtime from using the feature."},
    {ANY_OUT_OF_TREE, EINVAL,
     "Only AMD's DKMS driver has this call. Either it refused an argument, or this is an older upstream "
     "kernel, "
     "which answers so to a call that it lacks."},
    {ANY_UNKNOWN, ENOTTY,
     "Neither this driver nor kfdprof knows this number. The runtime may be newer than both, or the call was "
     "meant "
     "for another device."},
    {ANY_UNKNOWN, EINVAL,
     "kfdprof does not know this number, and the driver probably does not either: DKMS and older kernels "
     "answer so "
     "to a call that they lack."},

    {ANY_IOCTL, EBADF,
     "Only the process that opened /dev/kfd may use the descriptor, so a forked child must open its own. In "
     "Python's multiprocessing, start workers with spawn."},
    {ANY_IOCTL, ENOTTY, "This driver does not have this call: the runtime is newer than the driver."},
    {ANY_IOCTL, EINVAL,
     "The driver refused an argument. DKMS and older kernels also answer so to a call that they lack."},
    {ANY_IOCTL, EFAULT,
     "The struct, or an array that it points to, could not be read or written. If only the copy back failed, "
     "the "
     "call took effect."},
    {ANY_IOCTL, ENOMEM, "The kernel could not allocate memory for the call."},
    {ANY_IOCTL, EAGAIN, "The driver asks for another try, and the runtime makes it silently."},
    {ANY_IOCTL, EINTR, "A signal interrupted the call, and the runtime repeats it silently."},
    {ANY_IOCTL, ERESTARTSYS,
     "A signal arrived. The kernel restarts the call, or the program sees EINTR; that is no failure."},
    {ANY_IOCTL, ETIME, NO_SCHEDULER},
    {ANY_IOCTL, EIO, "The GPU or its firmware reported an error. See dmesg."},
    {ANY_IOCTL, ENODEV, "The GPU is gone, lacks this feature, or has not been acquired with ACQUIRE_VM."},
    {ANY_IOCTL, EPERM,
     "This kernel's build, the driver's settings or the caller's privileges do not allow it."},
    {ANY_IOCTL, EBUSY, "What the call needs is in use."},
    {ANY_IOCTL, EOPNOTSUPP, "This GPU or driver does not support what was asked for."},
    {ANY_IOCTL, ENOTSUPP, "This GPU or driver does not support what was asked for."},
    {ANY_IOCTL, EMFILE, "The process has no free file descriptor. See ulimit -n."},
    {ANY_IOCTL, ANY_ERRNO,
     "This is an unusual error for this call. dmesg may say more, above all with amdgpu's dynamic debug "
     "turned on."},

    {OPEN_IN_DRIVER, EINVAL,
     "The driver takes no new processes: it has no working GPU, or one is being reset, suspended or "
     "repartitioned. See dmesg."},
    {OPEN_IN_DRIVER, EPERM, "32-bit processes cannot use /dev/kfd."},
    {OPEN_IN_DRIVER, ENOSPC, "The driver has no address space id (PASID) left for another process."},
    {OPEN_IN_DRIVER, ENOMEM, "The kernel could not allocate the process's state."},
    {OPEN_IN_DRIVER, ENODEV, "The device node has the wrong minor number; /dev/kfd's is 0."},
    {OPEN_IN_DRIVER, ANY_ERRNO, "The driver could not set up the process. See dmesg."},
    {OPEN_BEFORE_DRIVER, EACCES,
     "The file's permissions keep this user out. Add the user to the group that owns /dev/kfd, usually "
     "render, and "
     "log in again."},
    {OPEN_BEFORE_DRIVER, EPERM,
     "A device cgroup or a security module denies /dev/kfd. Give the container --device /dev/kfd, or the job "
     "a "
     "GPU."},
    {OPEN_BEFORE_DRIVER, ENOENT,
     "The process has no /dev/kfd: amdgpu is not loaded, or its container was not given --device /dev/kfd."},
    {OPEN_BEFORE_DRIVER, ENXIO,
     "No driver stands behind the device node: amdgpu was unloaded, or came back with another major number."},
    {OPEN_BEFORE_DRIVER, EMFILE, "The process has no free file descriptor. See ulimit -n."},
    {OPEN_BEFORE_DRIVER, ANY_ERRNO, "The kernel refused the open before the driver was asked."},
};

static const char *find(uint32_t nr, uint32_t error)
{
    for (size_t i = 0; i < COUNT_OF(sentences); i++) {
        if (sentences[i].nr == nr && sentences[i].error == error)
            return sentences[i].text;
    }
    return NULL;
}

static const char *find_specific(uint32_t nr, uint32_t error)
{
    const char *text = find(nr % PLAN_NUMBERS, error);
    if (!text && abi_is_out_of_tree(nr))
        return find(ANY_OUT_OF_TREE, error);
    return text || abi_is_known(nr) ? text : find(ANY_UNKNOWN, error);
}

static const char *find_or_default(uint32_t nr, uint32_t error)
{
    const char *text = find(nr, error);
    return text ? text : find(nr, ANY_ERRNO);
}

bool abi_explains(uint32_t nr, uint32_t error)
{
    return find_specific(nr, error) != NULL;
}

const char *abi_explain(uint32_t nr, uint32_t error)
{
    const char *text = find_specific(nr, error);
    return text ? text : find_or_default(ANY_IOCTL, error);
}

const char *abi_explain_open(uint32_t error, bool reached_driver)
{
    return find_or_default(reached_driver ? OPEN_IN_DRIVER : OPEN_BEFORE_DRIVER, error);
}
