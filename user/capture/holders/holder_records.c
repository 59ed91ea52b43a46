#include "capture/holders/holder_records.h"

#include <stdio.h>
#include <unistd.h>

#include "base/mem.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"

enum {
    /* Besides the traced holders, this many are listed for their VRAM, for their GTT, and for their queues.
     */
    LISTED_FOR_EACH = 12,
    HOLDER_IS_LISTED = 1 << 30,
};

/* It is read once for all the GPUs. */
struct identity {
    uint32_t host_pid;
    struct process *process;
    uint32_t flags; /* enum holder_flag */
    uint32_t uid;
    char user[ACCOUNT_NAME_SIZE];
};

struct identities {
    struct identity *items;
    size_t count;
};

/* A process is in its parent's session unless it has made its own, or has been given another parent. */
static bool is_orphaned(uint32_t pid, uint32_t parent_pid)
{
    const pid_t session = getsid((pid_t)pid);
    const pid_t parents = parent_pid ? getsid((pid_t)parent_pid) : -1;
    return session >= 0 && parents >= 0 && session != (pid_t)pid && session != parents;
}

static void read_user(const struct holder_sender *sender, struct identity *identity)
{
    struct buf status = {0};
    procfs_read(&status, "/proc/%u/status", identity->process->pid);
    const char *uid = procfs_value(status.data, "Uid");
    if (uid) {
        identity->flags |= HOLDER_HAS_UID;
        identity->uid = (uint32_t)strtoul(uid, NULL, 10);
        snprintf(identity->user, sizeof(identity->user), "%s",
                 account_name(sender->accounts, PASSWD_USERS, identity->uid));
    }
    buf_free(&status);
}

static struct identity read_identity(const struct holder_sender *sender, uint32_t host_pid)
{
    struct process *traced = sender->find_traced(sender->self, host_pid);
    struct process *process = traced ? process_hold(traced) : process_new(sender->source);
    struct identity identity = {.host_pid = host_pid, .process = process};
    if (!traced)
        process->pid = host_pid;
    if (!traced && procfs_namespace("pid")) {
        identity.flags = HOLDER_OUTSIDE;
        return identity;
    }
    struct stat_read read = {.guard.pid = process->pid};
    task_stats_read(&read, 1);
    /* A process that is stuck in exec still has a `status`. */
    if (read.guard.is_blocked ? !task_status_read(process->pid, &read.stat)
                              : !read.is_found || task_has_exited(&read.stat)) {
        identity.flags = HOLDER_EXITED;
        return identity;
    }
    identity.flags = is_orphaned(process->pid, read.stat.parent_pid) ? HOLDER_ORPHANED : 0;
    read_user(sender, &identity);
    if (!traced && read.is_found) {
        process->start_ns = read.stat.start_ns;
        memcpy(process->comm, read.stat.comm, sizeof(process->comm) - 1);
        labeller_describe(sender->labeller, process, 0, true);
        labeller_read_command(process);
    }
    return identity;
}

static const struct identity *identity_of(const struct holder_sender *sender, struct identities *known,
                                          uint32_t host_pid)
{
    for (size_t i = 0; i < known->count; i++) {
        if (known->items[i].host_pid == host_pid)
            return &known->items[i];
    }
    *MEM_PUSH(known->items, known->count) = read_identity(sender, host_pid);
    return &known->items[known->count - 1];
}

static const char *label_of(const struct process *process, enum process_label label)
{
    return process->labels[label] ? process->labels[label] : "";
}

static struct holder with_identity(struct holder holder, const struct identity *identity)
{
    const struct process *process = identity->process;
    holder.flags = (holder.flags & ~(uint32_t)HOLDER_IS_LISTED) | identity->flags;
    holder.pid = process->pid;
    holder.uid = identity->uid;
    holder.comm = process->comm;
    holder.program = label_of(process, LABEL_PROGRAM);
    holder.user = identity->user;
    holder.job = label_of(process, LABEL_JOB);
    holder.container = label_of(process, LABEL_CONTAINER);
    return holder;
}

static int by_vram(const void *left, const void *right)
{
    const struct holder *a = left;
    const struct holder *b = right;
    return a->vram_bytes != b->vram_bytes ? ORDER(b->vram_bytes, a->vram_bytes) : ORDER(a->pid, b->pid);
}

static int by_gtt(const void *left, const void *right)
{
    const int order =
        ORDER(((const struct holder *)right)->gtt_bytes, ((const struct holder *)left)->gtt_bytes);
    return order ? order : by_vram(left, right);
}

static int by_queues(const void *left, const void *right)
{
    const struct holder *a = left;
    const struct holder *b = right;
    const int order = ORDER(b->compute_queues + b->sdma_queues, a->compute_queues + a->sdma_queues);
    return order ? order : by_vram(left, right);
}

static void list_first(struct gpu_survey *gpu, int (*compare)(const void *, const void *))
{
    mem_sort(gpu->holders, gpu->count, sizeof(*gpu->holders), compare);
    for (size_t i = 0; i < MIN(gpu->count, LISTED_FOR_EACH); i++)
        gpu->holders[i].flags |= HOLDER_IS_LISTED;
}

static void send_gpu(const struct holder_sender *sender, struct gpu_survey *gpu, struct identities *known,
                     uint64_t time_ns)
{
    list_first(gpu, by_queues);
    list_first(gpu, by_gtt);
    list_first(gpu, by_vram);
    struct record record = {.type = RECORD_HOLDER, .source = sender->source, .time_ns = time_ns};
    for (size_t i = 0, sent = 0; i < gpu->count && sent < MAX_HOLDERS; i++) {
        const struct holder *holder = &gpu->holders[i];
        const bool is_busy = holder->kfd_bytes || holder->compute_queues;
        if (!holder_has_anything(holder) || !((holder->flags & HOLDER_IS_LISTED) ||
                                              (is_busy && sender->find_traced(sender->self, holder->pid))))
            continue;
        record.holder = with_identity(*holder, identity_of(sender, known, holder->pid));
        sender->consumer.consume(sender->consumer.self, &record);
        sent++;
    }
    record.type = RECORD_GPU_USE;
    record.gpu_use = gpu->use;
    sender->consumer.consume(sender->consumer.self, &record);
}

void holders_send(const struct holder_sender *sender, struct survey *survey, uint64_t time_ns)
{
    struct identities known = {0};
    for (size_t i = 0; i < survey->count; i++)
        send_gpu(sender, &survey->gpus[i], &known, time_ns);
    for (size_t i = 0; i < known.count; i++)
        process_release(known.items[i].process);
    free(known.items);
}
