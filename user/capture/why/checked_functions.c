#include "capture/why/checked_functions.h"

#include <stdio.h>

#include "bpf_state.h"

#include "probes.skel.h"

#include "base/mem.h"

enum function_flag {
    MAIN = 1 << 0,
    /* It fails with a null pointer or an errno in a pointer. The others return an int. */
    POINTER = 1 << 1,
};

/* A driver without BTF does not say what a function returns, so they are listed. Those that can sleep for
 * long in many threads are left out, since the kernel keeps only so many returns. In the order of strcmp. */
static const struct checked_function {
    const char *name;
    uint32_t flags; /* enum function_flag */
} functions[] = {
    {"add_queue_mes", 0},
    {"allocate_doorbell", MAIN},
    {"allocate_sdma_queue", MAIN},
    {"amdgpu_amdkfd_add_gws_to_process", 0},
    {"amdgpu_amdkfd_alloc_gtt_mem", 0},
    {"amdgpu_amdkfd_bo_validate", 0},
    {"amdgpu_amdkfd_bo_validate_and_fence", 0},
    {"amdgpu_amdkfd_get_dmabuf_info", 0},
    {"amdgpu_amdkfd_gpuvm_acquire_process_vm", MAIN},
    {"amdgpu_amdkfd_gpuvm_alloc_memory_of_gpu", MAIN},
    {"amdgpu_amdkfd_gpuvm_export_dmabuf", 0},
    {"amdgpu_amdkfd_gpuvm_free_memory_of_gpu", MAIN},
    {"amdgpu_amdkfd_gpuvm_import_dmabuf", 0},
    {"amdgpu_amdkfd_gpuvm_import_dmabuf_fd", 0},
    {"amdgpu_amdkfd_gpuvm_map_gtt_bo_to_kernel", 0},
    {"amdgpu_amdkfd_gpuvm_map_memory_to_gpu", MAIN},
    {"amdgpu_amdkfd_gpuvm_set_vm_pasid", 0},
    {"amdgpu_amdkfd_gpuvm_sync_memory", 0},
    {"amdgpu_amdkfd_gpuvm_unmap_memory_from_gpu", MAIN},
    {"amdgpu_amdkfd_reserve_mem_limit", MAIN},
    {"amdgpu_bo_create", MAIN},
    {"amdgpu_bo_get_metadata", 0},
    {"amdgpu_bo_pin", 0},
    {"amdgpu_file_to_fpriv", MAIN},
    {"amdgpu_gem_object_create", 0},
    {"amdgpu_hmm_range_get_pages", MAIN},
    {"amdgpu_hmm_register", 0},
    {"amdgpu_sync_wait", 0},
    {"amdgpu_ttm_tt_get_user_pages", 0},
    {"amdgpu_ttm_tt_set_userptr", 0},
    {"amdgpu_vm_bo_lookup_mapping", MAIN | POINTER},
    {"amdgpu_vm_bo_map", MAIN},
    {"amdgpu_vm_bo_update", 0},
    {"amdgpu_vm_make_compute", 0},
    {"amdgpu_vm_update_pdes", 0},
    {"amdgpu_vm_update_range", 0},
    {"amdgpu_vm_validate", 0},
    {"amdgpu_vm_verify_parameters", MAIN},
    {"amdkfd_fence_wait_timeout", 0},
    {"create_other_event", 0},
    {"create_queue_cpsch", 0},
    {"create_queue_nocpsch", 0},
    {"destroy_queue_cpsch", 0},
    {"get_wave_state", 0},
    {"kfd_alloc_process_doorbells", MAIN},
    {"kfd_bind_process_to_device", MAIN | POINTER},
    {"kfd_device_by_id", POINTER},
    {"kfd_event_create", MAIN},
    {"kfd_event_destroy", 0},
    {"kfd_gtt_sa_allocate", 0},
    {"kfd_ioctl_acquire_vm", MAIN},
    {"kfd_ioctl_alloc_memory_of_gpu", MAIN},
    {"kfd_ioctl_alloc_queue_gws", 0},
    {"kfd_ioctl_create_event", 0},
    {"kfd_ioctl_create_process", 0},
    {"kfd_ioctl_create_queue", MAIN},
    {"kfd_ioctl_criu", 0},
    {"kfd_ioctl_destroy_event", 0},
    {"kfd_ioctl_destroy_queue", 0},
    {"kfd_ioctl_export_dmabuf", 0},
    {"kfd_ioctl_free_memory_of_gpu", MAIN},
    {"kfd_ioctl_get_available_memory", 0},
    {"kfd_ioctl_get_dmabuf_info", 0},
    {"kfd_ioctl_get_process_apertures_new", 0},
    {"kfd_ioctl_get_queue_wave_state", 0},
    {"kfd_ioctl_get_tile_config", 0},
    {"kfd_ioctl_import_dmabuf", 0},
    {"kfd_ioctl_map_memory_to_gpu", MAIN},
    {"kfd_ioctl_profiler", 0},
    {"kfd_ioctl_reset_event", 0},
    {"kfd_ioctl_runtime_enable", 0},
    {"kfd_ioctl_set_cu_mask", 0},
    {"kfd_ioctl_set_debug_trap", 0},
    {"kfd_ioctl_set_event", 0},
    {"kfd_ioctl_set_memory_policy", 0},
    {"kfd_ioctl_set_scratch_backing_va", 0},
    {"kfd_ioctl_set_trap_handler", 0},
    {"kfd_ioctl_set_xnack_mode", 0},
    {"kfd_ioctl_smi_events", 0},
    {"kfd_ioctl_svm", 0},
    {"kfd_ioctl_unmap_memory_from_gpu", MAIN},
    {"kfd_ioctl_update_queue", 0},
    {"kfd_kmap_event_page", MAIN},
    {"kfd_mem_attach", 0},
    {"kfd_process_alloc_gpuvm", 0},
    {"kfd_process_device_create_obj_handle", 0},
    {"kfd_process_device_data_by_id", MAIN | POINTER},
    {"kfd_process_device_init_vm", MAIN},
    {"kfd_process_device_translate_handle", MAIN | POINTER},
    {"kfd_process_gpuidx_from_gpuid", 0},
    {"kfd_queue_acquire_buffers", MAIN},
    {"kfd_queue_buffer_get", MAIN},
    {"kfd_queue_buffer_svm_get", 0},
    {"kfd_reset_event", 0},
    {"kfd_set_event", 0},
    {"kfd_smi_event_open", 0},
    {"map_queues_cpsch", 0},
    {"pm_send_runlist", 0},
    {"pqm_create_queue", MAIN},
    {"pqm_destroy_queue", MAIN},
    {"pqm_get_user_queue", POINTER},
    {"pqm_get_wave_state", 0},
    {"pqm_set_gws", 0},
    {"pqm_update_mqd", 0},
    {"pqm_update_queue_properties", MAIN},
    {"register_process", 0},
    {"reserve_bo_and_cond_vms", 0},
    {"reserve_bo_and_vm", 0},
    {"svm_migrate_to_vram", 0},
    {"svm_migrate_vram_to_ram", 0},
    {"svm_range_get_attr", 0},
    {"svm_range_is_valid", MAIN},
    {"svm_range_set_attr", MAIN},
    {"svm_range_switch_xnack_reserve_mem", 0},
    {"svm_range_validate_and_map", 0},
    {"svm_range_vram_node_new", 0},
    {"unmap_queues_cpsch", 0},
    {"update_gpuvm_pte", 0},
    {"update_queue", 0},
};

struct found_functions {
    const char *names[COUNT_OF(functions)];
    __u64 cookies[COUNT_OF(functions)];
    size_t count;
};

const char *checked_function_name(uint32_t number)
{
    return number < COUNT_OF(functions) ? functions[number].name : "";
}

static int compare_name(const void *name, const void *function)
{
    return strcmp(name, ((const struct checked_function *)function)->name);
}

/* The compiler may have inlined a function, or renamed it because it changed its result. If another part of
 * the kernel has the same name, a hook may end up there. */
static void find_functions(struct found_functions *found, uint32_t needed_flags)
{
    uint32_t symbols[COUNT_OF(functions)] = {0};
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return;
    for (char line[1024]; fgets(line, sizeof(line), file);) {
        char *name = strrchr(line, ' ');
        if (!name++)
            continue;
        name[strcspn(name, "\t\n")] = '\0';
        const struct checked_function *function =
            bsearch(name, functions, COUNT_OF(functions), sizeof(*functions), compare_name);
        if (function)
            symbols[function - functions]++;
    }
    fclose(file);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (symbols[i] != 1 || (needed_flags & ~functions[i].flags))
            continue;
        found->names[found->count] = functions[i].name;
        found->cookies[found->count++] = i | (functions[i].flags & POINTER ? COOKIE_RETURNS_POINTER : 0);
    }
}

static void keep(struct return_hooks *hooks, struct bpf_link *link, size_t function_count)
{
    if (!link)
        return;
    *MEM_PUSH(hooks->links, hooks->link_count) = link; /* NOLINT(bugprone-sizeof-expression): of pointers */
    hooks->functions += (uint32_t)function_count;
}

void return_hooks_attach(struct return_hooks *hooks, const struct probes *probes)
{
    const bool is_multi = bpf_program__autoload(probes->progs.multi_return);
    struct found_functions found = {0};
    find_functions(&found, is_multi ? 0 : MAIN);
    if (is_multi) {
        const struct bpf_kprobe_multi_opts options = {.sz = sizeof(options),
                                                      .syms = found.names,
                                                      .cookies = found.cookies,
                                                      .cnt = found.count,
                                                      .retprobe = true};
        keep(hooks, bpf_program__attach_kprobe_multi_opts(probes->progs.multi_return, NULL, &options),
             found.count);
        return;
    }
    for (size_t i = 0; i < found.count; i++) {
        const struct bpf_kprobe_opts options = {
            .sz = sizeof(options), .bpf_cookie = found.cookies[i], .retprobe = true};
        keep(hooks, bpf_program__attach_kprobe_opts(probes->progs.single_return, found.names[i], &options),
             1);
    }
}

void return_hooks_detach(struct return_hooks *hooks)
{
    for (size_t i = 0; i < hooks->link_count; i++)
        bpf_link__destroy(hooks->links[i]);
    free((void *)hooks->links);
    *hooks = (struct return_hooks){0};
}
