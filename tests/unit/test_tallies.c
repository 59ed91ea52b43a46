/* Collects tallies from a table in plain memory that is filled as the probes would fill it. */
#include "capture_fixture.h"

#include "abi/layout.gen.h"
#include "capture/tallies.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, fixture_tear_down)

static struct state probe_state;
static struct tally_value table[4 * TALLY_GROUP_SIZE];
static const struct loader loader = {.state = &probe_state, .tallies = table, .tally_count = COUNT_OF(table)};
static struct misses misses;
static struct tallies tallies;

static int set_up(void **state)
{
    memset(table, 0, sizeof(table));
    probe_state = (struct state){0};
    /* The kernel's counts are up to date, so they are not read. */
    misses = (struct misses){.read_ns = UINT64_MAX};
    tallies = (struct tallies){
        .loader = &loader, .table = &fixture.table, .misses = &misses, .since_ns = {5000, 5000}};
    return fixture_set_up(state);
}

/* Three calls, of which the longest took 1000 ns. */
static void add_tally(size_t index, uint32_t epoch, uint64_t details)
{
    table[index] = (struct tally_value){
        .key = ABI_NR_GET_VERSION | epoch << TALLY_EPOCH_SHIFT | TALLY_USED | details,
        .total_ns = 2400,
        .min_ns = 600,
        .max_ns = 1000,
        .counts = {3},
        .who = identity(UNUSED_PID, 100),
        .claims = 1,
    };
    probe_state.used_tally_groups[epoch][index / TALLY_GROUP_SIZE] = 1;
}

static void a_key_is_split_into_its_parts(void **state)
{
    (void)state;
    add_tally(0, 0, 9 << TALLY_OCTAVE_SHIFT | 512 << TALLY_ERRNO_SHIFT | UINT64_C(0xffff) << TALLY_GPU_SHIFT);
    tallies_collect(&tallies, 0, 9000);
    const struct tally *tally = &only_record(RECORD_TALLY)->tally;
    assert_int_equal(tally->nr, ABI_NR_GET_VERSION);
    assert_int_equal(tally->octave, 9);
    assert_int_equal(tally->error, 512);
    assert_int_equal(tally->gpu_id, 0xffff);
    assert_int_equal(tally_calls(tally), 3);
}

static void a_tally_is_sent_once_and_freed(void **state)
{
    (void)state;
    const size_t last = COUNT_OF(table) - 1;
    add_tally(last, 0, 0);
    tallies_collect(&tallies, 0, 9000);
    tallies_collect(&tallies, 0, 9000);
    only_record(RECORD_TALLY);
    assert_int_equal(table[last].key | table[last].claims, 0);
    assert_int_equal(tallies_switch_epoch(&tallies, 9000), -1);
}

static void the_other_epoch_is_left_alone(void **state)
{
    (void)state;
    add_tally(0, 0, 0);
    add_tally(1, 1, 0);
    tallies_collect(&tallies, 0, 9000);
    only_record(RECORD_TALLY);
    tallies_collect(&tallies, 1, 9000);
    assert_int_equal(fixture.count, 2);
}

static void doubtful_calls_are_lost_if_an_entry_was_skipped_during_them(void **state)
{
    (void)state;
    misses.rose_ns[MISS_ENTRY] = 4100;
    add_tally(0, 0, TALLY_DOUBTFUL);
    add_tally(1, 0, 0);
    tallies_collect(&tallies, 0, 9000);
    only_record(RECORD_TALLY);
    assert_int_equal(misses.dropped_calls, 3);
}

static void doubtful_calls_count_if_the_last_skip_came_before_them(void **state)
{
    (void)state;
    misses.rose_ns[MISS_ENTRY] = 3900;
    add_tally(0, 0, TALLY_DOUBTFUL);
    tallies_collect(&tallies, 0, 9000);
    only_record(RECORD_TALLY);
    assert_int_equal(misses.dropped_calls, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_key_is_split_into_its_parts),
        TEST(a_tally_is_sent_once_and_freed),
        TEST(the_other_epoch_is_left_alone),
        TEST(doubtful_calls_are_lost_if_an_entry_was_skipped_during_them),
        TEST(doubtful_calls_count_if_the_last_skip_came_before_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
