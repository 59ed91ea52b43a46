/* How evictions that overlap share a stop, and what is said when they cannot be seen. */
#include "analysis/tracker/events.h"
#include "format/report/caveats.h"
#include "stream.h"
#include "views/summary/summary_writers.h"

enum trigger {
    SVM,
    USERPTR,
    TTM,
};

/* What a restore says of the eviction that it ends. */
enum {
    UNKNOWN = 0,
    ENDS_SVM = 1 << SVM,
    ENDS_USERPTR = 1 << USERPTR,
    ENDS_OTHER = 0xffff & ~(ENDS_SVM | ENDS_USERPTR),
};

static void evict(struct stream *stream, enum trigger trigger, uint64_t then_ms)
{
    stream_evict(stream, false, trigger);
    stream->now_ns += then_ms * MILLISECOND;
}

static void restore(struct stream *stream, uint32_t ends, uint64_t then_ms)
{
    stream_evict(stream, true, ends);
    stream->now_ns += then_ms * MILLISECOND;
}

static void assert_share(const struct summary *summary, enum trigger trigger, uint64_t count,
                         uint64_t total_ms, uint64_t max_ms)
{
    assert_int_equal(summary->evictions[trigger].count, count);
    assert_int_equal(summary->evictions[trigger].total_ns, total_ms * MILLISECOND);
    assert_int_equal(summary->evictions[trigger].max_ns, max_ms * MILLISECOND);
}

/* As after a fork whose child closes the render node. Recordings of format 1.0 may not say what a restore
 * ends. */
static void a_long_eviction_that_began_in_a_short_one_keeps_its_time(void **state)
{
    (void)state;
    for (int is_known = 0; is_known <= 1; is_known++) {
        struct stream *stream = stream_new(BY_PROCESS, 10);
        evict(stream, USERPTR, 1);
        evict(stream, TTM, 2);
        restore(stream, is_known ? ENDS_USERPTR : UNKNOWN, 100);
        restore(stream, is_known ? ENDS_OTHER : UNKNOWN, 50);
        const struct summary *summary = stream_report(stream, SECOND)->groups[0];
        assert_share(summary, USERPTR, 1, 1, 1);
        assert_share(summary, TTM, 1, 102, 102);
        assert_false(summary->still_evicted);
        stream_free(stream);
    }
}

static void time_returns_to_the_eviction_that_is_still_active(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    evict(stream, SVM, 1);
    evict(stream, TTM, 10);
    evict(stream, USERPTR, 2);
    restore(stream, ENDS_USERPTR, 20);
    restore(stream, ENDS_OTHER, 300);
    restore(stream, ENDS_SVM, 50);
    evict(stream, TTM, 7);
    restore(stream, ENDS_OTHER, 0);
    const struct summary *summary = stream_report(stream, SECOND)->groups[0];
    assert_share(summary, SVM, 1, 301, 301);
    assert_share(summary, USERPTR, 1, 2, 2);
    assert_share(summary, TTM, 2, 37, 30);
    stream_free(stream);
}

static void the_restore_of_an_eviction_from_before_tracing_ends_no_other(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    evict(stream, TTM, 1);
    restore(stream, ENDS_USERPTR, 99);
    restore(stream, ENDS_OTHER, 0);
    assert_share(stream_report(stream, SECOND)->groups[0], TTM, 1, 100, 100);
    stream_free(stream);
}

static void a_stop_is_shared_between_intervals(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    restore(stream, ENDS_OTHER, 700);
    evict(stream, USERPTR, 0);
    const struct summary *first = stream_report(stream, SECOND)->groups[0];
    assert_true(first->still_evicted);
    assert_share(first, USERPTR, 1, 300, 300);
    stream->now_ns += 200 * MILLISECOND;
    restore(stream, ENDS_USERPTR, 0);
    const struct summary *second = stream_report(stream, 2 * SECOND)->groups[0];
    assert_false(second->still_evicted);
    assert_share(second, USERPTR, 0, 200, 500);
    stream_free(stream);
}

static void a_process_that_has_exited_is_not_evicted(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream_result(stream, ABI_NR_WAIT_EVENTS, 0, MICROSECOND);
    stream_send(stream, (struct record){.type = RECORD_EXIT});
    evict(stream, USERPTR, 5);
    const struct summary *summary = stream_report(stream, SECOND)->groups[0];
    assert_false(summary->still_evicted);
    assert_share(summary, USERPTR, 0, 0, 0);
    stream_free(stream);
}

static void keep_restore(void *self, const struct event *event)
{
    if (event->type == EVENT_RESTORE)
        *(struct event *)self = *event;
}

static void a_trace_names_a_stop_by_its_largest_share(void **state)
{
    (void)state;
    static const struct {
        struct eviction event;
        uint64_t at_ms;
    } events[] = {{{false, USERPTR, 1, {0}}, 0},
                  {{false, TTM, 1, {0}}, 1},
                  {{true, ENDS_USERPTR, 1, {0}}, 2},
                  {{true, ENDS_OTHER, 1, {0}}, 90}};
    struct stream *stream = stream_new(BY_PROCESS, 10);
    struct event ended = {0};
    stream->tracker.listener = (struct tracker_listener){keep_restore, NULL, &ended};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        tracker_add(&stream->tracker,
                    &(struct record){.type = RECORD_EVICTION,
                                     .source = &stream->source,
                                     .process = stream->process,
                                     .time_ns = stream->now_ns + events[i].at_ms * MILLISECOND,
                                     .eviction = events[i].event},
                    VISIBILITY_SHOWN);
    assert_int_equal(ended.trigger, TTM);
    assert_int_equal(ended.stopped_ns, 90 * MILLISECOND);
    stream_free(stream);
}

static void hooks_that_could_not_be_used_are_named_in_the_report(void **state)
{
    (void)state;
    static const struct {
        uint32_t features;
        const char *start;
    } cases[] = {{CAPTURES_OPENS, "Evictions are unavailable"},
                 {CAPTURES_EVICTIONS, "Opens and mappings are unavailable"},
                 {0, "Opens, mappings and evictions are unavailable"},
                 {CAPTURES_OPENS | CAPTURES_EVICTIONS, NULL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stream *stream = stream_new(BY_PROCESS, 10);
        stream->source.features = cases[i].features;
        const struct report *report = stream_report(stream, SECOND);
        report_caveats(&stream->out, report);
        if (cases[i].start)
            assert_says(buf_text(&stream->out), cases[i].start);
        else
            assert_int_equal(stream->out.size, 0);
        stream_free(stream);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_eviction_that_began_in_a_short_one_keeps_its_time),
        cmocka_unit_test(time_returns_to_the_eviction_that_is_still_active),
        cmocka_unit_test(the_restore_of_an_eviction_from_before_tracing_ends_no_other),
        cmocka_unit_test(a_stop_is_shared_between_intervals),
        cmocka_unit_test(a_process_that_has_exited_is_not_evicted),
        cmocka_unit_test(a_trace_names_a_stop_by_its_largest_share),
        cmocka_unit_test(hooks_that_could_not_be_used_are_named_in_the_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
