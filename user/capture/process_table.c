#include "capture/process_table.h"

#include <sys/wait.h>
#include <time.h>

#include "base/hash.h"
#include "base/mem.h"
#include "base/units.h"
#include "capture/facts/fact_reader.h"
#include "capture/labels/labels.h"
#include "capture/machine/clock_watch.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"
#include "unwind/unwind.h"

void process_table_init(struct process_table *table, struct emitter emitter)
{
    *table = (struct process_table){
        .emitter = emitter, .other.process = process_new(emitter.source), .labeller = labeller_new()};
}

static void free_entry(struct process_table *table, struct process_entry *entry)
{
    if (table->latest == entry)
        table->latest = NULL;
    fact_reader_free(entry->fact_reader);
    queue_set_clear(&entry->queues);
    process_release(entry->process);
    free(entry);
}

void process_table_destroy(struct process_table *table)
{
    HASH_DRAIN(table->entries, entry)
        free_entry(table, entry);
    queue_set_clear(&table->other.queues);
    process_release(table->other.process);
    labeller_free(table->labeller);
    account_names_clear(&table->accounts);
}

static struct process_entry *find(const struct process_table *table, const struct process_key *key)
{
    struct process_entry *entry;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot see a struct's bytes */
    HASH_FIND(hh, table->entries, key, sizeof(*key), entry);
    return entry;
}

static bool same_start(const struct process_entry *entry, uint64_t start_ns)
{
    return entry->process->start_ns / procfs_tick_ns() == start_ns / procfs_tick_ns();
}

static void insert(struct process_table *table, struct process_entry *entry, struct process_key key)
{
    entry->key = key;
    HASH_ADD(hh, table->entries, key, sizeof(key), entry);
}

static struct process_entry *add_entry(struct process_table *table, struct process_key key)
{
    /* After this check, no step of the wall clock can change the process's start date. */
    if (table->clock)
        clock_watch_check(table->clock);
    struct process_entry *entry = mem_alloc(1, sizeof(*entry));
    entry->process = process_new(table->emitter.source);
    entry->process->pid = key.pid;
    insert(table, entry, key);
    return entry;
}

static void start_reading_facts(struct process_entry *entry)
{
    if (entry->key.outside)
        process_facts_set_missing(entry->process, "the process is outside kfdprof's PID namespace");
    else if (!entry->fact_reader && !entry->has_execed && !entry->exited)
        entry->fact_reader = fact_reader_start(entry->process);
}

/* A read that has not been stored yet may have seen the new program, which need not use the driver. */
static void stop_reading_facts_at_exec(struct process_entry *entry)
{
    fact_reader_free(entry->fact_reader);
    entry->fact_reader = NULL;
    process_facts_set_missing(entry->process, "the process called exec before kfdprof could read it");
}

/* Called when a process is added, and when it has a new name or cgroup. */
static void describe(struct process_table *table, struct process_entry *entry, const char comm[16])
{
    struct process *process = entry->process;
    memmove(process->comm, comm, sizeof(process->comm) - 1);
    if (table->reads_facts)
        start_reading_facts(entry);
    labeller_describe(table->labeller, process, entry->cgroup_id, entry_is_in_proc(entry));
    /* The command is read only once, because a process that sets its title overwrites it. */
    if (!process->labels[LABEL_PROGRAM] && entry_is_in_proc(entry))
        labeller_read_command(process);
    process->revision++;
    if (table->unwinder && entry_is_in_proc(entry))
        unwinder_add_process(table->unwinder, process);
}

static struct process_key key_of(const struct wire_identity *who)
{
    return (struct process_key){who->start_ns, who->pid ? who->pid : who->host_pid, !who->pid};
}

/* Returns the process with this key, if it is known only from /proc. */
static struct process_entry *find_from_proc(const struct process_table *table, struct process_key key)
{
    struct process_entry *entry = find(table, &(struct process_key){.pid = key.pid, .outside = key.outside});
    return entry && same_start(entry, key.start_ns) ? entry : NULL;
}

static struct process_entry *add_identity(struct process_table *table, const struct wire_identity *who,
                                          struct process_key key)
{
    struct process_entry *entry = find_from_proc(table, key);
    if (entry) {
        /* The rounded start from /proc stays: reports may have shown it, and it identifies the process. */
        HASH_DEL(table->entries, entry);
        insert(table, entry, key);
        entry->poll_for_exit = false;
    } else {
        entry = add_entry(table, key);
        entry->process->start_ns = who->start_ns;
    }
    struct process *process = entry->process;
    process->ns_pid = who->ns_pid;
    process->host_pid = who->host_pid;
    process->parent_pid = who->parent_pid;
    entry->generation = who->generation;
    entry->cgroup_id = who->cgroup_id;
    describe(table, entry, who->comm);
    return entry;
}

struct process_entry *process_table_get_or_add(struct process_table *table, const struct wire_identity *who)
{
    if (!who->host_pid)
        return &table->other;
    const struct process_key key = key_of(who);
    struct process_entry *entry = table->latest;
    if (!entry || memcmp(&entry->key, &key, sizeof(key)) != 0) {
        entry = find(table, &key);
        table->latest = entry = entry ? entry : add_identity(table, who, key);
    }
    /* Tallies arrive late, so one may carry a name that the process no longer has. */
    if (who->generation > entry->generation) {
        entry->generation = who->generation;
        if (entry->cgroup_id != who->cgroup_id || memcmp(entry->process->comm, who->comm, 15) != 0) {
            entry->cgroup_id = who->cgroup_id;
            describe(table, entry, who->comm);
        }
    }
    return entry;
}

void process_table_describe_after_exec(struct process_table *table, struct process_entry *entry)
{
    entry->has_execed = false;
    process_set_label(entry->process, LABEL_PROGRAM, NULL);
    describe(table, entry, entry->process->comm);
}

/* Sends a CPU record if the process used CPU but made no call since the last reading. */
static void read_cpu(struct process_table *table, struct process_entry *entry, uint64_t now_ns)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)entry->key.pid, &clock) || clock_gettime(clock, &used))
        return;
    const uint64_t cpu_ns = (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
    struct record record = {
        .type = RECORD_CPU,
        .process = entry->process,
        .time_ns = entry->cpu_read_ns,
        .duration_ns = now_ns - entry->cpu_read_ns,
        .cpu_ns = cpu_ns - entry->cpu_ns,
    };
    if (entry->cpu_read_ns && !entry->called && cpu_ns > entry->cpu_ns &&
        record.cpu_ns > record.duration_ns / 10)
        capture_emit(&table->emitter, &record);
    entry->cpu_ns = cpu_ns;
    entry->cpu_read_ns = now_ns;
    entry->called = false;
}

struct process_entry *process_table_get_or_add_pid(struct process_table *table, uint32_t pid)
{
    struct task_stat stat;
    if (!task_lives(pid, &stat))
        return NULL;
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        if (entry->key.pid == pid && !entry->key.outside && same_start(entry, stat.start_ns))
            return entry;
    }
    struct process_entry *entry = add_entry(table, (struct process_key){.pid = pid});
    struct process *process = entry->process;
    process->start_ns = stat.start_ns;
    process->ns_pid = task_innermost_id(pid);
    process->host_pid = procfs_namespace("pid") ? 0 : pid;
    process->parent_pid = stat.parent_pid;
    entry->poll_for_exit = true;
    describe(table, entry, stat.comm);
    read_cpu(table, entry, procfs_boot_ns());
    return entry;
}

struct process_entry *process_table_find_at(const struct process_table *table, uint32_t pid, uint64_t time_ns)
{
    struct process_entry *found = NULL;
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        const uint64_t start_ns = entry->process->start_ns;
        if (entry->key.pid == pid && !entry->key.outside && start_ns <= time_ns &&
            (!found || start_ns > found->process->start_ns))
            found = entry;
    }
    return found;
}

/* Sends an EXEC or an EXIT. */
static void end(struct process_table *table, struct process_entry *entry, struct record record)
{
    if (entry->exited)
        return;
    entry->exited = record.type == RECORD_EXIT;
    entry->has_execed = record.type == RECORD_EXEC;
    queue_set_clear(&entry->queues);
    if (entry->has_execed && entry->fact_reader)
        stop_reading_facts_at_exec(entry);
    if (table->unwinder)
        unwinder_forget(table->unwinder, entry->process);
    record.process = entry->process;
    capture_emit(&table->emitter, &record);
}

void process_table_exec(struct process_table *table, const struct wire_header *message)
{
    end(table, process_table_get_or_add(table, &message->who),
        (struct record){.type = RECORD_EXEC, .time_ns = message->time_ns});
}

static struct process_exit exit_of(const struct wire_exit *message)
{
    const int status = (int)message->status;
    struct process_exit exit = {
        .is_known = true,
        .code = WIFEXITED(status) ? (uint8_t)WEXITSTATUS(status) : 0,
        .signal = (uint8_t)WTERMSIG(status),
        .is_fork = message->flags & WIRE_FORKED,
        .origin = message->signal.origin,
        .signal_ns = message->signal.time_ns,
        .address = message->signal.address,
        .sender_pid = message->signal.sender_pid,
    };
    memcpy(exit.sender, message->signal.sender, sizeof(exit.sender) - 1);
    return exit;
}

/* A forked child has its parent's program and variables. */
static void inherit_command(struct process *child, const struct process *parent)
{
    for (enum process_label label = 0; label < LABEL_COUNT; label++) {
        if (label_table[label].is_in_name)
            process_set_label(child, label, parent->labels[label]);
    }
    child->launch_id = parent->launch_id;
    child->revision++;
}

void process_table_exit(struct process_table *table, const struct wire_exit *message)
{
    const struct wire_identity *who = &message->header.who;
    const struct process_key key = key_of(who);
    const struct process_exit exit = exit_of(message);
    const bool is_traced =
        !(message->flags & WIRE_UNFILTERED) || find(table, &key) || find_from_proc(table, key);
    const struct process_entry *parent =
        exit.signal ? process_table_find_at(table, who->parent_pid, who->start_ns) : NULL;
    if (!is_traced && (!parent || parent->exited))
        return;
    struct process_entry *entry = find(table, &key);
    entry = entry ? entry : add_identity(table, who, key);
    if (parent && exit.is_fork && !entry->exited && !entry->process->labels[LABEL_PROGRAM])
        inherit_command(entry->process, parent->process);
    end(table, entry, (struct record){.type = RECORD_EXIT, .time_ns = message->header.time_ns, .exit = exit});
}

static bool needs_poll(const struct process_entry *entry)
{
    return entry_is_in_proc(entry) && entry->poll_for_exit;
}

/* Returns a read for each entry that needs_poll, in the order of the table. */
static struct stat_read *poll_processes(struct process_table *table, bool exit_may_be_lost)
{
    struct stat_read *reads = mem_alloc(HASH_COUNT(table->entries), sizeof(*reads));
    size_t count = 0;
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        /* After a lost event, keep polling /proc for this process. The probes' `processes` map may have had
         * no room for it, and then its exit is never reported. */
        entry->poll_for_exit |= exit_may_be_lost;
        if (needs_poll(entry))
            reads[count++].guard.pid = entry->key.pid;
    }
    task_stats_read(reads, count);
    return reads;
}

void process_table_tick(struct process_table *table, uint64_t now_ns, bool exit_may_be_lost)
{
    struct stat_read *reads = poll_processes(table, exit_may_be_lost);
    const struct stat_read *read = reads;
    for (struct process_entry *entry = table->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        if (entry->expired) {
            if (entry->fact_reader)
                fact_reader_finish(entry->fact_reader);
            capture_emit(
                &table->emitter,
                &(struct record){.type = RECORD_FORGET, .process = entry->process, .time_ns = now_ns});
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of the list */
            HASH_DEL(table->entries, entry);
            free_entry(table, entry);
            continue;
        }
        const bool was_missing = entry->missing;
        entry->missing = needs_poll(entry) && !stat_read_is_same(read++, entry->process->start_ns);
        if (was_missing && entry->missing)
            end(table, entry, (struct record){.type = RECORD_EXIT, .time_ns = now_ns});
        entry->expired = entry->exited;
    }
    free(reads);
}

void process_table_read_cpu(struct process_table *table, uint64_t now_ns)
{
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        /* A call that was counted under "other" could be from any process. */
        entry->called |= table->other.called;
        if (entry_is_in_proc(entry) && !entry->missing)
            read_cpu(table, entry, now_ns);
    }
    table->other.called = false;
}

void process_table_poll_facts(struct process_table *table, uint64_t now_ns)
{
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        if (entry->fact_reader && !entry->exited)
            fact_reader_poll(entry->fact_reader, now_ns);
    }
}

void process_table_finish_facts(struct process_table *table)
{
    /* All the reads begin before the first wait, so that the waits overlap. */
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        if (entry->fact_reader && !entry->exited)
            fact_reader_check(entry->fact_reader, procfs_boot_ns());
    }
    for (struct process_entry *entry = table->entries; entry; entry = entry->hh.next) {
        if (entry->fact_reader)
            fact_reader_finish(entry->fact_reader);
    }
}
