/* The findings on failures, memory and exits, and how a cause and its consequences become one. */
#include <errno.h>
#include <signal.h>

#include "stream.h"

enum {
    VRAM = ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM,
    GTT = ABI_KFD_IOC_ALLOC_MEM_FLAGS_GTT,
};

#define HANDLE(gpu, number) ((uint64_t)(gpu) << 32 | (number))

static struct stream *fresh(void)
{
    return stream_new(BY_PROCESS, 10);
}

static struct stream *failing(struct stream *stream, uint32_t nr, int error, unsigned count)
{
    while (count--)
        stream_result(stream, nr, -error, MICROSECOND);
    return stream;
}

static struct stream *ended(struct stream *stream, uint64_t after_ns, struct process_exit exit)
{
    stream->now_ns += after_ns;
    stream_exit(stream, exit);
    return stream;
}

static struct stream *killed(uint8_t signal)
{
    struct stream *stream = fresh();
    stream_result(stream, ABI_NR_GET_VERSION, 0, 1);
    return ended(stream, 1, (struct process_exit){.signal = signal});
}

static void a_signal_has_its_severity(void **state)
{
    (void)state;
    const uint8_t errors[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGKILL};
    const uint8_t notes[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        stream_expect(killed(errors[i]), "error killed 100;", "sender is unknown");
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        stream_expect(killed(notes[i]), "note killed 100;", NULL);
    stream_expect(killed(SIGXCPU), "warning killed 100;", "was killed by SIGXCPU");
    stream_expect(killed(40), "warning killed 100;", "was killed by SIG40");
    stream_expect(killed(0), "", NULL);
}

static struct stream *invalid(void)
{
    return failing(fresh(), ABI_NR_DESTROY_EVENT, EINVAL, 2);
}

static void an_end_is_part_of_a_failure_only_if_it_follows_soon_and_comes_from_within(void **state)
{
    (void)state;
    const struct process_exit aborted = {.signal = SIGABRT, .origin = ORIGIN_ITSELF};
    const struct process_exit sent = {
        .signal = SIGABRT, .origin = ORIGIN_PROCESS, .sender_pid = 9, .sender = "a\nb"};
    stream_expect(invalid(), "warning failed_call 100;", "got EINVAL from DESTROY_EVENT 2 times");
    stream_expect(ended(invalid(), SECOND, aborted), "error failed_call 100;",
                  "The process was killed by SIGABRT, 1.00 s after the failed call.");
    stream_expect(ended(invalid(), SECOND, (struct process_exit){.code = 3}), "error failed_call 100;",
                  "and exited with code 3");
    stream_expect(ended(invalid(), SECOND, (struct process_exit){0}), "warning failed_call 100;", NULL);
    stream_expect(ended(invalid(), 11 * SECOND, aborted), "error killed 100;warning failed_call 100;", NULL);
    stream_expect(ended(invalid(), SECOND, sent), "error killed 100;warning failed_call 100;",
                  "came from a\\x0ab (9)");
}

static struct stream *allocating(struct stream *stream, uint64_t handle, uint64_t size, uint32_t flags,
                                 int error)
{
    struct made_call call = call_alloc(handle, (handle % 64 + 1) * 64 * GIB, size, flags);
    call.ret = -error;
    stream_call(stream, call, MILLISECOND);
    return stream;
}

static void a_call_that_fails_because_of_sigkill_is_part_of_the_death(void **state)
{
    (void)state;
    struct stream *stream = fresh();
    const struct process_exit exit = {
        .signal = SIGKILL, .origin = ORIGIN_OOM_KILLER, .signal_ns = stream->now_ns + 1};
    const char *evidence = "ran out of RAM. 1 call failed after that.";
    stream_expect(ended(failing(stream, ABI_NR_ALLOC_MEMORY_OF_GPU, EFAULT, 1), 1, exit), "error killed 100;",
                  evidence);
    stream_expect(ended(allocating(fresh(), HANDLE(1, 0), GIB, GTT, ENOMEM), 1, exit), "error killed 100;",
                  evidence);
    /* This process had run out of memory before the signal. */
    stream = allocating(fresh(), HANDLE(1, 0), GIB, GTT, ENOMEM);
    struct process_exit delayed = exit;
    delayed.signal_ns = stream->now_ns + 1;
    stream_expect(ended(allocating(stream, HANDLE(1, 0), GIB, GTT, ENOMEM), 1, delayed),
                  "error out_of_memory 100;error killed 100;", "ENOMEM 2 times");
}

static struct stream *mapping(uint32_t flags)
{
    struct stream *stream = allocating(fresh(), HANDLE(1, 0), 4096, flags, 0);
    struct made_call map = call_map(ABI_NR_MAP_MEMORY_TO_GPU, HANDLE(1, 0), 0, 1);
    struct made_call release = call_end(ABI_NR_FREE_MEMORY_OF_GPU, HANDLE(1, 0));
    map.ret = -EINVAL;
    release.ret = -EBUSY;
    stream_call(stream, map, 1);
    stream_call(stream, release, 1);
    return stream;
}

static void what_healthy_runtimes_survive_is_no_problem(void **state)
{
    (void)state;
    stream_expect(failing(fresh(), ABI_NR_SET_XNACK_MODE, EPERM, 2), "", NULL);
    stream_expect(failing(fresh(), ABI_NR_SVM, EPERM, 50), "", NULL);
    stream_expect(failing(fresh(), ABI_NR_SVM, EAGAIN, 99), "", NULL);
    stream_expect(failing(fresh(), ABI_NR_SVM, EAGAIN, 100), "warning retry_storm 100;", NULL);
    stream_expect(failing(fresh(), ABI_NR_DBG_TRAP_DEPRECATED, ENOTTY, 1), "note runtime_ahead 100;", NULL);
    stream_expect(failing(fresh(), ABI_NR_DBG_TRAP_DEPRECATED, EINVAL, 1), "", NULL);
    stream_expect(failing(fresh(), ABI_NR_IPC_EXPORT_HANDLE, ENOTTY, 1), "warning runtime_ahead 100;", NULL);
    stream_expect(failing(fresh(), ABI_NR_CREATE_EVENT, ENOSPC, 1), "note event_slots 100;", NULL);
    stream_expect(failing(fresh(), ABI_NR_CREATE_EVENT, ENOSPC, 2), "warning event_slots 100;", NULL);
    stream_expect(mapping(ABI_KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP), "", NULL);
    stream_expect(mapping(ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL), "", NULL);
    stream_expect(mapping(VRAM), "warning failed_call 100;warning failed_call 100;", NULL);
    stream_expect(allocating(fresh(), HANDLE(1, 0), 4096, ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL, ENOMEM),
                  "warning failed_call 100;", "doorbell");
}

static void a_crash_after_a_harmless_enomem_is_only_a_crash(void **state)
{
    (void)state;
    struct stream *stream =
        allocating(fresh(), HANDLE(1, 0), 4096, ABI_KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP, ENOMEM);
    stream_expect(ended(stream, 1, (struct process_exit){.signal = SIGSEGV}), "error killed 100;",
                  "Crash: was killed by SIGSEGV");
}

static struct stream *short_of_vram(struct stream *stream)
{
    return allocating(stream, HANDLE(1, 0), 4 * GIB, VRAM, ENOMEM);
}

static struct stream *later(struct stream *stream)
{
    stream->now_ns += 3 * SECOND;
    return stream;
}

static struct stream *recovered(struct stream *stream)
{
    return allocating(short_of_vram(short_of_vram(stream)), HANDLE(1, 1), 4 * GIB, VRAM, 0);
}

static void out_of_memory_is_an_error_only_where_no_retry_succeeded(void **state)
{
    (void)state;
    const char *error = "error out_of_memory 100;";
    stream_expect(later(short_of_vram(fresh())), error, "could not allocate 4.00 GiB of VRAM");
    stream_expect(recovered(fresh()), "note out_of_memory 100;", "cost 3.00 ms");
    stream_expect(recovered(recovered(fresh())), "warning out_of_memory 100;", "2 times, which cost 6.00 ms");
    stream_expect(later(short_of_vram(recovered(fresh()))), error,
                  "already held 4.00 GiB of VRAM on GPU 0x1");
    stream_expect(allocating(short_of_vram(fresh()), HANDLE(1, 1), 2 * GIB, VRAM, 0),
                  "note out_of_memory 100;", NULL);
    stream_expect(short_of_vram(fresh()), "warning out_of_memory 100;", "tracing ended too soon");
    stream_expect(ended(short_of_vram(fresh()), 1, (struct process_exit){0}), error, NULL);
    /* None of these is a retry: it is much smaller, of another kind, on another GPU, or much later. */
    stream_expect(later(allocating(short_of_vram(fresh()), HANDLE(1, 1), GIB, VRAM, 0)), error, NULL);
    stream_expect(later(allocating(short_of_vram(fresh()), HANDLE(1, 1), 4 * GIB, GTT, 0)), error, NULL);
    stream_expect(later(allocating(short_of_vram(fresh()), HANDLE(2, 1), 4 * GIB, VRAM, 0)), error, NULL);
    struct stream *late = short_of_vram(fresh());
    late->now_ns += 31 * SECOND;
    stream_expect(later(allocating(late, HANDLE(1, 1), 4 * GIB, VRAM, 0)), error, NULL);
}

static void a_retry_may_be_in_the_next_interval_or_behind_a_filter(void **state)
{
    (void)state;
    struct stream *stream = short_of_vram(fresh());
    assert_int_equal(stream_report(stream, SECOND)->findings.count, 0);
    stream_expect(allocating(stream, HANDLE(1, 1), 4 * GIB, VRAM, 0), "note out_of_memory 100;", NULL);
    stream = fresh();
    stream->source.filter.failed = true;
    stream_expect(later(short_of_vram(stream)), "warning out_of_memory 100;", "may not have been seen");
}

static void growth_that_ends_in_running_out_is_one_problem(void **state)
{
    (void)state;
    struct stream *stream = fresh();
    for (uint32_t i = 1; i < 60; i++)
        allocating(stream, HANDLE(1, i), 256 * MIB, VRAM, 0)->now_ns += 100 * MILLISECOND;
    stream_expect(ended(short_of_vram(stream), 1, (struct process_exit){0}),
                  "error out_of_memory 100;note memory_growth 100;", "had grown steadily");
}

static struct stream *with_dead_child(uint64_t address, bool is_fork)
{
    struct stream *stream = allocating(fresh(), HANDLE(1, 0), MIB, GTT, 0);
    stream->process = stream->processes[1];
    stream->process->parent_pid = 100;
    stream->process->start_ns = stream->now_ns;
    stream_exit(stream,
                (struct process_exit){
                    .signal = SIGSEGV, .is_fork = is_fork, .origin = ORIGIN_FAULT, .address = address});
    stream->process = stream->processes[0];
    return stream;
}

static void a_child_s_address_is_placed_in_its_parent_only_after_a_fork(void **state)
{
    (void)state;
    const char *error = "error killed 101;";
    stream_expect(with_dead_child(64 * GIB + 16, true), error,
                  "In its parent, that address is 16 bytes into 1.00 MiB of GTT");
    stream_expect(with_dead_child(64 * GIB + 16, false), error, "0x1000000010. See the program's");
    stream_expect(with_dead_child(64 * GIB + MIB, true), error, "0x1000100000. See the program's");
    stream_expect(ended(with_dead_child(8, true), SECOND, (struct process_exit){.code = 1}), error,
                  "The parent exited with code 1, 1.00 s after the child");
}

static void children_that_ended_in_different_ways_have_separate_findings(void **state)
{
    (void)state;
    const enum signal_origin origins[] = {ORIGIN_PROCESS, ORIGIN_PROCESS, ORIGIN_OOM_KILLER};
    struct stream *stream = allocating(fresh(), HANDLE(1, 0), MIB, GTT, 0);
    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        stream->process = stream->processes[1 + i];
        stream->process->parent_pid = 100;
        ended(stream, SECOND, (struct process_exit){.signal = SIGKILL, .origin = origins[i]});
    }
    stream_expect(stream, "error killed 102;error killed 103;", "ended 1 more of that process's children");
}

static struct stream *in_call(uint32_t nr, uint64_t duration_ns)
{
    struct stream *stream = fresh();
    stream_send(stream,
                (struct record){.type = RECORD_PENDING, .duration_ns = duration_ns, .call.snapshot.cmd = nr});
    return stream;
}

static void a_long_call_is_stuck_unless_it_is_a_wait(void **state)
{
    (void)state;
    stream_expect(in_call(ABI_NR_FREE_MEMORY_OF_GPU, 13 * SECOND), "error stuck_call 100;",
                  "has been in FREE_MEMORY_OF_GPU for 13.0 s");
    stream_expect(in_call(ABI_NR_FREE_MEMORY_OF_GPU, 4 * SECOND), "", NULL);
    stream_expect(in_call(ABI_NR_WAIT_EVENTS, 3600 * SECOND), "", NULL);
}

static struct stream *spending(uint32_t nr, uint64_t calls, uint64_t each_ns, uint64_t run_ns)
{
    struct stream *stream = fresh();
    stream_tally(stream, nr, 0, calls, each_ns);
    stream->now_ns += run_ns;
    return stream;
}

static void slow_calls_are_a_finding_only_if_they_take_most_of_the_run(void **state)
{
    (void)state;
    const uint32_t map = ABI_NR_MAP_MEMORY_TO_GPU;
    stream_expect(spending(map, 3, SECOND, 5 * SECOND), "warning slow_call 100;",
                  "spent 3.00 s of 5.00 s in MAP_MEMORY_TO_GPU");
    stream_expect(spending(map, 3, SECOND, 7 * SECOND), "", NULL);
    stream_expect(spending(map, 1, SECOND, SECOND), "", NULL);
    stream_expect(spending(map, 3000000, MICROSECOND, 5 * SECOND), "", NULL);
    stream_expect(spending(ABI_NR_WAIT_EVENTS, 3, SECOND, 3 * SECOND), "", NULL);
}

static void wait_as(struct stream *stream, uint32_t tid, uint32_t wait_for_all, uint32_t timeout)
{
    struct made_call call = {.nr = ABI_NR_WAIT_EVENTS};
    put32(call.in, ABI_WAIT_EVENTS_wait_for_all, wait_for_all);
    put32(call.in, ABI_WAIT_EVENTS_timeout, timeout);
    stream->tid = tid;
    stream_call(stream, call, SECOND);
    stream_tally(stream, ABI_NR_WAIT_EVENTS, 0, 9, SECOND);
}

static void only_a_listener_s_waits_and_tallies_are_the_runtime_s(void **state)
{
    (void)state;
    struct stream *stream = fresh();
    wait_as(stream, 7, 0, UINT32_MAX - 1);
    wait_as(stream, 8, 1, UINT32_MAX - 1);
    wait_as(stream, 9, 0, UINT32_MAX);
    wait_as(stream, stream->process->pid, 0, UINT32_MAX - 1);
    wait_as(stream, 7, 0, 200);
    const struct summary *summary = stream_report(stream, 100 * SECOND)->groups[0];
    assert_int_equal(summary->waits[ROLE_RUNTIME].latency.count, 10);
    assert_int_equal(summary->ioctls[0].latency.count, 50);
    assert_int_equal(summary_totals(summary).wait_ns, 40 * SECOND);
    stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_has_its_severity),
        cmocka_unit_test(an_end_is_part_of_a_failure_only_if_it_follows_soon_and_comes_from_within),
        cmocka_unit_test(a_call_that_fails_because_of_sigkill_is_part_of_the_death),
        cmocka_unit_test(what_healthy_runtimes_survive_is_no_problem),
        cmocka_unit_test(a_crash_after_a_harmless_enomem_is_only_a_crash),
        cmocka_unit_test(out_of_memory_is_an_error_only_where_no_retry_succeeded),
        cmocka_unit_test(a_retry_may_be_in_the_next_interval_or_behind_a_filter),
        cmocka_unit_test(growth_that_ends_in_running_out_is_one_problem),
        cmocka_unit_test(a_child_s_address_is_placed_in_its_parent_only_after_a_fork),
        cmocka_unit_test(children_that_ended_in_different_ways_have_separate_findings),
        cmocka_unit_test(a_long_call_is_stuck_unless_it_is_a_wait),
        cmocka_unit_test(slow_calls_are_a_finding_only_if_they_take_most_of_the_run),
        cmocka_unit_test(only_a_listener_s_waits_and_tallies_are_the_runtime_s),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
