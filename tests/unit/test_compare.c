/* The analyses of recordings: a diff, the peers of a merged report, the heat map and filters. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "abi/layout.gen.h"
#include "analysis/findings/peers.h"
#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "base/units.h"
#include "random_stream.h"
#include "replay/filter.h"
#include "stream.h"
#include "views/diff/diff.h"
#include "views/html/heatmap.h"

enum {
    MAP = ABI_NR_MAP_MEMORY_TO_GPU,
    SET = ABI_NR_SET_EVENT,
    RESET = ABI_NR_RESET_EVENT,
};

static const struct capture_info hosts[] = {{.host = "node0"}, {.host = "node1"}, {.host = "node2"}};

/* So many equal calls by a process of their own. A list of them ends with none. */
struct calls {
    uint32_t count;
    uint32_t nr;
    uint64_t ns;
    const char *comm;
    size_t host;
    int32_t ret;
};

static struct report *report_of(uint32_t by, const struct calls *list)
{
    struct tracker tracker = {.listener.on_event = stream_feed_profile};
    struct profile *profile = tracker.listener.self = profile_new(&tracker, by, SIZE_MAX);
    for (const struct calls *calls = list; calls->count; calls++) {
        struct record record = {.type = RECORD_START, .source = &hosts[calls->host]};
        tracker_add(&tracker, &record, VISIBILITY_SHOWN);
        record.type = RECORD_CALL;
        record.process = process_new(record.source);
        record.process->pid = 100 + (uint32_t)(calls - list);
        snprintf(record.process->comm, sizeof(record.process->comm), "%s",
                 calls->comm ? calls->comm : "train");
        record.duration_ns = calls->ns;
        record.call.snapshot = (struct snapshot){.cmd = calls->nr, .ret = calls->ret};
        for (uint32_t i = 0; i < calls->count; i++)
            tracker_add(&tracker, &record, VISIBILITY_SHOWN);
        process_release(record.process);
    }
    struct report *report = profile_report(profile, &tracker.lost);
    profile_free(profile);
    tracker_clear(&tracker);
    return report;
}

#define CALLS(count, ioctl, ...)                                                                             \
    {                                                                                                        \
        count, .nr = (ioctl), .ns = __VA_ARGS__                                                              \
    }
#define LIST(...) ((const struct calls[]){__VA_ARGS__, {0}})

static struct diff *diff_of(const struct calls *a, const struct calls *b)
{
    return diff_new(report_of(BY_COMM, a), report_of(BY_COMM, b));
}

static void drop(struct diff *diff)
{
    report_free((struct report *)diff->reports[DIFF_A]);
    report_free((struct report *)diff->reports[DIFF_B]);
    diff_free(diff);
}

static void a_diff_adds_up_by_name_and_puts_the_largest_effect_first(void **state)
{
    (void)state;
    struct diff *diff =
        diff_of(LIST(CALLS(10, MAP, MILLISECOND), CALLS(10, MAP, MILLISECOND), CALLS(1, SET, MICROSECOND),
                     CALLS(9, RESET, 9 * MILLISECOND, "old")),
                LIST(CALLS(5, MAP, 10 * MILLISECOND), CALLS(1, SET, 50 * MICROSECOND, .ret = -22),
                     CALLS(1, SET, MICROSECOND, "new")));
    assert_int_equal(diff->row_count, 4);
    assert_string_equal(diff->rows[0].comm, "old");
    assert_int_equal(diff->rows[0].values[DIFF_B][DIFF_CALLS], 0);
    assert_int_equal(diff->rows[1].nr, MAP);
    assert_int_equal(diff->rows[1].values[DIFF_A][DIFF_CALLS], 20);
    assert_int_equal(diff->rows[1].values[DIFF_B][DIFF_TOTAL], 50 * MILLISECOND);
    assert_int_equal(diff->rows[2].values[DIFF_B][DIFF_FAILED], 1);
    assert_string_equal(diff->unmatched[DIFF_A][0], "old");
    assert_string_equal(diff->unmatched[DIFF_B][0], "new");
    assert_false(diff->renamed);
    drop(diff);
}

static void a_failure_is_new_by_its_errno(void **state)
{
    (void)state;
    struct diff *diff =
        diff_of(LIST(CALLS(1, MAP, MICROSECOND, .ret = -22), CALLS(1, SET, MICROSECOND, .ret = -12)),
                LIST(CALLS(9, MAP, MICROSECOND, .ret = -22), CALLS(3, MAP, MICROSECOND, .ret = -12)));
    assert_int_equal(diff->new_failure_count, 1);
    assert_int_equal(diff->new_failures[0].failure->error, 12);
    assert_int_equal(diff->new_failures[0].failure->count, 3);
    drop(diff);
}

static void two_lone_names_are_compared(void **state)
{
    (void)state;
    struct diff *diff =
        diff_of(LIST(CALLS(1, MAP, MICROSECOND, "v1")), LIST(CALLS(2, MAP, MICROSECOND, "v2")));
    assert_true(diff->renamed);
    assert_int_equal(diff->row_count, 1);
    drop(diff);
}

static size_t above(const struct calls *a, const struct calls *b, double percent)
{
    struct diff *diff = diff_of(a, b);
    diff_apply_threshold(diff, percent);
    const size_t count = diff->above_count;
    drop(diff);
    return count;
}

static void the_gate_takes_growth_above_the_threshold_and_the_noise(void **state)
{
    (void)state;
    assert_int_equal(above(LIST(CALLS(100, MAP, MILLISECOND)), LIST(CALLS(111, MAP, MILLISECOND)), 10), 1);
    assert_int_equal(above(LIST(CALLS(100, MAP, MILLISECOND)), LIST(CALLS(110, MAP, MILLISECOND)), 10), 0);
    assert_int_equal(above(LIST(CALLS(100, MAP, MILLISECOND)), LIST(CALLS(1, MAP, MILLISECOND)), 10), 0);
    assert_int_equal(above(LIST(CALLS(1, MAP, MICROSECOND)), LIST(CALLS(1, MAP, MILLISECOND)), 10), 0);
    assert_int_equal(above(LIST(CALLS(100, MAP, MILLISECOND)),
                           LIST(CALLS(100, MAP, MILLISECOND), CALLS(11, SET, MILLISECOND)), 10),
                     1);
    assert_int_equal(above(LIST(CALLS(100, MAP, MILLISECOND)),
                           LIST(CALLS(100, MAP, MILLISECOND), CALLS(9, SET, MILLISECOND)), 10),
                     0);
}

static void assert_outliers(uint32_t by, const struct calls *list, const char *expected)
{
    struct report *report = report_of(by, list);
    struct buf found = {0};
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.items[i];
        if (strncmp(rule_name(finding->rule), "slow_", 5) == 0)
            buf_printf(&found, "%s %u On %s;", rule_name(finding->rule),
                       finding->process ? finding->process->pid : 0, finding->source->host);
    }
    assert_string_equal(buf_text(&found), expected);
    buf_free(&found);
    report_free(report);
}

static void a_slow_host_is_told_once_however_the_report_is_grouped(void **state)
{
    (void)state;
    const struct calls *list =
        LIST(CALLS(10, MAP, MILLISECOND), CALLS(10, MAP, MILLISECOND),
             CALLS(10, MAP, 3 * MILLISECOND, .host = 1), CALLS(10, MAP, 4 * MILLISECOND, .host = 1),
             CALLS(10, SET, MILLISECOND), CALLS(10, SET, 3 * MILLISECOND, .host = 1));
    assert_outliers(BY_PROCESS, list, "slow_host 0 On node1;");
    assert_outliers(BY_COMM, list, "slow_host 0 On node1;");
}

static void a_process_is_one_peer_even_if_its_calls_are_split_by_gpu(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_GPU, 10);
    const struct capture_info other = {.host = "other"};
    struct record slow = {.type = RECORD_TALLY,
                          .source = &other,
                          .process = process_new(&other),
                          .tally = {.nr = MAP, .octave = 20, .counts = {10}, .total_ns = 10 * SECOND}};
    slow.process->pid = 7;
    strcpy(slow.process->comm, "app");
    tracker_add(&stream->tracker, &slow, VISIBILITY_SHOWN);
    for (uint32_t gpu_id = 1; gpu_id <= 2; gpu_id++)
        stream_send(
            stream,
            (struct record){
                .type = RECORD_TALLY,
                .tally = {
                    .nr = MAP, .gpu_id = gpu_id, .octave = 10, .counts = {10}, .total_ns = MILLISECOND}});
    assert_says(stream_report(stream, SECOND)->findings.items[0].evidence.data, "among the 2 processes");
    process_release(slow.process);
    stream_free(stream);
}

static void a_slow_process_on_a_sound_host_is_told(void **state)
{
    (void)state;
    assert_outliers(BY_PROCESS,
                    LIST(CALLS(10, MAP, MILLISECOND), CALLS(10, MAP, MILLISECOND, .host = 2),
                         CALLS(10, MAP, 9 * MILLISECOND, .host = 2)),
                    "slow_process 102 On node2;");
}

static void near_misses_are_no_outliers(void **state)
{
    (void)state;
    assert_outliers(BY_PROCESS,
                    LIST(CALLS(10, MAP, MILLISECOND), CALLS(10, MAP, 3 * MILLISECOND - 1, .host = 1)), "");
    assert_outliers(BY_PROCESS, LIST(CALLS(10, MAP, MILLISECOND), CALLS(9, MAP, 90 * MILLISECOND, .host = 1)),
                    "");
    assert_outliers(BY_PROCESS, LIST(CALLS(10, MAP, MICROSECOND), CALLS(10, MAP, MILLISECOND, .host = 1)),
                    "");
    assert_outliers(BY_PROCESS,
                    LIST(CALLS(10, MAP, MILLISECOND), CALLS(10, MAP, 9 * MILLISECOND, "other job", 1)), "");
    assert_outliers(BY_PROCESS,
                    LIST(CALLS(10, MAP, MILLISECOND), CALLS(10, MAP, 9 * MILLISECOND, .host = 1),
                         CALLS(10, MAP, 9 * MILLISECOND, .host = 2)),
                    "");
}

static void a_heat_map_keeps_every_call_in_its_cell_as_it_widens(void **state)
{
    (void)state;
    enum {
        CALL_COUNT = 3000
    };
    static uint64_t ends[CALL_COUNT];
    static uint64_t durations[CALL_COUNT];
    struct heatmap heatmap = {0};
    struct record call = {.type = RECORD_CALL, .source = hosts, .process = process_new(hosts)};
    uint64_t seed = 1;
    for (size_t i = 0; i < CALL_COUNT; i++) {
        call.time_ns += random_stream_next(&seed) % (i * i + 1);
        durations[i] = call.duration_ns = random_stream_next(&seed) % 100000;
        ends[i] = call.time_ns + call.duration_ns;
        heatmap_add(&heatmap, &(struct event){.type = EVENT_CALL, .record = &call});
    }
    assert_in_range(heatmap.columns, HEATMAP_COLUMNS / 2, HEATMAP_COLUMNS);
    for (size_t i = 0; i < CALL_COUNT; i++)
        heatmap.layers->rows[bucket_of(durations[i]) / BUCKET_STEPS][ends[i] >> heatmap.column_shift]--;
    for (size_t octave = 0; octave < BUCKET_OCTAVES; octave++) {
        for (size_t column = 0; heatmap.layers->rows[octave] && column < HEATMAP_COLUMNS; column++)
            assert_int_equal(heatmap.layers->rows[octave][column], 0);
    }
    process_release(call.process);
    for (size_t i = 0; i < 2 * (size_t)HEATMAP_MAX_LAYERS; i++) {
        call.process = process_new(hosts);
        heatmap_add(&heatmap, &(struct event){.type = EVENT_CALL, .record = &call});
        process_release(call.process);
    }
    assert_int_equal(HASH_COUNT(heatmap.layers), HEATMAP_MAX_LAYERS + 1);
    heatmap_clear(&heatmap);
}

static void slower_than_takes_a_tally_bucket_by_bucket(void **state)
{
    (void)state;
    /* Octave 7 is from 1,024 ns, in buckets of 64. */
    const struct record record = {
        .type = RECORD_TALLY,
        .source = hosts,
        .process = process_new(hosts),
        .tally = {
            .octave = 7, .counts = {[0] = 5, [8] = 3}, .min_ns = 1030, .max_ns = 1590, .total_ns = 9900}};
    static const uint64_t cases[][3] = {{1029, 8, 9900}, {1500, 3, 4704}, {1590, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tally kept = record.tally;
        assert_int_equal(filter_trim_tally(&(struct filter){.calls.slower_than_ns = cases[i][0]}, &kept),
                         cases[i][1] > 0);
        assert_int_equal(tally_calls(&kept), cases[i][1]);
        assert_int_equal(kept.total_ns, cases[i][2]);
    }
    process_release(record.process);
}

static bool is_new(enum rule_id rule, uint32_t kind_in_a, uint32_t kind_in_b)
{
    struct finding a = {.rule = rule, .kind = kind_in_a};
    struct finding b = {.rule = rule, .kind = kind_in_b};
    struct diff diff = {.reports = {&(struct report){.findings = {.items = &a, .count = 1}},
                                    &(struct report){.findings = {.items = &b, .count = 1}}}};
    diff_compare_findings(&diff);
    free(diff.own_findings[DIFF_A].items);
    free(diff.own_findings[DIFF_B].items);
    free(diff.shared_findings.items);
    return diff.own_findings[DIFF_B].count;
}

static void a_finding_is_not_new_for_its_gpu_or_for_a_cause_that_one_side_lacks(void **state)
{
    (void)state;
    const uint32_t fork = CAUSE_FORK << STORM_CAUSE_SHIFT;
    assert_false(is_new(RULE_OVERSUBSCRIPTION, 1, 2));
    assert_false(is_new(RULE_EVICTION_STORM, 1, fork | 1));
    assert_true(is_new(RULE_EVICTION_STORM, 2, fork | 1));
    assert_true(is_new(RULE_EVICTION_STORM, CAUSE_COMPACTION << STORM_CAUSE_SHIFT | 1, fork | 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diff_adds_up_by_name_and_puts_the_largest_effect_first),
        cmocka_unit_test(a_failure_is_new_by_its_errno),
        cmocka_unit_test(two_lone_names_are_compared),
        cmocka_unit_test(the_gate_takes_growth_above_the_threshold_and_the_noise),
        cmocka_unit_test(a_slow_host_is_told_once_however_the_report_is_grouped),
        cmocka_unit_test(a_process_is_one_peer_even_if_its_calls_are_split_by_gpu),
        cmocka_unit_test(a_slow_process_on_a_sound_host_is_told),
        cmocka_unit_test(near_misses_are_no_outliers),
        cmocka_unit_test(a_heat_map_keeps_every_call_in_its_cell_as_it_widens),
        cmocka_unit_test(slower_than_takes_a_tally_bucket_by_bucket),
        cmocka_unit_test(a_finding_is_not_new_for_its_gpu_or_for_a_cause_that_one_side_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
