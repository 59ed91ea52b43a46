/* Lists of ioctls as people type them. */
#include "test_fields.h"

#include "abi/abi.h"

/* `expected` has the chosen numbers in hex; or after "all but", those that are not. */
static void check(const char *list, const char *expected)
{
    bool selected[PLAN_NUMBERS];
    struct error error = {{0}};
    struct buf got = {0};
    if (abi_select(list, selected, &error))
        fail_msg("%s: %s", list, error.text);
    const bool inverted = !strncmp(expected, "all but", 7);
    buf_str(&got, inverted ? "all but" : "");
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        if (selected[nr] != inverted)
            buf_printf(&got, "%s%02x", got.size ? " " : "", nr);
    }
    assert_string_equal(buf_text(&got), expected);
    buf_free(&got);
}

static void check_refused(const char *list, const char *words)
{
    bool selected[PLAN_NUMBERS];
    struct error error = {{0}};
    if (abi_select(list, selected, &error) >= 0 || !strstr(error.text, words))
        fail_msg("%s: %s", list, error.text);
}

static void names_in_any_form(void **state)
{
    (void)state;
    check("wait_events", "0c");
    check("AMDKFD_IOC_SVM,amdkfd_ioc_Get_Version", "01 20");
    check(" svm , ,\tset_event,", "0a 20");
    check("unknown_0x9f", "9f");
    check("AllocMemoryOfGpu,wait-events,kfd_ioctl_create_queue,get version", "01 02 0c 16");
    check("AllocMemory*", "16");
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        struct buf number = {0};
        buf_printf(&number, "%02x", nr);
        check(abi_name(nr), buf_text(&number));
        check(abi_short_name(nr), buf_text(&number));
        buf_free(&number);
    }
}

static void globs_groups_and_numbers(void **state)
{
    (void)state;
    check("*map_*", "18 19");
    check("AMDKFD_IOC_IPC_*", "80 81");
    check("Event", "08 09 0a 0b 0c");
    check("queue", "02 03 07 1a 1b 1e");
    check("12,0x9F,010,0", "00 0a 0c 9f");
    check("0xc0184b0c,0xffffffffc0284b82", "0c 82");
    check("all", "all but");
}

static void negation_wins_wherever_it_stands(void **state)
{
    (void)state;
    check("!wait_events", "all but 0c");
    check("! svm, !1", "all but 01 20");
    check("event,!wait_events", "08 09 0a 0b");
    check("!*set_event,event", "08 09 0c");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    check_refused("wait_event", "Did you mean WAIT_EVENTS?");
    check_refused("svm,AMDKFD_IOC_CRAETE_QUEUE", "Did you mean CREATE_QUEUE?");
    check_refused("alloc_memory", "Did you mean ALLOC_MEMORY_OF_GPU?");
    check_refused("map", "Did you mean MAP_MEMORY_TO_GPU?");
    check_refused("!events", "Did you mean event?");
    check_refused("AlocMemoryOfGpu", "Did you mean ALLOC_MEMORY_OF_GPU?");
    check_refused("malloc", "'malloc'. `kfdprof list`");
    check_refused("hsaKmtCreateQueue", "does not trace the runtime's functions");
    check_refused("256", "not an ioctl number");
    check_refused("12x", "not an ioctl number");
    check_refused("99999999999999999999999", "not an ioctl number");
    check_refused("zz*", "no ioctl matches 'zz*'");
    check_refused("!", "no ioctl is named '!'");
    check_refused(" , ", "empty");
    check_refused("svm,!memory", "excludes every ioctl");
    check_refused("a\x1b", "'a\\x1b'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_in_any_form),
        cmocka_unit_test(globs_groups_and_numbers),
        cmocka_unit_test(negation_wins_wherever_it_stands),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
