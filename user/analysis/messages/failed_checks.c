#include "analysis/messages/failed_checks.h"

#include <errno.h>
#include <string.h>

#include "abi/layout.gen.h"
#include "abi/read.h"
#include "analysis/messages/known_messages.h"
#include "base/mem.h"
#include "base/units.h"

#define SAVE_AREA "ctx_save_restore_address"
#define GPU_LOOKUP "kfd_process_device_data_by_id"

/* A row applies if its function is the innermost that failed, or if a message has its words. */
static const struct {
    const char *function;
    const char *words;
    uint32_t error; /* or 0 for any */
    const char *meaning;
} rows[] = {
    {NULL, "eop bo size", EINVAL,
     "eop_buffer_size is not the size that the driver expects. Its message has both."},
    {NULL, "ctl stack size", EINVAL,
     "ctl_stack_size is not the size that the driver expects. Its message has both."},
    {NULL, "cwsr size", EINVAL,
     "ctx_save_restore_size is not the size that the driver expects. Its message has both."},
    {NULL, "Invalid VA when adding BO", EINVAL, "The memory was allocated with a va_addr of 0."},
    {NULL, " conflict with 0x", EINVAL, "The memory's addresses overlap another mapping on the GPU."},
    {NULL, "ring buf 0x", EFAULT,
     "ring_base_address is not the start of a mapping on the GPU with the size ring_size."},
    {NULL, "Event page is already set", EINVAL, "The process has an event page already."},
    {NULL, "Event page size", EINVAL,
     "The memory that event_page_offset names is too small for an event page."},
    {"amdgpu_vm_verify_parameters", NULL, EINVAL,
     "The memory's va_addr is not a multiple of 4 KiB, or the memory extends past the end of the GPU's "
     "address space."},
    {"kfd_process_device_translate_handle", NULL, 0,
     "The process has no such handle: it was freed already, or never allocated."},
    {GPU_LOOKUP, NULL, EINVAL, "The process has no GPU with that id."},
    {"amdgpu_file_to_fpriv", NULL, EINVAL, "drm_fd is open, but is not an amdgpu render node."},
    {"amdgpu_amdkfd_gpuvm_acquire_process_vm", NULL, EINVAL,
     "drm_fd's address space is in use already, as when a parent process has acquired it."},
    {"kfd_ioctl_acquire_vm", NULL, EINVAL, "drm_fd is not an open file descriptor."},
};

static const struct failed_step *buffer_step(const struct call_notes *notes)
{
    for (size_t i = 0; i < notes->step_count; i++) {
        if (notes->steps[i].has_buffer)
            return &notes->steps[i];
    }
    return NULL;
}

/* If several fields have the address, it is unknown which of them the driver checked. */
static const char *buffer_field(const struct snapshot *snapshot, const struct failed_step *step)
{
    static const struct {
        const char *name;
        uint32_t offset;
    } fields[] = {
        {"write_pointer_address", ABI_CREATE_QUEUE_write_pointer_address},
        {"read_pointer_address", ABI_CREATE_QUEUE_read_pointer_address},
        {"ring_base_address", ABI_CREATE_QUEUE_ring_base_address},
        {"eop_buffer_address", ABI_CREATE_QUEUE_eop_buffer_address},
        {SAVE_AREA, ABI_CREATE_QUEUE_ctx_save_restore_address},
    };
    const char *name = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < COUNT_OF(fields) && CMD_NR(snapshot->cmd) == ABI_NR_CREATE_QUEUE; i++) {
        uint64_t address;
        if (abi_in64(snapshot, fields[i].offset, &address) && address == step->address && !matches++)
            name = fields[i].name;
    }
    return matches == 1 ? name : "A buffer of the queue";
}

static void buffer_text(struct buf *out, const struct record *call, const struct failed_step *step)
{
    const char *field = buffer_field(&call->call.snapshot, step);
    buf_printf(out, "%s (%s) is not ", field, AS_HEX(step->address));
    /* The driver takes a size below one page for any size. */
    const bool has_size = step->size >= 4 * KIB;
    if (strcmp(field, SAVE_AREA) == 0)
        buf_printf(
            out,
            "the start of %s that are one mapping on the GPU, or an SVM range that is always mapped there.",
            AS_COUNTED(step->size, "byte"));
    else if (call->notes->steps->is_null)
        buf_str(out, "mapped on the GPU.");
    else if (has_size)
        buf_printf(out, "the start of a mapping on the GPU with the expected size, %s.",
                   AS_COUNTED(step->size, "byte"));
    else
        buf_str(out, "the start of a mapping on the GPU.");
}

static bool has_words(const struct call_notes *notes, const char *words)
{
    for (size_t i = 0; i < notes->message_count; i++) {
        if (strstr(notes->messages[i].text, words))
            return true;
    }
    return false;
}

static void add_gpu_ids(struct buf *out, const struct capture_info *source)
{
    size_t count = 0;
    for (size_t i = 0; i < source->gpu_count; i++) {
        if (!source->gpus[i].is_gone)
            buf_printf(out, "%s%s", count++ ? ", " : " The machine has ", AS_HEX(source->gpus[i].id));
    }
    buf_str(out, count ? ". A device cgroup can hide one from a process." : "");
}

/* These calls look up the GPU that a handle names, so the mistake may be the handle. */
static bool takes_handle(const struct record *call)
{
    const uint32_t nr = CMD_NR(call->call.snapshot.cmd);
    return nr == ABI_NR_FREE_MEMORY_OF_GPU || nr == ABI_NR_MAP_MEMORY_TO_GPU ||
           nr == ABI_NR_UNMAP_MEMORY_FROM_GPU || nr == ABI_NR_EXPORT_DMABUF ||
           nr == ABI_NR_IPC_EXPORT_HANDLE || nr == ABI_NR_CREATE_EVENT;
}

/* Once the GPU has been found, the handler checks nothing else of such an allocation. */
static bool has_bad_doorbell_size(const struct record *call)
{
    const struct snapshot *snapshot = &call->call.snapshot;
    uint32_t flags;
    return snapshot->ret == -EINVAL &&
           strcmp(call->notes->steps->function, "kfd_ioctl_alloc_memory_of_gpu") == 0 &&
           abi_in32(snapshot, ABI_ALLOC_MEMORY_OF_GPU_flags, &flags) &&
           (flags & (ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL | ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM)) ==
               ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL;
}

bool failed_check_text(struct buf *out, const struct record *call)
{
    const struct call_notes *notes = call && call->type == RECORD_CALL ? call->notes : NULL;
    if (!notes || !notes->step_count)
        return false;
    const bool lacks_gpu = strcmp(notes->steps->function, GPU_LOOKUP) == 0;
    if (lacks_gpu && takes_handle(call))
        return false;
    if (has_bad_doorbell_size(call)) {
        buf_str(out, "The size does not match a process's doorbell area, which is 8 KiB on most GPUs.");
        return true;
    }
    if (buffer_step(notes)) {
        buffer_text(out, call, buffer_step(notes));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if ((rows[i].error && call->call.snapshot.ret != -(int32_t)rows[i].error) ||
            !(rows[i].words ? has_words(notes, rows[i].words)
                            : strcmp(notes->steps->function, rows[i].function) == 0))
            continue;
        buf_str(out, rows[i].meaning);
        if (lacks_gpu)
            add_gpu_ids(out, call->source);
        return true;
    }
    return false;
}

uint32_t failed_check_shape(const struct record *call)
{
    if (call->type != RECORD_CALL || !call->notes || !call->notes->step_count)
        return 0;
    const struct failed_step *step = buffer_step(call->notes);
    return message_shape(call->notes->steps->function) +
           (step ? message_shape(buffer_field(&call->call.snapshot, step)) : 0);
}
