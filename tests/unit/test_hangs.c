/* The findings on queues, and the cases that look alike but must get none. */
#include <signal.h>

#include "stream.h"

static struct stream *fresh(void)
{
    return stream_new(BY_PROCESS, 10);
}

static struct stream *with_queue(struct stream *stream, enum queue_state state, uint64_t seconds)
{
    stream_send(stream,
                (struct record){.type = RECORD_QUEUE,
                                .duration_ns = seconds * SECOND,
                                .queue = {3, 1, QUEUE_AQL, state, 5, state == QUEUE_IDLE ? 5 : 6, ""}});
    return stream;
}

static struct stream *with_wait(struct stream *stream, uint32_t wait_for_all, uint64_t seconds)
{
    struct made_call call = {.nr = ABI_NR_WAIT_EVENTS};
    put32(call.in, ABI_WAIT_EVENTS_wait_for_all, wait_for_all);
    put32(call.in, ABI_WAIT_EVENTS_timeout, UINT32_MAX - 1);
    struct record record = call_record(&call, stream->process);
    record.type = RECORD_PENDING;
    record.duration_ns = seconds * SECOND;
    stream_send(stream, record);
    return stream;
}

static struct stream *ticked(struct stream *stream)
{
    stream_send(stream, (struct record){.type = RECORD_TICK});
    stream->now_ns += SECOND;
    return stream;
}

static void a_stuck_queue_is_a_warning_only_after_ten_seconds(void **state)
{
    (void)state;
    stream_expect(with_queue(fresh(), QUEUE_STUCK, 10), "warning stuck_queue 100;",
                  "compute queue 3 on GPU 0x1 stays at 5, and its write index is 6");
    stream_expect(with_queue(fresh(), QUEUE_STUCK, 9), "note stuck_queue 100;", "a warning after 10 s");
    stream_expect(with_queue(fresh(), QUEUE_STUCK, 0), "", NULL);
    stream_expect(ticked(with_queue(fresh(), QUEUE_STUCK, 60)), "", NULL);
}

static void an_eviction_that_goes_on_is_named_as_the_reason(void **state)
{
    (void)state;
    struct stream *stream = fresh();
    stream_evict(stream, false, ABI_KFD_QUEUE_EVICTION_TRIGGER_TTM);
    stream_expect(with_queue(stream, QUEUE_STUCK, 10), "warning stuck_queue 100;", "with the trigger TTM");
}

static void a_wait_is_a_finding_only_if_every_queue_is_known_to_be_idle(void **state)
{
    (void)state;
    stream_expect(with_wait(with_queue(fresh(), QUEUE_IDLE, 10), 1, 60), "warning idle_wait 100;",
                  "for at least 10.0 s with no work");
    stream_expect(with_wait(with_queue(fresh(), QUEUE_IDLE, 60), 1, 2), "note idle_wait 100;", NULL);
    stream_expect(with_queue(fresh(), QUEUE_IDLE, 60), "", NULL);
    stream_expect(with_wait(fresh(), 1, 60), "", NULL);
    stream_expect(with_wait(with_queue(fresh(), QUEUE_IDLE, 60), 0, 60), "", NULL);
    stream_expect(with_wait(with_queue(with_queue(fresh(), QUEUE_IDLE, 60), QUEUE_UNKNOWN, 0), 1, 60), "",
                  NULL);
    stream_expect(with_wait(with_queue(with_queue(fresh(), QUEUE_ADVANCING, 0), QUEUE_IDLE, 60), 1, 60), "",
                  NULL);
    struct stream *unused = fresh();
    stream_send(unused,
                (struct record){.type = RECORD_QUEUE, .duration_ns = 60 * SECOND, .queue.state = QUEUE_IDLE});
    stream_expect(with_wait(unused, 1, 60), "", NULL);
}

static struct stream *ended(struct stream *stream, struct process_exit exit)
{
    stream_exit(ticked(stream), exit);
    return ticked(stream);
}

static void a_process_keeps_its_last_samples_only_if_it_failed(void **state)
{
    (void)state;
    const struct process_exit term = {.signal = SIGTERM};
    stream_expect(ended(with_queue(fresh(), QUEUE_STUCK, 20), term),
                  "warning stuck_queue 100;note killed 100;", "for at least 20.0 s when it ended");
    stream_expect(ended(with_wait(with_queue(fresh(), QUEUE_IDLE, 20), 1, 20), term),
                  "warning idle_wait 100;note killed 100;", NULL);
    stream_expect(ended(with_queue(fresh(), QUEUE_STUCK, 20), (struct process_exit){0}), "", NULL);
}

/* Four ranks, of which the first so many are stuck. Returns whether the evidence names the last one. */
static bool names_last_rank(uint32_t stuck_count, enum queue_state last_state, uint32_t last_launch)
{
    struct stream *stream = fresh();
    for (uint32_t rank = 0; rank < 4; rank++) {
        stream->process = stream->processes[rank];
        process_set_label(stream->process, LABEL_RANK, AS_COUNT(rank));
        stream->process->launch_id = rank == 3 ? last_launch : 1;
        with_queue(stream, rank < stuck_count ? QUEUE_STUCK : rank == 3 ? last_state : QUEUE_IDLE, 10);
    }
    const bool is_named =
        strstr(stream_report(stream, 60 * SECOND)->findings.items->evidence.data, "rank 3 (103)");
    stream_free(stream);
    return is_named;
}

static void a_rank_is_suspected_only_if_most_of_its_peers_are_stuck_and_it_is_not(void **state)
{
    (void)state;
    assert_true(names_last_rank(3, QUEUE_IDLE, 1));
    assert_false(names_last_rank(1, QUEUE_IDLE, 1));
    assert_false(names_last_rank(3, QUEUE_UNKNOWN, 1));
    assert_false(names_last_rank(3, QUEUE_IDLE, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_queue_is_a_warning_only_after_ten_seconds),
        cmocka_unit_test(an_eviction_that_goes_on_is_named_as_the_reason),
        cmocka_unit_test(a_wait_is_a_finding_only_if_every_queue_is_known_to_be_idle),
        cmocka_unit_test(a_process_keeps_its_last_samples_only_if_it_failed),
        cmocka_unit_test(a_rank_is_suspected_only_if_most_of_its_peers_are_stuck_and_it_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
