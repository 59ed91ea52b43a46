/* The processes that a capture has seen. Each has one entry, from its first record until its last tally. */
#pragma once

#include <uthash.h>

#include "wire.h"

#include "abi/abi.h"
#include "capture/emitter/emit.h"
#include "capture/queues/queue_set.h"
#include "capture/reasons/account_names.h"

struct process_key {
    uint64_t start_ns; /* 0 while the process is known only from /proc, which rounds the time */
    uint32_t pid;
    uint32_t outside; /* it has no PID in kfdprof's namespace, so `pid` is its PID on the host */
};

struct process_entry {
    struct process_key key;
    struct process *process;
    uint64_t generation; /* of the newest identity that was seen */
    uint64_t cgroup_id;
    /* Its CPU time at the last tick, when that was, and whether it has made a call since. */
    uint64_t cpu_ns;
    uint64_t cpu_read_ns;
    bool called;
    /* The probes may not report its exit, so each tick looks for it in /proc. */
    bool poll_for_exit;
    /* It was missing from /proc at the last tick. Its records may still be in the ring until the next. */
    bool missing;
    bool exited;
    /* It has called exec, and its labels are still those of the earlier program. */
    bool has_execed;
    bool expired;                    /* it had exited by the last tick, so the next tick removes it */
    struct fact_reader *fact_reader; /* or null */
    struct queue_set queues;
    UT_hash_handle hh;
};

struct process_table {
    struct emitter emitter;
    struct process_entry *entries; /* in the order in which they were added */
    struct process_entry *latest;  /* the last one that was looked up */
    struct process_entry other;
    struct labeller *labeller;
    struct account_names accounts;
    struct unwinder *unwinder; /* or null */
    struct clock_watch *clock; /* null until tracing begins */
    bool reads_facts;
    /* With `reads_facts`, the ring stores here what a GET_VERSION call returned. */
    char seen_abi[ABI_VERSION_SIZE];
};

void process_table_init(struct process_table *table, struct emitter emitter);
void process_table_destroy(struct process_table *table);
/* Returns the process with this identity, or "other" for a zeroed identity. */
struct process_entry *process_table_get_or_add(struct process_table *table, const struct wire_identity *who);
/* Returns the process that has this PID now, or null. */
struct process_entry *process_table_get_or_add_pid(struct process_table *table, uint32_t pid);
/* Returns the entry that had this PID at that time, or null. */
struct process_entry *process_table_find_at(const struct process_table *table, uint32_t pid,
                                            uint64_t time_ns);
/* Call it when a process that `has_execed` uses the driver again. */
void process_table_describe_after_exec(struct process_table *table, struct process_entry *entry);
/* Both send the record for a message of the probes. */
void process_table_exec(struct process_table *table, const struct wire_header *message);
void process_table_exit(struct process_table *table, const struct wire_exit *message);
/* Call it once a tick, after the tallies. It finds exits that the probes did not report, and removes the
 * processes that exited before the last tick. */
void process_table_tick(struct process_table *table, uint64_t now_ns, bool exit_may_be_lost);
/* Sends a CPU record for each process that was busy since the last tick and made no call. */
void process_table_read_cpu(struct process_table *table, uint64_t now_ns);
/* Updates the processes' facts. Drain the ring first, so that an exec is known before its effects are. */
void process_table_poll_facts(struct process_table *table, uint64_t now_ns);
/* Updates them for the last time. If a process hangs, this waits for up to two seconds. */
void process_table_finish_facts(struct process_table *table);

static inline bool entry_is_in_proc(const struct process_entry *entry)
{
    return !entry->exited && !entry->key.outside;
}
