#include "capture/queue_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "capture/queues/descriptor_read.h"
#include "sys/sysfs.h"
#include "sys/task/remote_memory.h"
#include "sys/task/task_stat.h"

/* A little less than a tick. */
#define QUIET_NS (900 * MILLISECOND)

enum {
    /* The pause after a failed lookup doubles each time, up to 2 to this power in seconds. */
    MAX_BACKOFF = 9,
};

struct index_read {
    struct guard guard;
    struct queue_layout layout;
    struct queue_indices indices;
    int error;
};

static bool is_watched(const struct process_entry *entry)
{
    return entry_is_in_proc(entry) && entry->process->host_pid;
}

/* In sysfs, a directory has two links, and one more for each directory in it. Asking for that costs a
 * fraction of a listing. */
static bool has_no_queues(int processes_fd, uint32_t host_pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof(path), "%u/queues", host_pid);
    return fstatat(processes_fd, path, &status, 0) == 0 && status.st_nlink == 2;
}

static void list_queues(struct process_entry *entry, int processes_fd, uint64_t now_ns)
{
    const uint32_t pid = entry->process->host_pid;
    if (entry->queues.count || entry->queues.created_count || !has_no_queues(processes_fd, pid)) {
        char directory[64];
        snprintf(directory, sizeof(directory), SYSFS_KFD "/proc/%u/queues", pid);
        queue_set_update(&entry->queues, directory);
    }
    if (entry->called || !entry->queues.called_ns)
        entry->queues.called_ns = now_ns;
}

static bool needs_lookup(const struct queue_watch *watch, const struct queue_set *set, uint64_t now_ns)
{
    if (!watch->is_eager && now_ns - set->called_ns < QUIET_NS)
        return false;
    for (size_t i = 0; i < set->count; i++) {
        const struct known_queue *queue = &set->items[i];
        if (!queue_has_addresses(queue) &&
            (!queue->lookups || now_ns - queue->lookup_ns >= SECOND << MIN(queue->lookups, MAX_BACKOFF)))
            return true;
    }
    return false;
}

/* One dump has every process, so all of them get their addresses. */
static void look_up(struct queue_watch *watch, const struct process_table *table, uint64_t now_ns)
{
    struct descriptors descriptors;
    struct buf reason = {0};
    const bool is_read =
        descriptors_read(&descriptors, table->emitter.source, &reason, &watch->blocked_reader);
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        struct queue_set *set = &entry->queues;
        if (is_read)
            queue_set_add_descriptors(set, entry->process->host_pid, &descriptors);
        for (size_t i = 0; i < set->count; i++) {
            struct known_queue *queue = &set->items[i];
            if (queue_has_addresses(queue))
                continue;
            queue->lookups++;
            queue->lookup_ns = now_ns;
            if (!is_read)
                queue_set_reason(queue, buf_text(&reason));
        }
    }
    buf_free(&reason);
    free(descriptors.items);
}

static void read_indices(void *item)
{
    struct index_read *read = item;
    const struct queue_layout *layout = &read->layout;
    struct queue_indices *indices = &read->indices;
    const uint32_t pid = read->guard.pid;
    const int memory = remote_memory_open(pid, task_living_thread(pid));
    /* The GPU writes only 32 bits of a PM4 queue's read index. Both indices only rise, so that one is first.
     */
    const size_t read_size = layout->format == QUEUE_PM4 ? sizeof(uint32_t) : sizeof(uint64_t);
    /* The memory of a process that is exiting reads as empty, with no errno. */
    errno = memory < 0 ? errno : ESRCH;
    if (!remote_memory_read(memory, layout->read_address, &indices->read, read_size) ||
        !remote_memory_read(memory, layout->write_address, &indices->write, sizeof(indices->write)))
        read->error = errno;
    indices->time_ns = procfs_boot_ns();
    if (memory >= 0)
        close(memory);
}

/* Returns a read for each queue that has addresses, in the order of the table. */
static struct index_read *read_all_indices(const struct process_table *table)
{
    static const struct guarded_read how = {LOCK_MEMORY, sizeof(struct index_read), read_indices, NULL};
    struct index_read *reads = NULL;
    size_t count = 0;
    for (const struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        for (size_t i = 0; i < entry->queues.count; i++) {
            const struct known_queue *queue = &entry->queues.items[i];
            if (queue_has_addresses(queue))
                *MEM_PUSH(reads, count) =
                    (struct index_read){.guard.pid = entry->process->pid, .layout = queue->layout};
        }
    }
    deadline_read(&how, reads, count);
    return reads;
}

static void add_reading(struct known_queue *queue, const struct index_read *read)
{
    const bool is_exiting = read->error == ESRCH || read->error == ENOENT;
    /* The last state of a process that was killed is the one that matters. */
    if (is_exiting && queue->progress.latest.time_ns)
        return;
    queue->reason[0] = '\0';
    if (read->guard.is_blocked)
        queue_set_reason(queue,
                         "reading the process's memory blocked: one of its threads may be stuck with the "
                         "mmap lock");
    else if (is_exiting)
        queue_set_reason(queue, "the process is exiting");
    else if (read->error == EACCES || read->error == EPERM)
        queue_set_reason(queue, "permission to read the process was denied. Run kfdprof with sudo");
    else if (read->error)
        queue_set_reason(queue, "its indices are not in memory that kfdprof can read");
    else
        queue_progress_add(&queue->progress, &queue->layout, read->indices);
}

static void send_queue(const struct process_table *table, struct process *process,
                       const struct known_queue *queue, uint64_t now_ns)
{
    struct record record = {
        .type = RECORD_QUEUE,
        .process = process,
        .time_ns = now_ns,
        .queue = {.id = queue->id, .gpu_id = queue->layout.gpu_id, .format = queue->layout.format},
    };
    if (queue->reason[0])
        memcpy(record.queue.reason, queue->reason, sizeof(queue->reason));
    else
        queue_progress_describe(&queue->progress, &queue->layout, &record);
    capture_emit(&table->emitter, &record);
}

void queue_watch_tick(struct queue_watch *watch, struct process_table *table)
{
    static const struct known_queue unlisted = {
        .id = QUEUE_ID_NONE,
        .reason = "its PID on the host is unknown in this PID namespace. Run kfdprof on the host"};
    const uint64_t now_ns = procfs_boot_ns();
    bool wants_lookup = false;
    const int processes_fd = open(SYSFS_KFD "/proc", O_PATH | O_CLOEXEC);
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        if (is_watched(entry))
            list_queues(entry, processes_fd, now_ns);
        else
            queue_set_clear(&entry->queues);
        wants_lookup |= needs_lookup(watch, &entry->queues, now_ns);
    }
    if (processes_fd >= 0)
        close(processes_fd);
    if (watch->blocked_reader && waitpid(watch->blocked_reader, NULL, WNOHANG))
        watch->blocked_reader = 0;
    if (wants_lookup && !watch->blocked_reader)
        look_up(watch, table, now_ns);
    struct index_read *reads = read_all_indices(table);
    const struct index_read *read = reads;
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        if (entry_is_in_proc(entry) && !is_watched(entry))
            send_queue(table, entry->process, &unlisted, now_ns);
        for (size_t i = 0; i < entry->queues.count; i++) {
            struct known_queue *queue = &entry->queues.items[i];
            if (queue_has_addresses(queue))
                add_reading(queue, read++);
            send_queue(table, entry->process, queue, now_ns);
        }
    }
    free(reads);
}
