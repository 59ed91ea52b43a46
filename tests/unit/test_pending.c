/* The calls in progress, from slots in plain memory that are filled as the probes would fill them. */
#include <signal.h>
#include <sys/wait.h>

#include "capture_fixture.h"

#include "abi/layout.gen.h"
#include "capture/pending.h"
#include "capture/threads/earlier_calls.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static struct state probe_state;
static struct thread_slot slots[4];
static struct loader loader;
static struct misses misses;

static int set_up(void **state)
{
    fixture_set_up(state);
    memset(slots, 0, sizeof(slots));
    probe_state = (struct state){.running = true};
    loader = (struct loader){.state = &probe_state, .thread_slots = slots, .slot_count = COUNT_OF(slots)};
    misses = (struct misses){0};
    *state = pending_new(&loader, &fixture.request, &fixture.table, &misses);
    return 0;
}

static int tear_down(void **state)
{
    pending_free(*state);
    return fixture_tear_down(state);
}

/* A call of this thread that began at 1000 ns. */
static struct thread_slot *enter(uint32_t nr, uint32_t size)
{
    struct thread_slot *slot = &slots[probe_state.slots_used++];
    *slot = (struct thread_slot){
        .start_ns = 1000, .cmd = nr, .in_size = size, .tid = (uint32_t)getpid(), .who = own_identity()};
    return slot;
}

static struct thread_slot *enter_map(uintptr_t address)
{
    struct thread_slot *slot = enter(ABI_NR_MAP_MEMORY_TO_GPU, ABI_SIZEOF_MAP_MEMORY_TO_GPU);
    memcpy(slot->in + ABI_MAP_MEMORY_TO_GPU_device_ids_array_ptr, &address, sizeof(address));
    memcpy(slot->in + ABI_MAP_MEMORY_TO_GPU_n_devices, &(uint32_t){1}, sizeof(uint32_t));
    return slot;
}

static uint32_t first_element(size_t record)
{
    uint32_t value;
    memcpy(&value, fixture.seen[record].chunks + sizeof(struct array_chunk), sizeof(value));
    return value;
}

static void a_call_in_progress_has_its_age(void **state)
{
    enter(ABI_NR_GET_VERSION, 0);
    pending_send(*state, 1500);
    assert_int_equal(only_record(RECORD_PENDING)->duration_ns, 500);
}

static void an_idle_slot_gives_no_record(void **state)
{
    enter(ABI_NR_GET_VERSION, 0)->start_ns = 0;
    pending_send(*state, 1500);
    assert_int_equal(fixture.count, 0);
}

static void a_call_that_began_after_the_tick_gives_no_record(void **state)
{
    enter(ABI_NR_GET_VERSION, 0);
    pending_send(*state, 999);
    assert_int_equal(fixture.count, 0);
}

static void an_unreadable_struct_has_no_bytes(void **state)
{
    enter(ABI_NR_GET_VERSION, 8)->flags = THREAD_IN_UNREADABLE;
    pending_send(*state, 1500);
    const struct snapshot *snapshot = &only_record(RECORD_PENDING)->call.snapshot;
    assert_int_equal(snapshot->flags, SNAPSHOT_PENDING | SNAPSHOT_IN_UNREADABLE);
    assert_int_equal(snapshot->in_size, 0);
}

static void a_secret_is_zeroed(void **state)
{
    memset(enter(ABI_NR_IPC_IMPORT_HANDLE, ABI_SIZEOF_IPC_IMPORT_HANDLE)->in, 0xff,
           ABI_SIZEOF_IPC_IMPORT_HANDLE);
    pending_send(*state, 1500);
    only_record(RECORD_PENDING);
    assert_memory_equal(fixture.seen[0].in + ABI_IPC_IMPORT_HANDLE_share_handle, (uint8_t[16]){0}, 16);
}

static void an_array_is_read_from_the_caller_once_for_each_call(void **state)
{
    volatile uint32_t gpu_id = 11;
    struct thread_slot *slot = enter_map((uintptr_t)&gpu_id);
    pending_send(*state, 1500);
    gpu_id = 22;
    pending_send(*state, 2500);
    slot->start_ns = 3000;
    pending_send(*state, 3500);
    assert_int_equal(first_element(0), 11);
    assert_int_equal(first_element(1), 11);
    assert_int_equal(first_element(2), 22);
}

static void an_array_at_a_bad_address_is_unreadable(void **state)
{
    enter_map(8);
    pending_send(*state, 1500);
    struct array_chunk chunk;
    memcpy(&chunk, fixture.seen[0].chunks, sizeof(chunk));
    assert_int_equal(chunk.flags, CHUNK_IN | CHUNK_UNREADABLE);
}

static void work_in_progress_explains_cpu_time(void **state)
{
    enter(ABI_NR_GET_VERSION, 0);
    pending_send(*state, 1500);
    assert_true(fixture.table.entries->called);
}

static void a_wait_in_progress_does_not(void **state)
{
    enter(ABI_NR_WAIT_EVENTS, 0);
    pending_send(*state, 1500);
    assert_false(fixture.table.entries->called);
}

static void a_struct_that_was_not_copied_is_read_from_the_caller(void **state)
{
    const uint32_t args[2] = {7, 0};
    struct thread_slot *slot = enter(ABI_NR_SET_EVENT | sizeof(args) << 16, 0);
    slot->flags = THREAD_NOT_COPIED;
    slot->arg = (uintptr_t)args;
    pending_send(*state, 1500);
    assert_int_equal(only_record(RECORD_PENDING)->call.snapshot.in_size, sizeof(args));
    assert_memory_equal(fixture.seen[0].in, args, sizeof(args));
}

static void a_struct_that_was_not_copied_can_be_unreadable(void **state)
{
    struct thread_slot *slot = enter(ABI_NR_SET_EVENT | 8 << 16, 8);
    slot->flags = THREAD_NOT_COPIED;
    slot->arg = 8;
    pending_send(*state, 1500);
    assert_int_equal(only_record(RECORD_PENDING)->call.snapshot.flags,
                     SNAPSHOT_PENDING | SNAPSHOT_IN_UNREADABLE);
}

static void a_call_whose_thread_is_elsewhere_is_lost_and_no_hang(void **state)
{
    loader.can_miss_returns = true;
    enter(ABI_NR_GET_VERSION, 0);
    /* On a busy machine, this thread may not be asleep yet when another reads where it is. */
    for (int ticks = 0; pending_send(*state, 1500) != 1; ticks++) {
        assert_true(ticks < 10000);
        while (fixture.count)
            process_release(fixture.seen[--fixture.count].record.process);
    }
    assert_int_equal(fixture.count, 0);
}

static void a_call_that_a_skipped_hook_may_have_ended_is_lost_only_at_the_end(void **state)
{
    enter(ABI_NR_GET_VERSION, 0);
    misses.rose_ns[MISS_RETURN] = 1200;
    assert_int_equal(pending_send(*state, 1500), 0);
    probe_state.running = false;
    assert_int_equal(pending_send(*state, 2500), 1);
    assert_int_equal(fixture.count, 0);
}

static void a_hook_that_was_skipped_before_a_call_does_not_hide_it(void **state)
{
    enter(ABI_NR_GET_VERSION, 0);
    misses.rose_ns[MISS_RETURN] = 900;
    assert_int_equal(pending_send(*state, 1500), 0);
    only_record(RECORD_PENDING);
}

static void an_earlier_call_is_kept_while_its_thread_runs_but_not_listed_after_user_time(void **state)
{
    (void)state;
    const pid_t child = fork();
    for (volatile bool spins = !child; spins;)
        continue;
    struct process *process = process_new(&fixture.source);
    process->pid = (uint32_t)child;
    struct earlier_calls calls = {0};
    earlier_calls_add_process(&calls, process);
    struct task_stat stat = {0};
    while (task_stat_read(process->pid, 0, &stat) && !stat.user_ns)
        continue;
    calls.items->is_found = true;
    earlier_calls_update(&calls);
    const bool was_kept = calls.count == 1 && !calls.items->is_in_call;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(was_kept);
    earlier_calls_update(&calls);
    assert_int_equal(calls.count, 0);
    earlier_calls_clear(&calls);
    process_release(process);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_call_in_progress_has_its_age),
        TEST(an_earlier_call_is_kept_while_its_thread_runs_but_not_listed_after_user_time),
        TEST(an_idle_slot_gives_no_record),
        TEST(a_call_that_began_after_the_tick_gives_no_record),
        TEST(an_unreadable_struct_has_no_bytes),
        TEST(a_secret_is_zeroed),
        TEST(an_array_is_read_from_the_caller_once_for_each_call),
        TEST(an_array_at_a_bad_address_is_unreadable),
        TEST(work_in_progress_explains_cpu_time),
        TEST(a_wait_in_progress_does_not),
        TEST(a_struct_that_was_not_copied_is_read_from_the_caller),
        TEST(a_struct_that_was_not_copied_can_be_unreadable),
        TEST(a_call_whose_thread_is_elsewhere_is_lost_and_no_hang),
        TEST(a_call_that_a_skipped_hook_may_have_ended_is_lost_only_at_the_end),
        TEST(a_hook_that_was_skipped_before_a_call_does_not_hide_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
