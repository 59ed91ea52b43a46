/* Each finding: what triggers it, and the near misses that do not. */
#include <errno.h>

#include "stream.h"

/* Ends the stream, and expects that one finding, or for null none. */
static void expect(struct stream *stream, uint64_t after_ns, const char *rule)
{
    const struct findings *findings = &stream_report(stream, after_ns)->findings;
    assert_int_equal(findings->count, rule != NULL);
    if (rule) {
        assert_string_equal(rule_name(findings->items[0].rule), rule);
        assert_true(strpbrk(findings->items[0].evidence.data, "0123456789_") &&
                    findings->items[0].next_step.data[0]);
    }
    stream_free(stream);
}

/* Ends the stream, and expects one finding whose evidence and next step have one part and lack another. */
static void expect_words(struct stream *stream, const char *chunk, const char *absent)
{
    const struct findings *findings = &stream_report(stream, 3 * SECOND)->findings;
    assert_int_equal(findings->count, 1);
    buf_printf(&stream->out, "%s %s", findings->items[0].evidence.data, findings->items[0].next_step.data);
    assert_says(buf_text(&stream->out), chunk);
    assert_lacks(buf_text(&stream->out), absent);
    stream_free(stream);
}

static struct stream *fresh(void)
{
    return stream_new(BY_PROCESS, 10);
}

/* `side` is CHUNK_IN if the ages are those passed in, and 0 if they are those returned. */
static struct stream *timed_waits(uint64_t count, uint64_t each_ns, uint64_t age_step, uint32_t timeout,
                                  uint16_t side)
{
    struct stream *stream = fresh();
    for (uint64_t i = 0; i < 20; i++) {
        uint8_t args[24] = {0};
        struct {
            struct array_chunk chunk;
            uint8_t event[48];
        } array = {{ABI_WAIT_EVENTS_events_ptr, side, 48, 0, 1, 48, 0}, {0}};
        put32(args, ABI_WAIT_EVENTS_num_events, 1);
        put32(args, ABI_WAIT_EVENTS_timeout, timeout);
        put64(array.event, 0, 1 + i * age_step);
        put32(array.event, 40, 5);
        const struct snapshot snapshot = {.cmd = ABI_NR_WAIT_EVENTS,
                                          .in = args,
                                          .in_size = 24,
                                          .out = args,
                                          .out_size = 24,
                                          .chunks = (const uint8_t *)&array,
                                          .chunks_size = sizeof(array)};
        stream_send(stream,
                    (struct record){.type = RECORD_CALL, .duration_ns = each_ns, .call.snapshot = snapshot});
        stream->now_ns += 2 * MILLISECOND;
    }
    stream_tally(stream, ABI_NR_WAIT_EVENTS, 0, count - 20, each_ns);
    return stream;
}

static struct stream *waits(uint64_t count, uint64_t each_ns, uint64_t age_step)
{
    return timed_waits(count, each_ns, age_step, 0, CHUNK_IN);
}

static void wait_spin(void **state)
{
    (void)state;
    expect(waits(10000, 2000, 0), SECOND, "wait_spin");
    expect(waits(9999, 2000, 0), SECOND, NULL);
    expect(waits(10000, 2000, 0), 11 * SECOND, NULL);
    expect(waits(10000, 120000, 0), 2 * SECOND, NULL);
    /* Very short kernels: the waits are as quick, but the event's age moves on. */
    expect(waits(1000000, 2000, 1), 3 * SECOND, NULL);
    /* ROCm passes the same age each time, and only the returned age moves on. */
    expect(timed_waits(1000000, 2000, 1, 0xfffffffe, 0), 3 * SECOND, NULL);
    expect(timed_waits(1000000, 2000, 0, 0xfffffffe, 0), 3 * SECOND, "wait_spin");
    expect_words(timed_waits(10000, 2000, 0, 0, CHUNK_IN), "the thread polls", "age that");
    expect_words(timed_waits(10000, 2000, 0, 0xfffffffe, CHUNK_IN), "did not sleep", "polls");
}

static struct stream *retries(unsigned runs, unsigned tries)
{
    struct stream *stream = fresh();
    for (unsigned run = 0; run < runs; run++) {
        for (unsigned i = 0; i < tries; i++)
            stream_result(stream, ABI_NR_SVM, -EAGAIN, 5000);
        stream_result(stream, ABI_NR_SVM, 0, 5000);
    }
    return stream;
}

static void retry_storm(void **state)
{
    (void)state;
    expect(retries(1, 100), SECOND, "retry_storm");
    expect(retries(50, 99), SECOND, NULL);
    expect_words(retries(1, 100), "Possible causes are fork", "Look for");
    struct stream *debugger = fresh();
    for (unsigned i = 0; i < 100; i++)
        stream_result(debugger, ABI_NR_DBG_TRAP, -EAGAIN, 5000);
    expect_words(debugger, "shows the caller", "memory");
}

static struct stream *late(void)
{
    struct stream *stream = fresh();
    stream->process->start_ns = 0;
    return stream;
}

static struct stream *events(struct stream *stream, uint32_t count, int32_t last_result)
{
    for (uint32_t id = 1; id <= count; id++)
        stream_call(stream, call_event(id, 0), 1000);
    if (last_result)
        stream_result(stream, ABI_NR_CREATE_EVENT, last_result, 1000);
    return stream;
}

static void event_slots(void **state)
{
    (void)state;
    expect(events(fresh(), 230, 0), SECOND, "event_slots");
    expect(events(fresh(), 3, -ENOSPC), SECOND, "event_slots");
    expect(events(fresh(), 229, 0), SECOND, NULL);
    expect(events(late(), 230, 0), SECOND, NULL);
    expect_words(events(late(), 3, -ENOSPC), "at least 3 signal events, of an unknown limit, and", "255");
    expect_words(events(fresh(), 3, -ENOSPC), "need not be a leak", "Destroy");
}

/* After the first allocation and a pause, `made` more, one every 100 ms. They are freed in rounds of `round`.
 */
static struct stream *late_allocations(uint64_t pause_ns, uint64_t size, uint64_t made, uint64_t round)
{
    struct stream *stream = fresh();
    stream_call(stream, call_alloc(UINT64_C(2) << 32, 4096, 4096, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM), 1);
    stream->now_ns += pause_ns;
    for (uint64_t i = 0; i < made; i++) {
        stream_call(stream,
                    call_alloc(UINT64_C(1) << 32 | i, (i + 1) * GIB, size, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM),
                    MILLISECOND);
        stream->now_ns += 99 * MILLISECOND;
        for (uint64_t back = 0; back < round && i % round == round - 1; back++)
            stream_call(stream, call_end(ABI_NR_FREE_MEMORY_OF_GPU, UINT64_C(1) << 32 | (i - back)), 1);
    }
    return stream;
}

static struct stream *allocations(uint64_t size, uint64_t made, uint64_t round)
{
    return late_allocations(0, size, made, round);
}

static void memory_growth(void **state)
{
    (void)state;
    expect(late_allocations(20 * SECOND, 8 * MIB, 30, 0), 23 * SECOND, "memory_growth");
    expect(late_allocations(20 * SECOND, 8 * MIB, 30, 0), 27 * SECOND, NULL);
    expect(late_allocations(600 * SECOND, 8 * MIB, 30, 0), 603 * SECOND, NULL);
    /* A process is judged up to its exit, however long the run goes on. */
    struct stream *ended = allocations(4 * MIB, 100, 0);
    stream_send(ended, (struct record){.type = RECORD_EXIT});
    expect(ended, 3600 * SECOND, "memory_growth");
    expect(allocations(4 * MIB, 100, 0), 10 * SECOND, "memory_growth");
    expect(allocations(64 * KIB, 100, 0), 10 * SECOND, NULL);
    expect(allocations(400 * MIB, 30, 0), 10 * SECOND, NULL);
    expect(allocations(400 * MIB, 99, 10), 10 * SECOND, NULL);
    struct stream *stream = allocations(4 * MIB, 100, 0);
    stream_send(stream, (struct record){.type = RECORD_LOSS, .loss = {LOSS_CALLS, 100}});
    expect(stream, 10 * SECOND, NULL);
    stream = allocations(4 * MIB, 100, 0);
    stream_send(stream, (struct record){.type = RECORD_LOSS, .loss = {LOSS_UNTRACED_MS, 350}});
    expect(stream, 10 * SECOND, NULL);
}

static struct stream *evictions_by(uint32_t trigger, unsigned count, uint64_t each_ns)
{
    struct stream *stream = fresh();
    for (unsigned i = 0; i < count; i++) {
        stream_evict(stream, false, trigger);
        stream->now_ns += each_ns;
        stream_evict(stream, true, 0);
    }
    return stream;
}

static struct stream *evictions(unsigned count, uint64_t each_ns)
{
    return evictions_by(ABI_KFD_QUEUE_EVICTION_TRIGGER_USERPTR, count, each_ns);
}

static void eviction_advice_follows_the_trigger(void **state)
{
    (void)state;
    static const char *const words[EVICTION_TRIGGERS][2] = {
        {"Pages of an SVM range", "unmap"},
        {"HSA_USERPTR_FOR_PAGED_MEM=0", "pinned"},
        {"inherited render node", "overcommitted"},
        {"reset", "checkpoint"},
        {"CRIU_OP", "dmesg"},
        {"CRIU_OP", "dmesg"},
        {"does not know this trigger", "dmesg"},
    };
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++)
        expect_words(evictions_by(trigger, 40, MILLISECOND), words[trigger][0], words[trigger][1]);
}

/* Each fork makes a short USERPTR eviction, and its child a long TTM one. */
static struct stream *forks(unsigned count)
{
    struct stream *stream = fresh();
    while (count--) {
        stream_evict(stream, false, 1);
        stream->now_ns += MILLISECOND;
        stream_evict(stream, false, 2);
        stream_evict(stream, true, 1 << 1);
        stream->now_ns += 100 * MILLISECOND;
        stream_evict(stream, true, 1 << 2);
    }
    return stream;
}

static void eviction_storm(void **state)
{
    (void)state;
    expect_words(forks(20), "TTM has the largest share", "hipHostMalloc");
    expect(evictions(20, MILLISECOND), 2 * SECOND, "eviction_storm");
    expect(evictions(20, 200 * MILLISECOND), 60 * SECOND, "eviction_storm");
    expect(evictions(19, 10 * MILLISECOND), SECOND, NULL);
    expect(evictions(20, 100 * MILLISECOND), 60 * SECOND, NULL);
}

static struct stream *refusal(uint32_t nr, int code)
{
    struct stream *stream = fresh();
    stream_result(stream, nr, -code, 1000);
    return stream;
}

static void runtime_ahead(void **state)
{
    (void)state;
    expect(refusal(0x85, ENOTTY), SECOND, "runtime_ahead");
    expect(refusal(0x9f, EINVAL), SECOND, "runtime_ahead");
    stream_expect(refusal(0x85, EINVAL), "warning failed_call 100;", NULL);
    expect(refusal(ABI_NR_SVM, EPERM), SECOND, NULL);
    expect_words(refusal(0x85, ENOTTY), "amdgpu-dkms", "newer kernel");
    expect_words(refusal(ABI_NR_EXPORT_DMABUF, ENOTTY), "newer kernel", "a guess");
    expect_words(refusal(0x9f, EINVAL), "a guess", "only in");
    expect_words(refusal(ABI_NR_IPC_EXPORT_HANDLE, ENOTTY), "HSA_ENABLE_IPC_MODE_LEGACY=0", "harmless");
}

static struct stream *busy(uint64_t percent, bool filtered)
{
    struct stream *stream = fresh();
    stream->source.filter.failed = filtered;
    for (int i = 0; i < 2; i++)
        stream_send(stream, (struct record){
                                .type = RECORD_CPU, .duration_ns = SECOND, .cpu_ns = SECOND / 100 * percent});
    return stream;
}

static void busy_without_calls(void **state)
{
    (void)state;
    expect(busy(99, false), 3 * SECOND, "busy_without_calls");
    expect(busy(49, false), 3 * SECOND, NULL);
    expect(busy(99, false), 7 * SECOND, NULL);
    /* A short-lived process in a long run is judged by its own life. */
    struct stream *brief = busy(99, false);
    stream_send(brief, (struct record){.type = RECORD_EXIT});
    expect(brief, 3600 * SECOND, "busy_without_calls");
    expect(busy(99, true), 3 * SECOND, NULL);
    expect_words(busy(99, false), "It may be computing or polling memory", "not the driver's");
    struct stream *held = busy(99, false);
    stream_send(held, (struct record){.type = RECORD_PENDING, .call.snapshot.cmd = ABI_NR_CREATE_QUEUE});
    expect_words(held, "still in progress", "poll");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wait_spin),          cmocka_unit_test(retry_storm),
        cmocka_unit_test(event_slots),        cmocka_unit_test(memory_growth),
        cmocka_unit_test(eviction_storm),     cmocka_unit_test(runtime_ahead),
        cmocka_unit_test(busy_without_calls), cmocka_unit_test(eviction_advice_follows_the_trigger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
