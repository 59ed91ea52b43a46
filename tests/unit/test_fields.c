/* The text of calls: those that real GPUs have answered, arrays, and the odd ones. */
#include "test_fields.h"

#include <errno.h>

#include "format/fields/fields.h"

static void check_on(const struct capture_info *source, struct snapshot call, enum fields_style style,
                     const char *expected)
{
    struct buf text = {0};
    fields_text(&text, &call, source, style);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

static void check(struct snapshot call, const char *expected)
{
    check_on(&(struct capture_info){0}, call, FIELDS_DECODED, expected);
}

static void real_allocation(void **state)
{
    (void)state;
    const struct alloc_args in = {0x7f8c80800000, 0x200000, 0xdead, 0x7f8c80800000, 0x697d, 0xd6000004};
    const struct alloc_args out = {0x7f8c80800000, 0x200000, 0x697d00000002, 0x18f5c4000, 0x697d, 0xd6000004};
    check(KFD_CALL(0x16, 0, in, out),
          "va_addr=0x7f8c80800000 size=2MiB gpu_id=0x697d "
          "flags=USERPTR|WRITABLE|EXECUTABLE|NO_SUBSTITUTE|COHERENT|"
          "UNCACHED handle=->0x697d00000002 mmap_offset=0x7f8c80800000->0x18f5c4000");
    check_on(NULL, KFD_CALL(0x16, 0, in, out), FIELDS_RAW,
             "va_addr=0x7f8c80800000 size=0x200000 gpu_id=0x697d flags=0xd6000004 handle=->0x697d00000002 "
             "mmap_offset=0x7f8c80800000->0x18f5c4000");
}

static void real_events(void **state)
{
    (void)state;
    const uint32_t memory_in[8] = {[3] = 8};
    const uint32_t memory_out[8] = {[3] = 8, [6] = 0x40000000};
    check(KFD_CALL(0x08, 0, memory_in, memory_out),
          "event_type=MEMORY auto_reset=0 node_id=0 event_page_offset=0 event_trigger_data=->0 "
          "event_id=->0x40000000 event_slot_index=->0");
    const uint32_t signal_in[8] = {[4] = 1};
    const uint32_t signal_out[8] = {0, 0x80000000, 3, 0, 1, 0, 3, 3};
    check(KFD_CALL(0x08, 0, signal_in, signal_out),
          "event_type=SIGNAL auto_reset=1 node_id=0 event_page_offset=0->0x8000000000000000(EVENTS) "
          "event_trigger_data=->3 event_id=->3 event_slot_index=->3");
}

static void ipc_flags_are_the_runtimes(void **state)
{
    (void)state;
    const uint32_t export[8] = {5, [7] = 0x20a1};
    check(
        KFD_CALL(0x81, 0, export, export),
        "handle=0x5 gpu_id=0 flags=NonPaged|PageSize2MB|NoSubstitute|CoarseGrain share_handle=-><redacted>");
    const uint32_t import[12] = {[11] = 0x80000072};
    check(KFD_CALL(0x80, 0, import, import),
          "va_addr=0 share_handle=<redacted> gpu_id=0 handle=->0 mmap_offset=->0 "
          "flags=->NonCached|PageSize1GB|HostAccess|0x80000000");
}

static void the_runtimes_longest_timeout_is_infinite(void **state)
{
    (void)state;
    const struct wait_args in = {.timeout = 0xfffffffe};
    const struct wait_args left = {.timeout = 2147479000};
    check(KFD_CALL(0x0c, 0, in, in),
          "events_ptr=0 num_events=0 wait_for_all=0 timeout=INFINITE wait_result=->COMPLETE events=[]");
    check(KFD_CALL(0x0c, -512, in, left),
          "events_ptr=0 num_events=0 wait_for_all=0 timeout=INFINITE->2147479000ms(~25days) events=[]");
    check_on(NULL, KFD_CALL(0x0c, 0, in, in), FIELDS_RAW,
             "events_ptr=0x0 num_events=0x0 wait_for_all=0x0 timeout=0xfffffffe wait_result=->0x0 events=[]");
}

static void real_svm_range(void **state)
{
    (void)state;
    const uint32_t set[] = {0x1000, 0x7f00, 0x2ab000,   0, 0,    6, 1,      0x66a4, 0,
                            0,      6,      0xffffffae, 5, 0x51, 2, 0x66a4, 7,      0xff};
    check(KFD_CALL(0x20, 0, set, set),
          "start_addr=0x7f0000001000 size=2732KiB op=SET_ATTR nattr=6 attrs=[PREFETCH_LOC=0x66a4 "
          "PREFERRED_LOC=SYSMEM "
          "CLR_FLAGS=COHERENT|HIVE_LOCAL|GPU_RO|GPU_READ_MOSTLY|EXT_COHERENT|0xffffff00 "
          "SET_FLAGS=HOST_ACCESS|GPU_EXEC|GPU_ALWAYS_MAPPED ACCESS=0x66a4 GRANULARITY=255]");
    const uint32_t in[] = {0x1000, 0, 0x1000, 0, 1, 3, 2, 0x66a4, 7, 0, 99, 5};
    const uint32_t out[] = {0x1000, 0, 0x1000, 0, 1, 3, 4, 0x66a4, 7, 9, 99, 5};
    check(KFD_CALL(0x20, 0, in, out), "start_addr=0x1000 size=4KiB op=GET_ATTR nattr=3 "
                                      "attrs=[ACCESS->NO_ACCESS=0x66a4 GRANULARITY=0(4KiB)->9(2MiB) 99=0x5]");
}

static void real_queue_of_an_older_runtime(void **state)
{
    (void)state;
    const uint32_t in[22] = {[8] = 0x100000, 0x66a4, 2, 100, 7};
    const uint32_t out[22] = {[6] = 8, 0xd9a90000, 0x100000, 0x66a4, 2, 100, 7, 1};
    struct gpu gpus[] = {{0x697d, "gfx90a", "0000:c2:00.0", false, 0, 0},
                         {0x66a4, "gfx942", "0000:85:00.0", false, 0, 0}};
    check_on(
        &(struct capture_info){.gpus = gpus, .gpu_count = 2}, KFD_CALL(0x02, 0, in, out), FIELDS_DECODED,
        "ring_base_address=0 write_pointer_address=0 read_pointer_address=0 ring_size=1MiB "
        "gpu_id=0x66a4(gfx942,0000:85:00.0) queue_type=COMPUTE_AQL queue_percentage=100 queue_priority=7 "
        "eop_buffer_address=0 eop_buffer_size=0 ctx_save_restore_address=0 ctx_save_restore_size=0 "
        "ctl_stack_size=0 doorbell_offset=->0xd9a9000000000008(DOORBELL,gpu=0x66a4) queue_id=->1 "
        "<struct of 88 bytes, not 96>");
}

static void values_are_readable_and_exact(void **state)
{
    (void)state;
    const uint32_t update[] = {0, 0, 1, 4097, 0x264, 0};
    check(
        KFD_CALL(0x07, 0, update, update),
        "ring_base_address=0 queue_id=1 ring_size=4097B queue_percentage=0x264(100%,xcc=2) queue_priority=0");
    const uint64_t available[] = {17163096064, 0x100000000};
    check(KFD_CALL(0x23, 0, available, available), "gpu_id=0 pad=0x1 available=->16760836KiB(~16.0GiB)");
    const int32_t asks = -1;
    const int32_t answer = 1;
    check(KFD_CALL(0x21, 0, asks, answer), "xnack_enabled=-1->1");
    const uint32_t export[] = {2, 0x697d, 02000002, 7};
    check(KFD_CALL(0x24, 0, export, export), "handle=0x697d00000002 flags=O_RDWR|O_CLOEXEC dmabuf_fd=->7");
}

static void a_failed_call_has_only_the_outputs_that_it_wrote(void **state)
{
    (void)state;
    const struct alloc_args in = {0x1000, 16ULL << 30, 0xdead, 0, 0x697d, 0x80000101};
    check(KFD_CALL(0x16, -ENOMEM, in, in),
          "va_addr=0x1000 size=16GiB gpu_id=0x697d flags=VRAM|WRITABLE|0x100 mmap_offset=0");
    const struct wait_args wait_in = {0, 0, 0, 5000, 0};
    const struct wait_args wait_out = {0, 0, 0, 1234, 2};
    check(KFD_CALL(0x0c, -512, wait_in, wait_out),
          "events_ptr=0 num_events=0 wait_for_all=0 timeout=5000ms->1234ms wait_result=->FAIL events=[]");
    check_on(NULL, KFD_CALL(0x0c, -512, wait_in, wait_out), FIELDS_BRIEF,
             "events_ptr=0 num_events=0 wait_for_all=0 timeout=5000ms->1234ms events=[]");
}

static void a_wait_shows_ages_and_exceptions(void **state)
{
    (void)state;
    const struct wait_args args = {0x5000, 900, 0, UINT32_MAX, 0};
    const struct event_data in[] = {{.words = {3}, .id = 1}, {.id = 0x40000000}, {.id = 0x40000001}};
    const struct event_data out[] = {{.words = {4}, .id = 1},
                                     {.id = 0x40000000},
                                     {.words = {1, 1, 1, 0x66a4}, .id = 0x40000001},
                                     {.id = 2}};
    const struct event_data tail = {.words = {1, 0, 0, 1, 0x100, 0x7e00, 0x697d, 0}, .id = 0x40000002};
    struct snapshot call = KFD_CALL(0x0c, 0, args, args);
    struct buf chunks = {0};
    add_events(&call, &chunks, CHUNK_IN, 0, 3, 900, in);
    add_events(&call, &chunks, CHUNK_UNSEARCHED, 0, 4, 900, out);
    add_events(&call, &chunks, 0, 800, 1, 900, &tail);
#define HARDWARE                                                                                             \
    "{event_id=0x40000001 hw_exception_data=->{reset_type=PER_ENGINE_RESET reset_cause=ECC memory_lost=1 "   \
    "gpu_id=0x66a4}}"
#define MEMORY                                                                                               \
    "#800:{event_id=0x40000002 memory_exception_data=->{failure={NotPresent=1 ReadOnly=0 NoExecute=0 "       \
    "imprecise=1} va=0x7e0000000100 gpu_id=0x697d ErrorType=NO_RAS}}"
    check(call, "events_ptr=0x5000 num_events=900 wait_for_all=0 timeout=INFINITE wait_result=->COMPLETE "
                "events=[{event_id=1 last_event_age=3->4} {event_id=0x40000000} " HARDWARE
                " {event_id=2} " MEMORY " <895 not captured> <not all searched for exceptions>]");
    check_on(NULL, call, FIELDS_BRIEF,
             "num_events=900 wait_for_all=0 timeout=INFINITE wait_result=->COMPLETE events=[{event_id=1 "
             "last_event_age=3->4} {event_id=0x40000000} " HARDWARE " " MEMORY
             " <896 more> <not all searched for exceptions>]");

    struct abi_pairs wait;
    struct abi_event event;
    struct abi_exception exception;
    abi_pairs_open(&wait, &call, ABI_WAIT_EVENTS_events_ptr);
    assert_true(abi_wait_next_event(&wait, &event));
    assert_true(event.id == 1 && event.age == 3);
    assert_true(abi_wait_next_event(&wait, &event));
    assert_true(event.id == 0x40000000 && !event.age);
    struct abi_array returned;
    abi_exceptions_open(&returned, &call);
    assert_true(abi_exceptions_next(&returned, &exception));
    assert_true(!exception.is_memory && exception.gpu_id == 0x66a4);
    assert_string_equal(exception.cause, "GPU reset after an ECC error");
    assert_true(abi_exceptions_next(&returned, &exception));
    assert_true(exception.is_memory && exception.gpu_id == 0x697d && exception.va == 0x7e0000000100);
    assert_string_equal(exception.cause, "page not present");
    assert_false(abi_exceptions_next(&returned, &exception));

    /* The driver writes nothing to the events of a wait that timed out, so whatever is there is stale. */
    const struct wait_args timed_out = {0x5000, 900, 0, 0, 1};
    call.out = (const uint8_t *)&timed_out;
    abi_exceptions_open(&returned, &call);
    assert_false(abi_exceptions_next(&returned, &exception));
    buf_free(&chunks);
}

static void lists_of_devices(void **state)
{
    (void)state;
    struct gpu gpus[] = {{1, "gfx\x1b[2J", "pci \"1\"", false, 0, 0}};
    const struct capture_info source = {.gpus = gpus, .gpu_count = 1};
    const uint32_t ids[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    struct map_args in = {0x100000002, 0x5000, 2, 0};
    struct map_args out = {0x100000002, 0x5000, 2, 2};
    struct snapshot call = KFD_CALL(0x18, 0, in, out);
    struct buf chunks = {0};
    add_chunk(&call, &chunks, (struct array_chunk){8, CHUNK_IN, 4, 0, 2, 8, 0}, ids);
    check_on(&source, call, FIELDS_BRIEF,
             "handle=0x100000002 n_devices=2 n_success=0->2 device_ids=[0x1(gfx??2J,pci??1?),0x2]");

    in.n_devices = out.n_devices = UINT32_MAX;
    chunks.size = 0;
    add_chunk(&call, &chunks, (struct array_chunk){8, CHUNK_IN, 4, 0, UINT32_MAX, sizeof(ids), 0}, ids);
    check_on(&source, call, FIELDS_BRIEF,
             "handle=0x100000002 n_devices=4294967295 n_success=0->2 "
             "device_ids=[0x1,0x2,0x3,0x4,0x5,0x6,0x7,0x8 <4294967287 more>]");

    in.n_devices = out.n_devices = 3;
    chunks.size = 0;
    add_chunk(&call, &chunks, (struct array_chunk){8, CHUNK_IN | CHUNK_UNREADABLE, 4, 0, 3, 0, 0}, NULL);
    check(
        call,
        "handle=0x100000002 device_ids_array_ptr=0x5000 n_devices=3 n_success=0->2 device_ids=<unreadable>");

    call.flags = SNAPSHOT_PENDING;
    call.out_size = call.chunks_size = 0;
    check(call, "handle=0x100000002 device_ids_array_ptr=0x5000 n_devices=3 n_success=0 device_ids=[<3 not "
                "captured>]");
    buf_free(&chunks);
}

static void apertures_are_outputs(void **state)
{
    (void)state;
    uint64_t garbage[50];
    memset(garbage, 0xee, sizeof(garbage));
    const uint64_t out[50] = {1, 2, 3, 4, 5, 6, 0x697d, 0xbad, [49] = 1};
    check(CALL(0x81904b06, 0, garbage, out), "num_of_nodes=->1 process_apertures=->[{lds_base=0x1 "
                                             "lds_limit=0x2 scratch_base=0x3 scratch_limit=0x4 "
                                             "gpuvm_base=0x5 gpuvm_limit=0x6 gpu_id=0x697d}]");
    const uint64_t asks[] = {0x5000, 0};
    const uint64_t answer[] = {0x5000, 2};
    check(KFD_CALL(0x14, 0, asks, answer), "kfd_process_device_apertures_ptr=0x5000 num_of_nodes=0->2");
}

static void unions_follow_their_tag(void **state)
{
    (void)state;
    const uint32_t suspend[] = {42, 6, 0x2, 0x1, 0x5000, 0, 2, 10};
    const uint32_t queues_in[] = {1, 7};
    const uint32_t queues_out[] = {1, 0x80000007};
    struct snapshot call = KFD_CALL(0x26, 1, suspend, suspend);
    struct buf chunks = {0};
    add_chunk(&call, &chunks, (struct array_chunk){16, CHUNK_IN, 4, 0, 2, 8, 0}, queues_in);
    add_chunk(&call, &chunks, (struct array_chunk){16, 0, 4, 0, 2, 8, 0}, queues_out);
    check(call,
          "pid=42 op=SUSPEND_QUEUES suspend_queues={exception_mask=QUEUE_WAVE_TRAP|DEVICE_MEMORY_VIOLATION "
          "queue_array_ptr=0x5000 num_queues=2 grace_period=10 queue_ids=[1,7->7|INVALID]}");
    buf_free(&chunks);
    const uint32_t disable[8] = {42, 1, 0xbad};
    check(KFD_CALL(0x26, 0, disable, disable), "pid=42 op=DISABLE");
    const uint32_t unknown[] = {77, 1, 2, 3};
    check(KFD_CALL(0x28, -EINVAL, unknown, unknown), "op=77 bytes=010000000200000003000000");
}

static void odd_commands(void **state)
{
    (void)state;
    const uint32_t longer[] = {5, 0, 0x11223344};
    check(KFD_CALL(0x09, 0, longer, longer), "event_id=5 extra=44332211 <struct of 12 bytes, not 8>");
    const uint8_t half[] = {1, 2};
    check(KFD_CALL(0x09, 0, half, half), "event_id=513 <struct of 2 bytes, not 8>");
    const uint32_t version[] = {1, 17};
    check(CALL(0x80085a01, 0, version, version), "major_version=->1 minor_version=->17 <type 0x5a, not 'K'>");
    const uint32_t changed[] = {2, 17};
    check(KFD_CALL(0x9f, 0, version, changed),
          "direction=READ|WRITE size=8 bytes=0100000011000000->0200000011000000");
    check((struct snapshot){.cmd = 0x4b9f, .ret = -ENOTTY}, "direction=NONE size=0");
    check((struct snapshot){.cmd = 0x4b27}, "");
    const uint8_t debug[40] = {1};
    check_on(NULL, KFD_CALL(0x82, -ENOTTY, debug, debug), FIELDS_BRIEF,
             "direction=READ|WRITE size=40 bytes=01000000000000000000000000000000...");
    const uint32_t svm[] = {0x1000, 0, 0x1000, 0, 0, 100, 7, 255};
    check(CALL(0xc3384b20, 0, svm, svm),
          "start_addr=0x1000 size=4KiB op=SET_ATTR nattr=100 "
          "attrs=[GRANULARITY=255 <99 not captured>] <last 792 bytes not captured>");
}

static void what_is_unreadable_is_never_shown_as_zeros(void **state)
{
    (void)state;
    const uint64_t clocks[] = {1, 2, 3, 1000000000, 0x697d};
    struct snapshot call = KFD_CALL(0x05, 0, clocks, clocks);
    call.flags = SNAPSHOT_IN_UNREADABLE;
    call.in_size = 0;
    check(call, "gpu_id=0x697d gpu_clock_counter=->1 cpu_clock_counter=->2 system_clock_counter=->3 "
                "system_clock_freq=->1000000000 <struct at 0x7ffc0000 unreadable at entry>");
    call.flags |= SNAPSHOT_OUT_UNREADABLE;
    call.out_size = 0;
    check(call, "<struct at 0x7ffc0000 unreadable>");
    call.flags = SNAPSHOT_OUT_UNREADABLE;
    call.in_size = sizeof(clocks);
    check(call, "gpu_id=0x697d <struct at 0x7ffc0000 unreadable at exit>");
}

static void share_handles_stay_secret(void **state)
{
    (void)state;
    const uint32_t in[8] = {2, 0x697d, [6] = 0x697d};
    const uint32_t out[8] = {2, 0x697d, 11, 12, 13, 14, 0x697d};
    check(KFD_CALL(0x81, 0, in, out),
          "handle=0x697d00000002 gpu_id=0x697d flags=0 share_handle=-><redacted>");
}

static void mmap_offsets(void **state)
{
    (void)state;
    struct buf text = {0};
    fields_mmap_offset_text(&text, 0x1a5f400000000000, NULL);
    assert_string_equal(buf_text(&text), "0x1a5f400000000000(MMIO,gpu=0x697d)");
    assert_string_equal(fields_mmap_type(UINT64_C(1) << 62), "RESERVED_MEM");
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_allocation),
        cmocka_unit_test(real_events),
        cmocka_unit_test(ipc_flags_are_the_runtimes),
        cmocka_unit_test(the_runtimes_longest_timeout_is_infinite),
        cmocka_unit_test(real_svm_range),
        cmocka_unit_test(real_queue_of_an_older_runtime),
        cmocka_unit_test(values_are_readable_and_exact),
        cmocka_unit_test(a_failed_call_has_only_the_outputs_that_it_wrote),
        cmocka_unit_test(a_wait_shows_ages_and_exceptions),
        cmocka_unit_test(lists_of_devices),
        cmocka_unit_test(apertures_are_outputs),
        cmocka_unit_test(unions_follow_their_tag),
        cmocka_unit_test(odd_commands),
        cmocka_unit_test(what_is_unreadable_is_never_shown_as_zeros),
        cmocka_unit_test(share_handles_stay_secret),
        cmocka_unit_test(mmap_offsets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
