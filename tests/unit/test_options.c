/* What the command line means. tests/cli/usage.bats has what it refuses. */
#include "run/options/parser.h"
#include "stream.h"

#define PARSE(options, ...) parse(options, (const char *[]){"kfdprof", __VA_ARGS__, NULL})

static void parse(struct options *options, const char **words)
{
    int count = 0;
    while (words[count])
        count++;
    struct error error = {""};
    options_parse(options, count, (char *const *)words, &error);
    assert_string_equal(error.text, "");
}

static void lists_may_be_repeated_and_come_from_pgrep(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "-p", "12\n13 14,", "-p12,15", "trace", "--comm=/usr/bin/python3, a-name-longer-than-15",
          "-e", "get_*", "-e", "!get_version");
    assert_int_equal(options.view, VIEW_TRACE);
    assert_int_equal(options.request.processes.pid_count, 4);
    assert_memory_equal(options.request.processes.pids, ((uint32_t[]){12, 13, 14, 15}), 16);
    assert_string_equal(options.request.processes.comms[0], "python3");
    assert_string_equal(options.request.processes.comms[1], "a-name-longer-t");
    assert_true(ioctl_set_has(&options.request.calls.excluded, ABI_NR_GET_VERSION));
    assert_false(ioctl_set_has(&options.request.calls.excluded, ABI_NR_GET_CLOCK_COUNTERS));
    assert_true(options.request.send_all);
    options_free(&options);
}

static void what_follows_two_dashes_is_the_commands(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "--buffer-size", "100K", "--json", "-", "--", "trace", "-p", "--");
    assert_int_equal(options.view, VIEW_SUMMARY);
    assert_string_equal(options.command[0], "trace");
    assert_string_equal(options.command[2], "--");
    assert_int_equal(options.request.ring_bytes, 128 * KIB);
    assert_true(options.request.processes.follow && !options.request.send_all &&
                options_take_stdout(&options));
    options_free(&options);
}

static void slower_than_sends_every_call_even_at_zero(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "--slower-than", "0");
    assert_true(options.request.send_all);
    options_free(&options);
}

static void a_recording_keeps_the_gpu_of_tallied_calls(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "record", "-o", "run.kfd");
    assert_true(options.request.by_gpu);
    options_free(&options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_may_be_repeated_and_come_from_pgrep),
        cmocka_unit_test(what_follows_two_dashes_is_the_commands),
        cmocka_unit_test(slower_than_sends_every_call_even_at_zero),
        cmocka_unit_test(a_recording_keeps_the_gpu_of_tallied_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
