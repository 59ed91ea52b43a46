/* The ledger's gaps, event limits, answers about addresses, trends and bounds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "abi/abi.h"
#include "analysis/ledger/ledger.h"
#include "base/mem.h"
#include "base/units.h"
#include "ledger_calls.h"

#define HANDLE(id) (UINT64_C(1) << 32 | (id))
#define VRAM ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM

struct scene {
    struct capture_info source;
    struct process process;
    struct ledger *ledger;
    const struct ledger_totals *totals;
    uint64_t now_ns;
};

static struct scene *restart(void **state, uint64_t process_start_ns)
{
    struct scene *scene = *state;
    ledger_free(scene->ledger);
    scene->source.start_ns = 100;
    scene->process = (struct process){.source = &scene->source, .start_ns = process_start_ns};
    scene->ledger = ledger_new(&scene->process);
    scene->totals = ledger_totals(scene->ledger);
    return scene;
}

static int set_up(void **state)
{
    *state = mem_alloc(1, sizeof(struct scene));
    restart(state, 100);
    return 0;
}

static int tear_down(void **state)
{
    ledger_free(((struct scene *)*state)->ledger);
    free(*state);
    return 0;
}

static struct ledger_bytes issue(struct scene *scene, struct made_call call)
{
    call.time_ns = scene->now_ns += 10;
    const struct record record = call_record(&call, &scene->process);
    return ledger_apply(scene->ledger, &record);
}

static uint32_t gaps_after(struct scene *scene, struct record record)
{
    ledger_apply(scene->ledger, &record);
    return scene->totals->gaps;
}

static void is_late_unless_it_saw_the_beginning(void **state)
{
    struct scene *scene = restart(state, 99);
    assert_int_equal(gaps_after(scene, (struct record){.type = RECORD_OPEN, .open.ret = -13}), GAP_LATE);
    assert_int_equal(gaps_after(scene, (struct record){.type = RECORD_OPEN}), 0);
    assert_int_equal(gaps_after(restart(state, 99), (struct record){.type = RECORD_EXEC}), 0);
    issue(restart(state, 99), (struct made_call){.nr = ABI_NR_GET_VERSION});
    assert_int_equal(gaps_after(scene, (struct record){.type = RECORD_OPEN}), GAP_LATE);
    assert_true(issue(scene, call_end(ABI_NR_FREE_MEMORY_OF_GPU, HANDLE(0))).unknown);
    assert_int_equal(scene->totals->gaps, GAP_LATE | GAP_UNSEEN);
    assert_int_equal(scene->totals->held.total_bytes.live, 0);
}

static void is_partial_only_for_losses_and_filters_that_concern_it(void **state)
{
    struct scene *scene = *state;
    struct record tally = {.type = RECORD_TALLY, .tally = {.nr = ABI_NR_WAIT_EVENTS, .ring_full = true}};
    assert_int_equal(gaps_after(scene, tally), 0);
    assert_int_equal(gaps_after(scene, (struct record){.type = RECORD_LOSS, .loss.kind = LOSS_STACKS}), 0);
    tally.tally.nr = ABI_NR_FREE_MEMORY_OF_GPU;
    assert_int_equal(gaps_after(scene, tally), GAP_LOST);
    assert_int_equal(
        gaps_after(restart(state, 100), (struct record){.type = RECORD_LOSS, .loss.kind = LOSS_BLOCKS}),
        GAP_LOST);
    ioctl_set_add(&scene->source.filter.excluded, ABI_NR_WAIT_EVENTS);
    assert_int_equal(restart(state, 100)->totals->gaps, 0);
    ioctl_set_add(&scene->source.filter.excluded, ABI_NR_DESTROY_EVENT);
    assert_int_equal(restart(state, 100)->totals->gaps, GAP_FILTERED);
}

static void does_not_guess_at_a_struct_that_it_cannot_read(void **state)
{
    struct scene *scene = *state;
    const struct made_call call = call_alloc(HANDLE(0), MIB, MIB, VRAM);
    struct record record = call_record(&call, &scene->process);
    record.call.snapshot.out_size = 0;
    assert_true(ledger_apply(scene->ledger, &record).unknown);
    assert_int_equal(scene->totals->gaps, GAP_UNREADABLE);
    assert_int_equal(scene->totals->held.counts[MEMORY_VRAM].live, 0);
}

static void the_event_page_sets_the_limit(void **state)
{
    struct scene *scene = *state;
    issue(scene, call_event(255, 0));
    assert_int_equal(scene->totals->signal_limit, 255);
    gaps_after(scene,
               (struct record){.type = RECORD_MMAP, .mmap = {.size = 8192, .offset = UINT64_C(3) << 62}});
    assert_int_equal(scene->totals->signal_limit, 255);
    gaps_after(scene,
               (struct record){.type = RECORD_MMAP, .mmap = {.size = 8192, .offset = UINT64_C(2) << 62}});
    assert_int_equal(scene->totals->signal_limit, 1023);
    issue(restart(state, 100), call_alloc(HANDLE(0), MIB, MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_GTT));
    issue(scene, call_event(1, HANDLE(0)));
    assert_int_equal(scene->totals->signal_limit, 4095);
    issue(restart(state, 99), call_event(256, 0));
    assert_int_equal(scene->totals->signal_limit, 4095);
}

static void the_limit_is_unknown_if_the_page_may_have_been_missed(void **state)
{
    struct scene *scene = restart(state, 99);
    assert_int_equal(scene->totals->signal_limit, 0);
    gaps_after(scene, (struct record){.type = RECORD_OPEN});
    assert_int_equal(scene->totals->signal_limit, 255);
    gaps_after(scene, (struct record){.type = RECORD_LOSS, .loss.kind = LOSS_EVENTS});
    assert_int_equal(scene->totals->signal_limit, 0);
    issue(restart(state, 99), call_event(255, 0));
    assert_int_equal(scene->totals->signal_limit, 0);
    issue(scene, call_alloc(HANDLE(0), MIB, 8 * KIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_GTT));
    issue(scene, call_event(1, HANDLE(0)));
    assert_int_equal(scene->totals->signal_limit, 1023);
}

static struct made_call call_export(uint64_t handle, uint32_t fd)
{
    struct made_call call = call_end(ABI_NR_EXPORT_DMABUF, handle);
    put32(call.out, ABI_EXPORT_DMABUF_dmabuf_fd, fd);
    return call;
}

static void an_import_takes_the_size_last_seen_for_its_descriptor(void **state)
{
    struct scene *scene = *state;
    assert_true(abi_plan(ABI_NR_GET_DMABUF_INFO)->flags & PLAN_SEND);
    issue(scene, call_alloc(HANDLE(0), GIB, MIB, VRAM));
    issue(scene, call_export(HANDLE(0), 7));
    issue(scene, call_export(HANDLE(0), 8));
    issue(scene, call_dmabuf_info(8, 4 * MIB));
    assert_true(issue(scene, call_import_at(HANDLE(1), 0, 7 + 1024)).unknown);
    assert_int_equal(issue(scene, call_import_at(HANDLE(2), 0, 7)).bytes, MIB);
    assert_int_equal(issue(scene, call_import_at(HANDLE(3), 0, 8)).bytes, 4 * MIB);
    assert_true(issue(scene, call_import_at(HANDLE(4), 0, 8)).unknown);
    assert_int_equal(scene->totals->held.bytes[MEMORY_IMPORTED].live, 5 * MIB);
    assert_int_equal(scene->totals->held.total_bytes.live, MIB);

    issue(scene, call_dmabuf_info(7, MIB));
    issue(scene, call_export(HANDLE(99), 7));
    assert_true(issue(scene, call_import_at(HANDLE(5), 0, 7)).unknown);
    issue(scene, call_export(HANDLE(0), 7));
    gaps_after(scene, (struct record){.type = RECORD_TALLY, .tally.nr = ABI_NR_GET_DMABUF_INFO});
    assert_true(issue(scene, call_import_at(HANDLE(6), 0, 7)).unknown);
    issue(scene, call_dmabuf_info(7, MIB));
    gaps_after(scene, (struct record){.type = RECORD_EXEC});
    assert_true(issue(scene, call_import_at(HANDLE(0), 0, 7)).unknown);
}

static void assert_place(const struct scene *scene, uint64_t address, enum place place, uint64_t start,
                         uint64_t distance)
{
    const struct location location = ledger_locate(scene->ledger, address, 1, scene->now_ns + 5);
    assert_int_equal(location.place, place);
    assert_int_equal(location.allocation.address, start);
    assert_int_equal(location.distance, distance);
}

static void tells_whose_an_address_is(void **state)
{
    struct scene *scene = *state;
    assert_place(scene, GIB, PLACE_NOWHERE, 0, 0);
    issue(scene, call_alloc(HANDLE(0), GIB, MIB, VRAM));
    issue(scene, call_map(ABI_NR_MAP_MEMORY_TO_GPU, HANDLE(0), 0, 1));
    issue(scene, call_alloc(HANDLE(1), 2 * GIB, MIB, VRAM));
    issue(scene, call_svm(3 * GIB, MIB));
    assert_place(scene, GIB + MIB - 1, PLACE_INSIDE, GIB, MIB - 1);
    assert_place(scene, GIB + MIB, PLACE_AFTER, GIB, 0);
    assert_place(scene, 2 * GIB - 1, PLACE_BEFORE, 2 * GIB, 1);
    assert_place(scene, 3 * GIB + 8, PLACE_INSIDE, 3 * GIB, 8);
    assert_false(ledger_locate(scene->ledger, GIB, 1, scene->now_ns).unmapped);
    assert_true(ledger_locate(scene->ledger, GIB, 2, scene->now_ns).unmapped);

    issue(scene, call_end(ABI_NR_FREE_MEMORY_OF_GPU, HANDLE(1)));
    assert_place(scene, 2 * GIB + 8, PLACE_FREED, 2 * GIB, 8);
    assert_int_equal(ledger_locate(scene->ledger, 2 * GIB, 1, UINT64_MAX).allocation.freed_ns, scene->now_ns);
    assert_int_equal(ledger_locate(scene->ledger, 2 * GIB, 1, scene->now_ns - 1).place, PLACE_INSIDE);
    issue(scene, call_alloc(HANDLE(1), 2 * GIB - MIB, 4 * MIB, VRAM));
    assert_place(scene, 2 * GIB + 8, PLACE_INSIDE, 2 * GIB - MIB, MIB + 8);
    issue(scene, call_end(ABI_NR_FREE_MEMORY_OF_GPU, HANDLE(1)));
    assert_place(scene, 2 * GIB + 8, PLACE_FREED, 2 * GIB - MIB, MIB + 8);
}

static void history_is_bounded(void **state)
{
    struct scene *scene = *state;
    struct stack *stack = stack_new();
    const uint64_t rounds = LEDGER_MAX_RANGES + 10;
    for (uint64_t i = 1; i <= rounds; i++) {
        struct made_call calls[] = {call_alloc(HANDLE(0), i * GIB, MIB, VRAM),
                                    call_svm(i * GIB + 2 * MIB, MIB),
                                    call_end(ABI_NR_FREE_MEMORY_OF_GPU, HANDLE(0))};
        for (size_t j = 0; j < COUNT_OF(calls); j++) {
            calls[j].stack = stack;
            issue(scene, calls[j]);
        }
    }
    assert_int_equal(stack->references, 1 + 2 * LEDGER_MAX_FREED + LEDGER_MAX_RANGES);
    assert_int_equal(scene->totals->forgotten_ranges, 10);
    assert_place(scene, rounds * GIB, PLACE_FREED, rounds * GIB, 0);
    gaps_after(scene, (struct record){.type = RECORD_FORGET});
    assert_int_equal(stack->references, 1);
    assert_int_equal(scene->totals->held.bytes[MEMORY_SVM].live, rounds * MIB);
    stack_release(stack);
}

static uint64_t leak(uint64_t step, uint64_t steps)
{
    return 1000 * steps + 10 * step;
}

static uint64_t leak_under_a_sawtooth(uint64_t step, uint64_t steps)
{
    return leak(step, steps) + step % 7 * 100 * steps;
}

static uint64_t sawtooth(uint64_t step, uint64_t steps)
{
    return 1 + step % (steps / 3);
}

static uint64_t warm_up(uint64_t step, uint64_t steps)
{
    return 1 + MIN(step, steps / 2);
}

static uint64_t all_freed_at_last(uint64_t step, uint64_t steps)
{
    return step < steps ? leak(step, steps) : 0;
}

static struct trend trend_of(uint64_t (*shape)(uint64_t, uint64_t), uint64_t steps)
{
    struct series series = {0};
    for (uint64_t step = 0; step <= steps; step++)
        series_set(&series, SECOND + step * 10 * MILLISECOND, shape(step, steps));
    return series_trend(&series, SECOND + steps * 10 * MILLISECOND);
}

static void tells_a_leak_from_a_warm_up_and_a_sawtooth(void **state)
{
    (void)state;
    for (uint64_t steps = 200; steps < 20000; steps += steps / 9) {
        assert_true(trend_of(leak, steps).steady);
        assert_in_range(trend_of(leak, steps).per_second, 980, 1020);
        assert_true(trend_of(leak_under_a_sawtooth, steps).steady);
        assert_false(trend_of(sawtooth, steps).steady);
        assert_false(trend_of(warm_up, steps).steady);
        assert_false(trend_of(all_freed_at_last, steps).steady);
    }
    struct series series = {0};
    assert_false(series_trend(&series, UINT64_MAX).steady);
    series_set(&series, 5, 7);
    assert_int_equal(series_trend(&series, UINT64_MAX).floors[TREND_PARTS - 1], 7);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(is_late_unless_it_saw_the_beginning),
        SCENE(is_partial_only_for_losses_and_filters_that_concern_it),
        SCENE(does_not_guess_at_a_struct_that_it_cannot_read),
        SCENE(the_event_page_sets_the_limit),
        SCENE(the_limit_is_unknown_if_the_page_may_have_been_missed),
        SCENE(an_import_takes_the_size_last_seen_for_its_descriptor),
        SCENE(tells_whose_an_address_is),
        SCENE(history_is_bounded),
        cmocka_unit_test(tells_a_leak_from_a_warm_up_and_a_sawtooth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
