#include "capture/attach/signatures.h"

#include <bpf/btf.h>
#include <fnmatch.h>

#include "base/buf.h"
#include "base/mem.h"

#define GPU_AND_PROCESS "kfd_@(dev|node),@(32|task_struct),"
#define CHANGED_PAGES "mmu_interval_notifier,mmu_notifier_range,*"

/* The patterns match the text of describe_arguments. A final `*` allows more arguments. It is not for
 * functions with an fexit hook, which finds the result after the last argument. */
static const struct {
    const char *function;
    enum hooks_group group;
    const char *pattern;
} expected[] = {
    {"kfd_ioctl", HOOKS_OF_IOCTLS, "file,32,64,"},
    {"kfd_open", HOOKS_OF_OPENS, "inode,file,"},
    {"kfd_mmap", HOOKS_OF_OPENS, "file,vm_area_struct,"},
    {"kgd2kfd_quiesce_mm", HOOKS_OF_EVICTIONS, "mm_struct,*"},
    {"kfd_smi_event_queue_eviction", HOOKS_OF_EVICTIONS, GPU_AND_PROCESS "32,*"},
    {"kfd_smi_event_queue_restore", HOOKS_OF_EVICTIONS, GPU_AND_PROCESS "*"},
    {"kgd2kfd_schedule_evict_and_restore_process", HOOKS_OF_CAUSES, "mm_struct,*"},
    {"amdgpu_hmm_invalidate_hsa", HOOKS_OF_CAUSES, CHANGED_PAGES},
    {"amdgpu_mn_invalidate_hsa", HOOKS_OF_CAUSES, CHANGED_PAGES},
    {"svm_range_cpu_invalidate_pagetables", HOOKS_OF_SVM, CHANGED_PAGES},
    {"kfd_smi_event_migration_end", HOOKS_OF_SVM, GPU_AND_PROCESS "64,64,32,32,32,*"},
    {"kfd_smi_event_page_fault_start", HOOKS_OF_SVM, GPU_AND_PROCESS "64,8,*"},
    {"kfd_smi_event_page_fault_end", HOOKS_OF_SVM, GPU_AND_PROCESS "64,*"},
    {"kfd_smi_event_unmap_from_gpu", HOOKS_OF_SVM, GPU_AND_PROCESS "64,64,32,*"},
    {"kfd_smi_event_update_gpu_reset", HOOKS_OF_RESETS, "kfd_@(dev|node),8,*"},
};

static const struct btf_type *without_qualifiers(const struct btf *btf, uint32_t id)
{
    const struct btf_type *type = btf__type_by_id(btf, id);
    while (btf_is_mod(type) || btf_is_typedef(type))
        type = btf__type_by_id(btf, type->type);
    return type;
}

/* Writes each argument and a comma: an integer as its width in bits, and a pointer as its target type's
 * name. */
static void describe_arguments(struct buf *out, const struct btf *btf, const struct btf_type *prototype)
{
    for (uint16_t i = 0; i < btf_vlen(prototype); i++) {
        const struct btf_type *type = without_qualifiers(btf, btf_params(prototype)[i].type);
        if (btf_is_ptr(type))
            buf_str(out, btf__name_by_offset(btf, without_qualifiers(btf, type->type)->name_off));
        else if (btf_is_int(type) || btf_is_enum(type))
            buf_printf(out, "%u", type->size * 8);
        buf_char(out, ',');
    }
}

void signatures_check(const struct btf *btf, const struct btf_type *function,
                      const char *changed[HOOKS_GROUPS])
{
    const char *name = btf__name_by_offset(btf, function->name_off);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (!same_name(name, expected[i].function))
            continue;
        struct buf found = {0};
        describe_arguments(&found, btf, btf__type_by_id(btf, function->type));
        if (fnmatch(expected[i].pattern, buf_text(&found), FNM_EXTMATCH))
            changed[expected[i].group] = expected[i].function;
        buf_free(&found);
    }
}
