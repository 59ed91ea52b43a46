/* Calls of one ioctl and errno that failed for different causes, from records to every format. */
#include <errno.h>
#include <fcntl.h>

#include "abi/tables.h"
#include "stream.h"
#include "views/diff/diff_writers.h"
#include "views/html/page.h"
#include "views/summary/summary_writers.h"

#define HANDLE (UINT64_C(1) << 32)

static void fail_alloc(struct stream *stream, int32_t error, uint64_t size, uint32_t flags)
{
    struct made_call call = call_alloc(HANDLE, 0x1000, size, flags);
    call.ret = -error;
    struct record record = call_record(&call, stream->process);
    struct snapshot *snapshot = &record.call.snapshot;
    snapshot->cmd = abi_ioctl(call.nr)->cmd;
    snapshot->in_size = snapshot->out_size = CMD_SIZE(snapshot->cmd);
    stream_send(stream, record);
}

/* One MMIO page, then VRAM twice, then four calls that were only tallied. */
static struct stream *mixed_stream(uint32_t by)
{
    struct stream *stream = stream_new(by, 10);
    fail_alloc(stream, ENOMEM, 4096, ABI_KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP);
    fail_alloc(stream, ENOMEM, 1 << 20, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM);
    if (by != BY_PROCESS)
        stream->process = stream->processes[1];
    fail_alloc(stream, ENOMEM, 2 << 20, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM);
    stream_tally(stream, ABI_NR_ALLOC_MEMORY_OF_GPU, ENOMEM, 4, MICROSECOND);
    stream_report(stream, SECOND);
    return stream;
}

static const char *text_of(struct stream *stream, struct style style)
{
    stream->out.size = 0;
    report_text(&stream->out, stream->report, &style, false);
    return buf_text(&stream->out);
}

static void assert_in_order(const char *text, const char *const *chunks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_says(text, chunks[i]);
        text = strstr(text, chunks[i]);
    }
}

#define ASSERT_IN_ORDER(text, ...)                                                                           \
    assert_in_order(text, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static void each_cause_has_its_count_and_example(void **state)
{
    (void)state;
    const uint32_t groupings[] = {BY_PROCESS, BY_COMM};
    for (size_t i = 0; i < COUNT_OF(groupings); i++) {
        struct stream *stream = mixed_stream(groupings[i]);
        assert_says(text_of(stream, (struct style){0}),
                    "  1 expected failure, as in healthy runs: ALLOC_MEMORY_OF_GPU\n");
        assert_lacks(stream->out.data, "flags=MMIO_REMAP");
        ASSERT_IN_ORDER(text_of(stream, (struct style){.all = true}),
                        "4 x ALLOC_MEMORY_OF_GPU  ENOMEM  (details lost)\n      Possible causes: ",
                        "2 x ALLOC_MEMORY_OF_GPU  ENOMEM  ", "flags=VRAM", "The allocation does not fit.",
                        "1 x ALLOC_MEMORY_OF_GPU  ENOMEM (expected)  ", "flags=MMIO_REMAP", "SR-IOV");
        stream_free(stream);
    }
}

static void json_keeps_one_failure_whose_meaning_is_its_examples(void **state)
{
    (void)state;
    struct stream *stream = mixed_stream(BY_PROCESS);
    assert_int_equal(stream->report->groups[0]->failures.count, 1);
    report_json(&stream->out, stream->report);
    ASSERT_IN_ORDER(
        buf_text(&stream->out),
        "\"errno\":\"ENOMEM\",\"count\":7,\"expected\":false,\"meaning\":\"The GPU offers no MMIO",
        "\"example\":{", "MMIO_REMAP",
        "\"causes\":[{\"meaning\":\"Possible causes: ", "\"count\":4,\"expected\":false,\"example\":null}",
        "does not fit", "\"count\":2,\"expected\":false,\"example\":{", "SR-IOV",
        "\"count\":1,\"expected\":true,\"example\":{");
    stream_free(stream);
}

static void the_page_and_diff_show_causes_apart(void **state)
{
    (void)state;
    struct stream *before = stream_new(BY_COMM, 10);
    struct stream *stream = mixed_stream(BY_COMM);
    page_details(&stream->out, stream->report);
    ASSERT_IN_ORDER(buf_text(&stream->out), ">4<", "Possible causes", ">2<", "does not fit", ">1<", "SR-IOV");

    stream_result(before, ABI_NR_GET_VERSION, 0, MICROSECOND);
    struct diff *diff = diff_new(stream_report(before, SECOND), stream->report);
    const char *const names[DIFF_SIDES] = {"a", "b"};
    stream->out.size = 0;
    diff_text(&stream->out, diff, names, &(struct style){.all = true});
    ASSERT_IN_ORDER(buf_text(&stream->out), "2 x ALLOC", "does not fit", "1 x ALLOC", "SR-IOV");
    stream->out.size = 0;
    diff_json(&stream->out, diff, names);
    ASSERT_IN_ORDER(buf_text(&stream->out), "\"new_failures\"", "\"count\":7", "\"causes\":[", "\"count\":4");
    diff_free(diff);
    stream_free(before);
    stream_free(stream);
}

static void many_causes_of_one_failure_do_not_fill_the_screen(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    const uint32_t kinds[] = {0, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM, ABI_KFD_IOC_ALLOC_MEM_FLAGS_USERPTR,
                              ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL, ABI_KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        fail_alloc(stream, EINVAL, 1 << 20, kinds[i]);
    fail_alloc(stream, EINVAL, 0, 0);
    stream_report(stream, SECOND);
    assert_says(text_of(stream, (struct style){0}), "    and 2 more; --all shows them\n");
    assert_says(text_of(stream, (struct style){.all = true}), "The size is 0.");
    stream_free(stream);
}

static void refuse_open(struct stream *stream, uint32_t flags, bool reached_driver)
{
    stream_send(stream, (struct record){
                            .type = RECORD_OPEN, .duration_ns = 1, .open = {-EPERM, flags, reached_driver}});
}

static void opens_are_told_apart_by_their_caller_and_refuser(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    refuse_open(stream, open_flags(O_RDWR, 32), true);
    refuse_open(stream, open_flags(O_RDWR | OPEN_BY_32_BIT, 64), true);
    refuse_open(stream, O_RDWR, true);
    refuse_open(stream, O_RDWR, false);
    stream_report(stream, SECOND);
    ASSERT_IN_ORDER(text_of(stream, (struct style){0}), "access=O_RDWR", "The process is 32-bit",
                    "refused a 64-bit process", "Possible causes: the process is 32-bit",
                    "refused_by=file_system", "device cgroup");
    stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_has_its_count_and_example),
        cmocka_unit_test(json_keeps_one_failure_whose_meaning_is_its_examples),
        cmocka_unit_test(the_page_and_diff_show_causes_apart),
        cmocka_unit_test(many_causes_of_one_failure_do_not_fill_the_screen),
        cmocka_unit_test(opens_are_told_apart_by_their_caller_and_refuser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
