/* Holds the generated tables to the compiler's view of this machine's own kfd_ioctl.h, which is older, and to
 * the limits of the probes. */
#include "test_fields.h"

#include <linux/kfd_ioctl.h>

#include "abi/abi.h"

#define FIELD(type, member)                                                                                  \
    {                                                                                                        \
#type, #member, sizeof(struct type), offsetof(struct type, member),                                  \
            sizeof(((struct type *)0)->member)                                                               \
    }
#define COMMAND(name)                                                                                        \
    {                                                                                                        \
        "AMDKFD_IOC_" #name, AMDKFD_IOC_##name                                                               \
    }

/* All of Linux 6.1's fields but its padding, to which later versions give names. */
static const struct {
    const char *type;
    const char *name;
    size_t type_size;
    size_t offset;
    size_t size;
} header_fields[] = {
    FIELD(kfd_ioctl_get_version_args, major_version),
    FIELD(kfd_ioctl_get_version_args, minor_version),
    FIELD(kfd_ioctl_create_queue_args, ring_base_address),
    FIELD(kfd_ioctl_create_queue_args, write_pointer_address),
    FIELD(kfd_ioctl_create_queue_args, read_pointer_address),
    FIELD(kfd_ioctl_create_queue_args, doorbell_offset),
    FIELD(kfd_ioctl_create_queue_args, ring_size),
    FIELD(kfd_ioctl_create_queue_args, gpu_id),
    FIELD(kfd_ioctl_create_queue_args, queue_type),
    FIELD(kfd_ioctl_create_queue_args, queue_percentage),
    FIELD(kfd_ioctl_create_queue_args, queue_priority),
    FIELD(kfd_ioctl_create_queue_args, queue_id),
    FIELD(kfd_ioctl_create_queue_args, eop_buffer_address),
    FIELD(kfd_ioctl_create_queue_args, eop_buffer_size),
    FIELD(kfd_ioctl_create_queue_args, ctx_save_restore_address),
    FIELD(kfd_ioctl_create_queue_args, ctx_save_restore_size),
    FIELD(kfd_ioctl_create_queue_args, ctl_stack_size),
    FIELD(kfd_ioctl_destroy_queue_args, queue_id),
    FIELD(kfd_ioctl_update_queue_args, ring_base_address),
    FIELD(kfd_ioctl_update_queue_args, queue_id),
    FIELD(kfd_ioctl_update_queue_args, ring_size),
    FIELD(kfd_ioctl_update_queue_args, queue_percentage),
    FIELD(kfd_ioctl_update_queue_args, queue_priority),
    FIELD(kfd_ioctl_set_cu_mask_args, queue_id),
    FIELD(kfd_ioctl_set_cu_mask_args, num_cu_mask),
    FIELD(kfd_ioctl_set_cu_mask_args, cu_mask_ptr),
    FIELD(kfd_ioctl_get_queue_wave_state_args, ctl_stack_address),
    FIELD(kfd_ioctl_get_queue_wave_state_args, ctl_stack_used_size),
    FIELD(kfd_ioctl_get_queue_wave_state_args, save_area_used_size),
    FIELD(kfd_ioctl_get_queue_wave_state_args, queue_id),
    FIELD(kfd_ioctl_get_available_memory_args, available),
    FIELD(kfd_ioctl_get_available_memory_args, gpu_id),
    FIELD(kfd_ioctl_set_memory_policy_args, alternate_aperture_base),
    FIELD(kfd_ioctl_set_memory_policy_args, alternate_aperture_size),
    FIELD(kfd_ioctl_set_memory_policy_args, gpu_id),
    FIELD(kfd_ioctl_set_memory_policy_args, default_policy),
    FIELD(kfd_ioctl_set_memory_policy_args, alternate_policy),
    FIELD(kfd_ioctl_get_clock_counters_args, gpu_clock_counter),
    FIELD(kfd_ioctl_get_clock_counters_args, cpu_clock_counter),
    FIELD(kfd_ioctl_get_clock_counters_args, system_clock_counter),
    FIELD(kfd_ioctl_get_clock_counters_args, system_clock_freq),
    FIELD(kfd_ioctl_get_clock_counters_args, gpu_id),
    FIELD(kfd_process_device_apertures, lds_base),
    FIELD(kfd_process_device_apertures, lds_limit),
    FIELD(kfd_process_device_apertures, scratch_base),
    FIELD(kfd_process_device_apertures, scratch_limit),
    FIELD(kfd_process_device_apertures, gpuvm_base),
    FIELD(kfd_process_device_apertures, gpuvm_limit),
    FIELD(kfd_process_device_apertures, gpu_id),
    FIELD(kfd_ioctl_get_process_apertures_args, process_apertures),
    FIELD(kfd_ioctl_get_process_apertures_args, num_of_nodes),
    FIELD(kfd_ioctl_get_process_apertures_new_args, kfd_process_device_apertures_ptr),
    FIELD(kfd_ioctl_get_process_apertures_new_args, num_of_nodes),
    FIELD(kfd_ioctl_dbg_register_args, gpu_id),
    FIELD(kfd_ioctl_dbg_unregister_args, gpu_id),
    FIELD(kfd_ioctl_dbg_address_watch_args, content_ptr),
    FIELD(kfd_ioctl_dbg_address_watch_args, gpu_id),
    FIELD(kfd_ioctl_dbg_address_watch_args, buf_size_in_bytes),
    FIELD(kfd_ioctl_dbg_wave_control_args, content_ptr),
    FIELD(kfd_ioctl_dbg_wave_control_args, gpu_id),
    FIELD(kfd_ioctl_dbg_wave_control_args, buf_size_in_bytes),
    FIELD(kfd_ioctl_create_event_args, event_page_offset),
    FIELD(kfd_ioctl_create_event_args, event_trigger_data),
    FIELD(kfd_ioctl_create_event_args, event_type),
    FIELD(kfd_ioctl_create_event_args, auto_reset),
    FIELD(kfd_ioctl_create_event_args, node_id),
    FIELD(kfd_ioctl_create_event_args, event_id),
    FIELD(kfd_ioctl_create_event_args, event_slot_index),
    FIELD(kfd_ioctl_destroy_event_args, event_id),
    FIELD(kfd_ioctl_set_event_args, event_id),
    FIELD(kfd_ioctl_reset_event_args, event_id),
    FIELD(kfd_memory_exception_failure, NotPresent),
    FIELD(kfd_memory_exception_failure, ReadOnly),
    FIELD(kfd_memory_exception_failure, NoExecute),
    FIELD(kfd_memory_exception_failure, imprecise),
    FIELD(kfd_hsa_memory_exception_data, failure),
    FIELD(kfd_hsa_memory_exception_data, va),
    FIELD(kfd_hsa_memory_exception_data, gpu_id),
    FIELD(kfd_hsa_memory_exception_data, ErrorType),
    FIELD(kfd_hsa_hw_exception_data, reset_type),
    FIELD(kfd_hsa_hw_exception_data, reset_cause),
    FIELD(kfd_hsa_hw_exception_data, memory_lost),
    FIELD(kfd_hsa_hw_exception_data, gpu_id),
    FIELD(kfd_event_data, memory_exception_data),
    FIELD(kfd_event_data, hw_exception_data),
    FIELD(kfd_event_data, kfd_event_data_ext),
    FIELD(kfd_event_data, event_id),
    FIELD(kfd_ioctl_wait_events_args, events_ptr),
    FIELD(kfd_ioctl_wait_events_args, num_events),
    FIELD(kfd_ioctl_wait_events_args, wait_for_all),
    FIELD(kfd_ioctl_wait_events_args, timeout),
    FIELD(kfd_ioctl_wait_events_args, wait_result),
    FIELD(kfd_ioctl_set_scratch_backing_va_args, va_addr),
    FIELD(kfd_ioctl_set_scratch_backing_va_args, gpu_id),
    FIELD(kfd_ioctl_get_tile_config_args, tile_config_ptr),
    FIELD(kfd_ioctl_get_tile_config_args, macro_tile_config_ptr),
    FIELD(kfd_ioctl_get_tile_config_args, num_tile_configs),
    FIELD(kfd_ioctl_get_tile_config_args, num_macro_tile_configs),
    FIELD(kfd_ioctl_get_tile_config_args, gpu_id),
    FIELD(kfd_ioctl_get_tile_config_args, gb_addr_config),
    FIELD(kfd_ioctl_get_tile_config_args, num_banks),
    FIELD(kfd_ioctl_get_tile_config_args, num_ranks),
    FIELD(kfd_ioctl_set_trap_handler_args, tba_addr),
    FIELD(kfd_ioctl_set_trap_handler_args, tma_addr),
    FIELD(kfd_ioctl_set_trap_handler_args, gpu_id),
    FIELD(kfd_ioctl_acquire_vm_args, drm_fd),
    FIELD(kfd_ioctl_acquire_vm_args, gpu_id),
    FIELD(kfd_ioctl_alloc_memory_of_gpu_args, va_addr),
    FIELD(kfd_ioctl_alloc_memory_of_gpu_args, size),
    FIELD(kfd_ioctl_alloc_memory_of_gpu_args, handle),
    FIELD(kfd_ioctl_alloc_memory_of_gpu_args, mmap_offset),
    FIELD(kfd_ioctl_alloc_memory_of_gpu_args, gpu_id),
    FIELD(kfd_ioctl_alloc_memory_of_gpu_args, flags),
    FIELD(kfd_ioctl_free_memory_of_gpu_args, handle),
    FIELD(kfd_ioctl_map_memory_to_gpu_args, handle),
    FIELD(kfd_ioctl_map_memory_to_gpu_args, device_ids_array_ptr),
    FIELD(kfd_ioctl_map_memory_to_gpu_args, n_devices),
    FIELD(kfd_ioctl_map_memory_to_gpu_args, n_success),
    FIELD(kfd_ioctl_unmap_memory_from_gpu_args, handle),
    FIELD(kfd_ioctl_unmap_memory_from_gpu_args, device_ids_array_ptr),
    FIELD(kfd_ioctl_unmap_memory_from_gpu_args, n_devices),
    FIELD(kfd_ioctl_unmap_memory_from_gpu_args, n_success),
    FIELD(kfd_ioctl_alloc_queue_gws_args, queue_id),
    FIELD(kfd_ioctl_alloc_queue_gws_args, num_gws),
    FIELD(kfd_ioctl_alloc_queue_gws_args, first_gws),
    FIELD(kfd_ioctl_get_dmabuf_info_args, size),
    FIELD(kfd_ioctl_get_dmabuf_info_args, metadata_ptr),
    FIELD(kfd_ioctl_get_dmabuf_info_args, metadata_size),
    FIELD(kfd_ioctl_get_dmabuf_info_args, gpu_id),
    FIELD(kfd_ioctl_get_dmabuf_info_args, flags),
    FIELD(kfd_ioctl_get_dmabuf_info_args, dmabuf_fd),
    FIELD(kfd_ioctl_import_dmabuf_args, va_addr),
    FIELD(kfd_ioctl_import_dmabuf_args, handle),
    FIELD(kfd_ioctl_import_dmabuf_args, gpu_id),
    FIELD(kfd_ioctl_import_dmabuf_args, dmabuf_fd),
    FIELD(kfd_ioctl_smi_events_args, gpuid),
    FIELD(kfd_ioctl_smi_events_args, anon_fd),
    FIELD(kfd_ioctl_criu_args, devices),
    FIELD(kfd_ioctl_criu_args, bos),
    FIELD(kfd_ioctl_criu_args, priv_data),
    FIELD(kfd_ioctl_criu_args, priv_data_size),
    FIELD(kfd_ioctl_criu_args, num_devices),
    FIELD(kfd_ioctl_criu_args, num_bos),
    FIELD(kfd_ioctl_criu_args, num_objects),
    FIELD(kfd_ioctl_criu_args, pid),
    FIELD(kfd_ioctl_criu_args, op),
    FIELD(kfd_criu_device_bucket, user_gpu_id),
    FIELD(kfd_criu_device_bucket, actual_gpu_id),
    FIELD(kfd_criu_device_bucket, drm_fd),
    FIELD(kfd_criu_bo_bucket, addr),
    FIELD(kfd_criu_bo_bucket, size),
    FIELD(kfd_criu_bo_bucket, offset),
    FIELD(kfd_criu_bo_bucket, restored_offset),
    FIELD(kfd_criu_bo_bucket, gpu_id),
    FIELD(kfd_criu_bo_bucket, alloc_flags),
    FIELD(kfd_criu_bo_bucket, dmabuf_fd),
    FIELD(kfd_ioctl_svm_attribute, type),
    FIELD(kfd_ioctl_svm_attribute, value),
    FIELD(kfd_ioctl_svm_args, start_addr),
    FIELD(kfd_ioctl_svm_args, size),
    FIELD(kfd_ioctl_svm_args, op),
    FIELD(kfd_ioctl_svm_args, nattr),
    FIELD(kfd_ioctl_set_xnack_mode_args, xnack_enabled),
};

static const struct {
    const char *name;
    uint32_t cmd;
} header_commands[] = {
    COMMAND(GET_VERSION),
    COMMAND(CREATE_QUEUE),
    COMMAND(DESTROY_QUEUE),
    COMMAND(SET_MEMORY_POLICY),
    COMMAND(GET_CLOCK_COUNTERS),
    COMMAND(GET_PROCESS_APERTURES),
    COMMAND(UPDATE_QUEUE),
    COMMAND(CREATE_EVENT),
    COMMAND(DESTROY_EVENT),
    COMMAND(SET_EVENT),
    COMMAND(RESET_EVENT),
    COMMAND(WAIT_EVENTS),
    COMMAND(DBG_REGISTER_DEPRECATED),
    COMMAND(DBG_UNREGISTER_DEPRECATED),
    COMMAND(DBG_ADDRESS_WATCH_DEPRECATED),
    COMMAND(DBG_WAVE_CONTROL_DEPRECATED),
    COMMAND(SET_SCRATCH_BACKING_VA),
    COMMAND(GET_TILE_CONFIG),
    COMMAND(SET_TRAP_HANDLER),
    COMMAND(GET_PROCESS_APERTURES_NEW),
    COMMAND(ACQUIRE_VM),
    COMMAND(ALLOC_MEMORY_OF_GPU),
    COMMAND(FREE_MEMORY_OF_GPU),
    COMMAND(MAP_MEMORY_TO_GPU),
    COMMAND(UNMAP_MEMORY_FROM_GPU),
    COMMAND(SET_CU_MASK),
    COMMAND(GET_QUEUE_WAVE_STATE),
    COMMAND(GET_DMABUF_INFO),
    COMMAND(IMPORT_DMABUF),
    COMMAND(ALLOC_QUEUE_GWS),
    COMMAND(SMI_EVENTS),
    COMMAND(SVM),
    COMMAND(SET_XNACK_MODE),
    COMMAND(CRIU_OP),
    COMMAND(AVAILABLE_MEMORY),
};

static const struct abi_struct *find_within(const struct abi_struct *layout, const char *name)
{
    if (!layout || !strcmp(layout->name, name))
        return layout;
    const struct abi_struct *found = NULL;
    for (size_t i = 0; i < layout->field_count && !found; i++) {
        const struct abi_field *field = &layout->fields[i];
        found = find_within(field->element ? field->element->nested : field->nested, name);
    }
    return found;
}

static const struct abi_field *find_field(const char *type, const char *name, size_t *type_size)
{
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        const struct abi_struct *layout = find_within(abi_ioctl(nr)->arguments, type);
        for (size_t i = 0; layout && i < layout->field_count; i++) {
            *type_size = layout->size;
            if (!strcmp(layout->fields[i].name, name))
                return &layout->fields[i];
        }
    }
    return NULL;
}

static void fields_lie_where_the_compiler_puts_them(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(header_fields); i++) {
        size_t size = 0;
        const struct abi_field *field = find_field(header_fields[i].type, header_fields[i].name, &size);
        if (!field || field->offset != header_fields[i].offset || field->size != header_fields[i].size)
            fail_msg("%s.%s", header_fields[i].type, header_fields[i].name);
        /* It is the one struct that has grown. */
        if (!strcmp(header_fields[i].type, "kfd_ioctl_create_queue_args"))
            assert_int_equal(size, 96);
        else
            assert_int_equal(size, header_fields[i].type_size);
    }
}

static void commands_are_the_headers(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(header_commands); i++) {
        const uint32_t cmd = header_commands[i].cmd;
        assert_string_equal(abi_name(CMD_NR(cmd)), header_commands[i].name);
        assert_int_equal(abi_ioctl(CMD_NR(cmd))->cmd, CMD_NR(cmd) == 2 ? 0xc0604b02 : cmd);
    }
    assert_int_equal(ABI_WAIT_EVENTS_timeout, offsetof(struct kfd_ioctl_wait_events_args, timeout));
    assert_int_equal(ABI_EVENT_DATA_memory_exception_data_va,
                     offsetof(struct kfd_event_data, memory_exception_data.va));
    assert_int_equal(ABI_KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE, 0x80000000);
}

static void every_number_has_a_name_of_its_own(void **state)
{
    (void)state;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        assert_int_equal(abi_is_out_of_tree(nr), nr >= 0x80 && nr <= 0x87);
        assert_int_equal(abi_is_known(nr), (nr >= 1 && nr <= 0x28) || abi_is_out_of_tree(nr));
        for (uint32_t other = 0; other < nr; other++)
            assert_string_not_equal(abi_name(nr), abi_name(other));
    }
    assert_string_equal(abi_version(), "1.23");
    assert_string_equal(abi_short_name(0x82), "DBG_TRAP_DEPRECATED");
    assert_string_equal(abi_name(0x9f), "UNKNOWN_0x9f");
    assert_string_equal(abi_short_name(0x9f), "UNKNOWN_0x9f");
}

static void check_rule(const struct plan *plan, const struct plan_array *rule, uint32_t size)
{
    assert_true(rule->pointer_offset % 8 == 0 && rule->pointer_offset + 8U <= size);
    assert_true(rule->count_offset % 4 == 0 && rule->count_offset + 4U <= size);
    assert_true(rule->stride || rule->stride_offset + 4U <= size);
    assert_true(64 * rule->stride <=
                (rule->direction == PLAN_ARRAY_BOTH ? PLAN_MAX_ENTRY_BYTES : PLAN_MAX_ARRAY_BYTES));
    unsigned matches = 0;
    unsigned both = 0;
    for (const struct plan_array *other = plan->arrays; other < plan->arrays + plan->array_count; other++) {
        if (other->tag_offset == PLAN_NONE || other->tag == rule->tag) {
            matches++;
            both += other->direction == PLAN_ARRAY_BOTH;
        }
    }
    assert_true(matches <= PLAN_MAX_MATCHES && both <= 1);
}

static void plans_keep_to_the_limits_of_the_probes(void **state)
{
    (void)state;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        const struct plan *plan = abi_plan(nr);
        const uint32_t size = CMD_SIZE(abi_ioctl(nr)->cmd);
        assert_true(size <= PLAN_MAX_ARGS && plan->array_count <= PLAN_MAX_ARRAYS);
        assert_true(plan->gpu_offset == PLAN_NONE || plan->gpu_offset + 4U <= size);
        assert_true(abi_is_known(nr) || plan->flags == PLAN_SEND);
        for (size_t i = 0; i < plan->array_count; i++)
            check_rule(plan, &plan->arrays[i], size);
    }
    assert_int_equal(abi_plan(ABI_NR_GET_CLOCK_COUNTERS)->flags, PLAN_COPY_AT_EXIT);
    assert_int_equal(abi_plan(ABI_NR_FREE_MEMORY_OF_GPU)->flags, PLAN_SEND);
    assert_int_equal(abi_plan(ABI_NR_WAIT_EVENTS)->flags, PLAN_WAIT | PLAN_EXCEPTIONS | PLAN_COPY_AT_EXIT);
}

static void private_buffers_are_never_followed(void **state)
{
    (void)state;
    assert_int_equal(abi_plan(ABI_NR_GET_QUEUE_WAVE_STATE)->array_count, 0);
    assert_int_equal(abi_plan(ABI_NR_GET_DMABUF_INFO)->array_count, 0);
    assert_int_equal(abi_plan(ABI_NR_RLC_SPM)->array_count, 0);
    const struct plan *criu = abi_plan(ABI_NR_CRIU_OP);
    for (size_t i = 0; i < criu->array_count; i++)
        assert_int_not_equal(criu->arrays[i].pointer_offset, offsetof(struct kfd_ioctl_criu_args, priv_data));
}

static void a_calls_gpu_is_its_argument_or_its_handles(void **state)
{
    (void)state;
    const struct kfd_ioctl_alloc_memory_of_gpu_args alloc = {.gpu_id = 0x697d};
    const struct kfd_ioctl_free_memory_of_gpu_args release = {.handle = 0x66a400000002};
    const struct kfd_ioctl_get_dmabuf_info_args info = {.gpu_id = 0x697d};
    struct snapshot call = CALL(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, 0, alloc, alloc);
    assert_int_equal(abi_gpu_of(&call), 0x697d);
    call.in_size = 34;
    assert_int_equal(abi_gpu_of(&call), 0);
    call = CALL(AMDKFD_IOC_FREE_MEMORY_OF_GPU, 0, release, release);
    assert_int_equal(abi_gpu_of(&call), 0x66a4);
    call = CALL(AMDKFD_IOC_GET_DMABUF_INFO, 0, info, info);
    assert_int_equal(abi_gpu_of(&call), 0);
}

static void only_share_handles_are_zeroed_at_any_size_and_type(void **state)
{
    (void)state;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        const uint32_t start = nr == 0x80 ? 24 : nr == 0x81 ? 8 : 64;
        for (uint32_t size = 1; size <= 64; size++) {
            uint8_t *bytes = memset(mem_alloc(size, 1), 0xff, size);
            abi_redact(size << 16 | 'Z' << 8 | nr, bytes, size);
            for (uint32_t at = 0; at < size; at++)
                assert_int_equal(bytes[at], at >= start && at < start + 16 ? 0 : 0xff);
            free(bytes);
        }
    }
}

static void reads_stay_inside_the_struct(void **state)
{
    (void)state;
    const uint32_t in[3] = {1, 2, 3};
    const uint32_t out[3] = {4, 5, 6};
    const struct snapshot call = CALL(0, 0, in, out);
    uint32_t word = 0;
    uint64_t wide = 0;
    assert_true(abi_in32(&call, 8, &word) && word == 3);
    assert_true(abi_out32(&call, 0, &word) && word == 4);
    assert_true(abi_in64(&call, 4, &wide) && wide == 0x300000002);
    assert_false(abi_out64(&call, 8, &wide) || abi_in32(&call, 9, &word) ||
                 abi_in32(&call, UINT32_MAX - 1, &word));
    assert_int_equal(word, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_lie_where_the_compiler_puts_them),
        cmocka_unit_test(commands_are_the_headers),
        cmocka_unit_test(every_number_has_a_name_of_its_own),
        cmocka_unit_test(plans_keep_to_the_limits_of_the_probes),
        cmocka_unit_test(private_buffers_are_never_followed),
        cmocka_unit_test(a_calls_gpu_is_its_argument_or_its_handles),
        cmocka_unit_test(only_share_handles_are_zeroed_at_any_size_and_type),
        cmocka_unit_test(reads_stay_inside_the_struct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
