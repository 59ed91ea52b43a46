/* From the driver's files to a queue's state and a thread's kernel stack. tests/guest/hangs.bats has the real
 * files, but only of one generation of GPU. */
#include "capture/queues/descriptor_read.h"
#include "capture/queues/queue_set.h"
#include "capture/threads/kernel_stacks.h"
#include "stream.h"

/* Takes a reading each second, and returns the sample after the last. */
#define AFTER(format, ...)                                                                                   \
    after(format, (const uint64_t[][2]){__VA_ARGS__}, COUNT_OF(((const uint64_t[][2]){__VA_ARGS__})))

static struct record after(enum queue_format format, const uint64_t (*readings)[2], size_t count)
{
    const struct queue_layout layout = {.format = format, .ring_bytes = 4096};
    struct queue_progress progress = {0};
    for (size_t i = 0; i < count; i++)
        queue_progress_add(&progress, &layout,
                           (struct queue_indices){readings[i][0], readings[i][1], (i + 1) * SECOND});
    struct record record = {0};
    queue_progress_describe(&progress, &layout, &record);
    return record;
}

static void expect_state(struct record record, enum queue_state state, uint64_t seconds)
{
    assert_int_equal(record.queue.state, state);
    assert_int_equal(record.duration_ns, seconds * SECOND);
    assert_int_equal(record.queue.reason[0] != '\0', state == QUEUE_UNKNOWN);
}

static void a_queue_is_stuck_only_for_as_long_as_it_was_seen_with_work(void **state)
{
    (void)state;
    expect_state(AFTER(QUEUE_AQL, {5, 6}, {5, 6}, {5, 9}), QUEUE_STUCK, 2);
    expect_state(AFTER(QUEUE_AQL, {5, 5}, {5, 5}, {5, 6}, {5, 6}), QUEUE_STUCK, 1);
    expect_state(AFTER(QUEUE_AQL, {4, 9}, {4, 9}, {5, 9}, {5, 9}), QUEUE_STUCK, 1);
    expect_state(AFTER(QUEUE_AQL, {5, 6}), QUEUE_UNKNOWN, 0);
    expect_state(AFTER(QUEUE_AQL, {5, 5}, {5, 6}), QUEUE_UNKNOWN, 0);
}

static void a_queue_that_moves_is_advancing_and_then_idle(void **state)
{
    (void)state;
    expect_state(AFTER(QUEUE_SDMA, {0, 64}, {32, 64}), QUEUE_ADVANCING, 0);
    expect_state(AFTER(QUEUE_SDMA, {0, 0}, {64, 64}), QUEUE_ADVANCING, 0);
    expect_state(AFTER(QUEUE_SDMA, {0, 0}, {64, 64}, {64, 64}), QUEUE_IDLE, 1);
    expect_state(AFTER(QUEUE_SDMA, {64, 0}, {64, 0}), QUEUE_UNKNOWN, 0);
}

static void only_a_pm4_read_index_wraps(void **state)
{
    (void)state;
    expect_state(AFTER(QUEUE_PM4, {7, 2048 + 7}, {7, 2048 + 7}), QUEUE_IDLE, 1);
    expect_state(AFTER(QUEUE_PM4, {1000, 1024 + 7}, {1000, 1024 + 7}), QUEUE_STUCK, 1);
    expect_state(AFTER(QUEUE_AQL, {7, 4096 + 7}, {7, 4096 + 7}), QUEUE_STUCK, 1);
}

static void add_dump(struct buf *text, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i % 8 == 0)
            buf_printf(text, "    %08zx:", i * sizeof(*words));
        buf_printf(text, " %08x%s", words[i], i % 8 == 7 || i + 1 == count ? "\n" : "");
    }
}

static struct descriptors parse(struct buf *text, const char *gpu_name)
{
    struct gpu gpu = {.id = 0xab};
    snprintf(gpu.name, sizeof(gpu.name), "%s", gpu_name);
    FILE *file = fmemopen(text->data, text->size, "r");
    const struct descriptors descriptors =
        descriptors_parse(file, &(struct capture_info){.gpus = &gpu, .gpu_count = 1});
    fclose(file);
    return descriptors;
}

static void only_the_first_xcc_s_descriptor_counts_and_only_on_a_known_gpu(void **state)
{
    (void)state;
    uint32_t words[512] = {[139] = 0x1080, 0x7f00, 0x1038, 0x7f00, [145] = 9, [181] = 1};
    struct buf text = {0};
    buf_str(&text, "Process 7 PASID 0x8000:\nProcess 8 PASID 8:\n  Compute queue on device ab\n");
    add_dump(&text, words, COUNT_OF(words));
    words[139] = 0;
    add_dump(&text, words, COUNT_OF(words));
    const char *const names[] = {"gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx803", "gfx1300", ""};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct descriptors found = parse(&text, names[i]);
        assert_true(found.count == 1 && found.items->pid == 8 && found.items->layout.gpu_id == 0xab);
        assert_int_equal(found.items->layout.read_address, i < 4 ? 0x7f0000001080 : 0);
        assert_int_equal(found.items->layout.write_address, i < 4 ? 0x7f0000001038 : 0);
        assert_int_equal(found.items->layout.ring_bytes, i < 4 ? 4096 : 0);
        free(found.items);
    }
    buf_free(&text);
}

static void an_sdma_descriptor_differs_by_generation(void **state)
{
    (void)state;
    uint32_t words[128];
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i;
    words[22] = 0x1008;
    struct buf text = {0};
    buf_str(&text, "Process 8 PASID 8:\n  SDMA queue on device ab\n");
    add_dump(&text, words, COUNT_OF(words));
    struct buf lists = {0};
    buf_str(&lists, "Node 1, gpu_id ac:\n");
    add_dump(&lists, (const uint32_t[]){0xc005a200, 0, 0x1008, 0, 0, 1, 1}, 7);
    buf_str(&lists, "Node 2, gpu_id ab:\n");
    add_dump(&lists, (const uint32_t[]){0xc000a100, 0xc005a200, 0xc005a200, 0, 0x1008, 0, 0, 0x33, 0x22}, 9);
    const struct {
        const char *name;
        uint64_t read_address;
        uint64_t write_address;
    } cases[] = {{"gfx90a", 0x800000009, 0x2200000033},
                 {"gfx1030", 0x800000009, 0x2200000033},
                 {"gfx1100", 0x700000008, 0x1a0000001b},
                 {"gfx1201", 0x800000007, 0x1900000018}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct descriptors found = parse(&text, cases[i].name);
        assert_int_equal(descriptors_need_run_lists(&found), i < 2);
        FILE *file = fmemopen(lists.data, lists.size, "r");
        descriptors_add_run_lists(&found, file);
        fclose(file);
        assert_int_equal(found.items->layout.read_address, cases[i].read_address);
        assert_int_equal(found.items->layout.write_address, cases[i].write_address);
        free(found.items);
    }
    buf_free(&lists);
    buf_free(&text);
}

static void the_dump_is_avoided_only_where_the_last_sdma_engine_may_be_in_use(void **state)
{
    (void)state;
    assert_true(descriptors_may_overrun("num_sdma_xgmi_engines 14\nnum_xcc 8\n", true, true));
    assert_false(descriptors_may_overrun("num_sdma_xgmi_engines 14\nnum_xcc 8\n", true, false));
    assert_true(descriptors_may_overrun("num_sdma_xgmi_engines 0\nnum_xcc 2\n", true, false));
    assert_false(descriptors_may_overrun("num_sdma_xgmi_engines 3\nnum_xcc 1\n", true, true));
    assert_false(descriptors_may_overrun("num_sdma_xgmi_engines 3\n", true, true));
}

/* One idle compute queue of 4 KiB on GPU 1, as sysfs would give it. */
static struct known_queue looked_up(const struct descriptor *items, size_t count)
{
    struct known_queue queue = {.layout = {QUEUE_COMPUTE, 1, 4096, 0, 0}};
    struct descriptors descriptors = {mem_copy(items, count * sizeof(*items)), count};
    queue_set_add_descriptors(&(struct queue_set){.items = &queue, .count = 1}, 8, &descriptors);
    free(descriptors.items);
    return queue;
}

static void a_descriptor_that_does_not_fit_its_queue_is_not_used(void **state)
{
    (void)state;
    const struct descriptor right = {{QUEUE_AQL, 1, 4096, 0x80, 0x38}, 8, 0};
    assert_int_equal(looked_up(&right, 1).layout.write_address, 0x38);
    const struct descriptor wrong[] = {{right.layout, 9, 0},
                                       {{QUEUE_AQL, 2, 4096, 0x80, 0x38}, 8, 0},
                                       {{QUEUE_SDMA, 1, 4096, 0x80, 0x38}, 8, 0},
                                       {{QUEUE_AQL, 1, 8192, 0x80, 0x38}, 8, 0},
                                       {{QUEUE_COMPUTE, 1, 0, 0, 0}, 8, 0}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        const struct known_queue queue = looked_up(&wrong[i], 1);
        assert_false(queue_has_addresses(&queue));
        assert_says(queue.reason, i < 3 ? "list different queues" : "this generation of GPU");
    }
    assert_int_equal(looked_up((const struct descriptor[]){right, right}, 2).layout.read_address, 0);
}

static void a_kernel_stack_keeps_names_and_never_an_address(void **state)
{
    (void)state;
    assert_null(kernel_stack_parse(""));
    struct stack *stack = kernel_stack_parse("[<0>] kfd_ioctl.cold+0x2b4/0x570 [amdgpu]\n"
                                             "[<0>] 0xffffffffc0830830\n"
                                             "[<ffffffff81000000>] do_syscall_64+0x87/0x1b0\n"
                                             "[<0>] \x1b[2J+0x1/0x2\n"
                                             "cut");
    assert_int_equal(stack->count, 5);
    assert_string_equal(stack->frames[0].function, "kfd_ioctl.cold");
    assert_string_equal(stack->frames[0].module, "amdgpu");
    assert_int_equal(stack->frames[0].offset, 0x2b4);
    assert_string_equal(stack->frames[2].function, "do_syscall_64");
    assert_null(stack->frames[2].module);
    const size_t unnamed[] = {1, 3, 4};
    for (size_t i = 0; i < COUNT_OF(unnamed); i++)
        assert_true(frame_is_same(&stack->frames[unnamed[i]], &(struct frame){0}));
    stack_release(stack);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_is_stuck_only_for_as_long_as_it_was_seen_with_work),
        cmocka_unit_test(a_queue_that_moves_is_advancing_and_then_idle),
        cmocka_unit_test(only_a_pm4_read_index_wraps),
        cmocka_unit_test(only_the_first_xcc_s_descriptor_counts_and_only_on_a_known_gpu),
        cmocka_unit_test(an_sdma_descriptor_differs_by_generation),
        cmocka_unit_test(the_dump_is_avoided_only_where_the_last_sdma_engine_may_be_in_use),
        cmocka_unit_test(a_descriptor_that_does_not_fit_its_queue_is_not_used),
        cmocka_unit_test(a_kernel_stack_keeps_names_and_never_an_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
