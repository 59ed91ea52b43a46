/* Reads threads of real Python interpreters, and compares the frames with each interpreter's own traceback.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"
#include "sys/procfs.h"
#include "sys/task/remote_memory.h"
#include "unwind/python/layouts.h"
#include "unwind/python/python_frames.h"
#include "unwind/python/remote_walk.h"
#include "unwind/unwind.h"
#include "unwind/watch.h"

#define WITNESS "tests/python/witness.py"

enum {
    MAX_POLLS = 60000,
};

struct child {
    pid_t pid;
    int input;
    FILE *output;
    struct unwinder *unwinder;
    struct process process;
};

static struct child start(const char *python, const char *const arguments[4])
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/python/%s", getenv("BUILD") ? getenv("BUILD") : "build", python);
#ifdef __aarch64__
    skip(); /* The interpreters are for x86-64. */
#endif
    if (access(path, X_OK))
        skip();
    int in[2];
    int out[2];
    assert_int_equal(pipe2(in, O_CLOEXEC) | pipe2(out, O_CLOEXEC), 0);
    const pid_t pid = fork();
    if (!pid) {
        dup2(in[0], 0);
        dup2(out[1], 1);
        execl(path, path, arguments[0], arguments[1], arguments[2], arguments[3], (char *)NULL);
        _exit(127);
    }
    close(in[0]);
    close(out[1]);
    return (struct child){pid, in[1], fdopen(out[0], "r"), unwinder_with_watch(NULL), {.pid = (uint32_t)pid}};
}

static int finish(struct child *child)
{
    int status;
    close(child->input);
    fclose(child->output);
    unwinder_free(child->unwinder);
    waitpid(child->pid, &status, 0);
    return status;
}

/* Waits until the thread sleeps in a call on its standard input. */
static void await_read(uint32_t pid, uint32_t tid)
{
    struct buf line = {0};
    int polls = 0;
    while (
        !(procfs_read(&line, "/proc/%u/task/%u/syscall", pid, tid) && strncmp(line.data, "0 0x0 ", 6) == 0)) {
        assert_true(++polls < MAX_POLLS);
        usleep(1000);
    }
    buf_free(&line);
}

static struct stack *read_thread(struct child *child, uint32_t pid, uint32_t tid)
{
    if (pid != child->process.pid)
        unwinder_forget(child->unwinder, &child->process);
    child->process.pid = pid;
    const char *reason = NULL;
    struct stack *stack = unwinder_read_thread(child->unwinder, &child->process, tid, &reason);
    if (!stack)
        fail_msg("%s", reason);
    return stack;
}

static void assert_traceback(const struct stack *stack, const char *expected)
{
    struct buf text = {0};
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        if (frame->language == LANGUAGE_PYTHON)
            buf_printf(&text, "%s|%s|%u;", frame->function, frame->file, frame->line);
    }
    buf_char(&text, '\n');
    assert_string_equal(stack->python_note ? stack->python_note : "", "");
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

static void frames_equal_the_traceback(void **python)
{
    struct child child = start(*python, (const char *[]){WITNESS, "pause", "1", "100"});
    char *line = NULL;
    size_t capacity = 0;
    size_t calls = 0;
    for (; getline(&line, &capacity, child.output) > 0; calls++) {
        char *at = strchr(line, ' ');
        const uint32_t pid = (uint32_t)strtoul(at, &at, 10);
        const uint32_t tid = (uint32_t)strtoul(at, &at, 10);
        await_read(pid, tid);
        struct stack *stack = read_thread(&child, pid, tid);
        assert_traceback(stack, at + 1);
        stack_release(stack);
        assert_int_equal(write(child.input, "", 1), 1);
    }
    free(line);
    assert_int_equal(finish(&child), 0);
    assert_int_equal(calls, 120);
}

/* The program prints a line, and then stays where it is. */
static struct stack *stack_of_program(const char *python, const char *program, bool sleeps)
{
    struct child child = start(python, (const char *[]){"-c", program, NULL, NULL});
    assert_int_equal(fgetc(child.output), '\n');
    if (sleeps)
        await_read(child.process.pid, child.process.pid);
    struct stack *stack = NULL;
    /* One that spins may still be in `print`, or lack a CPU. */
    for (int polls = 0; !stack || (!sleeps && (!stack_user_line(stack) || stack_user_line(stack)->line < 3));
         polls++) {
        const char *reason;
        assert_true(polls < MAX_POLLS);
        stack_release(stack);
        stack = unwinder_read_thread(child.unwinder, &child.process, child.process.pid, &reason);
    }
    kill(child.pid, SIGKILL);
    finish(&child);
    return stack;
}

static size_t index_of(const struct stack *stack, const char *function)
{
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->frames[i].function && strcmp(stack->frames[i].function, function) == 0)
            return i;
    }
    fail_msg("no frame of %s", function);
    return 0;
}

static void a_spinning_thread_has_python_frames_between_the_native_ones(void **python)
{
    static const char program[] =
        "import ctypes as c; libc = c.CDLL(None); lock = c.c_int(); libc.pthread_spin_init(c.byref(lock), "
        "0)\n"
        "def inner(a, b): libc.pthread_spin_lock(c.byref(lock)); print(flush=True); spin()\n"
        "def spin(): libc.pthread_spin_lock(c.byref(lock))\n"
        "def outer(): libc.lfind(b'a', b'b', c.byref(c.c_size_t(1)), 1, c.CFUNCTYPE(c.c_int, c.c_int, "
        "c.c_int)(inner))\n"
        "outer()\n";
    struct stack *stack = stack_of_program(*python, program, false);
    assert_traceback(stack, "spin|<string>|3;inner|<string>|2;outer|<string>|4;<module>|<string>|5;\n");
    assert_false(stack->truncated);
    assert_in_range(index_of(stack, "lfind"), index_of(stack, "inner") + 1, index_of(stack, "outer") - 1);
    assert_in_range(index_of(stack, "<module>"), index_of(stack, "outer") + 1,
                    index_of(stack, "Py_BytesMain") - 1);
    stack_release(stack);
}

static void a_thread_that_spins_in_python_has_its_line(void **state)
{
    (void)state;
    struct stack *stack = stack_of_program(
        "debian", "def wait(n):\n print(flush=True)\n while n: n = n * 3 % 7\nwait(1)", false);
    assert_traceback(stack, "wait|<string>|3;<module>|<string>|4;\n");
    stack_release(stack);
}

/* Most words point to other words, so the lists of threads and of frames have cycles. */
static void a_walk_of_any_memory_ends_within_its_buffer(void **state)
{
    (void)state;
    static uint64_t words[1 << 13];
    const int memory = remote_memory_open((uint32_t)getpid(), (uint32_t)getpid());
    unsigned short seed[3] = {1, 2, 3};
    struct python_frames frames = {0};
    size_t cut = 0;
    for (int round = 0; round < 60; round++) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = nrand48(seed) % (2 + round * round) ? (uintptr_t)&words[nrand48(seed) % 64]
                                                           : (uint64_t)nrand48(seed) % 1024;
        const struct python_layout *layout = &python_layouts[round % 3];
        struct python_target target = {.runtime = (uintptr_t)words, .minor = layout->minor};
        memcpy(target.layout, layout->offsets, sizeof(target.layout));
        target.layout[THREAD_END] = PYTHON_MAX_OFFSET;
        target.layout[THREAD_NATIVE_ID] = 0;
        struct wire_python *message =
            remote_walk(memory, &target, (struct python_thread){.stack_size = round % 4 ? UINT64_MAX : 0});
        assert_in_range(python_frames_decode(&frames, message)->count, 0, STACK_MAX_PYTHON_FRAMES);
        cut += message->end == PYTHON_TOO_DEEP;
        free(message);
    }
    assert_true(cut > 10);
    python_frames_free(&frames);
    close(memory);
}

static void assert_note(const char *python, const char *program, const char *note)
{
    struct stack *stack = stack_of_program(python, program, true);
    assert_string_equal(stack->python_note ? stack->python_note : "", note);
    assert_int_equal(stack->frames[0].language, LANGUAGE_NATIVE);
    stack_release(stack);
}

#define SLEEPER "import os; print(flush=True); os.read(0, 1)"

static void pypy_says_why_it_has_no_frames(void **state)
{
    (void)state;
    assert_note("pypy", SLEEPER, "no Python frames: kfdprof cannot read PyPy");
}

static void an_old_version_says_why_it_has_no_frames(void **state)
{
    (void)state;
    assert_note("bullseye", SLEEPER, "no Python frames: kfdprof cannot read CPython before 3.10");
}

static void a_free_threaded_build_says_why_it_has_no_frames(void **state)
{
    (void)state;
    assert_note("conda-3.14t", SLEEPER,
                "no Python frames: this CPython 3.14 is a free-threaded build, which kfdprof cannot read");
}

static void too_deep_a_stack_says_so(void **state)
{
    (void)state;
    assert_note("debian",
                "import os, sys; sys.setrecursionlimit(3000)\n"
                "def f(n): f(n - 1) if n else (print(flush=True), os.read(0, 1))\nf(2000)",
                "the outer Python frames are missing: they did not fit");
}

/* The second thread's stack is just below the first one's. */
static void a_small_stack_does_not_get_its_neighbours_frames(void **state)
{
    (void)state;
    static const char program[] =
        "import ctypes as c, threading as t; libc = c.CDLL(None); attributes = c.create_string_buffer(64)\n"
        "t.stack_size(32768); t.Thread(target=libc.pause, daemon=True).start()\n"
        "libc.pthread_attr_init(attributes); libc.pthread_attr_setstacksize(attributes, 32768)\n"
        "libc.pthread_create(c.byref(c.c_long()), attributes, libc.getchar, None)\n"
        "import os; print(max(set(os.listdir('/proc/self/task')) - {str(x.native_id) for x in "
        "t.enumerate()}), flush=True)\n"
        "libc.pause()\n";
    struct child child = start("conda-3.10", (const char *[]){"-c", program, NULL, NULL});
    char line[32];
    assert_non_null(fgets(line, sizeof(line), child.output));
    const uint32_t tid = (uint32_t)strtoul(line, NULL, 10);
    await_read(child.process.pid, tid);
    struct stack *stack = read_thread(&child, child.process.pid, tid);
    kill(child.pid, SIGKILL);
    finish(&child);
    assert_non_null(stack->python_note);
    assert_non_null(strstr(stack->python_note, "no Python frames in thread"));
    stack_release(stack);
}

#define WITH(python, test)                                                                                   \
    {                                                                                                        \
#test " on " python, test, NULL, NULL, (char[])                                                      \
        {                                                                                                    \
            python                                                                                           \
        }                                                                                                    \
    }
#define ON(python)                                                                                           \
    WITH(python, frames_equal_the_traceback),                                                                \
        WITH(python, a_spinning_thread_has_python_frames_between_the_native_ones)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("debian"),
        ON("debian-shared"),
        ON("trixie"),
        ON("sid"),
        ON("conda-3.10"),
        ON("conda-3.10-shared"),
        ON("conda-3.11"),
        ON("conda-3.12"),
        ON("conda-3.13"),
        ON("conda-3.14"),
        ON("conda-3.14-shared"),
        ON("conda-3.15"),
        cmocka_unit_test(a_thread_that_spins_in_python_has_its_line),
        cmocka_unit_test(a_walk_of_any_memory_ends_within_its_buffer),
        cmocka_unit_test(pypy_says_why_it_has_no_frames),
        cmocka_unit_test(an_old_version_says_why_it_has_no_frames),
        cmocka_unit_test(a_free_threaded_build_says_why_it_has_no_frames),
        cmocka_unit_test(too_deep_a_stack_says_so),
        cmocka_unit_test(a_small_stack_does_not_get_its_neighbours_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
