/* The HTML page, for the cases that no recording has. tests/cli/page.bats tests it in a browser. */
#include <errno.h>

#include "stream.h"
#include "views/html/page.h"

/* Ends the stream. The text is valid until the stream is freed. */
static const char *page_of(struct stream *stream, uint64_t after_ns)
{
    const struct report *report = stream_report(stream, after_ns);
    page_html(&stream->out, report, &(struct heatmap){0}, &(struct inventory){0});
    return buf_text(&stream->out);
}

/* Follows the first link with this text, and checks that the row or figure that it leads to has `part`. */
static void assert_link(const char *page, const char *text, const char *part)
{
    struct buf wanted = {0};
    buf_printf(&wanted, "\">%s</a>", text);
    assert_says(page, buf_text(&wanted));
    const char *end = strstr(page, buf_text(&wanted));
    const char *id = end;
    while (id[-1] != '#' && id[-1] != '"')
        id--;
    wanted.size = 0;
    buf_printf(&wanted, " id=\"%.*s\"", (int)(end - id), id);
    assert_says(page, buf_text(&wanted));
    const char *target = strstr(page, buf_text(&wanted));
    assert_null(strstr(target + 1, buf_text(&wanted)));
    wanted.size = 0;
    buf_add(&wanted, target, strcspn(target, "\n"));
    assert_says(buf_text(&wanted), part);
    buf_free(&wanted);
}

static void select_rank(struct stream *stream, size_t process, const char *rank)
{
    stream->process = stream->processes[process];
    stream->tid = stream->process->pid;
    process_set_label(stream->process, LABEL_RANK, rank);
    stream_result(stream, ABI_NR_GET_VERSION, 0, 1000);
}

static void a_stuck_rank_links_to_its_call_and_has_the_longest_bar(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    select_rank(stream, 0, "0");
    select_rank(stream, 1, "1");
    stream_send(stream, (struct record){
                            .type = RECORD_PENDING,
                            .duration_ns = 6 * SECOND,
                            .call.snapshot = {.cmd = ABI_NR_MAP_MEMORY_TO_GPU, .flags = SNAPSHOT_PENDING}});
    const char *page = page_of(stream, 7 * SECOND);
    assert_link(page, "the call in progress", "app rank 1 (101)<td>MAP_MEMORY_TO_GPU");
    assert_says(page, "<a href=\"#compare\" data-group=\"0\">");
    assert_says(page, "{\"group\":0,\"rank\":\"1\",\"severity\":\"error\",\"work_ns\":[6000000000,1000,0]");
    stream_free(stream);
}

static void only_the_ranks_of_one_launch_share_a_picture(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream->processes[2]->start_ns++;
    stream->processes[3]->launch_id = stream->processes[4]->launch_id = stream->processes[5]->launch_id = 9;
    static const char *const ranks[] = {"0", "1", "1", "0", "1", "2", NULL};
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        select_rank(stream, i, ranks[i]);
    assert_says(page_of(stream, SECOND),
                "<option>2 ranks of app<option>3 ranks of app<option>2 other processes</select>");
    stream_free(stream);
}

static void growth_links_to_its_line(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_COMM, 10);
    stream_call(stream, call_alloc(1, GIB, GIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM), 1000);
    stream->process = stream->processes[1];
    for (uint64_t i = 1; i <= 100; i++) {
        stream_call(stream, call_alloc(i, i * GIB, 4 * MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM), 1000);
        stream->now_ns += 100 * MILLISECOND;
    }
    const char *page = page_of(stream, 10 * SECOND);
    assert_link(page, "its memory over time", "[10000000000,419430400,419430400]]\"><td>app (101)");
    assert_link(page, "its group", "2 processes");
    stream_free(stream);
}

static void a_peak_before_the_report_is_not_plotted(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream_call(stream, call_alloc(1, GIB, GIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM), SECOND);
    stream_call(stream, call_end(ABI_NR_FREE_MEMORY_OF_GPU, 1), 1000);
    stream_report(stream, 5 * SECOND);
    stream_call(stream, call_alloc(2, GIB, MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM), SECOND);
    const char *page = page_of(stream, 8 * SECOND);
    assert_says(page, "data-points=\"[[0,0,0],");
    assert_says(page, "[3000000000,1048576,1048576]]\"><td>app (100)<td class=\"n\" data-value=\"1048576\">");
    stream_free(stream);
}

static void a_loss_makes_a_line_partial(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream_call(stream, call_alloc(1, GIB, GIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM), 1000);
    stream_send(stream, (struct record){.type = RECORD_LOSS, .loss = {LOSS_CALLS, 100}});
    const char *page = page_of(stream, SECOND);
    assert_says(page, "partial: <span class=\"gap\">records were lost</span>");
    assert_says(page, "No problems found, but data was lost.");
    stream_free(stream);
}

static void a_storm_links_to_the_evictions(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_GPU, 10);
    stream_call(stream, call_queue(1, 1), SECOND);
    for (unsigned i = 0; i < 20; i++) {
        stream_evict(stream, false, ABI_KFD_QUEUE_EVICTION_TRIGGER_TTM);
        stream->now_ns += MILLISECOND;
        stream_evict(stream, true, 0);
    }
    assert_link(page_of(stream, 2 * SECOND), "the evictions", "no particular GPU<td>TTM");
    stream_free(stream);
}

static void a_failure_links_to_the_row_of_its_errno(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_COMM, 10);
    for (unsigned i = 0; i < 3; i++)
        stream_result(stream, ABI_NR_DESTROY_QUEUE, -EINVAL, 1000);
    stream_result(stream, ABI_NR_DESTROY_QUEUE, -EIO, 1000);
    const char *page = page_of(stream, SECOND);
    assert_link(strstr(page, "got EIO"), "the failed calls", ">EIO<");
    assert_link(strstr(page, "got EINVAL"), "the failed calls", ">EINVAL<");
    stream_free(stream);
}

static void a_histogram_that_is_left_out_gets_no_link(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, STREAM_PROCESSES);
    for (size_t i = 0; i < STREAM_PROCESSES; i++) {
        stream->process = stream->processes[i];
        stream->now_ns = stream->source.start_ns + 1;
        stream_result(stream, ABI_NR_MAP_MEMORY_TO_GPU, 0, 4 * SECOND - i * MILLISECOND);
    }
    const char *page = page_of(stream, 4 * SECOND);
    assert_link(strstr(page, "app (355) spent"), "the histogram", "app (355)");
    assert_link(strstr(page, "app (356) spent"), "the ioctl's totals", "app (356)");
    assert_lacks(strstr(page, "app (356) spent"), ">the histogram</a>");
    assert_says(page, "299 more warnings of this kind");
    stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_rank_links_to_its_call_and_has_the_longest_bar),
        cmocka_unit_test(only_the_ranks_of_one_launch_share_a_picture),
        cmocka_unit_test(growth_links_to_its_line),
        cmocka_unit_test(a_peak_before_the_report_is_not_plotted),
        cmocka_unit_test(a_loss_makes_a_line_partial),
        cmocka_unit_test(a_storm_links_to_the_evictions),
        cmocka_unit_test(a_failure_links_to_the_row_of_its_errno),
        cmocka_unit_test(a_histogram_that_is_left_out_gets_no_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
