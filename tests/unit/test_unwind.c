/* Unwinds copies of this program's own stack, and of children that have ended by then. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "base/buf.h"
#include "base/mem.h"
#include "sys/procfs.h"
#include "unwind/address_space.h"
#include "unwind/elf/elf_file.h"
#include "unwind/elf/symbols.h"
#include "unwind/unwind.h"

#define FRAME __attribute__((noinline))
#define MAX_VDSO_BYTES 65536
#define NO_TAIL_CALL() __asm__ volatile("")

static struct {
    struct wire_stack copy;
    uint8_t bytes[WIRE_STACK_PAGES * WIRE_STACK_PAGE];
    size_t depth; /* by the compiler's own unwinder */
} taken;

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *depth)
{
    *(size_t *)depth += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

/* Lays the registers out as struct pt_regs does, and gives the stack pointer. */
static uint64_t take_registers(const mcontext_t *machine)
{
#ifdef __aarch64__
    memcpy(taken.copy.registers, machine->regs, sizeof(machine->regs));
    taken.copy.registers[32] = machine->regs[30];
    return taken.copy.registers[31] = machine->sp;
#else
    static const int order[] = {REG_R15, REG_R14, REG_R13, REG_R12,    REG_RBP, REG_RBX, REG_R11,
                                REG_R10, REG_R9,  REG_R8,  REG_RAX,    REG_RCX, REG_RDX, REG_RSI,
                                REG_RDI, REG_RAX, REG_RIP, REG_CSGSFS, REG_EFL, REG_RSP};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        taken.copy.registers[i] = (uint64_t)machine->gregs[order[i]];
    return (uint64_t)machine->gregs[REG_RSP];
#endif
}

static FRAME __attribute__((no_sanitize("address"))) void take_copy(void)
{
    ucontext_t context = {0};
    getcontext(&context);
    const volatile uint8_t *sp = (const uint8_t *)take_registers(&context.uc_mcontext);
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    taken.copy.size = MIN((uintptr_t)bottom + size - (uintptr_t)sp, sizeof(taken.bytes));
    for (size_t i = 0; i < taken.copy.size; i++)
        taken.bytes[i] = sp[i];
    taken.copy.header.time_ns = procfs_boot_ns();
    taken.depth = 0;
    _Unwind_Backtrace(count_frame, &taken.depth);
}

/* Its frame is realigned and of a size that only the run knows, so its rules are expressions. */
static FRAME void realigned(void)
{
    volatile size_t size = 100;
    _Alignas(128) volatile char aligned[128];
    volatile char *more = __builtin_alloca(size);
    more[0] = aligned[0] = 1;
    take_copy();
    more[1] = aligned[0];
}

void method(void) __asm__("_ZN4rocr7Runtime4LoadEv");
FRAME void method(void)
{
    realigned();
    NO_TAIL_CALL();
}

static FRAME void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        take_copy();
    NO_TAIL_CALL();
}

static size_t position(const struct stack *stack, const char *function)
{
    size_t i = 0;
    while (i < stack->count && !(stack->frames[i].function && !strcmp(stack->frames[i].function, function)))
        i++;
    return i;
}

static void assert_whole(const struct stack *stack)
{
    assert_false(stack->truncated);
    size_t stubs = 0;
    for (size_t i = 0; i < stack->count; i++)
        stubs += stack->frames[i].function && strstr(stack->frames[i].function, "@plt");
    assert_int_equal(stack->count - stubs, taken.depth);
    assert_int_equal(position(stack, "take_copy"), 0);
    assert_int_equal(position(stack, "realigned"), 1);
    assert_int_equal(position(stack, "rocr::Runtime::Load()"), 2);
    assert_in_range(position(stack, "main"), 3, stack->count - 2);
}

static struct stack *unwind_as(struct unwinder *unwinder, pid_t pid)
{
    const struct process process = {.pid = (uint32_t)pid};
    struct stack *stack = unwinder_unwind(unwinder, &process, &taken.copy, NULL);
    unwinder_forget(unwinder, &process);
    return stack;
}

static void names_every_frame_and_shares_equal_stacks(void **state)
{
    (void)state;
    struct unwinder *unwinder = unwinder_with_watch(NULL);
    method();
    const struct process self = {.pid = (uint32_t)getpid()};
    struct stack *first = unwinder_unwind(unwinder, &self, &taken.copy, NULL);
    assert_whole(first);
    assert_non_null(strstr(first->frames[0].module, "test_unwind"));
    struct stack *again = unwinder_unwind(unwinder, &self, &taken.copy, NULL);
    assert_ptr_equal(again, first);
    method();
    struct stack *other = unwind_as(unwinder, getpid());
    assert_ptr_not_equal(other, first);
    unwinder_free(unwinder);
    assert_whole(other);
    stack_release(first);
    stack_release(again);
    stack_release(other);
}

static int line_of_call;

static inline __attribute__((always_inline)) void inlined(void)
{
    method();
}

static FRAME void calls_inlined(void)
{
    line_of_call = __LINE__ + 1;
    inlined();
    NO_TAIL_CALL();
}

static void gives_the_line_in_the_function_that_has_the_name(void **state)
{
    (void)state;
    struct unwinder *unwinder = unwinder_with_watch(NULL);
    calls_inlined();
    const uint32_t own_line = __LINE__ - 1;
    struct stack *stack = unwind_as(unwinder, getpid());
    const struct frame *frame = &stack->frames[position(stack, "calls_inlined")];
    assert_string_equal(basename(frame->file), "test_unwind.c");
    assert_int_equal(frame->line, line_of_call);
    assert_int_equal(frame[1].line, own_line);
    stack_release(stack);
    unwinder_free(unwinder);
}

/* The innermost frame of a copy has just returned from getcontext. */
static void reads_the_name_of_an_import_off_its_call(void **state)
{
    (void)state;
    struct unwinder *unwinder = unwinder_with_watch(NULL);
    method();
    struct stack *stack = unwind_as(unwinder, getpid());
    const int fd = open(stack->frames[0].module, O_RDONLY);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const struct import import = import_called(elf, fd, stack->frames[0].offset);
    assert_non_null(import.function);
    assert_string_equal(import.function, "getcontext@plt");
    assert_null(import_called(elf, fd, stack->frames[1].offset + 1).function);
    free(import.function);
    elf_end(elf);
    close(fd);
    stack_release(stack);
    unwinder_free(unwinder);
}

static void on_signal(int number)
{
    (void)number;
    method();
    NO_TAIL_CALL();
}

static void passes_through_a_signal_handler(void **state)
{
    (void)state;
#ifdef __aarch64__
    skip(); /* The kernel's trampoline is in no file there. */
#endif
    struct unwinder *unwinder = unwinder_with_watch(NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    struct stack *stack = unwind_as(unwinder, getpid());
    assert_whole(stack);
    stack_release(stack);
    unwinder_free(unwinder);
}

static void says_when_a_stack_is_cut_short(void **state)
{
    (void)state;
    struct unwinder *unwinder = unwinder_with_watch(NULL);
    recurse(STACK_MAX_FRAMES);
    const struct process self = {.pid = (uint32_t)getpid()};
    struct stack *deep = unwinder_unwind(unwinder, &self, &taken.copy, NULL);
    assert_true(deep->truncated);
    assert_int_equal(deep->count, STACK_MAX_FRAMES);
    for (taken.copy.size = 0; taken.copy.size < 8192; taken.copy.size += 7) {
        struct stack *stack = unwinder_unwind(unwinder, &self, &taken.copy, NULL);
        assert_true(stack->truncated);
        assert_in_range(stack->count, 1, deep->count);
        for (size_t i = 0; i < stack->count; i++)
            assert_int_equal(stack->frames[i].offset, deep->frames[i].offset);
        stack_release(stack);
    }
    stack_release(deep);
    unwinder_free(unwinder);
}

static void makes_no_frame_of_a_word_that_is_no_code(void **state)
{
    (void)state;
    struct unwinder *unwinder = unwinder_with_watch(NULL);
    const struct process self = {.pid = (uint32_t)getpid()};
    unsigned short seed[3] = {1, 2, 3};
    method();
    uint8_t *intact = mem_copy(taken.bytes, sizeof(taken.bytes));
    for (int round = 0; round < 200; round++) {
        memcpy(taken.bytes, intact, sizeof(taken.bytes));
        for (int i = 0; i < 300; i++)
            taken.bytes[(size_t)nrand48(seed) % taken.copy.size] = (uint8_t)nrand48(seed);
        struct stack *stack = unwinder_unwind(unwinder, &self, &taken.copy, NULL);
        assert_in_range(stack->count, 1, STACK_MAX_FRAMES);
        /* A changed word can point into the vDSO. That is code with no file, so its frame has an address. */
        for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
            const bool in_vdso = frame->offset - getauxval(AT_SYSINFO_EHDR) < MAX_VDSO_BYTES;
            assert_true(in_vdso || (frame->module && frame->offset < UINT32_MAX));
        }
        stack_release(stack);
    }
    free(intact);
    unwinder_free(unwinder);
}

static void copy_program(const char *path)
{
    const int from = open("/proc/self/exe", O_RDONLY);
    const int to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    assert_true(from >= 0 && to >= 0);
    while (sendfile(to, from, NULL, INT32_MAX) > 0)
        continue;
    close(from);
    close(to);
}

static int send_copy(void)
{
    method();
    return fwrite(&taken, sizeof(taken), 1, stdout) != 1 || fflush(stdout);
}

/* Runs a child to its end, and takes its copy. */
static pid_t run_child(const char *program)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const pid_t pid = fork();
    if (!pid) {
        dup2(ends[1], STDOUT_FILENO);
        _exit(execl(program, program, "child", (char *)NULL));
    }
    close(ends[1]);
    FILE *input = fdopen(ends[0], "r");
    assert_int_equal(fread(&taken, sizeof(taken), 1, input), 1);
    fclose(input);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    return pid;
}

struct fixture {
    struct unwinder *unwinder; /* null where perf is not to be had */
    char directory[32];
    char program[48];
    char spare[48];
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = mem_alloc(1, sizeof(*fixture));
    struct watch *watch = watch_new(WATCH_DESCENDANTS);
    fixture->unwinder = watch ? unwinder_with_watch(watch) : NULL;
    snprintf(fixture->directory, sizeof(fixture->directory), "/tmp/unwind-XXXXXX");
    assert_non_null(mkdtemp(fixture->directory));
    snprintf(fixture->program, sizeof(fixture->program), "%s/program", fixture->directory);
    snprintf(fixture->spare, sizeof(fixture->spare), "%s/spare", fixture->directory);
    copy_program(fixture->program);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    unwinder_free(fixture->unwinder);
    unlink(fixture->program);
    const int result = rmdir(fixture->directory);
    free(fixture);
    return result;
}

static struct fixture *fixture_or_skip(void **state)
{
    struct fixture *fixture = *state;
    if (!fixture->unwinder)
        skip();
    return fixture;
}

static void names_survive_the_exit(void **state)
{
    struct fixture *fixture = fixture_or_skip(state);
    struct stack *first = unwind_as(fixture->unwinder, run_child(fixture->program));
    assert_whole(first);
    assert_string_equal(first->frames[0].module, fixture->program);
    struct stack *second = unwind_as(fixture->unwinder, run_child(fixture->program));
    assert_ptr_equal(second, first);
    stack_release(first);
    stack_release(second);
}

static void assert_nameless(struct fixture *fixture, pid_t pid)
{
    struct stack *stack = unwind_as(fixture->unwinder, pid);
    assert_true(stack->truncated);
    assert_int_equal(stack->count, 1);
    assert_null(stack->frames[0].function);
    assert_string_equal(stack->frames[0].module, fixture->program);
    stack_release(stack);
}

static void takes_no_names_from_another_file_of_that_path(void **state)
{
    struct fixture *fixture = fixture_or_skip(state);
    copy_program(fixture->spare);
    const pid_t pid = run_child(fixture->program);
    assert_int_equal(rename(fixture->spare, fixture->program), 0);
    assert_nameless(fixture, pid);
}

static void takes_no_names_from_a_rewritten_file(void **state)
{
    struct fixture *fixture = fixture_or_skip(state);
    const pid_t pid = run_child(fixture->program);
    /* A file's times move in ticks of up to 10 ms. */
    usleep(30000);
    copy_program(fixture->program);
    assert_nameless(fixture, pid);
}

static void does_not_open_a_fifo(void **state)
{
    struct fixture *fixture = fixture_or_skip(state);
    const pid_t pid = run_child(fixture->program);
    assert_int_equal(unlink(fixture->program) | mkfifo(fixture->program, 0600), 0);
    assert_nameless(fixture, pid);
}

static void survives_damaged_files(void **state)
{
    (void)state;
    static uint8_t image[1 << 22];
    FILE *program = fopen("/proc/self/exe", "r");
    assert_non_null(program);
    const size_t size = fread(image, 1, sizeof(image), program);
    assert_true(size && feof(program));
    fclose(program);
    unsigned short seed[3] = {4, 5, 6};
    size_t named = 0;
    for (int round = 0; round < 100; round++) {
        const int fd = memfd_create("damaged", 0);
        assert_int_equal(write(fd, image, size), size);
        /* The headers at both ends get a share of their own. */
        for (size_t i = 0; i < 1000; i++) {
            const uint8_t byte = (uint8_t)nrand48(seed);
            const size_t at = (size_t)nrand48(seed);
            assert_int_equal(pwrite(fd, &byte, 1,
                                    (off_t)(i < 4    ? at % 1024
                                            : i < 12 ? size - 1 - at % 2560
                                                     : at % size)),
                             1);
        }
        struct modules modules = {0};
        struct module *module = modules_get(&modules, &(struct mapping){.path = (char[]){"damaged"}}, fd);
        for (uint64_t offset = 0; offset < size; offset += 997) {
            struct site *site = modules_site(&modules, module, offset);
            struct unwind_state cursor;
            unwind_start(&cursor, &taken.copy);
            unwind_step(&cursor, site->rules);
            site_import(site);
            named += site->function && site->rules;
        }
        modules_free(&modules);
    }
    assert_true(named > 0);
}

static size_t count_lines(int fd, uint64_t size)
{
    size_t count = 0;
    struct modules modules = {0};
    struct module *module = modules_get(&modules, &(struct mapping){.path = (char[]){"copy"}}, dup(fd));
    for (uint64_t offset = 0; offset < size; offset += 97)
        count += modules_site(&modules, module, offset)->source.line != 0;
    modules_free(&modules);
    return count;
}

static void takes_no_lines_from_strings_that_have_no_end(void **state)
{
    const struct fixture *fixture = *state;
    const int fd = open(fixture->program, O_RDWR);
    const uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    Elf *elf = elf_file_open(fd);
    size_t names;
    size_t damaged = 0;
    GElf_Shdr header;
    assert_int_equal(elf_getshdrstrndx(elf, &names), 0);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (strcmp(name, ".debug_str") != 0 && strcmp(name, ".debug_line_str") != 0 &&
            strcmp(name, ".strtab") != 0)
            continue;
        const off_t last = (off_t)(header.sh_offset + header.sh_size - 1);
        assert_int_equal(pwrite(fd, "x", 1, last), 1);
        assert_int_equal(count_lines(fd, size), 0);
        assert_int_equal(pwrite(fd, "", 1, last), 1);
        assert_true(count_lines(fd, size) > 0);
        damaged++;
    }
    assert_int_equal(damaged, 3);
    elf_end(elf);
    close(fd);
}

static void takes_no_lines_from_a_discarded_function(void **state)
{
    (void)state;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/unit/discarded.so", getenv("BUILD") ? getenv("BUILD") : "build");
    const int fd = open(path, O_RDONLY);
    assert_true(fd >= 0);
    assert_int_equal(count_lines(fd, (uint64_t)lseek(fd, 0, SEEK_END)), 0);
    close(fd);
}

static void add(struct history *history, enum change_kind kind, uint32_t pid, uint64_t time_ns,
                uint64_t inode)
{
    history_add(history, &(struct change){kind, pid, 1, {100, 200, 0, time_ns, {.inode = inode}, NULL}});
}

static uint64_t inode_at(const struct history *history, uint32_t pid, uint64_t time_ns)
{
    const struct mapping *mapping = history_find(history, pid, 150, time_ns);
    return mapping ? mapping->id.inode : 0;
}

static void history_follows_forks_execs_and_reused_pids(void **state)
{
    (void)state;
    struct history history = {0};
    add(&history, CHANGE_MAP, 2, 50, 13);
    add(&history, CHANGE_FORK, 2, 60, 0);
    add(&history, CHANGE_MAP, 1, 30, 12);
    add(&history, CHANGE_EXEC, 2, 40, 0);
    add(&history, CHANGE_FORK, 2, 20, 0);
    add(&history, CHANGE_MAP, 1, 10, 11);
    assert_int_equal(inode_at(&history, 2, 35), 11);
    assert_int_equal(inode_at(&history, 2, 45), 0);
    assert_int_equal(inode_at(&history, 2, 55), 13);
    assert_int_equal(inode_at(&history, 2, 65), 12);
    assert_null(history_find(&history, 2, 200, 65));
    history_free(&history);
}

static void history_drops_exited_processes_unless_they_are_held(void **state)
{
    (void)state;
    const uint32_t unused_pid = 1U << 23;
    struct history history = {0};
    add(&history, CHANGE_MAP, (uint32_t)getpid(), 1, 11);
    add(&history, CHANGE_MAP, unused_pid, 1, 12);
    add(&history, CHANGE_MAP, unused_pid + 1, 1, 13);
    history_log(&history, unused_pid + 1)->holders++;
    history_sweep(&history);
    assert_int_equal(inode_at(&history, unused_pid, 1), 12);
    history_sweep(&history);
    assert_int_equal(inode_at(&history, (uint32_t)getpid(), 1), 11);
    assert_int_equal(inode_at(&history, unused_pid, 1), 0);
    assert_int_equal(inode_at(&history, unused_pid + 1, 1), 13);
    history_free(&history);
}

static void demangles_within_bounds(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"_ZN4rocr3HSA8hsa_initEv", "rocr::HSA::hsa_init()"},
                                           {"ioctl@@GLIBC_2.2.5", "ioctl"},
                                           {"i", "i"},
                                           {"_Zbroken", "_Zbroken"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = symbol_demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
    /* Each parameter holds the one before it twice. */
    struct buf bomb = {0};
    buf_str(&bomb, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buf_printf(&bomb, "S_IS%c_S%c_E", *digit, *digit);
    char *name = symbol_demangle(buf_text(&bomb));
    assert_int_equal(strlen(name), 4095);
    assert_memory_equal(name, "f(A<int, int>, A<A<int, int>, ", 30);
    free(name);
    buf_free(&bomb);
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "child"))
        _exit(send_copy());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_every_frame_and_shares_equal_stacks),
        cmocka_unit_test(gives_the_line_in_the_function_that_has_the_name),
        cmocka_unit_test(reads_the_name_of_an_import_off_its_call),
        cmocka_unit_test(passes_through_a_signal_handler),
        cmocka_unit_test(says_when_a_stack_is_cut_short),
        cmocka_unit_test(makes_no_frame_of_a_word_that_is_no_code),
        cmocka_unit_test_setup_teardown(names_survive_the_exit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(takes_no_names_from_another_file_of_that_path, set_up, tear_down),
        cmocka_unit_test_setup_teardown(takes_no_names_from_a_rewritten_file, set_up, tear_down),
        cmocka_unit_test_setup_teardown(does_not_open_a_fifo, set_up, tear_down),
        cmocka_unit_test(survives_damaged_files),
        cmocka_unit_test_setup_teardown(takes_no_lines_from_strings_that_have_no_end, set_up, tear_down),
        cmocka_unit_test(takes_no_lines_from_a_discarded_function),
        cmocka_unit_test(history_follows_forks_execs_and_reused_pids),
        cmocka_unit_test(history_drops_exited_processes_unless_they_are_held),
        cmocka_unit_test(demangles_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
