#include "capture/threads/earlier_calls.h"

#include "base/mem.h"
#include "sys/sysfs.h"
#include "sys/task/task_stat.h"

/* What one thread is doing now. */
struct earlier_read {
    struct syscall_read syscall;
    dev_t device; /* of /dev/kfd; 0 if the thread's call is known already */
    bool is_on_device;
    struct last_run last_run;
    uint64_t user_ns;
};

void earlier_calls_add_process(struct earlier_calls *calls, struct process *process)
{
    const struct id_list tids = procfs_list("", "/proc/%u/task", process->pid);
    for (size_t i = 0; i < tids.count; i++)
        *MEM_PUSH(calls->items, calls->count) =
            (struct earlier_call){.process = process_hold(process), .tid = tids.ids[i]};
    free(tids.ids);
}

static void release(struct earlier_call *earlier)
{
    process_release(earlier->process);
    call_memory_clear(&earlier->memory);
}

void earlier_calls_drop(struct earlier_calls *calls,
                        bool (*is_over)(const struct earlier_call *, const void *), const void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < calls->count; i++) {
        if (is_over(&calls->items[i], context))
            release(&calls->items[i]);
        else
            calls->items[kept++] = calls->items[i];
    }
    calls->count = kept;
}

void earlier_calls_clear(struct earlier_calls *calls)
{
    for (size_t i = 0; i < calls->count; i++)
        release(&calls->items[i]);
    free(calls->items);
    *calls = (struct earlier_calls){0};
}

struct thread_slot earlier_call_slot(const struct earlier_call *earlier)
{
    return (struct thread_slot){.start_ns = earlier->since_ns,
                                .arg = earlier->call.arg,
                                .cmd = earlier->call.cmd,
                                .flags = THREAD_NOT_COPIED,
                                .tid = earlier->tid};
}

static void read_thread(void *item)
{
    struct earlier_read *read = item;
    struct syscall_read *syscall = &read->syscall;
    const uint32_t pid = syscall->guard.pid;
    task_syscalls_read(syscall, 1);
    read->is_on_device = read->device && syscall->place == TASK_IN_IOCTL &&
                         sysfs_is_device(read->device, pid, syscall->tid, syscall->call.fd);
    if (read->is_on_device)
        read->last_run = task_last_run(pid, syscall->tid);
    struct task_stat stat;
    if ((syscall->place == TASK_IN_IOCTL || syscall->place == TASK_RUNNING) &&
        task_stat_read(pid, syscall->tid, &stat))
        read->user_ns = stat.user_ns;
}

/* Returns false if the thread is in no earlier call. */
static bool apply(struct earlier_call *earlier, const struct earlier_read *read, struct cpu_clocks *clocks)
{
    if (read->syscall.place == TASK_RUNNING) {
        earlier->is_in_call = earlier->is_found && read->user_ns == earlier->user_ns;
        return true;
    }
    earlier->is_in_call = true;
    earlier->user_ns = read->user_ns;
    if (earlier->is_found)
        return syscall_read_is(&read->syscall, earlier->call.cmd, earlier->call.arg) &&
               read->syscall.call.fd == earlier->call.fd;
    if (!read->is_on_device)
        return false;
    earlier->is_found = true;
    earlier->call = read->syscall.call;
    const uint64_t asleep_ns = task_asleep_since(clocks, read->last_run);
    earlier->since_ns = MIN(asleep_ns, earlier->process->source->start_ns);
    return true;
}

static bool lacks_memory(const struct earlier_call *earlier)
{
    return earlier->is_found && earlier->memory.start_ns != earlier->since_ns;
}

static void read_memory(struct earlier_calls *calls)
{
    struct call_read *reads = NULL;
    size_t count = 0;
    for (size_t i = 0; i < calls->count; i++) {
        const struct earlier_call *earlier = &calls->items[i];
        if (lacks_memory(earlier))
            *MEM_PUSH(reads, count) =
                (struct call_read){.guard.pid = earlier->process->pid, .call = earlier_call_slot(earlier)};
    }
    call_memory_read(reads, count);
    for (size_t i = 0, next = 0; next < count; i++) {
        if (lacks_memory(&calls->items[i]))
            calls->items[i].memory = reads[next++].memory;
    }
    free(reads);
}

void earlier_calls_update(struct earlier_calls *calls)
{
    static const struct guarded_read how = {LOCK_EXEC, sizeof(struct earlier_read), read_thread, NULL};
    struct earlier_read *reads = mem_alloc(calls->count, sizeof(*reads));
    dev_t device = 0;
    for (size_t i = 0; i < calls->count; i++) {
        const struct earlier_call *earlier = &calls->items[i];
        device = device || earlier->is_found ? device : sysfs_device();
        reads[i] = (struct earlier_read){.syscall = {.guard.pid = earlier->process->pid, .tid = earlier->tid},
                                         .device = earlier->is_found ? 0 : device};
    }
    deadline_read(&how, reads, calls->count);
    struct cpu_clocks clocks = {0};
    size_t kept = 0;
    for (size_t i = 0; i < calls->count; i++) {
        if (apply(&calls->items[i], &reads[i], &clocks))
            calls->items[kept++] = calls->items[i];
        else
            release(&calls->items[i]);
    }
    calls->count = kept;
    free(clocks.items);
    free(reads);
    read_memory(calls);
}
