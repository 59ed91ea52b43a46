#include "unwind/thread_copy.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"
#include "sys/task/remote_memory.h"
#include "sys/task/task_stat.h"
#include "sys/task/task_syscall.h"
#include "unwind/mapping.h"
#include "unwind/python/python_frames.h"
#include "unwind/python/remote_walk.h"

enum {
    STACK_BYTES = WIRE_STACK_PAGES * WIRE_STACK_PAGE,
    /* Two are less than the deadline of a guarded read. */
    SAMPLE_WAIT_MS = 100,
    SAMPLE_PERIOD_NS = 200000,
    SAMPLE_BUFFER_BYTES = 2 * STACK_BYTES,
    /* It is neither an address nor the 0 that ends a stack. */
    UNKNOWN_REGISTER = 1,
#ifdef __aarch64__
    PLACE_OF_SP = 31,
    PLACE_OF_PC = 32,
#else
    PLACE_OF_SP = 19,
    PLACE_OF_PC = 16,
#endif
};

#ifdef __aarch64__
#define SAMPLED_REGISTERS ((UINT64_C(1) << 33) - 1)

static size_t place_of(size_t sampled)
{
    return sampled;
}
#else
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)

/* Where struct pt_regs has rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, rip, and r8 to r15. */
static size_t place_of(size_t sampled)
{
    static const uint8_t places[] = {10, 5, 11, 12, 13, 14, 4, PLACE_OF_SP, PLACE_OF_PC, 9,
                                     8,  7, 6,  3,  2,  1,  0};
    return places[sampled];
}
#endif

struct copy_read {
    struct guard guard;
    uint32_t tid;
    struct python_target target;
    struct thread_copy copy;
};

static const char *problem_of_errno(void)
{
    return errno == EACCES || errno == EPERM
               ? "permission to read the process was denied. Run kfdprof with sudo"
               : "the thread has exited, or is exiting";
}

/* The file's line ends with the stack pointer and the program counter. It has no other register that
 * unwinding needs. */
static const char *copy_sleeping(struct wire_stack *stack, int memory, const char *line)
{
    const char *pc = strrchr(line, ' ');
    const char *sp = pc ? memrchr(line, ' ', (size_t)(pc - line)) : NULL;
    for (size_t i = 0; i < WIRE_REGISTERS; i++)
        stack->registers[i] = UNKNOWN_REGISTER;
    stack->registers[PLACE_OF_PC] = sp ? strtoull(pc, NULL, 16) : 0;
    stack->registers[PLACE_OF_SP] = sp ? strtoull(sp, NULL, 16) : 0;
    const ssize_t size = pread(memory, stack + 1, STACK_BYTES, (off_t)stack->registers[PLACE_OF_SP]);
    stack->size = size > 0 ? (uint64_t)size : 0;
    return stack->size ? NULL : "the thread has no stack in user space, or is exiting";
}

/* After its header, a sample has the registers' ABI, the registers, the room for the stack, the stack, and
 * how much of that is used. */
static bool take_sample(struct wire_stack *stack, const struct perf_event_header *sample)
{
    const uint64_t *word = (const void *)(sample + 1);
    if (sample->type != PERF_RECORD_SAMPLE || *word++ != PERF_SAMPLE_REGS_ABI_64)
        return false;
    for (size_t i = 0; i < (size_t)__builtin_popcountll(SAMPLED_REGISTERS); i++)
        stack->registers[place_of(i)] = *word++;
    const uint64_t room = *word++;
    stack->size = room ? MIN(word[room / sizeof(*word)], STACK_BYTES) : 0;
    memcpy(stack + 1, word, stack->size);
    return true;
}

/* A timer interrupts the thread, as any profiler's does. */
static const char *copy_running(struct wire_stack *stack, uint32_t tid)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(event),
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = SAMPLE_PERIOD_NS,
                                    .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                    .wakeup_events = 1,
                                    .sample_regs_user = SAMPLED_REGISTERS,
                                    .sample_stack_user = STACK_BYTES - 8};
    const int fd = (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH ? problem_of_errno() : "the thread runs, and perf_event_open was refused";
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    struct perf_event_mmap_page *buffer =
        mmap(NULL, page + SAMPLE_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    bool is_taken = false;
    if (buffer != MAP_FAILED) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, SAMPLE_WAIT_MS);
        is_taken = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE) &&
                   take_sample(stack, (const void *)((char *)buffer + page));
        munmap(buffer, page + SAMPLE_BUFFER_BYTES);
    }
    close(fd);
    return is_taken ? NULL : "the thread was neither asleep nor on a CPU for long enough";
}

/* /proc/PID/mem reads through a guard page, so the copy of a small stack may go on into another thread's. */
static uint64_t own_stack_size(const struct copy_read *read)
{
    const uint64_t pointer = read->copy.stack->registers[PLACE_OF_SP];
    const uint64_t end = mapping_end_at(read->guard.pid, read->tid, pointer);
    return end > pointer ? MIN(end - pointer, read->copy.stack->size) : 0;
}

static struct wire_python *copy_python(const struct copy_read *read, int memory)
{
    const struct python_thread thread = {task_innermost_id(read->tid),
                                         read->copy.stack->registers[PLACE_OF_SP],
                                         read->target.layout[THREAD_NATIVE_ID] ? 0 : own_stack_size(read)};
    struct wire_python *python = remote_walk(memory, &read->target, thread);
    /* The frames of a running thread count only if they are the same before and after a sample. */
    if (read->copy.has_run) {
        const bool is_sampled = !copy_running(read->copy.stack, read->tid);
        struct wire_python *again = remote_walk(memory, &read->target, thread);
        if (!is_sampled || !python_walks_agree(python, again))
            *python = (struct wire_python){.target = read->target, .end = PYTHON_CHANGING};
        free(again);
    }
    struct buf text = {0};
    procfs_read(&text, "/proc/%u/task/%u/comm", read->guard.pid, read->tid);
    snprintf(python->thread, sizeof(python->thread), "%.*s", (int)(text.size - (text.size > 0)), text.data);
    buf_free(&text);
    return python;
}

/* Returns the problem, or null. */
static const char *copy_thread(struct copy_read *read, int memory, struct buf *line)
{
    struct thread_copy *copy = &read->copy;
    const uint32_t pid = read->guard.pid;
    const uint32_t switches = task_switches(pid, read->tid);
    if (!procfs_read(line, "/proc/%u/task/%u/syscall", pid, read->tid))
        return problem_of_errno();
    copy->has_run = strstr(line->data, "running") != NULL;
    copy->stack = mem_alloc(1, sizeof(*copy->stack) + STACK_BYTES);
    const char *problem =
        copy->has_run ? copy_running(copy->stack, read->tid) : copy_sleeping(copy->stack, memory, line->data);
    if (!problem && read->target.runtime)
        copy->python = copy_python(read, memory);
    copy->stack->header.time_ns = procfs_boot_ns();
    if (problem || copy->has_run)
        return problem;
    copy->has_run = !procfs_read(line, "/proc/%u/task/%u/syscall", pid, read->tid) ||
                    strstr(line->data, "running") || task_switches(pid, read->tid) != switches;
    return copy->has_run ? "the thread woke each time that it was read" : NULL;
}

void thread_copy_clear(struct thread_copy *copy)
{
    free(copy->stack);
    free(copy->python);
    copy->stack = NULL;
    copy->python = NULL;
}

static void read_copy(void *item)
{
    struct copy_read *read = item;
    struct buf line = {0};
    const int memory = remote_memory_open(read->guard.pid, read->tid);
    read->copy.problem = memory < 0 ? problem_of_errno() : copy_thread(read, memory, &line);
    if (read->copy.problem)
        thread_copy_clear(&read->copy);
    if (memory >= 0)
        close(memory);
    buf_free(&line);
}

static void discard_copy(void *item)
{
    thread_copy_clear(&((struct copy_read *)item)->copy);
}

struct thread_copy thread_copy_take(uint32_t pid, uint32_t tid, const struct python_target *target)
{
    static const struct guarded_read how = {LOCK_MEMORY, sizeof(struct copy_read), read_copy, discard_copy};
    struct copy_read read = {.guard.pid = pid, .tid = tid, .target = *target};
    deadline_read(&how, &read, 1);
    if (read.guard.is_blocked)
        read.copy.problem = "reading it blocked: a thread may be stuck with the mmap lock";
    return read.copy;
}
