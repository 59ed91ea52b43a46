/* Tests the text of stacks, the user's line, the memory that a ledger sums by line, and the probes' table of
 * Python processes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/ledger/ledger.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/frames.h"
#include "ledger_calls.h"
#include "unwind/python/python_sets.h"

#define TORCH "/env/lib/python3.12/site-packages/torch/nn/module.py"
#define PYTHON "/env/bin/python3.12"

static struct stack *in_hip(void)
{
    struct stack *stack = stack_new();
    stack_push(stack, "ioctl", "/usr/lib/libc.so.6", 1);
    stack_push(stack, "hsaKmtAllocMemory", "/opt/rocm-6.1/lib/libhsakmt.so.1", 2);
    stack_push(stack, NULL, "/env/lib/libamdhip64.so.6", 3);
    return stack;
}

static struct stack *python_stack(const char *file, uint32_t line)
{
    struct stack *stack = in_hip();
    stack_push(stack, "hipMalloc@plt", "/env/lib/python3.12/site-packages/torch/lib/libc10_hip.so", 4);
    stack_push_python(stack, "convert", (struct source_line){TORCH, 10});
    stack_push_python(stack, "to", (struct source_line){TORCH, 20});
    stack_push_python(stack, "step", (struct source_line){file, line});
    stack_push(stack, "_PyEval_EvalFrameDefault", PYTHON, 5);
    return stack;
}

static void assert_text(struct stack *stack, bool all, const char *expected)
{
    struct buf text = {0};
    frames_text(&text, stack, 0, all);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

static void libraries_fold_into_the_api_call_and_no_frame_of_the_user_is_cut(void **state)
{
    (void)state;
    struct stack *stack = python_stack("/job/train.py", 212);
    struct buf expected = {0};
    buf_str(&expected, "hipMalloc < to (module.py:20) [6 library frames]\nstep (train.py:212)\n");
    for (uint32_t line = 1; line < 100; line++) {
        stack_push_python(stack, "f", (struct source_line){"a\n.py", line});
        buf_printf(&expected, "f (a\\x0a.py:%u)\n", line);
    }
    for (int i = 0; i < 500; i++) {
        stack_push_python(stack, "again", (struct source_line){"train.py", 0});
        stack_push(stack, NULL, PYTHON, 6);
    }
    buf_str(&expected, "again (train.py) [500 times]\n");
    assert_text(stack, false, buf_text(&expected));
    assert_int_equal(stack_user_line(stack)->line, 212);
    buf_free(&expected);
    stack_release(stack);
}

static void a_program_that_is_all_in_packages_keeps_its_python_frames(void **state)
{
    (void)state;
    struct stack *stack = python_stack("<frozen runpy>", 7);
    assert_text(
        stack, false,
        "hipMalloc [4 library frames]\nconvert (module.py:10)\nto (module.py:20)\nstep (<frozen runpy>:7)\n");
    assert_int_equal(stack_user_line(stack)->line, 10);
    stack_release(stack);
}

static void a_native_program_has_lines_and_all_keeps_every_frame(void **state)
{
    (void)state;
    struct stack *stack = in_hip();
    stack_push(stack, "hipMalloc@plt", "/job/app", 4);
    stack_push(stack, "main", "/job/app", 5);
    stack_set_source(stack, (struct source_line){"/src/app.c", 42});
    stack->truncated = true;
    assert_text(stack, false,
                "hipMalloc [4 library frames]\nmain (app.c:42)\n(could not be unwound further)\n");
    assert_text(stack, true,
                "ioctl (libc.so.6+0x1)\nhsaKmtAllocMemory (libhsakmt.so.1+0x2)\n? (libamdhip64.so.6+0x3)\n"
                "hipMalloc@plt (app+0x4)\nmain (app+0x5) at /src/app.c:42\n(could not be unwound further)\n");
    assert_int_equal(stack_user_line(stack)->line, 42);
    stack->python_note = mem_string("no Python frames in thread a");
    assert_null(stack_user_line(stack));
    stack_release(stack);
}

static void a_frame_with_no_file_or_a_cut_stack_does_not_give_the_users_line(void **state)
{
    (void)state;
    struct stack *stack = python_stack(NULL, 1520);
    stack->python_note = mem_string("some Python names or lines could not be read");
    assert_null(stack_user_line(stack));
    stack_push_python(stack, "main", (struct source_line){"train.py", 3});
    stack_push(stack, "Py_RunMain", "/env/bin/python", 1);
    assert_int_equal(stack_user_line(stack)->line, 3);
    assert_true(stack->frames[stack->count - 1].is_library);
    stack_release(stack);
}

static void apply(struct ledger *ledger, struct process *process, struct made_call call, struct stack *stack,
                  uint64_t time_ns)
{
    call.stack = stack;
    call.time_ns = time_ns;
    const struct record record = call_record(&call, process);
    ledger_apply(ledger, &record);
}

static void a_line_that_leaks_grows_and_one_that_frees_does_not(void **state)
{
    (void)state;
    const struct capture_info source = {0};
    struct process *process = process_new(&source);
    struct ledger *ledger = ledger_new(process);
    struct stack *stacks[] = {python_stack("a.py", 1), python_stack("a.py", 1), python_stack("a.py", 2),
                              python_stack("a.py", 3)};
    stack_push_python(stacks[1], "another_caller", (struct source_line){"b.py", 9});
    const uint32_t vram = ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
    for (uint64_t i = 1; i <= 100; i++) {
        apply(ledger, process, call_alloc(i, i << 30, MIB, vram), stacks[i % 2], i * SECOND);
        if (i > 1)
            apply(ledger, process, call_end(ABI_NR_FREE_MEMORY_OF_GPU, 1000 + i - 1), stacks[3],
                  i * SECOND + 10);
        apply(ledger, process, call_alloc(1000 + i, (1000 + i) << 30, 512 * MIB, vram), stacks[2],
              i * SECOND + 20);
    }
    /* A burst at the end is no growth. */
    for (uint64_t i = 1; i <= 100; i++)
        apply(ledger, process, call_alloc(2000 + i, (2000 + i) << 30, MIB, vram), stacks[3],
              101 * SECOND - 101 * MILLISECOND + i * MILLISECOND);
    size_t count;
    struct line_use *lines = ledger_lines(ledger, 101 * SECOND, &count);
    assert_int_equal(count, 3);
    assert_int_equal(lines[2].per_second, 0);
    assert_int_equal(lines[0].bytes, 100 * MIB);
    assert_int_equal(lines[0].count, 100);
    assert_in_range(lines[0].per_second, MIB * 9 / 10, MIB * 11 / 10);
    assert_int_equal(lines[1].bytes, 512 * MIB);
    assert_int_equal(lines[1].per_second, 0);
    const struct allocation freed = ledger_locate(ledger, UINT64_C(1099) << 30, 0, 101 * SECOND).allocation;
    assert_ptr_equal(freed.stack, stacks[2]);
    assert_ptr_equal(freed.freed_by, stacks[3]);
    assert_null(ledger_locate(ledger, UINT64_C(1099) << 30, 0, 100 * SECOND).allocation.freed_by);
    free(lines);
    ledger_free(ledger);
    process_release(process);
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        stack_release(stacks[i]);
}

static uint64_t runtime_of(const struct python_set *sets, uint32_t pid)
{
    for (size_t i = 0; i < PYTHON_SET_SIZE; i++) {
        if (sets[pid % PYTHON_SETS].processes[i].pid == pid)
            return sets[pid % PYTHON_SETS].processes[i].target.runtime;
    }
    return 0;
}

static void other_pythons_do_not_push_a_traced_one_out_of_the_probes_table(void **state)
{
    (void)state;
    struct python_set *sets = mem_alloc(PYTHON_SETS, sizeof(*sets));
    python_sets_put(sets, 1, &(struct python_target){.runtime = 7}, true);
    for (uint32_t i = 1; i < 20; i++) {
        python_sets_fork(sets, 1, 1 + i * PYTHON_SETS);
        assert_int_equal(runtime_of(sets, 1 + i * PYTHON_SETS), 7);
        assert_int_equal(runtime_of(sets, 1 + (i - 1) * PYTHON_SETS), 7);
    }
    assert_int_equal(runtime_of(sets, 1), 7);
    python_sets_release(sets, 1);
    python_sets_fork(sets, 2, 1);
    assert_int_equal(runtime_of(sets, 1), 0);
    free(sets);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_fold_into_the_api_call_and_no_frame_of_the_user_is_cut),
        cmocka_unit_test(a_program_that_is_all_in_packages_keeps_its_python_frames),
        cmocka_unit_test(a_native_program_has_lines_and_all_keeps_every_frame),
        cmocka_unit_test(a_frame_with_no_file_or_a_cut_stack_does_not_give_the_users_line),
        cmocka_unit_test(a_line_that_leaks_grows_and_one_that_frees_does_not),
        cmocka_unit_test(other_pythons_do_not_push_a_traced_one_out_of_the_probes_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
