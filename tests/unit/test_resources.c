/* The resources view and the folded stacks, from records to their text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/units.h"
#include "ledger_calls.h"
#include "views/folded/folded_text.h"
#include "views/resources/resources_writers.h"

#define HANDLE(id) (UINT64_C(1) << 32 | (id))

enum {
    MAX_ENDED = 64,
};

struct scene {
    struct gpu gpu;
    struct capture_info source;
    struct process *process;
    struct stack *stacks[2];
    struct tracker tracker;
    struct resources resources;
    struct buf out;
};

static struct process *process_of(const struct capture_info *source, uint32_t pid)
{
    struct process *process = process_new(source);
    process->pid = process->ns_pid = process->host_pid = pid;
    process->start_ns = source->start_ns;
    memcpy(process->comm, "train", sizeof("train"));
    return process;
}

static void feed_resources(void *resources, const struct event *event)
{
    resources_add(resources, event);
}

static int set_up(void **state)
{
    struct scene *scene = *state = mem_alloc(1, sizeof(*scene));
    scene->gpu = (struct gpu){1, "gfx942", "0000:c2:00.0", false, 0, 0};
    scene->source = (struct capture_info){.start_ns = SECOND, .gpus = &scene->gpu, .gpu_count = 1};
    scene->process = process_of(&scene->source, 42);
    for (size_t i = 0; i < COUNT_OF(scene->stacks); i++) {
        scene->stacks[i] = stack_new();
        stack_push(scene->stacks[i], NULL, "/lib/libhsakmt.so.1", 0x10 + i);
        stack_push(scene->stacks[i], "main", "/bin/train", 0x20);
    }
    scene->resources =
        (struct resources){.tracker = &scene->tracker, .max_listed = 2, .max_ended = MAX_ENDED};
    scene->tracker.listener = (struct tracker_listener){feed_resources, NULL, &scene->resources};
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    resources_report_free(&scene->resources.next);
    tracker_clear(&scene->tracker);
    process_release(scene->process);
    for (size_t i = 0; i < COUNT_OF(scene->stacks); i++)
        stack_release(scene->stacks[i]);
    buf_free(&scene->out);
    free(scene);
    return 0;
}

static void issue(struct scene *scene, uint64_t second, struct made_call call, struct stack *stack)
{
    call.time_ns = second * SECOND - 1;
    call.stack = stack;
    const struct record record = call_record(&call, scene->process);
    tracker_add(&scene->tracker, &record, VISIBILITY_SHOWN);
}

static void tell(struct scene *scene, struct record record)
{
    record.source = &scene->source;
    record.process = record.type == RECORD_TICK ? NULL : scene->process;
    tracker_add(&scene->tracker, &record, VISIBILITY_SHOWN);
}

static const char *text_at(struct scene *scene, uint64_t second)
{
    tell(scene, (struct record){.type = RECORD_TICK, .time_ns = second * SECOND});
    struct resources_report report = resources_report(&scene->resources);
    scene->out.size = 0;
    resources_text(&scene->out, &report, &(struct style){0}, false);
    resources_report_free(&report);
    tracker_end_interval(&scene->tracker, tracker_now_unix_ns(&scene->tracker));
    return buf_text(&scene->out);
}

static const char *json_now(struct scene *scene)
{
    struct resources_report report = resources_report(&scene->resources);
    scene->out.size = 0;
    resources_json(&scene->out, &report);
    resources_report_free(&report);
    return buf_text(&scene->out);
}

static void shows_totals_growth_allocations_and_callers(void **state)
{
    struct scene *scene = *state;
    issue(scene, 2, call_alloc(HANDLE(0), GIB, MIB, 2), scene->stacks[0]);
    issue(scene, 3, call_alloc(HANDLE(1), 2 * GIB, 2 * MIB, 1), scene->stacks[0]);
    issue(scene, 4, call_alloc(HANDLE(2), 3 * GIB, 4 * MIB, 1), scene->stacks[1]);
    issue(scene, 4, call_import(HANDLE(3)), NULL);
    issue(scene, 4, call_queue(0, 1), NULL);
    issue(scene, 4, call_svm(4 * GIB, MIB), NULL);
    const char *expected =
        "train (42): 7.00 MiB live, 7.00 MiB at peak\n"
        "\n"
        "                           live       peak\n"
        "  GPU 0x1 (gfx942 at 0000:c2:00.0)\n"
        "    VRAM               6.00 MiB   6.00 MiB   in 2 allocations\n"
        "    GTT                1.00 MiB   1.00 MiB   in 1 allocation\n"
        "    imported                  1          1   of unknown size\n"
        "    queues                    1          1\n"
        "  SVM                  1.00 MiB   1.00 MiB   in 1 range ever registered\n"
        "  signal events               0          0   of 255\n"
        "\n"
        "  Growth\n"
        "    memory  ___::::#########################  1.00 MiB to 7.00 MiB over 8.00 s\n"
        "\n"
        "  Largest\n"
        "      4.00 MiB  VRAM            6.00 s old  va_addr=0xc0000000 handle=0x100000002\n"
        "      2.00 MiB  VRAM            7.00 s old  va_addr=0x80000000 handle=0x100000001\n"
        "\n"
        "  Oldest\n"
        "      1.00 MiB  GTT             8.00 s old  va_addr=0x40000000 handle=0x100000000\n"
        "      2.00 MiB  VRAM            7.00 s old  va_addr=0x80000000 handle=0x100000001\n"
        "\n"
        "  By caller\n"
        "    4.00 MiB in 1 allocation\n"
        "        ? (libhsakmt.so.1+0x11)\n"
        "        main (train+0x20)\n"
        "    3.00 MiB in 2 allocations\n"
        "        ? (libhsakmt.so.1+0x10)\n"
        "        main (train+0x20)\n";
    assert_string_equal(text_at(scene, 10), expected);
}

static void a_partial_ledger_has_the_drivers_totals_beside_it(void **state)
{
    struct scene *scene = *state;
    scene->process->start_ns = 0;
    tell(scene, (struct record){.type = RECORD_USAGE, .usage = {1, 2, 3 * GIB, 0}});
    const char *text = text_at(scene, 2);
    assert_non_null(strstr(text, "The ledger is partial: tracing began after the process did."));
    assert_ptr_equal(strstr(text, "): 3.00 GiB of VRAM by the driver's count; 0 B live, "),
                     strchr(text, ')'));
    assert_non_null(strstr(text, "The driver counts 3.00 GiB of VRAM and 2 queues."));
    assert_non_null(strstr(text, "  signal events               0          0   limit unknown\n"));
    assert_non_null(strstr(json_now(scene), "\"signal_limit\":null"));
}

static void the_drivers_count_leads_only_if_the_calls_do_not_explain_it(void **state)
{
    struct scene *scene = *state;
    issue(scene, 2, call_alloc(HANDLE(0), GIB, MIB, 1), NULL);
    tell(scene, (struct record){.type = RECORD_USAGE, .usage = {1, 0, 0, 0}});
    assert_non_null(strstr(text_at(scene, 3), "): 1.00 MiB live"));
    tell(scene, (struct record){.type = RECORD_TALLY, .tally.nr = ABI_NR_FREE_MEMORY_OF_GPU});
    assert_non_null(strstr(text_at(scene, 4), "): 0 B of VRAM by the driver's count; 1.00 MiB live"));
    tell(scene, (struct record){.type = RECORD_USAGE, .usage = {1, 0, MIB, 0}});
    assert_non_null(strstr(text_at(scene, 5), "): 1.00 MiB live"));
    tell(scene, (struct record){.type = RECORD_USAGE, .usage = {1, 0, GIB, 0}});
    tell(scene, (struct record){.type = RECORD_EXIT, .time_ns = 6 * SECOND});
    assert_non_null(
        strstr(text_at(scene, 7), "): 1.00 GiB of VRAM by the driver's last count; 1.00 MiB at exit"));
}

static void imports_have_bytes_while_every_size_is_known(void **state)
{
    struct scene *scene = *state;
    issue(scene, 2, call_dmabuf_info(7, 8 * MIB), NULL);
    issue(scene, 2, call_import_at(HANDLE(0), GIB, 7), NULL);
    assert_non_null(strstr(text_at(scene, 3), "0 B live"));
    assert_non_null(strstr(text_at(scene, 3), "imported           8.00 MiB   8.00 MiB   in 1 allocation\n"));
    assert_non_null(strstr(json_now(scene), "\"imported\":{\"bytes\":{\"live\":8388608,"));
    issue(scene, 4, call_import(HANDLE(1)), NULL);
    assert_non_null(
        strstr(text_at(scene, 5), "imported                  2          2   some of unknown size\n"));
    assert_non_null(strstr(json_now(scene), "\"imported\":{\"bytes\":null,"));
}

static void an_ended_process_is_in_one_report(void **state)
{
    struct scene *scene = *state;
    issue(scene, 2, call_alloc(HANDLE(0), GIB, MIB, 1), NULL);
    tell(scene, (struct record){.type = RECORD_EXIT, .time_ns = 3 * SECOND});
    assert_non_null(strstr(text_at(scene, 9), "1.00 s old"));
    assert_null(strstr(text_at(scene, 10), "train"));
    tell(scene, (struct record){.type = RECORD_FORGET});
    assert_null(strstr(text_at(scene, 11), "train"));
}

static void keeps_the_highest_peaks_of_many_that_ended(void **state)
{
    struct scene *scene = *state;
    const uint32_t count = 5 * MAX_ENDED;
    for (uint32_t i = 0; i < count; i++) {
        process_release(scene->process);
        scene->process = process_of(&scene->source, i + 1);
        issue(scene, 2, call_alloc(HANDLE(0), GIB, (1 + i * 7 % count) * MIB, 1), scene->stacks[0]);
        tell(scene, (struct record){.type = RECORD_FORGET});
        assert_in_range(scene->stacks[0]->references, 1, 1 + 3 * 2 * MAX_ENDED);
    }
    struct resources_report report = resources_report(&scene->resources);
    assert_int_equal(report.count, MAX_ENDED);
    assert_int_equal(report.left_out, count - MAX_ENDED);
    for (size_t i = 0; i < report.count; i++)
        assert_int_equal(report.snapshots[i]->totals.held.total_bytes.peak, (count - i) * MIB);
    resources_report_free(&report);
}

static void folds_all_the_time_into_lines_that_differ(void **state)
{
    struct scene *scene = *state;
    struct stack *odd = stack_new();
    stack_push(odd, "a;b\n", NULL, 0);
    odd->truncated = true;
    struct folded folded = {0};
    struct stack *const stacks[] = {scene->stacks[0], scene->stacks[1], scene->stacks[0], odd};
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        const struct made_call call = {.nr = ABI_NR_SVM, .stack = stacks[i]};
        const struct record record = call_record(&call, scene->process);
        folded_add(&folded, &record, ROLE_APPLICATION);
    }
    stack_release(odd);
    folded_add(&folded,
               &(struct record){.type = RECORD_TALLY,
                                .process = scene->process,
                                .tally = {.nr = ABI_NR_SVM, .total_ns = 70}},
               ROLE_APPLICATION);
    folded_text(&scene->out, &folded);
    folded_clear(&folded);
    assert_string_equal(buf_text(&scene->out), "train;[no stack];AMDKFD_IOC_SVM 70\n"
                                               "train;[truncated];a:b\\x0a;AMDKFD_IOC_SVM 1\n"
                                               "train;main;[libhsakmt.so.1];AMDKFD_IOC_SVM 3\n");
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(shows_totals_growth_allocations_and_callers),
        SCENE(a_partial_ledger_has_the_drivers_totals_beside_it),
        SCENE(the_drivers_count_leads_only_if_the_calls_do_not_explain_it),
        SCENE(imports_have_bytes_while_every_size_is_known),
        SCENE(an_ended_process_is_in_one_report),
        SCENE(keeps_the_highest_peaks_of_many_that_ended),
        SCENE(folds_all_the_time_into_lines_that_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
