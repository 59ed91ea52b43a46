/* Decodes messages that are laid out as the probes put them in the ring buffer. */
#include "capture_fixture.h"

#include <errno.h>

#include "abi/layout.gen.h"
#include "capture/ring.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

struct call_message {
    struct wire_call call;
    uint8_t body[128];
};

static unsigned lookups;

static struct process_entry *look_up_none(void *self, uint32_t pid)
{
    (void)self;
    (void)pid;
    lookups++;
    return NULL;
}

static int set_up(void **state)
{
    fixture_set_up(state);
    *state = ring_new(&fixture.request, &fixture.table, (struct pid_lookup){look_up_none, NULL});
    return 0;
}

static int tear_down(void **state)
{
    ring_free(*state);
    return fixture_tear_down(state);
}

static struct wire_header header(enum wire_type type)
{
    return (struct wire_header){
        .type = type, .tid = 7, .time_ns = 1000, .duration_ns = 50, .who = identity(UNUSED_PID, 100)};
}

/* The copy has the exact size, so that ASan notices a read past the message. */
static void decode(void **state, const void *message, size_t size)
{
    void *copy = mem_copy(message, size);
    ring_decode(*state, copy);
    free(copy);
}

static void a_call_keeps_its_caller_times_and_result(void **state)
{
    const struct wire_call call = {.header = header(WIRE_CALL), .cmd = ABI_NR_GET_VERSION, .ret = -EINVAL};
    decode(state, &call, sizeof(call));
    const struct record *record = only_record(RECORD_CALL);
    assert_int_equal(record->process->pid, UNUSED_PID);
    assert_int_equal(record->tid, 7);
    assert_int_equal(record->time_ns, 1000);
    assert_int_equal(record->duration_ns, 50);
    assert_int_equal(record->call.snapshot.ret, -EINVAL);
}

static void snapshots_and_chunks_are_padded_to_eight_bytes(void **state)
{
    const struct call_message message = {
        {.header = header(WIRE_CALL), .in_size = 4, .out_size = 4, .chunks_size = 8},
        "IN  ....OUT ....CHUNK   "};
    decode(state, &message, sizeof(message.call) + 24);
    assert_int_equal(only_record(RECORD_CALL)->call.snapshot.chunks_size, 8);
    assert_string_equal((const char *)fixture.seen[0].in, "IN  ");
    assert_string_equal((const char *)fixture.seen[0].out, "OUT ");
    assert_string_equal((const char *)fixture.seen[0].chunks, "CHUNK   ");
}

static void a_secret_is_zeroed_in_both_snapshots(void **state)
{
    const uint32_t size = ABI_SIZEOF_IPC_EXPORT_HANDLE;
    struct call_message message = {
        .call = {
            .header = header(WIRE_CALL), .cmd = ABI_NR_IPC_EXPORT_HANDLE, .in_size = size, .out_size = size}};
    memset(message.body, 0xff, sizeof(message.body));
    decode(state, &message, sizeof(message.call) + 2 * (size_t)size);
    uint8_t expected[ABI_SIZEOF_IPC_EXPORT_HANDLE];
    memset(expected, 0xff, size);
    memset(expected + ABI_IPC_EXPORT_HANDLE_share_handle, 0, 16);
    assert_memory_equal(fixture.seen[0].in, expected, size);
    assert_memory_equal(fixture.seen[0].out, expected, size);
}

static void a_full_ring_is_reported_once_before_the_next_call(void **state)
{
    const struct wire_call call = {.header = header(WIRE_CALL), .ring_full = 3};
    decode(state, &call, sizeof(call));
    decode(state, &call, sizeof(call));
    assert_int_equal(fixture.count, 3);
    assert_int_equal(fixture.seen[0].record.type, RECORD_LOSS);
    assert_int_equal(fixture.seen[0].record.loss.kind, LOSS_DETAILS);
    assert_int_equal(fixture.seen[0].record.loss.count, 3);
}

static void a_new_process_enters_the_table_without_a_record(void **state)
{
    const struct wire_header message = header(WIRE_NEW_PROCESS);
    decode(state, &message, sizeof(message));
    assert_non_null(process_table_find_at(&fixture.table, UNUSED_PID, 1000));
    assert_int_equal(fixture.count, 0);
}

static void an_exec_is_not_an_exit(void **state)
{
    const struct wire_header message = header(WIRE_EXEC);
    decode(state, &message, sizeof(message));
    only_record(RECORD_EXEC);
    assert_false(fixture.table.entries->exited);
}

static void a_mapping_has_its_offset_in_bytes(void **state)
{
    const struct wire_event event = {header(WIRE_MMAP), 0, {0x10000, 4096, 3}};
    decode(state, &event, sizeof(event));
    assert_int_equal(only_record(RECORD_MMAP)->mmap.offset, 3 * sysconf(_SC_PAGESIZE));
}

static void a_denied_open_did_not_reach_the_driver(void **state)
{
    const struct wire_event event = {header(WIRE_OPEN_DENIED), -EACCES, {0}};
    decode(state, &event, sizeof(event));
    assert_false(only_record(RECORD_OPEN)->open.reached_driver);
}

static void a_path_is_joined_from_the_root_down(void **state)
{
    const struct wire_other_ioctl message = {
        {.header = header(WIRE_OTHER_IOCTL)}, 5, true, {"card0", "dri", "", "dev", ""}};
    decode(state, &message, sizeof(message));
    assert_string_equal(fixture.seen[0].path, "/dev/dri/card0");
}

static void a_path_that_is_too_deep_begins_with_dots(void **state)
{
    const struct wire_other_ioctl message = {
        {.header = header(WIRE_OTHER_IOCTL)}, WIRE_PATH_DEPTH, false, {"b", "a"}};
    decode(state, &message, sizeof(message));
    assert_string_equal(fixture.seen[0].path, ".../a/b");
}

/* The probes know only the PID of a process that has made no traced call. */
static void evict_by_pid(void **state)
{
    struct wire_event event = {.header = header(WIRE_EVICT)};
    event.header.who = (struct wire_identity){.host_pid = UNUSED_PID};
    decode(state, &event, sizeof(event));
}

static void an_unknown_process_is_evicted_under_other(void **state)
{
    evict_by_pid(state);
    assert_string_equal(only_record(RECORD_EVICTION)->process->comm, "other");
}

static void with_a_filter_an_unknown_process_is_left_out(void **state)
{
    fixture.request.processes.comm_count = 1;
    evict_by_pid(state);
    assert_int_equal(fixture.count, 0);
}

static void an_eviction_is_of_the_process_that_had_the_pid_then(void **state)
{
    /* The driver's PIDs are those of the initial namespace. */
    if (procfs_namespace("pid"))
        skip();
    const struct wire_identity owners[] = {identity(UNUSED_PID, 100), identity(UNUSED_PID, 2000)};
    process_table_get_or_add(&fixture.table, &owners[0]);
    process_table_get_or_add(&fixture.table, &owners[1]);
    evict_by_pid(state);
    assert_int_equal(only_record(RECORD_EVICTION)->process->start_ns, 100);
}

static void skip_message(void **state, enum wire_type type)
{
    /* This is the longest message that these tests skip. */
    const struct wire_exit message = {.header = header(type)};
    ring_skip(*state, &message);
}

static void assert_loss(size_t index, enum loss_kind kind, uint64_t count)
{
    assert_int_equal(fixture.seen[index].record.type, RECORD_LOSS);
    assert_int_equal(fixture.seen[index].record.loss.kind, kind);
    assert_int_equal(fixture.seen[index].record.loss.count, count);
}

static void skipped_messages_are_counted_once_by_kind(void **state)
{
    const enum wire_type types[] = {WIRE_STACK, WIRE_CALL, WIRE_CALL, WIRE_NEW_PROCESS,
                                    WIRE_OPEN,  WIRE_MMAP, WIRE_EVICT};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        skip_message(state, types[i]);
    ring_report_skipped(*state, 2000);
    ring_report_skipped(*state, 3000);
    assert_int_equal(fixture.count, 3);
    assert_loss(0, LOSS_CALLS, 2);
    assert_loss(1, LOSS_EVENTS, 3);
    assert_loss(2, LOSS_STACKS, 1);
}

static void an_exit_is_not_skipped_and_follows_the_loss(void **state)
{
    skip_message(state, WIRE_CALL);
    skip_message(state, WIRE_EXIT);
    assert_int_equal(fixture.count, 2);
    assert_loss(0, LOSS_CALLS, 1);
    assert_int_equal(fixture.seen[1].record.type, RECORD_EXIT);
}

static void a_flood_of_svm_events_is_looked_up_once_a_second(void **state)
{
    struct wire_svm svm = {.header = header(WIRE_SVM)};
    svm.header.who = (struct wire_identity){.host_pid = UNUSED_PID};
    lookups = 0;
    for (int i = 0; i < 6; i++, svm.header.time_ns += SECOND / 4)
        decode(state, &svm, sizeof(svm));
    assert_int_equal(lookups, 2);
    assert_int_equal(fixture.count, 6);
}

static void a_flood_of_equal_refusals_is_described_once(void **state)
{
    struct wire_refusal refusal = {.header = header(WIRE_REFUSAL), .node = NODE_KFD};
    for (int i = 0; i < 100; i++) {
        refusal.error = i % 2 ? EPERM : ENOENT;
        decode(state, &refusal, sizeof(refusal));
    }
    assert_int_equal(fixture.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_call_keeps_its_caller_times_and_result),
        TEST(snapshots_and_chunks_are_padded_to_eight_bytes),
        TEST(a_secret_is_zeroed_in_both_snapshots),
        TEST(a_full_ring_is_reported_once_before_the_next_call),
        TEST(a_new_process_enters_the_table_without_a_record),
        TEST(an_exec_is_not_an_exit),
        TEST(a_mapping_has_its_offset_in_bytes),
        TEST(a_denied_open_did_not_reach_the_driver),
        TEST(a_path_is_joined_from_the_root_down),
        TEST(a_path_that_is_too_deep_begins_with_dots),
        TEST(an_unknown_process_is_evicted_under_other),
        TEST(with_a_filter_an_unknown_process_is_left_out),
        TEST(an_eviction_is_of_the_process_that_had_the_pid_then),
        TEST(skipped_messages_are_counted_once_by_kind),
        TEST(an_exit_is_not_skipped_and_follows_the_loss),
        TEST(a_flood_of_svm_events_is_looked_up_once_a_second),
        TEST(a_flood_of_equal_refusals_is_described_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
