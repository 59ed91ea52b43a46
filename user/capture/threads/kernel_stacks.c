#include "capture/threads/kernel_stacks.h"

#include <errno.h>
#include <stdio.h>

#include "base/mem.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

struct stack_read {
    struct guard guard;
    uint32_t tid;
    bool is_running;
    int error;
    struct buf text;
};

/* A line is like `[<0>] kfd_ioctl+0x2b4/0x570 [amdgpu]`. Older kernels have an address in the brackets. */
static void add_frame(struct stack *stack, const char *line)
{
    char function[128] = "";
    char module[64] = "";
    line += strcspn(line, " \n");
    line += *line == ' ';
    const size_t size = strspn(line, NAME_CHARS);
    if (line[size] != '+' || !size) {
        stack_push(stack, NULL, NULL, 0);
        return;
    }
    memcpy(function, line, MIN(size, sizeof(function) - 1));
    const char *rest = line + strcspn(line, "[\n");
    if (*rest == '[')
        memcpy(module, rest + 1, MIN(strspn(rest + 1, NAME_CHARS), sizeof(module) - 1));
    stack_push(stack, function, module[0] ? module : NULL, strtoull(line + size + 1, NULL, 16));
}

struct stack *kernel_stack_parse(const char *text)
{
    if (!*text)
        return NULL;
    struct stack *stack = stack_new();
    for (const char *line = text; *line && stack->count < STACK_MAX_FRAMES; line += *line == '\n') {
        add_frame(stack, line);
        line += strcspn(line, "\n");
    }
    return stack;
}

static void read_stack(void *item)
{
    struct stack_read *read = item;
    struct task_stat stat;
    if (!procfs_read(&read->text, "/proc/%u/task/%u/stack", read->guard.pid, read->tid))
        read->error = errno;
    /* The stack of a thread that runs is whatever its memory held at that moment. */
    read->is_running = task_stat_read(read->guard.pid, read->tid, &stat) && stat.state == 'R';
}

static void discard_stack(void *item)
{
    buf_free(&((struct stack_read *)item)->text);
}

/* Returns null if the stack was read. */
static const char *reason_of(const struct stack_read *read)
{
    if (read->guard.is_blocked)
        return "reading it blocked: the process may be stuck in exec";
    if (read->error == EACCES || read->error == EPERM)
        return "reading it needs CAP_SYS_ADMIN. Run kfdprof with sudo";
    if (read->error)
        return "the thread has exited, or this kernel shows no stacks";
    return read->is_running || !read->text.size ? "the thread was not asleep" : NULL;
}

void kernel_stacks_send(const struct thread_list *threads, const struct emitter *emitter)
{
    static const struct guarded_read how = {LOCK_EXEC, sizeof(struct stack_read), read_stack, discard_stack};
    struct stack_read *reads = mem_alloc(threads->count, sizeof(*reads));
    for (size_t i = 0; i < threads->count; i++)
        reads[i] =
            (struct stack_read){.guard.pid = threads->items[i].process->pid, .tid = threads->items[i].tid};
    deadline_read(&how, reads, threads->count);
    const uint64_t now_ns = procfs_boot_ns();
    for (size_t i = 0; i < threads->count; i++) {
        const char *reason = reason_of(&reads[i]);
        struct record record = {.type = RECORD_KERNEL_STACK,
                                .tid = reads[i].tid,
                                .process = threads->items[i].process,
                                .stack = reason ? NULL : kernel_stack_parse(reads[i].text.data),
                                .time_ns = now_ns};
        snprintf(record.reason, sizeof(record.reason), "%s", reason ? reason : "");
        capture_emit(emitter, &record);
        stack_release(record.stack);
        buf_free(&reads[i].text);
    }
    free(reads);
}
