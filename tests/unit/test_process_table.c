/* The process table: identity, renames, exits and CPU records. */
#include <signal.h>

#include "capture_fixture.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

static struct process_entry *add(struct wire_identity who)
{
    return process_table_get_or_add(&fixture.table, &who);
}

static struct process_entry *add_self_from_proc(void)
{
    return process_table_get_or_add_pid(&fixture.table, (uint32_t)getpid());
}

static void tick(bool exit_may_be_lost)
{
    process_table_tick(&fixture.table, SECOND, exit_may_be_lost);
}

static void one_identity_has_one_entry(void **state)
{
    (void)state;
    const struct process_entry *first = add(identity(UNUSED_PID, SECOND));
    add(identity(UNUSED_PID + 1, SECOND));
    assert_ptr_equal(add(identity(UNUSED_PID, SECOND)), first);
}

static void a_reused_pid_is_another_process(void **state)
{
    (void)state;
    const struct process_entry *first = add(identity(UNUSED_PID, SECOND));
    assert_ptr_not_equal(add(identity(UNUSED_PID, SECOND + 1)), first);
}

static void a_zeroed_identity_is_other(void **state)
{
    (void)state;
    assert_string_equal(add((struct wire_identity){0})->process->comm, "other");
}

static void a_process_outside_the_namespace_differs_from_one_with_its_pid(void **state)
{
    (void)state;
    struct wire_identity outside = identity(UNUSED_PID, SECOND);
    outside.pid = 0;
    const struct process_entry *first = add(outside);
    assert_ptr_not_equal(add(identity(UNUSED_PID, SECOND)), first);
}

static void a_newer_identity_renames_the_process(void **state)
{
    (void)state;
    struct wire_identity who = identity(UNUSED_PID, SECOND);
    add(who);
    who.generation++;
    memcpy(who.comm, "new", 4);
    assert_string_equal(add(who)->process->comm, "new");
}

static void an_older_identity_does_not(void **state)
{
    (void)state;
    struct wire_identity who = identity(UNUSED_PID, SECOND);
    who.generation = 2;
    add(who);
    who.generation = 1;
    memcpy(who.comm, "old", 4);
    assert_string_equal(add(who)->process->comm, "app");
}

static void proc_and_the_probes_lead_to_one_entry(void **state)
{
    (void)state;
    const struct process_entry *first = add_self_from_proc();
    assert_ptr_equal(add(own_identity()), first);
}

static void a_start_time_from_proc_stays_after_the_first_call(void **state)
{
    (void)state;
    const uint64_t start_ns = add_self_from_proc()->process->start_ns;
    assert_int_equal(add(own_identity())->process->start_ns, start_ns);
}

static void a_start_time_from_the_probes_stays_exact(void **state)
{
    (void)state;
    add(own_identity());
    assert_int_equal(add_self_from_proc()->process->start_ns, own_identity().start_ns);
}

static void a_pid_that_no_process_has_is_not_added(void **state)
{
    (void)state;
    assert_null(process_table_get_or_add_pid(&fixture.table, UNUSED_PID));
}

static void a_reused_pid_is_resolved_by_time(void **state)
{
    (void)state;
    const struct process_entry *first = add(identity(UNUSED_PID, 100));
    const struct process_entry *second = add(identity(UNUSED_PID, 200));
    assert_null(process_table_find_at(&fixture.table, UNUSED_PID, 99));
    assert_ptr_equal(process_table_find_at(&fixture.table, UNUSED_PID, 199), first);
    assert_ptr_equal(process_table_find_at(&fixture.table, UNUSED_PID, 200), second);
}

static void send_exit(struct wire_identity who, uint64_t time_ns, uint32_t status, uint32_t flags)
{
    process_table_exit(
        &fixture.table,
        &(struct wire_exit){.header = {.time_ns = time_ns, .who = who}, .status = status, .flags = flags});
}

static void an_exit_is_emitted_once_with_its_code(void **state)
{
    (void)state;
    send_exit(identity(UNUSED_PID, 100), 200, 7 << 8, 0);
    send_exit(identity(UNUSED_PID, 100), 300, 7 << 8, WIRE_UNFILTERED);
    assert_int_equal(only_record(RECORD_EXIT)->time_ns, 200);
    assert_int_equal(only_record(RECORD_EXIT)->exit.code, 7);
    assert_int_equal(only_record(RECORD_EXIT)->exit.signal, 0);
}

static void an_unfiltered_exit_counts_only_for_a_traced_process_or_its_killed_child(void **state)
{
    (void)state;
    const uint32_t dumped_core = 0x80;
    process_set_label(add(identity(UNUSED_PID, 100))->process, LABEL_RANK, "3");
    struct wire_identity child = identity(UNUSED_PID + 1, 150);
    send_exit(child, 200, SIGSEGV, WIRE_UNFILTERED);
    child.parent_pid = UNUSED_PID;
    send_exit(child, 200, 1 << 8, WIRE_UNFILTERED);
    assert_int_equal(fixture.count, 0);
    send_exit(child, 200, SIGSEGV | dumped_core, WIRE_UNFILTERED | WIRE_FORKED);
    assert_int_equal(only_record(RECORD_EXIT)->exit.signal, SIGSEGV);
    assert_string_equal(only_record(RECORD_EXIT)->process->labels[LABEL_RANK], "3");
}

/* Its last tallies can arrive in the tick after its exit. */
static void an_exited_process_is_forgotten_at_the_second_tick(void **state)
{
    (void)state;
    send_exit(identity(UNUSED_PID, 100), 200, 0, 0);
    tick(false);
    only_record(RECORD_EXIT);
    tick(false);
    assert_int_equal(fixture.seen[1].record.type, RECORD_FORGET);
    assert_null(fixture.table.entries);
}

static void proc_is_not_polled_while_no_event_was_lost(void **state)
{
    (void)state;
    add(identity(UNUSED_PID, 100));
    tick(false);
    tick(false);
    assert_int_equal(fixture.count, 0);
}

static void after_a_loss_two_ticks_without_the_process_are_its_exit(void **state)
{
    (void)state;
    add(identity(UNUSED_PID, 100));
    tick(true);
    assert_int_equal(fixture.count, 0);
    tick(false);
    only_record(RECORD_EXIT);
}

static void after_a_loss_a_living_process_stays(void **state)
{
    (void)state;
    add(own_identity());
    tick(true);
    tick(true);
    assert_int_equal(fixture.count, 0);
}

/* The readings claim to be 1 ns apart, so any CPU time between them counts as busy. */
static void read_cpu_twice(bool *called)
{
    add(own_identity());
    process_table_read_cpu(&fixture.table, SECOND);
    if (called)
        *called = true;
    for (const uint64_t until_ns = procfs_boot_ns() + 20 * MILLISECOND; procfs_boot_ns() < until_ns;)
        continue;
    process_table_read_cpu(&fixture.table, SECOND + 1);
}

static void a_busy_process_without_calls_gets_a_cpu_record(void **state)
{
    (void)state;
    read_cpu_twice(NULL);
    assert_true(only_record(RECORD_CPU)->cpu_ns > 0);
}

static void a_process_that_called_gets_none(void **state)
{
    (void)state;
    read_cpu_twice(&add(own_identity())->called);
    assert_int_equal(fixture.count, 0);
}

static void a_call_under_other_counts_for_every_process(void **state)
{
    (void)state;
    read_cpu_twice(&fixture.table.other.called);
    assert_int_equal(fixture.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(one_identity_has_one_entry),
        TEST(a_reused_pid_is_another_process),
        TEST(a_zeroed_identity_is_other),
        TEST(a_process_outside_the_namespace_differs_from_one_with_its_pid),
        TEST(a_newer_identity_renames_the_process),
        TEST(an_older_identity_does_not),
        TEST(proc_and_the_probes_lead_to_one_entry),
        TEST(a_start_time_from_proc_stays_after_the_first_call),
        TEST(a_start_time_from_the_probes_stays_exact),
        TEST(a_pid_that_no_process_has_is_not_added),
        TEST(a_reused_pid_is_resolved_by_time),
        TEST(an_exit_is_emitted_once_with_its_code),
        TEST(an_unfiltered_exit_counts_only_for_a_traced_process_or_its_killed_child),
        TEST(an_exited_process_is_forgotten_at_the_second_tick),
        TEST(proc_is_not_polled_while_no_event_was_lost),
        TEST(after_a_loss_two_ticks_without_the_process_are_its_exit),
        TEST(after_a_loss_a_living_process_stays),
        TEST(a_busy_process_without_calls_gets_a_cpu_record),
        TEST(a_process_that_called_gets_none),
        TEST(a_call_under_other_counts_for_every_process),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
