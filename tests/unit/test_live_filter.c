/* What a live run's tracker and recorder get under --rank, --job, --gpu and --errno. */
#include "run/live_filter.h"
#include "run/options/parser.h"
#include "stream.h"

#define SET_UP(scene, ...) set_up(scene, (const char *[]){"kfdprof", __VA_ARGS__, NULL})

struct scene {
    struct stage stage;
    struct options options;
    struct run run;
    struct live_filter filter;
    struct capture_info source;
    struct process *process;
    unsigned recorded[RECORD_TYPE_LIMIT];
    unsigned shown_calls;
    struct buf text;
};

static void on_record(struct stage *stage, const struct record *record)
{
    ((struct scene *)stage)->recorded[record->type]++;
}

static void on_event(void *scene, const struct event *event)
{
    ((struct scene *)scene)->shown_calls += event->type == EVENT_CALL;
}

static void feed(struct scene *scene, struct record record)
{
    const struct consumer consumer = live_filter_consumer(&scene->filter);
    record.source = &scene->source;
    record.process = record_traits[record.type].has_process ? scene->process : NULL;
    consumer.consume(consumer.self, &record);
}

static void set_up(struct scene *scene, const char **words)
{
    int count = 0;
    while (words[count])
        count++;
    struct error error;
    *scene = (struct scene){.stage.on_record = on_record};
    assert_int_equal(options_parse(&scene->options, count, (char *const *)words, &error), 0);
    scene->run = (struct run){.options = &scene->options, .has_view = true};
    scene->run.tracker.listener = (struct tracker_listener){.on_event = on_event, .self = scene};
    run_add(&scene->run, &scene->stage);
    scene->filter = live_filter_new(&scene->run);
    scene->process = process_new(&scene->source);
    scene->process->pid = 100;
    feed(scene, (struct record){.type = RECORD_START});
}

static void tear_down(struct scene *scene)
{
    tracker_clear(&scene->run.tracker);
    live_filter_clear(&scene->filter);
    process_release(scene->process);
    options_free(&scene->options);
    buf_free(&scene->text);
}

static void allocate(struct scene *scene, uint32_t id)
{
    const struct made_call call = call_alloc(UINT64_C(1) << 32 | id, id * GIB, MIB, 1);
    feed(scene, call_record(&call, scene->process));
}

static void move_to_job(struct scene *scene, const char *job)
{
    process_set_label(scene->process, LABEL_JOB, job);
    scene->process->revision++;
}

static const struct ledger_totals *totals(const struct scene *scene)
{
    return ledger_totals(tracker_find(&scene->run.tracker, scene->process)->ledger);
}

static void hidden_calls_stay_in_the_ledger(void **state)
{
    (void)state;
    struct scene scene;
    SET_UP(&scene, "--job", "7");
    allocate(&scene, 1);
    move_to_job(&scene, "7");
    allocate(&scene, 2);
    assert_int_equal(scene.shown_calls, 1);
    assert_int_equal(totals(&scene)->held.total_bytes.live, 2 * MIB);
    assert_int_equal(totals(&scene)->gaps, 0);
    tear_down(&scene);
}

static void a_recording_has_nothing_of_a_hidden_process(void **state)
{
    (void)state;
    struct scene scene;
    SET_UP(&scene, "record", "-o", "run.kfd", "--job", "7");
    move_to_job(&scene, "8");
    allocate(&scene, 1);
    const enum record_type types[] = {RECORD_USAGE, RECORD_EXEC, RECORD_EXIT, RECORD_FORGET};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        feed(&scene, (struct record){.type = types[i]});
    assert_memory_equal(scene.recorded, ((unsigned[RECORD_TYPE_LIMIT]){[RECORD_START] = 1}),
                        sizeof(scene.recorded));
    tear_down(&scene);
}

static void a_process_that_joins_or_leaves_a_recorded_job_has_a_partial_ledger(void **state)
{
    (void)state;
    const char *const jobs[] = {"7", "8", "7"};
    for (size_t first = 0; first < 2; first++) {
        struct scene scene;
        SET_UP(&scene, "record", "-o", "run.kfd", "--job", "7");
        for (uint32_t step = 0; step < 2; step++) {
            move_to_job(&scene, jobs[first + step]);
            allocate(&scene, step + 1);
        }
        feed(&scene, (struct record){.type = RECORD_USAGE});
        assert_int_equal(scene.recorded[RECORD_CALL], 1);
        assert_int_equal(totals(&scene)->gaps, GAP_FILTERED);
        tear_down(&scene);
    }
}

static void only_a_process_that_uses_the_gpu_is_selected(void **state)
{
    (void)state;
    struct scene scene;
    SET_UP(&scene, "top", "--gpu", "0x2");
    allocate(&scene, 1);
    feed(&scene, (struct record){.type = RECORD_USAGE, .usage.gpu_id = 2});
    assert_false(tracker_find(&scene.run.tracker, scene.process)->is_selected);
    feed(&scene, (struct record){.type = RECORD_USAGE, .usage = {.gpu_id = 2, .queues = 1}});
    assert_true(tracker_find(&scene.run.tracker, scene.process)->is_selected);
    tear_down(&scene);
}

static void calls_under_other_that_may_be_on_the_gpu_are_counted_as_left_out(void **state)
{
    (void)state;
    struct scene scene;
    SET_UP(&scene, "--gpu", "0");
    scene.process->pid = 0;
    feed(&scene,
         (struct record){.type = RECORD_TALLY, .tally = {.counts = {5}, .nr = ABI_NR_GET_CLOCK_COUNTERS}});
    feed(&scene, (struct record){.type = RECORD_TALLY, .tally = {.counts = {9}, .nr = ABI_NR_WAIT_EVENTS}});
    filter_notes_left_out(&scene.text, &scene.filter.notes);
    assert_says(buf_text(&scene.text), "Left out 5 calls under \"other\"");
    tear_down(&scene);
}

static void seen_numbers_are_joined_into_ranges(void **state)
{
    (void)state;
    const uint64_t numbers[] = {5, 9, 1, 3, 5, 2, 8, 4, 12, 0};
    struct number_list list = {0};
    struct buf text = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        number_list_insert(&list, numbers[i]);
    number_list_text(&text, &list);
    assert_string_equal(buf_text(&text), "0-5, 8-9, 12");
    buf_free(&text);
    free(list.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hidden_calls_stay_in_the_ledger),
        cmocka_unit_test(a_recording_has_nothing_of_a_hidden_process),
        cmocka_unit_test(a_process_that_joins_or_leaves_a_recorded_job_has_a_partial_ledger),
        cmocka_unit_test(only_a_process_that_uses_the_gpu_is_selected),
        cmocka_unit_test(calls_under_other_that_may_be_on_the_gpu_are_counted_as_left_out),
        cmocka_unit_test(seen_numbers_are_joined_into_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
