/* A window of recent records must give the same ledger as all the records do, wherever it begins. */
#include "stream.h"

#include "analysis/history/recent_records.h"
#include "random_stream.h"

enum {
    PAGE = 4096,
    PAGES = 64,
    IDS = 12,
};

/* A tracker, with the number of calls that it was shown. */
struct replayed {
    struct tracker tracker;
    struct capture_info source;
    uint64_t calls;
};

struct scene {
    struct capture_info source;
    struct process *process;
    struct ledger *whole;
    struct recent_records recent;
    size_t max_bytes;
    uint64_t now_ns;
    uint64_t calls_since_tick[4096];
    size_t ticks;
    uint64_t random;
};

static uint64_t below(struct scene *scene, uint64_t limit)
{
    return random_stream_next(&scene->random) % limit;
}

static void add(struct scene *scene, struct record record)
{
    record.source = &scene->source;
    record.time_ns = scene->now_ns += 10;
    record.process = record_traits[record.type].has_process ? scene->process : NULL;
    if (record.process || record.type == RECORD_LOSS)
        ledger_apply(scene->whole, &record);
    recent_records_add(&scene->recent, &record);
    scene->calls_since_tick[scene->ticks] += record.type == RECORD_CALL;
    scene->ticks += record.type == RECORD_TICK;
    while (scene->recent.bytes > scene->max_bytes)
        assert_true(recent_records_drop_oldest(&scene->recent));
}

static struct made_call any_call(struct scene *scene)
{
    static const uint32_t kinds[] = {ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM, ABI_KFD_IOC_ALLOC_MEM_FLAGS_GTT,
                                     ABI_KFD_IOC_ALLOC_MEM_FLAGS_USERPTR, 0};
    const uint32_t id = (uint32_t)below(scene, IDS);
    const uint64_t handle = (1 + below(scene, 2)) << 32 | id;
    const uint64_t address = below(scene, PAGES) * PAGE;
    const uint64_t size = (1 + below(scene, 3)) * PAGE;
    const uint32_t reached = 1 + (uint32_t)below(scene, 3);
    const struct made_call calls[] = {
        call_alloc(handle, address, size, kinds[id % COUNT_OF(kinds)]),
        call_end(ABI_NR_FREE_MEMORY_OF_GPU, handle),
        call_map(ABI_NR_MAP_MEMORY_TO_GPU, handle, 0, reached),
        call_map(ABI_NR_UNMAP_MEMORY_FROM_GPU, handle, 0, reached),
        call_dmabuf_info(id, size),
        call_import_at(handle, address, id),
        call_svm(address + (uint64_t)PAGES * PAGE, size),
        call_queue(id, 1),
        call_end(ABI_NR_DESTROY_QUEUE, id),
        call_event(id, id ? 0 : handle),
        call_end(ABI_NR_DESTROY_EVENT, id),
    };
    return calls[below(scene, COUNT_OF(calls))];
}

static void count_call(void *self, const struct event *event)
{
    ((struct replayed *)self)->calls += event->type == EVENT_CALL && event->record->type == RECORD_CALL;
}

/* A reader would give the records and their process one source. */
static void replay(void *self, const struct record *record)
{
    struct replayed *replayed = self;
    if (record->type == RECORD_START)
        replayed->source = *record->source;
    struct record copy = *record;
    copy.source = &replayed->source;
    if (copy.process)
        copy.process->source = &replayed->source;
    if (record->type != RECORD_END)
        tracker_add(&replayed->tracker, &copy, VISIBILITY_SHOWN);
}

static void assert_same_places(const struct ledger *whole, const struct ledger *window, uint64_t now_ns)
{
    for (uint64_t address = 0; address < UINT64_C(2) * PAGES * PAGE; address += PAGE) {
        const struct location expected = ledger_locate(whole, address, 2, now_ns);
        const struct location found = ledger_locate(window, address, 2, now_ns);
        assert_int_equal(found.place, expected.place);
        assert_int_equal(found.unmapped, expected.unmapped);
        assert_int_equal(found.doubts & ~(uint32_t)DOUBT_UNSEEN, expected.doubts & ~(uint32_t)DOUBT_UNSEEN);
        assert_memory_equal(&found.allocation, &expected.allocation, offsetof(struct allocation, kind));
    }
}

static void assert_same_totals(const struct ledger_totals *whole, const struct ledger_totals *window)
{
    for (size_t kind = 0; kind < MEMORY_KINDS; kind++) {
        assert_int_equal(window->held.bytes[kind].live, whole->held.bytes[kind].live);
        assert_int_equal(window->held.counts[kind].live, whole->held.counts[kind].live);
    }
    assert_int_equal(window->held.queues.live, whole->held.queues.live);
    assert_int_equal(window->signal_events.live, whole->signal_events.live);
}

/* Returns the number of calls that the window counts as lost. */
static uint64_t check(struct scene *scene)
{
    struct replayed replayed = {.tracker.listener = {count_call, NULL, &replayed}};
    recent_records_send(&scene->recent, "job 1", (struct consumer){replay, &replayed});
    const struct ledger *window = tracker_find(&replayed.tracker, scene->process)->ledger;
    assert_same_totals(ledger_totals(scene->whole), ledger_totals(window));
    assert_same_places(scene->whole, window, scene->now_ns);
    const bool has_loss =
        replayed.tracker.lost.counts[LOSS_CALLS] || replayed.tracker.lost.counts[LOSS_EVENTS];
    assert_int_equal(ledger_totals(window)->gaps,
                     ledger_totals(scene->whole)->gaps | (has_loss ? GAP_LOST : 0));
    uint64_t calls = 0;
    for (size_t back = 1; back <= scene->recent.tick_count; back++)
        calls += scene->calls_since_tick[scene->ticks - back];
    const uint64_t lost = replayed.tracker.lost.counts[LOSS_CALLS];
    assert_int_equal(replayed.calls + lost, calls);
    tracker_clear(&replayed.tracker);
    scene->process->source = &scene->source;
    return lost;
}

static struct scene *scene_new(uint64_t seed, size_t max_bytes)
{
    struct scene *scene = mem_alloc(1, sizeof(*scene));
    *scene = (struct scene){.source.start_ns = 1000, .max_bytes = max_bytes, .now_ns = 1000, .random = seed};
    scene->recent = (struct recent_records){.source = &scene->source, .start_ns = 1000};
    scene->process = process_new(&scene->source);
    scene->process->pid = 100;
    scene->process->start_ns = seed % 2 ? 500 : 1001;
    scene->whole = ledger_new(scene->process);
    return scene;
}

static void scene_free(struct scene *scene)
{
    recent_records_clear(&scene->recent);
    ledger_free(scene->whole);
    assert_int_equal(scene->process->references, 1);
    process_release(scene->process);
    free(scene);
}

static void add_calls(struct scene *scene, uint64_t count)
{
    for (; count; count--) {
        const struct made_call call = any_call(scene);
        add(scene, call_record(&call, scene->process));
    }
}

static void run(uint64_t seed, size_t max_bytes)
{
    struct scene *scene = scene_new(seed, max_bytes);
    for (size_t second = 0; second < 60; second++) {
        add_calls(scene, 1 + below(scene, 150));
        add(scene, (struct record){.type = RECORD_TICK});
        recent_records_drop_until(&scene->recent, scene->now_ns - MIN(scene->now_ns, 2000));
        check(scene);
    }
    assert_true(scene->recent.start_ns > scene->now_ns - 4000);
    scene_free(scene);
}

static void a_window_has_the_whole_ledger_and_its_own_calls(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 6; seed++)
        run(seed, SIZE_MAX);
}

static void calls_that_do_not_fit_are_counted_as_lost(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 6; seed++)
        run(seed, 32 * KIB);
}

static void quiet_ticks_do_not_push_out_the_flood_before_them(void **state)
{
    (void)state;
    struct scene *scene = scene_new(1, 64 * KIB);
    add_calls(scene, 1000);
    add(scene, (struct record){.type = RECORD_TICK});
    const uint64_t flood_end_ns = scene->now_ns;
    for (size_t second = 0; second < 15; second++)
        add(scene, (struct record){.type = RECORD_TICK});
    recent_records_skip_loss(&scene->recent, flood_end_ns - 1);
    assert_in_range(check(scene), 1, 990);

    for (size_t repeat = 0; repeat < 2; repeat++) {
        recent_records_skip_loss(&scene->recent, UINT64_MAX);
        assert_int_equal(scene->recent.start_ns, flood_end_ns);
        assert_int_equal(check(scene), 0);
    }
    scene_free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_has_the_whole_ledger_and_its_own_calls),
        cmocka_unit_test(calls_that_do_not_fit_are_counted_as_lost),
        cmocka_unit_test(quiet_ticks_do_not_push_out_the_flood_before_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
