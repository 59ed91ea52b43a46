/* The parsers of /proc and /sys. */
#include <stdio.h>
#include <sys/procfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stream.h"
#include "sys/sysfs.h"
#include "sys/task/task_stat.h"
#include "sys/task/task_syscall.h"

_Static_assert(sizeof(elf_gregset_t) > 0, "our sys/procfs.h must not hide the C library's");

static void a_name_cannot_imitate_the_fields_after_it(void **state)
{
    (void)state;
    struct task_stat stat;
    assert_true(task_stat_parse("42 (a) Z 9 (\nb) S 7 42 42 0 -1 4194304 1 0 0 0 30 12 0 0 20 0 5 0 1234 0 0 "
                                "18446744073709551615 0 0 0 0 0 0 0 0 0 0 0 0 17 3 0 0\n",
                                &stat));
    assert_string_equal(stat.comm, "a) Z 9 (\nb");
    assert_true(stat.state == 'S' && stat.parent_pid == 7 && stat.threads == 5 && stat.cpu == 3);
    assert_int_equal(stat.cpu_ns, 42 * procfs_tick_ns());
    assert_int_equal(stat.start_ns, 1234 * procfs_tick_ns());
    assert_false(task_stat_parse("42 (cut) S 7", &stat));
    assert_true(task_lives((uint32_t)getpid(), &stat));
    assert_int_equal(stat.parent_pid, getppid());
}

static void a_sleeping_ioctl_may_have_a_sign_extended_command(void **state)
{
    (void)state;
    char text[128];
    struct task_syscall call;
    snprintf(text, sizeof(text), "%d 0x3 0xffffffffc0184b0c 0x7ffd10 0x0 0x0 0x0 0x7ffd00 0x7f00\n",
             SYS_ioctl);
    assert_true(task_syscall_parse(text, &call));
    assert_true(call.fd == 3 && call.cmd == 0xc0184b0c && call.arg == 0x7ffd10);
    assert_false(task_syscall_parse("running\n", &call));
    assert_false(task_syscall_parse("-1 0x7ffd00 0x7f00\n", &call));
    assert_false(task_syscall_parse("202 0x3 0xc0184b0c 0x7ffd10 0x0\n", &call));
}

static void a_gpu_is_named_from_its_properties(void **state)
{
    (void)state;
    struct gpu gpu = {0};
    sysfs_parse_gpu(&gpu, "simd_count 1216\ngfx_target_version 90402\nlocation_id 49664\ndomain 0\n");
    assert_string_equal(gpu.name, "gfx942");
    assert_string_equal(gpu.pci, "0000:c2:00.0");
    sysfs_parse_gpu(&gpu, "domain_size 9\ngfx_target_version 90010\nlocation_id 49667\ndomain 1\n");
    assert_string_equal(gpu.name, "gfx90a");
    assert_string_equal(gpu.pci, "0001:c2:00.3");
    sysfs_parse_gpu(&gpu, "gfx_target_version 110001\n");
    assert_string_equal(gpu.name, "gfx1101");
}

static void a_sleep_that_seems_longer_than_its_thread_is_about_its_age(void **state)
{
    (void)state;
    assert_int_equal(task_min_sleep_ns(7002000000, 7000000000), 6993000000);
    assert_int_equal(task_min_sleep_ns(1000000000, 7000000000), 999000000);
    assert_int_equal(task_min_sleep_ns(9000000000, 7000000000), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleep_that_seems_longer_than_its_thread_is_about_its_age),
        cmocka_unit_test(a_name_cannot_imitate_the_fields_after_it),
        cmocka_unit_test(a_sleeping_ioctl_may_have_a_sign_extended_command),
        cmocka_unit_test(a_gpu_is_named_from_its_properties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
