#include "capture/thread_sampler.h"

#include "base/mem.h"
#include "capture/threads/thread_slots.h"
#include "capture/threads/user_stacks.h"
#include "sys/task/task_stat.h"

struct reading {
    uint32_t tid;
    uint64_t time_ns;
    struct process *process;
    struct task_stat stat;
};

struct thread_sampler {
    struct reading *readings;
    size_t count;
};

static int compare_readings(const void *a, const void *b)
{
    return ORDER(((const struct reading *)a)->tid, ((const struct reading *)b)->tid);
}

static void read_threads(struct thread_sampler *sampler, struct process *process)
{
    const struct id_list tids = procfs_list("", "/proc/%u/task", process->pid);
    struct stat_read *reads = mem_alloc(tids.count, sizeof(*reads));
    for (size_t i = 0; i < tids.count; i++)
        reads[i] = (struct stat_read){.guard.pid = process->pid, .tid = tids.ids[i]};
    task_stats_read(reads, tids.count);
    const uint64_t now_ns = procfs_boot_ns();
    for (size_t i = 0; i < tids.count; i++) {
        if (reads[i].is_found)
            *MEM_PUSH(sampler->readings, sampler->count) =
                (struct reading){reads[i].tid, now_ns, process, reads[i].stat};
    }
    free(reads);
    free(tids.ids);
}

struct thread_sampler *thread_sampler_new(const struct process_table *table)
{
    struct thread_sampler *sampler = mem_alloc(1, sizeof(*sampler));
    for (const struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        if (entry_is_in_proc(entry))
            read_threads(sampler, entry->process);
    }
    mem_sort(sampler->readings, sampler->count, sizeof(*sampler->readings), compare_readings);
    return sampler;
}

void thread_sampler_free(struct thread_sampler *sampler)
{
    if (sampler)
        free(sampler->readings);
    free(sampler);
}

/* A thread that was not read before is measured over its whole life. */
static struct reading first_reading(const struct thread_sampler *sampler, const struct reading *last)
{
    const struct reading *first =
        sampler->count ? bsearch(last, sampler->readings, sampler->count, sizeof(*last), compare_readings)
                       : NULL;
    return first && first->stat.start_ns == last->stat.start_ns
               ? *first
               : (struct reading){.time_ns = last->stat.start_ns};
}

void thread_sampler_send(const struct thread_sampler *sampler, const struct loader *loader,
                         const struct process_table *table)
{
    struct thread_sampler *second = thread_sampler_new(table);
    const struct id_list callers = thread_slots_tids(loader);
    struct thread_list threads = {0};
    for (const struct reading *last = second->readings; last < second->readings + second->count; last++) {
        const struct reading first = first_reading(sampler, last);
        struct record record = {
            .type = RECORD_THREAD,
            .tid = last->tid,
            .process = last->process,
            .time_ns = first.time_ns,
            .duration_ns = last->time_ns - MIN(first.time_ns, last->time_ns),
            .thread = {.state = last->stat.state,
                       .called = id_list_has(&callers, last->tid),
                       .cpu_ns = last->stat.cpu_ns - MIN(first.stat.cpu_ns, last->stat.cpu_ns)},
        };
        memcpy(record.thread.name, last->stat.comm, sizeof(record.thread.name));
        capture_emit(&table->emitter, &record);
        *MEM_PUSH(threads.items, threads.count) = (struct thread_ref){last->process, last->tid};
    }
    kernel_stacks_send(&threads, &table->emitter);
    user_stacks_send(&threads, table->unwinder, &table->emitter);
    free(threads.items);
    free(callers.ids);
    thread_sampler_free(second);
}
