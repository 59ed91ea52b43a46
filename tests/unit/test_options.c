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

static void stack_sends_every_call_only_for_an_output_that_has_them_all(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "--stack");
    assert_true(options.request.stacks && !options.request.send_all);
    options_free(&options);
    PARSE(&options, "--folded", "out");
    assert_true(options.request.stacks && options.request.send_all);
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

static void a_list_goes_on_in_the_next_words(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "-p", "1,", "2", ",", "300", "4000", "--rank", "0-3,", "8", "9", "-e", "svm,",
          "wait_events", "--errno", "nomem", "-22", "trace");
    assert_int_equal(options.view, VIEW_TRACE);
    assert_int_equal(options.request.processes.pid_count, 4);
    assert_memory_equal(options.request.processes.pids, ((uint32_t[]){1, 2, 300, 4000}), 16);
    assert_string_equal(options.filters, "--rank 0-3,8,9 -e svm,wait_events --errno nomem,-22");
    assert_false(ioctl_set_has(&options.request.calls.excluded, ABI_NR_WAIT_EVENTS));
    assert_true(number_list_has(&options.user_filter.ranks, 9) &&
                number_list_has(&options.user_filter.errnos, 22));
    options_free(&options);

    /* As from pidof, which lists the newest process first. */
    PARSE(&options, "-p", "4243", "4242");
    assert_int_equal(options.request.processes.pid_count, 2);
    options_free(&options);
}

static void two_numbers_are_an_interval_and_a_count(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "5", "3");
    assert_true(options.interval_ns == 5 * SECOND && options.duration_ns == 15 * SECOND);
    options_free(&options);
    PARSE(&options, "resources", "-p", "4242", "500ms", "4");
    assert_true(options.interval_ns == SECOND / 2 && options.duration_ns == 2 * SECOND);
    assert_int_equal(options.request.processes.pid_count, 1);
    options_free(&options);
    PARSE(&options, "top", "2");
    assert_true(options.interval_ns == 2 * SECOND && !options.duration_ns);
    options_free(&options);
}

static void the_probes_help_with_errno_and_gpu(void **state)
{
    (void)state;
    struct options options;
    PARSE(&options, "--errno", "ENOMEM");
    assert_true(options.request.calls.failed && !options.request.by_gpu && !options.request.send_all);
    options_free(&options);
    /* The probes do not count an interrupted wait as failed. */
    PARSE(&options, "--errno", "ENOMEM,EINTR", "--gpu", "0");
    assert_true(!options.request.calls.failed && options.request.by_gpu && !options.request.send_all);
    assert_true(call_filter_is_set(&options.request.calls));
    options_free(&options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_may_be_repeated_and_come_from_pgrep),
        cmocka_unit_test(what_follows_two_dashes_is_the_commands),
        cmocka_unit_test(stack_sends_every_call_only_for_an_output_that_has_them_all),
        cmocka_unit_test(slower_than_sends_every_call_even_at_zero),
        cmocka_unit_test(a_recording_keeps_the_gpu_of_tallied_calls),
        cmocka_unit_test(a_list_goes_on_in_the_next_words),
        cmocka_unit_test(two_numbers_are_an_interval_and_a_count),
        cmocka_unit_test(the_probes_help_with_errno_and_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
