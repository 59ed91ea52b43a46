/* Which attach mode is chosen on which machine, and what is said when there is none. */
#include <errno.h>

#include "capture/attach/select_mode.h"
#include "stream.h"

static const struct features modern = {.amdgpu = true,
                                       .kfd = true,
                                       .may_trace = true,
                                       .is_admin = true,
                                       .kprobes = true,
                                       .kernel_btf = true,
                                       .driver_btf = true,
                                       .ring_buffer = true,
                                       .safe_fexit = true,
                                       .task_registers = true,
                                       .memory_accounted = true};

static void expect_for(const struct features *features, const struct request *request, const char *expected)
{
    enum attach_mode modes[ATTACH_MODES];
    struct error error;
    const int count = select_modes(features, request, modes, &error);
    if (count < 0) {
        assert_says(error.text, expected);
        assert_non_null(strchr(expected, ' '));
        return;
    }
    struct buf names = {0};
    for (int i = 0; i < count; i++)
        buf_printf(&names, "%s%s", i ? "," : "", attach_mode_name(modes[i]));
    assert_string_equal(buf_text(&names), expected);
    buf_free(&names);
}

static void expect(const struct features *features, enum attach_mode wanted, bool stacks,
                   const char *expected)
{
    expect_for(features, &(struct request){.mode = wanted, .stacks = stacks}, expected);
}

static void expect_for_serve(const struct features *features, const char *expected)
{
    expect_for(features, &(struct request){.mode = ATTACH_AUTO, .as_service = true}, expected);
}

static struct features linux_7(void)
{
    struct features features = modern;
    features.preemption = PREEMPTION_ON;
    features.preemptible_tracepoints = features.tracefs = features.returns_per_task = true;
    features.session_is_return = 1234;
    return features;
}

static void an_exact_mode_comes_before_a_cheaper_one(void **state)
{
    (void)state;
    struct features features = modern;
    features.preemption = PREEMPTION_ON;
    expect(&features, ATTACH_AUTO, false, "kprobe-sysexit,fentry,kprobe");
    expect(&features, ATTACH_FENTRY, false, "fentry");
    expect(&features, ATTACH_MULTI, false, "Linux 6.14");
    features.preemption = PREEMPTION_UNKNOWN;
    expect(&features, ATTACH_AUTO, false, "kprobe-sysexit,fentry,kprobe");
    features = linux_7();
    expect(&features, ATTACH_AUTO, false, "kprobe-multi,kprobe-sysexit,fentry,kprobe");
    features.tracefs = false;
    expect(&features, ATTACH_AUTO, false, "kprobe-multi,fentry,kprobe,kprobe-sysexit");
}

static void serve_lets_the_driver_be_unloaded_if_that_loses_nothing(void **state)
{
    (void)state;
    struct features features = modern;
    expect_for_serve(&features, "kprobe,kprobe-sysexit,fentry");
    features = linux_7();
    expect_for_serve(&features, "kprobe-sysexit,kprobe-multi,kprobe,fentry");
    features.tracefs = false;
    expect_for_serve(&features, "kprobe-multi,kprobe,kprobe-sysexit,fentry");
}

static void only_serve_waits_for_the_driver(void **state)
{
    (void)state;
    struct features features = linux_7();
    features.amdgpu = features.kfd = features.driver_btf = false;
    expect_for_serve(&features, "kprobe-sysexit,kprobe");
    expect(&features, ATTACH_AUTO, false, "modprobe amdgpu");
    expect_for(&features, &(struct request){.mode = ATTACH_MULTI, .as_service = true}, "cannot wait");
    features.kprobes = false;
    expect_for_serve(&features, "modprobe amdgpu");
}

static void a_setting_that_cannot_be_read_may_be_preemption(void **state)
{
    (void)state;
    const char *dynamic = "#1 SMP PREEMPT_DYNAMIC Debian";
    assert_int_equal(features_preemption(dynamic, "none (voluntary) full\n"), PREEMPTION_OFF);
    assert_int_equal(features_preemption(dynamic, "(none) voluntary full\n"), PREEMPTION_OFF);
    assert_int_equal(features_preemption(dynamic, "none voluntary (full)\n"), PREEMPTION_ON);
    assert_int_equal(features_preemption(dynamic, "full (lazy)\n"), PREEMPTION_ON);
    assert_int_equal(features_preemption(dynamic, NULL), PREEMPTION_UNKNOWN);
    assert_int_equal(features_preemption(dynamic, ""), PREEMPTION_UNKNOWN);
    assert_int_equal(features_preemption("#1 SMP PREEMPT_RT", NULL), PREEMPTION_ON);
    assert_int_equal(features_preemption("#1 SMP Debian", NULL), PREEMPTION_OFF);
}

static void it_falls_back_from_the_cheapest(void **state)
{
    (void)state;
    struct features features = modern;
    expect(&features, ATTACH_AUTO, true, "fentry,kprobe,kprobe-sysexit");
    expect(&features, ATTACH_KPROBE, false, "kprobe");
    features.task_registers = false;
    expect(&features, ATTACH_AUTO, true, "kprobe,kprobe-sysexit");
    expect(&features, ATTACH_FENTRY, false, "fentry");
    features.driver_btf = false;
    expect(&features, ATTACH_AUTO, false, "kprobe,kprobe-sysexit");
    expect(&features, ATTACH_FENTRY, false, "module has no BTF");
    features = modern;
    features.safe_fexit = false;
    expect(&features, ATTACH_AUTO, false, "kprobe-sysexit");
    expect(&features, ATTACH_KPROBE, false, "not safe on a function that sleeps");
    expect(&features, ATTACH_FENTRY, false, "not safe on a function that sleeps");
    features.kprobes = false;
    expect(&features, ATTACH_AUTO, false, "no attach mode works");
    features.safe_fexit = true;
    expect(&features, ATTACH_AUTO, false, "fentry");
}

/* Each spoils the machine further, and is named before those that sudo would not mend. */
static void the_deepest_obstacle_is_named(void **state)
{
    (void)state;
    struct features features = modern;
    features.may_trace = false;
    expect(&features, ATTACH_AUTO, false, "with sudo");
    features.user_namespace = true;
    expect(&features, ATTACH_AUTO, false, "user namespace");
    features.locked_down = true;
    expect(&features, ATTACH_AUTO, false, "in lockdown");
    features.ring_buffer = false;
    expect(&features, ATTACH_AUTO, false, "too old");
    features.kernel_btf = false;
    expect(&features, ATTACH_AUTO, false, "has no BTF");
    features.kfd = false;
    expect(&features, ATTACH_AUTO, false, "with CONFIG_HSA_AMD");
    features.amdgpu = false;
    expect(&features, ATTACH_AUTO, false, "modprobe amdgpu");
}

static void a_refusal_gets_its_likely_remedy(void **state)
{
    (void)state;
    struct features features = modern;
    assert_says(attach_mode_refusal(&features, ATTACH_KPROBE, EPERM), "seccomp");
    assert_says(attach_mode_refusal(&features, ATTACH_KPROBE, ENOMEM), "--buffer-size");
    assert_says(attach_mode_refusal(&features, ATTACH_KPROBE, EMFILE), "ulimit -n");
    assert_says(attach_mode_refusal(&features, ATTACH_KPROBE, EINVAL), "--verbose");
    features.is_admin = false;
    features.perf_restricted = true;
    assert_says(attach_mode_refusal(&features, ATTACH_FENTRY, EPERM), "CAP_SYS_ADMIN");
    assert_says(attach_mode_refusal(&features, ATTACH_KPROBE, EACCES), "perf_event_paranoid");
    features.memory_accounted = false;
    assert_says(attach_mode_refusal(&features, ATTACH_KPROBE, EPERM), "ulimit -l");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_falls_back_from_the_cheapest),
        cmocka_unit_test(an_exact_mode_comes_before_a_cheaper_one),
        cmocka_unit_test(serve_lets_the_driver_be_unloaded_if_that_loses_nothing),
        cmocka_unit_test(only_serve_waits_for_the_driver),
        cmocka_unit_test(a_setting_that_cannot_be_read_may_be_preemption),
        cmocka_unit_test(the_deepest_obstacle_is_named),
        cmocka_unit_test(a_refusal_gets_its_likely_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
