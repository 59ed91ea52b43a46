/* --why: from the probes' messages to records, and from records to the report. */
#include "stream.h"

#include <errno.h>
#include <stdio.h>

#include "capture/why/checked_functions.h"
#include "capture/why/debug_lines.h"
#include "capture/why/open_calls.h"
#include "format/report/summary_text.h"

enum {
    MAP = ABI_NR_MAP_MEMORY_TO_GPU,
};

/* A stack is a string with a letter for each frame. */
static const char *name_at(const void *self, uint64_t address)
{
    (void)self;
    static const char *const names[128] = {
        ['b'] = "bpf_prog_1_on_switch",
        ['s'] = "__schedule",
        ['t'] = "schedule_timeout",
        ['m'] = "__mutex_lock.constprop.0",
        ['r'] = "rwsem_down_read_slowpath",
        ['f'] = "dma_fence_default_wait",
        ['w'] = "wait_for_completion",
        ['c'] = "clear_page_erms",
        ['?'] = "0xffffffffc0001234",
        ['H'] = "kfd_ioctl_map_memory_to_gpu [amdgpu]",
        ['Q'] = "create_queue_cpsch [amdgpu]",
        ['p'] = "rpm_resume",
        ['S'] = "amdgpu_sync_wait",
    };
    static char numbered[32];
    snprintf(numbered, sizeof(numbered), "function%u", (unsigned)address);
    return address >> 8 < COUNT_OF(names) ? names[address >> 8] : numbered;
}

static const struct function_lookup lookup = {name_at, NULL};

static struct wire_site site_message(const char *stack, uint32_t wait, uint64_t blocked_ns)
{
    struct wire_site message = {.header.time_ns = 100 * SECOND,
                                .wait = wait,
                                .blocked_ns = blocked_ns,
                                .holder_tid = 9,
                                .holder = "other"};
    for (size_t i = 0; stack[i]; i++)
        message.frames[i] = (uint64_t)stack[i] << 8 | 0x10;
    return message;
}

static void a_wait_is_named_by_its_stack_and_only_then_by_the_last_lock(void **state)
{
    (void)state;
    static const struct {
        const char *stack;
        enum wire_lock lock;
        enum site_kind kind;
        const char *function;
        uint32_t holder;
    } cases[] = {
        {"bsmH", WIRE_PROCESS_MUTEX, SITE_PROCESS_MUTEX, "__mutex_lock", 9},
        {"bsmH", WIRE_OTHER_LOCK, SITE_MUTEX, "__mutex_lock", 9},
        {"bsmQH", WIRE_OTHER_LOCK, SITE_QUEUE_LOCK, "__mutex_lock", 9},
        {"bsrH", WIRE_MMAP_LOCK, SITE_MMAP_LOCK, "rwsem_down_read_slowpath", 9},
        {"bsrH", WIRE_PROCESS_MUTEX, SITE_READ_WRITE_LOCK, "rwsem_down_read_slowpath", 9},
        {"bstfSH", WIRE_PROCESS_MUTEX, SITE_FENCE, "dma_fence_default_wait", 0},
        {"?stwSmH", WIRE_MMAP_LOCK, SITE_OTHER_WAIT, "wait_for_completion", 0},
        {"bstfSpH", WIRE_OTHER_LOCK, SITE_POWER, "dma_fence_default_wait", 0},
        {"", WIRE_MMAP_LOCK, SITE_OTHER_WAIT, "", 0},
    };
    struct kernel_sites *sites = kernel_sites_new(lookup);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct wire_site message = site_message(cases[i].stack, 1, 0);
        message.lock = (uint16_t)cases[i].lock;
        const struct call_site site = kernel_site_of(sites, &message);
        assert_int_equal(site.kind, cases[i].kind);
        assert_string_equal(site.function, cases[i].function);
        assert_int_equal(site.holder.pid, cases[i].holder);
    }
    const struct wire_site sample = site_message("?H", 0, 0);
    assert_string_equal(kernel_site_of(sites, &sample).function, "");
    kernel_sites_free(sites);
}

static void pass_on(void *stream, const struct record *record)
{
    tracker_add(&((struct stream *)stream)->tracker, record, VISIBILITY_SHOWN);
}

static void add_site(struct open_calls *calls, const char *stack, uint32_t wait, uint64_t blocked_ns)
{
    const struct wire_site message = site_message(stack, wait, blocked_ns);
    open_calls_add_site(calls, &message);
}

/* Frees the calls. */
static void finish(struct stream *stream, struct open_calls *calls, struct wire_inside inside,
                   struct made_call call)
{
    inside.header.tid = stream->tid;
    inside.header.time_ns = stream->now_ns;
    inside.error = (uint32_t)-call.ret;
    open_calls_finish(calls, &inside, &stream->source, (struct consumer){pass_on, stream});
    stream_call(stream, call, inside.header.duration_ns);
    open_calls_free(calls);
}

static struct wire_inside slow(uint32_t waits, uint64_t runnable_ns, uint64_t blocked_ns)
{
    return (struct wire_inside){
        .header.duration_ns = 10 * SECOND,
        .found = {.runnable_ns = runnable_ns, .blocked_ns = blocked_ns, .waits = waits},
        .is_slow = true};
}

static void each_wait_gets_its_own_time_and_samples_share_the_rest(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    struct open_calls *calls = open_calls_new(lookup);
    struct wire_site earlier = site_message("bsrH", 1, 0);
    earlier.header.time_ns--;
    open_calls_add_site(calls, &earlier);
    add_site(calls, "bstfSH", 1, 0);
    add_site(calls, "cH", 0, 0);
    add_site(calls, "bsmH", 2, 4 * SECOND);
    add_site(calls, "cH", 0, 0);
    add_site(calls, "SH", 0, 0);
    add_site(calls, "bstfSH", 3, 4500 * MILLISECOND);
    finish(stream, calls, slow(3, SECOND, 6 * SECOND), (struct made_call){.nr = MAP});
    const struct report *report = stream_report(stream, 10 * SECOND);
    summary_text(&stream->out, report->groups[0], SECTION_DETAILS, &(struct style){.all = true});
    assert_says(buf_text(&stream->out),
                "      3.00 s on CPU, 1.00 s runnable, 6.00 s blocked\n"
                "         5.50 s  blocked on a fence in amdgpu_sync_wait\n"
                "         2.00 s  on CPU in clear_page_erms, under kfd_ioctl_map_memory_to_gpu\n"
                "         1.00 s  on CPU in amdgpu_sync_wait\n"
                "         500 ms  blocked on a mutex in kfd_ioctl_map_memory_to_gpu, held by other (9)\n\n");
    assert_says(report->findings.items->evidence.data,
                "For 5.50 s it was blocked on a fence in amdgpu_sync_wait.");
    stream_free(stream);
}

static void the_time_around_a_lost_wait_goes_to_no_site(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    struct open_calls *calls = open_calls_new(lookup);
    add_site(calls, "bsmH", 1, 0);
    add_site(calls, "bstfSH", 3, 7 * SECOND);
    finish(stream, calls, slow(3, 0, 9 * SECOND), (struct made_call){.nr = MAP});
    const struct report *report = stream_report(stream, 10 * SECOND);
    const struct slow_stats *stats = report->groups[0]->slow.items;
    assert_int_equal(stats->sites[0].total_ns, 2 * SECOND);
    summary_text(&stream->out, report->groups[0], SECTION_DETAILS, &(struct style){0});
    assert_says(buf_text(&stream->out), "7.00 s  blocked elsewhere");
    /* The fence is not the cause, so it gets no advice. */
    assert_lacks(report->findings.items->next_step.data, "waited for the GPU");
    stream_free(stream);
}

static void a_thread_that_waits_for_a_cpu_blames_no_function(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    struct open_calls *calls = open_calls_new(lookup);
    add_site(calls, "cH", 0, 0);
    finish(stream, calls, slow(0, 9 * SECOND, 0), (struct made_call){.nr = MAP});
    stream_expect(stream, "warning slow_call 100;", "0 ns blocked. The thread mostly waited for a CPU.");
}

static struct wire_step step(const char *function, uint16_t error)
{
    uint16_t number = 0;
    while (strcmp(checked_function_name(number), function) != 0)
        assert_true(checked_function_name(++number)[0]);
    return (struct wire_step){number, error};
}

static void a_function_with_another_errno_is_not_blamed(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    const struct wire_found found = {.step_count = 3,
                                     .steps = {step("amdgpu_vm_verify_parameters", EINVAL),
                                               step("amdgpu_vm_bo_map", ENOMEM),
                                               step("kfd_ioctl_map_memory_to_gpu", EINVAL)}};
    finish(stream, open_calls_new(lookup), (struct wire_inside){.found = found},
           (struct made_call){.nr = MAP, .ret = -EINVAL});
    stream_expect(stream, "warning failed_call 100;", "The error came from kfd_ioctl_map_memory_to_gpu.");
}

static void each_bad_buffer_of_a_queue_is_a_cause_of_its_own(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    struct made_call call = call_queue(0, 1);
    call.ret = -EINVAL;
    put64(call.in, ABI_CREATE_QUEUE_ring_base_address, 0x1000);
    put64(call.in, ABI_CREATE_QUEUE_read_pointer_address, 0x2000);
    put64(call.in, ABI_CREATE_QUEUE_write_pointer_address, 0x2000);
    for (uint64_t address = 0x1000; address <= 0x2000; address += 0x1000) {
        const struct wire_found found = {.buffer_address = address,
                                         .buffer_size = 4096,
                                         .has_buffer = true,
                                         .step_count = 1,
                                         .steps = {step(QUEUE_BUFFER_CHECK, EINVAL)}};
        finish(stream, open_calls_new(lookup), (struct wire_inside){.header.duration_ns = 10, .found = found},
               call);
    }
    summary_text(&stream->out, stream_report(stream, SECOND)->groups[0], SECTION_PROBLEMS,
                 &(struct style){0});
    assert_says(buf_text(&stream->out), "ring_base_address (0x1000) is not the start of a mapping");
    assert_says(buf_text(&stream->out), "A buffer of the queue (0x2000) is not");
    stream_free(stream);
}

static void calls_that_a_filter_drops_do_not_crowd_out_the_next(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    for (int i = 0; i < 1000; i++)
        stream_send(stream, (struct record){.type = RECORD_CALL_TIME, .duration_ns = 10});
    finish(stream, open_calls_new(lookup), slow(0, 0, 0), (struct made_call){.nr = MAP});
    assert_int_equal(stream_report(stream, 20 * SECOND)->groups[0]->slow.count, 1);
    stream_free(stream);
}

static void only_debug_lines_on_failed_ioctls_are_chosen(void **state)
{
    (void)state;
    struct debug_line line;
    assert_true(debug_line_parse("a/b.c:12 [amdgpu]pqm_update_mqd =pt \"No queue %d\\n\"", &line));
    assert_string_equal(line.function, "pqm_update_mqd");
    assert_int_equal(line.number, 12);
    assert_true(line.is_on);
    assert_true(debug_line_parse("a/b.c:7 [amdgpu]kfd_ioctl_svm =_ \"it Failed\"", &line));
    assert_false(line.is_on);
    assert_false(debug_line_parse("a/b.c:7 [amdgpu]kfd_ioctl_svm =_ \"start %d\"", &line));
    assert_false(debug_line_parse("a/b.c:7 [amdgpu]svm_range_restore_work =_ \"failed\"", &line));
    assert_false(debug_line_parse("a/b.c:7 [radeon]kfd_ioctl_svm =_ \"failed\"", &line));
    assert_false(
        debug_line_parse("a/b.c:7 [amdgpu]kfd_ioctl_set_cu_mask =_ \"CU mask cannot be greater\"", &line));
    assert_false(debug_line_parse("", &line));
}

static void a_failed_lookup_is_not_always_a_wrong_gpu(void **state)
{
    (void)state;
    const struct wire_step lookup_step = step("kfd_process_device_data_by_id", WIRE_NULL);
    struct stream *stream = stream_new(BY_PROCESS, 100);
    finish(stream, open_calls_new(lookup),
           (struct wire_inside){.found = {.step_count = 1, .steps = {lookup_step}}},
           (struct made_call){.nr = ABI_NR_GET_CLOCK_COUNTERS, .ret = -EFAULT});
    assert_null(stream_report(stream, SECOND)->findings.items->call->notes);
    const struct wire_found found = {.step_count = 2,
                                     .steps = {lookup_step, step("kfd_ioctl_free_memory_of_gpu", EINVAL)}};
    finish(stream, open_calls_new(lookup), (struct wire_inside){.found = found},
           (struct made_call){.nr = ABI_NR_FREE_MEMORY_OF_GPU, .ret = -EINVAL});
    assert_lacks(stream_report(stream, 2 * SECOND)->findings.items->evidence.data, "no GPU with that id");
    stream_free(stream);
}

static void many_samples_leave_room_for_waits_whose_holders_may_differ(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    struct open_calls *calls = open_calls_new(lookup);
    struct wire_site sample = site_message("cH", 0, 0);
    for (sample.frames[0] = 1 << 16; sample.frames[0] < (1 << 16) + 300; sample.frames[0]++)
        open_calls_add_site(calls, &sample);
    add_site(calls, "bsmH", 1, 0);
    add_site(calls, "bsmH", 2, SECOND);
    finish(stream, calls, slow(2, 0, 9 * SECOND), (struct made_call){.nr = MAP});
    stream_expect(
        stream, "warning slow_call 100;",
        "For 9.00 s it was blocked on a mutex in kfd_ioctl_map_memory_to_gpu, first held by other (9).");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_is_named_by_its_stack_and_only_then_by_the_last_lock),
        cmocka_unit_test(each_wait_gets_its_own_time_and_samples_share_the_rest),
        cmocka_unit_test(the_time_around_a_lost_wait_goes_to_no_site),
        cmocka_unit_test(a_thread_that_waits_for_a_cpu_blames_no_function),
        cmocka_unit_test(a_function_with_another_errno_is_not_blamed),
        cmocka_unit_test(each_bad_buffer_of_a_queue_is_a_cause_of_its_own),
        cmocka_unit_test(calls_that_a_filter_drops_do_not_crowd_out_the_next),
        cmocka_unit_test(only_debug_lines_on_failed_ioctls_are_chosen),
        cmocka_unit_test(a_failed_lookup_is_not_always_a_wrong_gpu),
        cmocka_unit_test(many_samples_leave_room_for_waits_whose_holders_may_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
