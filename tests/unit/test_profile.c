/* The default view, from records to its text, CSV and JSON. */
#include <errno.h>

#include "stream.h"
#include "views/summary/summary_writers.h"

static const char *text_of(struct stream *stream, struct style style)
{
    stream->out.size = 0;
    report_text(&stream->out, stream->report, &style, false);
    return buf_text(&stream->out);
}

static const char *written(struct stream *stream, void (*write)(struct buf *, const struct report *))
{
    stream->out.size = 0;
    write(&stream->out, stream->report);
    return buf_text(&stream->out);
}

static const char *csv_of(struct stream *stream, void (*write)(struct buf *, const struct report *, bool))
{
    stream->out.size = 0;
    write(&stream->out, stream->report, false);
    return buf_text(&stream->out);
}

static void calls_and_tallies_add_up_in_every_format(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream_tally(stream, ABI_NR_WAIT_EVENTS, 0, 17000, 300 * MICROSECOND);
    stream_result(stream, ABI_NR_WAIT_EVENTS, -512, 500 * MILLISECOND);
    stream_result(stream, ABI_NR_WAIT_EVENTS, -EINTR, 300 * MICROSECOND);
    stream_tally(stream, ABI_NR_GET_VERSION, 0, 2, 1000);
    stream_tally(stream, ABI_NR_SET_EVENT, EINVAL, 3, 9000);
    stream_result(stream, ABI_NR_GET_VERSION, 5, 70000);
    stream_report(stream, 2 * SECOND);
    assert_says(text_of(stream, (struct style){0}),
                "app (100): 17,008 calls, 3 failed\n\n"
                "  ioctl                  calls  failed     total       p50       p99       max\n"
                "  GET_VERSION                3       0   72.0 us   1.01 us   70.0 us   70.0 us\n"
                "  SET_EVENT                  3       3   27.0 us   9.00 us   9.00 us   9.00 us\n"
                "  waiting for the GPU\n"
                "  WAIT_EVENTS           17,002       0    5.60 s    303 us    303 us    500 ms\n"
                "    2 of these ended because of a Unix signal\n\n"
                "  GET_VERSION\n"
                "     512 ns .. 1.0 us      2  ########################################\n"
                "     1.0 us ..  66 us      0\n"
                "      66 us .. 131 us      1  ####################\n");
    assert_says(stream->out.data, "    3 x SET_EVENT  EINVAL  (details lost)\n");
    assert_lacks(stream->out.data, "\033");
    assert_says(text_of(stream, (struct style){.colour = true, .utf8 = true}), "\033[1mapp (100)\033[0m");
    assert_says(stream->out.data, "\u2588");
    assert_says(
        csv_of(stream, report_csv),
        "2026-01-01T00:00:00.000000000Z,2026-01-01T00:00:02.000000000Z,node,100,"
        "2026-01-01T00:00:00.000000001Z,app,AMDKFD_IOC_GET_VERSION,992,1024,2,0,0,0,,,,,,100,0,0,,,,,,0\n");
    assert_says(csv_of(stream, report_stats_csv),
                ",AMDKFD_IOC_GET_VERSION,3,0,72000,1000,1008,70000,70000,70000,70000,,");
    assert_says(written(stream, report_json),
                "{\"ioctl\":\"AMDKFD_IOC_GET_VERSION\",\"calls\":3,\"failed\":0,"
                "\"total_ns\":72000,\"min_ns\":1000,\"p50_ns\":1008,");
    stream_free(stream);
}

static void every_loss_is_shown_and_belongs_to_one_report(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream_tally(stream, ABI_NR_GET_VERSION, 0, 1, 1000);
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        stream_send(stream, (struct record){.type = RECORD_LOSS, .loss = {kind, 11 + kind}});
    stream_send(stream,
                (struct record){.type = RECORD_PENDING,
                                .call.snapshot = {.cmd = ABI_NR_GET_VERSION, .flags = SNAPSHOT_PENDING}});
    stream_report(stream, SECOND);
    const char *text = text_of(stream, (struct style){0});
    static const char *const chunks[] = {
        "details of 11 calls", "Lost 12 calls", "13 calls under", "14 records",
        "15 processes",        "16 stacks",     "17 blocks",      "not in the counts: 1 call."};
    for (size_t i = 0; i < COUNT_OF(chunks); i++)
        assert_says(text, chunks[i]);
    assert_says(csv_of(stream, report_csv), ",1,1,12,11,");
    assert_says(csv_of(stream, report_stats_csv), ",1,12,11,");
    assert_says(written(stream, report_json), "\"lost\":{\"details\":11,\"calls\":12,\"owners\":13,");
    const struct report *next = stream_report(stream, 2 * SECOND);
    assert_true(next->calls == 0 && next->in_progress == 0 && next->lost.counts[LOSS_CALLS] == 0);
    assert_int_equal(next->start_unix_ns, stream->source.start_unix_ns + SECOND);
    assert_says(text_of(stream, (struct style){0}), "No KFD calls in 1.00 s.\n  - ");
    stream_free(stream);
}

static void hundreds_of_processes_fit_a_screen_and_no_failure_is_hidden(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, STREAM_PROCESSES);
    for (uint64_t i = 0; i < STREAM_PROCESSES; i++) {
        stream->process = stream->processes[i];
        stream_result(stream, ABI_NR_SET_EVENT, i ? 0 : -EINVAL, 1000 + i);
    }
    stream_report(stream, SECOND);
    size_t lines = 0;
    for (const char *at = text_of(stream, (struct style){0}); *at; at++)
        lines += *at == '\n';
    assert_in_range(lines, 30, 70);
    assert_says(stream->out.data, "The other 299 processes together: 299 calls, 0 failed");
    /* The process that failed took the least time. */
    assert_says(stream->out.data, "busiest\n! app (100) ");
    assert_lacks(stream->out.data, "app (200)");
    assert_says(text_of(stream, (struct style){.all = true}), "app (200): 1 call");
    stream_free(stream);
}

static void groups_add_up_what_their_processes_share(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_LABEL(LABEL_JOB) | BY_GPU, 10);
    for (uint64_t i = 0; i < 3; i++) {
        stream->process = stream->processes[i];
        process_set_label(stream->process, LABEL_JOB, i < 2 ? "77" : NULL);
        stream_call(stream, call_alloc(UINT64_C(1) << 32, 0x1000, MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM),
                    1000);
        stream_call(stream, call_end(ABI_NR_FREE_MEMORY_OF_GPU, UINT64_C(1) << 32), 500);
        stream_call(stream, call_queue(0, 2), 10);
    }
    assert_int_equal(stream_report(stream, SECOND)->group_count, 4);
    assert_says(text_of(stream, (struct style){0}),
                "job 77, GPU 0x1 (gfx942 at 0000:c2:00.0), 2 processes: 4 calls");
    assert_says(stream->out.data, "FREE_MEMORY_OF_GPU      2.00 MiB   1.91 TiB/s\n");
    assert_says(stream->out.data, "no job, GPU 0x2 (gfx90a at 0000:85:00.0), 1 process: 1 call");
    assert_says(csv_of(stream, report_stats_csv), "Z,node,,,,AMDKFD_IOC_CREATE_QUEUE,2,");
    stream_free(stream);
}

static void a_process_that_is_gone_makes_room_after_its_report(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 1);
    for (uint64_t i = 0; i < 3; i++) {
        stream->process = stream->processes[i];
        stream_tally(stream, ABI_NR_GET_VERSION, 0, 5, 1000);
        stream_send(stream, (struct record){.type = RECORD_EXIT});
        stream_send(stream, (struct record){.type = RECORD_FORGET});
        const struct report *report = stream_report(stream, (i + 1) * SECOND);
        assert_true(report->calls == 5 && report->overflow_calls == 0);
    }
    stream_free(stream);
}

static void a_fault_is_kept_though_its_gpu_has_no_calls(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_GPU, 10);
    struct summary summary = {.process = stream->process, .gpu_id = 2};
    summary_add_fault(&summary, &(struct fault){.process = stream->process, .count = 1});
    assert_false(summary_is_empty(&summary));
    summary_clear(&summary);
    stream_free(stream);
}

static void a_tallied_import_counts_as_a_call_of_unknown_size(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream_tally(stream, ABI_NR_IMPORT_DMABUF, 0, 3, 1000);
    stream_tally(stream, ABI_NR_IPC_IMPORT_HANDLE, 0, 2, 1000);
    const struct summary *group = stream_report(stream, SECOND)->groups[0];
    assert_int_equal(summary_find(group, ABI_NR_IMPORT_DMABUF)->unsized, 3);
    assert_int_equal(summary_find(group, ABI_NR_IPC_IMPORT_HANDLE)->unsized, 2);
    stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tallied_import_counts_as_a_call_of_unknown_size),
        cmocka_unit_test(calls_and_tallies_add_up_in_every_format),
        cmocka_unit_test(every_loss_is_shown_and_belongs_to_one_report),
        cmocka_unit_test(hundreds_of_processes_fit_a_screen_and_no_failure_is_hidden),
        cmocka_unit_test(groups_add_up_what_their_processes_share),
        cmocka_unit_test(a_fault_is_kept_though_its_gpu_has_no_calls),
        cmocka_unit_test(a_process_that_is_gone_makes_room_after_its_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
