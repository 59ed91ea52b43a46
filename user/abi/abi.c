#include "abi/abi.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "abi/read.h"
#include "abi/tables.h"
#include "base/mem.h"

const char *abi_version(void)
{
    return abi_tables_version;
}

const char *abi_name(uint32_t nr)
{
    return abi_ioctl(nr)->name;
}

const char *abi_short_name(uint32_t nr)
{
    return abi_name(nr) + (abi_is_known(nr) ? strlen(ABI_PREFIX) : 0);
}

bool abi_is_known(uint32_t nr)
{
    return abi_ioctl(nr)->cmd != 0;
}

bool abi_is_out_of_tree(uint32_t nr)
{
    return abi_ioctl(nr)->out_of_tree;
}

const struct plan *abi_plan(uint32_t nr)
{
    return abi_ioctl(nr)->plan;
}

bool abi_driver_version(const struct snapshot *snapshot, char version[ABI_VERSION_SIZE])
{
    uint32_t major;
    uint32_t minor;
    if (CMD_NR(snapshot->cmd) != ABI_NR_GET_VERSION || snapshot->ret ||
        !abi_out32(snapshot, ABI_GET_VERSION_major_version, &major) ||
        !abi_out32(snapshot, ABI_GET_VERSION_minor_version, &minor))
        return false;
    snprintf(version, ABI_VERSION_SIZE, "%u.%u", major, minor);
    return true;
}

uint32_t abi_gpu_of(const struct snapshot *snapshot)
{
    const uint32_t offset = abi_plan(CMD_NR(snapshot->cmd))->gpu_offset;
    uint32_t gpu_id = 0;
    if (offset != PLAN_NONE)
        abi_in32(snapshot, offset, &gpu_id);
    return gpu_id;
}

bool abi_ran_out_on_gpu(const struct snapshot *snapshot)
{
    const uint32_t shared = ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM | ABI_KFD_IOC_ALLOC_MEM_FLAGS_GTT |
                            ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL;
    uint32_t flags;
    if (CMD_NR(snapshot->cmd) == ABI_NR_CREATE_QUEUE)
        return snapshot->ret == -ENOMEM || snapshot->ret == -EPERM || snapshot->ret == -EBUSY;
    return CMD_NR(snapshot->cmd) == ABI_NR_ALLOC_MEMORY_OF_GPU && snapshot->ret == -ENOMEM &&
           abi_in32(snapshot, ABI_ALLOC_MEMORY_OF_GPU_flags, &flags) && (flags & shared);
}

static void redact(const struct abi_struct *layout, uint8_t *bytes, uint32_t size)
{
    for (const struct abi_field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        if (field->kind == ABI_KIND_SECRET && field->offset < size)
            memset(bytes + field->offset, 0, MIN(field->size, size - field->offset));
        else if (field->nested && field->offset < size)
            redact(field->nested, bytes + field->offset, size - field->offset);
    }
}

void abi_redact(uint32_t cmd, uint8_t *bytes, uint32_t size)
{
    const struct abi_ioctl *ioctl = abi_ioctl(CMD_NR(cmd));
    if (ioctl->has_secret)
        redact(ioctl->arguments, bytes, size);
}

bool abi_has_secret(uint32_t cmd)
{
    return abi_ioctl(CMD_NR(cmd))->has_secret;
}

const char *abi_group_name(unsigned bit)
{
    static const char *const names[ABI_GROUPS] = {"memory", "queue", "event", "debug"};
    return names[bit];
}

const char *abi_constant_name(const struct abi_constant *names, uint64_t value)
{
    for (; names && names->name; names++) {
        if (names->value == value)
            return names->name;
    }
    return NULL;
}

const struct abi_constant *abi_field_names(const struct abi_field *field)
{
    /* These are not KFD's own, and have the same values on every architecture that KFD runs on. */
    static const struct abi_constant file_flags[] = {
        {"O_WRONLY", O_WRONLY}, {"O_RDWR", O_RDWR}, {"O_CLOEXEC", O_CLOEXEC}, {0}};
    return field->kind == ABI_KIND_FILE_FLAGS ? file_flags : field->names;
}
