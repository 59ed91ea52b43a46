/* The driver's messages: which lines are taken, which call gets them, and what is found from them. */
#include "stream.h"

#include <errno.h>

#include "outcome.h"

#include "capture/reasons/log_lines.h"
#include "format/report/driver_log_writers.h"

#define TIMEOUT "amdgpu 0000:c2:00.0: amdgpu: ring sdma0 timeout, signaled seq=5, emitted seq=7"
#define DOORBELLS "[drm:kfd_alloc_process_doorbells [amdgpu]] *ERROR* Failed to allocate process doorbells"

/* Returns the message's text, or "dropped". */
static const char *parsed(struct buf *out, const char *text, uint16_t level, uint64_t call_ns)
{
    struct wire_log line = {.call_ns = call_ns, .level = level, .size = (uint32_t)strlen(text)};
    memset(line.text, 'x', sizeof(line.text));
    memcpy(line.text, text, MIN(line.size, sizeof(line.text)));
    struct driver_message message;
    return log_line_parse(&line, &message, out) ? message.text : "dropped";
}

static void only_this_drivers_lines_are_taken(void **state)
{
    (void)state;
    struct buf out = {0};
    assert_string_equal(parsed(&out, TIMEOUT, LEVEL_ERROR, 0), TIMEOUT);
    assert_string_equal(parsed(&out, DOORBELLS, LEVEL_UNKNOWN, 0), DOORBELLS);
    assert_string_equal(parsed(&out, "[drm:intel_pipe [i915]] *ERROR* underrun", LEVEL_UNKNOWN, 0),
                        "dropped");
    assert_string_equal(parsed(&out, "WARNING: CPU: 0 at fs/x.c:1 f+0x1/0x2 [ext4]", LEVEL_WARNING, 7),
                        "dropped");
    assert_string_equal(parsed(&out, "[drm:amdgpu_ih_process [amdgpu]] rptr 1", LEVEL_UNKNOWN, 7), "dropped");
    assert_string_equal(parsed(&out, "amdgpu_top[12]: segfault at 0 ip 0", LEVEL_WARNING, 0), "dropped");
    assert_string_equal(parsed(&out, "amdgpu-arch invoked oom-killer: order=0", LEVEL_WARNING, 0), "dropped");
    assert_string_equal(parsed(&out, "[TTM] Buffer eviction failed", LEVEL_ERROR, 0), "dropped");
    assert_string_equal(parsed(&out, "[TTM] Buffer eviction failed", LEVEL_ERROR, 7),
                        "[TTM] Buffer eviction failed");
    buf_free(&out);
}

static void no_kernel_address_is_kept(void **state)
{
    (void)state;
    struct buf out = {0};
    assert_string_equal(parsed(&out, "amdgpu: bo ffff8881034a2c00,\t0xFF11000104A2C000\n", LEVEL_ERROR, 0),
                        "amdgpu: bo <address>, 0x<address>");
    const char *harmless = "amdgpu: va 0x00007fff00000000 mask 0xffffffff ret 0xfffffffffffffff4";
    assert_string_equal(parsed(&out, harmless, LEVEL_ERROR, 0), harmless);
    struct buf cut = {0};
    buf_str(&cut, "amdgpu:");
    buf_repeat(&cut, "-", WIRE_LOG_TEXT - cut.size - 12);
    buf_str(&cut, "ffff8881034a2c00");
    assert_says(parsed(&out, buf_text(&cut), LEVEL_ERROR, 0), "-<address>...");
    buf_free(&cut);
    buf_free(&out);
}

static void log_in_call(struct stream *stream, const char *text)
{
    stream_send(stream,
                (struct record){.type = RECORD_MESSAGE,
                                .message = {text, stream->now_ns, LEVEL_ERROR, IN_PROCESS, {100, "app"}}});
}

static void log_outside(struct stream *stream, const char *text, uint8_t level, enum log_context context)
{
    stream_send(stream,
                (struct record){.type = RECORD_MESSAGE, .message = {text, 0, level, context, {9, "worker"}}});
}

static void a_known_message_replaces_the_possible_causes(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_in_call(stream, DOORBELLS);
    stream_result(stream, ABI_NR_CREATE_QUEUE, -ENOMEM, 10);
    const struct finding *finding = stream_report(stream, SECOND)->findings.items;
    assert_says(finding->evidence.data, "doorbells ran out");
    assert_says(finding->evidence.data, "The driver logged \"" DOORBELLS "\".");
    assert_lacks(finding->evidence.data, "1,024");
    assert_int_equal(stream->report->log_count, 0);
    stream_free(stream);
}

static void calls_with_different_messages_are_different_causes(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    const char *const texts[] = {"amdgpu: bad size 0x1f", "amdgpu: bad size 0x2000", "amdgpu: bad pointer",
                                 NULL};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i])
            log_in_call(stream, texts[i]);
        stream_result(stream, ABI_NR_DESTROY_QUEUE, -EINVAL, 10);
    }
    const struct failure *failure = stream_report(stream, SECOND)->groups[0]->failures.items;
    assert_int_equal(failure->cause_count, 3);
    assert_int_equal(failure->causes[0].count, 2);
    assert_null(failure->causes[2].example->notes);
    stream_free(stream);
}

static void another_threads_call_does_not_get_the_message(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_in_call(stream, DOORBELLS);
    stream->tid++;
    stream_result(stream, ABI_NR_CREATE_QUEUE, -ENOMEM, 10);
    assert_null(stream_report(stream, SECOND)->findings.items->call->notes);
    /* Its own call never comes, so it becomes an event of the run. */
    assert_string_equal(stream_report(stream, 2 * SECOND)->logs->items->message.text, DOORBELLS);
    stream_free(stream);
}

static void a_stuck_call_has_its_messages_for_as_long_as_it_is_in_progress(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    const struct made_call call = {.nr = ABI_NR_CREATE_QUEUE};
    const uint64_t start_ns = stream->now_ns;
    log_in_call(stream, "amdgpu: waiting");
    for (uint64_t second = 1; second <= 6; second++) {
        struct record pending = call_record(&call, stream->process);
        pending.type = RECORD_PENDING;
        pending.duration_ns = second * SECOND;
        stream->now_ns = start_ns;
        stream_send(stream, pending);
        assert_int_equal(stream_report(stream, second * SECOND)->log_count, 0);
    }
    assert_says(stream->report->findings.items->evidence.data, "The driver logged \"amdgpu: waiting\".");
    stream_free(stream);
}

static void a_ring_timeout_is_found_even_after_a_flood(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    struct buf text = {0};
    for (size_t i = 0; i < LOG_MAX_MESSAGES + 5; i++) {
        buf_char(&text, 'z');
        log_outside(stream, buf_text(&text), LEVEL_ERROR, IN_PROCESS);
    }
    log_outside(stream, TIMEOUT, LEVEL_ERROR, IN_KERNEL_THREAD);
    const struct report *report = stream_report(stream, SECOND);
    assert_int_equal(report->logs->left_out, 5);
    assert_int_equal(report->findings.count, 1);
    assert_says(report->findings.items->evidence.data, TIMEOUT);
    driver_log_text(&stream->out, report, &(struct style){0});
    assert_says(buf_text(&stream->out), "5 lines that did not fit");
    buf_free(&text);
    stream_free(stream);
}

static void only_some_unknown_messages_are_findings(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_outside(stream, "amdgpu: resumed", LEVEL_WARNING + 2, IN_KERNEL_THREAD);
    log_outside(stream, "amdgpu: another program's mistake", LEVEL_ERROR, IN_PROCESS);
    log_outside(stream, "amdgpu: Freeing queue vital buffer 0x7f00, queue evicted", LEVEL_WARNING,
                IN_KERNEL_THREAD);
    log_outside(stream, "amdgpu: [gfxhub0] no-retry page fault (src_id:0)", LEVEL_ERROR, IN_INTERRUPT);
    log_outside(stream, "amdgpu: MORE_FAULTS: 0x1", LEVEL_ERROR, IN_INTERRUPT);
    assert_int_equal(stream_report(stream, 2 * SECOND)->findings.count, 0);
    log_outside(stream, "amdgpu: \x1b[2Jtoo hot", LEVEL_WARNING, IN_INTERRUPT);
    stream_expect(stream, "warning driver_warning 0;", "\"amdgpu: \\x1b[2Jtoo hot\"");
}

static void a_reset_is_one_finding_with_the_timeout_before_it(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_outside(stream, TIMEOUT, LEVEL_ERROR, IN_KERNEL_THREAD);
    for (uint32_t device = 1; device <= 8; device++)
        stream_send(stream, (struct record){.type = RECORD_RESET, .reset = {false, device}});
    stream->now_ns += 3 * SECOND;
    for (uint32_t device = 1; device <= 8; device++)
        stream_send(stream, (struct record){.type = RECORD_RESET, .reset = {true, device}});
    stream_expect(stream, "error gpu_reset 0;",
                  "had 1 GPU reset. Resetting took 3.00 s. The driver had logged \"" TIMEOUT);
}

static void an_old_timeout_does_not_explain_a_reset(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_outside(stream, TIMEOUT, LEVEL_ERROR, IN_KERNEL_THREAD);
    stream->now_ns += 3600 * SECOND;
    stream_send(stream, (struct record){.type = RECORD_RESET, .reset = {false, 1}});
    stream_expect(stream, "error gpu_reset 0;warning driver_warning 0;",
                  "was not seen to finish. Every process");
}

static void send_reset(struct stream *stream, bool is_done)
{
    stream_send(stream, (struct record){.type = RECORD_RESET, .reset = {is_done, 1}});
}

static void an_old_reset_does_not_hide_a_timeout(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    send_reset(stream, false);
    log_outside(stream, TIMEOUT, LEVEL_ERROR, IN_KERNEL_THREAD);
    stream->now_ns += 3600 * SECOND;
    log_outside(stream, TIMEOUT, LEVEL_ERROR, IN_KERNEL_THREAD);
    stream_expect(stream, "error gpu_reset 0;warning driver_warning 0;", NULL);
}

static void a_reset_over_several_intervals_is_one_error(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    send_reset(stream, false);
    assert_int_equal(stream_report(stream, SECOND)->findings.items->severity, SEVERITY_ERROR);
    log_outside(stream, "amdgpu: SMU is not ready", LEVEL_ERROR, IN_KERNEL_THREAD);
    assert_int_equal(stream_report(stream, 2 * SECOND)->findings.count, 0);
    send_reset(stream, true);
    stream_expect(stream, "note gpu_reset 0;", "finished 1 GPU reset. Resetting took 2.00 s.");
}

static void the_lines_on_a_fault_are_no_finding_in_the_next_interval(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_outside(stream, "amdgpu: [gfxhub0] no-retry page fault (src_id:0)", LEVEL_ERROR, IN_INTERRUPT);
    stream_report(stream, MILLISECOND);
    log_outside(stream, "amdgpu: MORE_FAULTS: 0x1", LEVEL_ERROR, IN_INTERRUPT);
    stream_expect(stream, "", NULL);
}

static void another_programs_line_does_not_hide_the_same_from_the_driver(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_outside(stream, "amdgpu: too hot", LEVEL_ERROR, IN_PROCESS);
    log_outside(stream, "amdgpu: too hot", LEVEL_ERROR, IN_KERNEL_THREAD);
    stream_expect(stream, "warning driver_warning 0;", "too hot");
}

static void an_interrupted_calls_message_is_listed(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_in_call(stream, "amdgpu: sync failed");
    stream_result(stream, ABI_NR_MAP_MEMORY_TO_GPU, -OUTCOME_ERESTARTSYS, 10);
    assert_int_equal(stream_report(stream, SECOND)->log_count, 1);
    assert_string_equal(stream->report->logs->items->message.text, "amdgpu: sync failed");
    stream_free(stream);
}

static void different_warnings_are_of_different_kinds(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    log_outside(stream, "amdgpu: too hot", LEVEL_ERROR, IN_KERNEL_THREAD);
    const uint32_t kind = stream_report(stream, SECOND)->findings.items->kind;
    log_outside(stream, TIMEOUT, LEVEL_ERROR, IN_KERNEL_THREAD);
    assert_int_not_equal(stream_report(stream, 2 * SECOND)->findings.items->kind, kind);
    stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_this_drivers_lines_are_taken),
        cmocka_unit_test(no_kernel_address_is_kept),
        cmocka_unit_test(a_known_message_replaces_the_possible_causes),
        cmocka_unit_test(calls_with_different_messages_are_different_causes),
        cmocka_unit_test(another_threads_call_does_not_get_the_message),
        cmocka_unit_test(a_stuck_call_has_its_messages_for_as_long_as_it_is_in_progress),
        cmocka_unit_test(a_ring_timeout_is_found_even_after_a_flood),
        cmocka_unit_test(only_some_unknown_messages_are_findings),
        cmocka_unit_test(a_reset_is_one_finding_with_the_timeout_before_it),
        cmocka_unit_test(an_old_timeout_does_not_explain_a_reset),
        cmocka_unit_test(an_old_reset_does_not_hide_a_timeout),
        cmocka_unit_test(a_reset_over_several_intervals_is_one_error),
        cmocka_unit_test(the_lines_on_a_fault_are_no_finding_in_the_next_interval),
        cmocka_unit_test(another_programs_line_does_not_hide_the_same_from_the_driver),
        cmocka_unit_test(an_interrupted_calls_message_is_listed),
        cmocka_unit_test(different_warnings_are_of_different_kinds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
