#include "analysis/history/recent_records.h"

#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "base/hash.h"
#include "base/mem.h"

enum {
    /* What malloc adds to a record's two allocations. */
    RECORD_OVERHEAD = 32,
    /* A process with its labels and an empty ledger, which the window keeps after it has exited. */
    PROCESS_BYTES = 4096,
};

struct kept_record {
    struct record *record;
    struct kept_record *prev;
    struct kept_record *next;
};

struct window_process {
    struct process *process;
    struct ledger *ledger; /* null until one of its records is dropped */
    UT_hash_handle hh;
};

static size_t size_of(const struct record *record)
{
    const struct snapshot *call = &record->call.snapshot;
    return sizeof(struct kept_record) + sizeof(*record) + RECORD_OVERHEAD +
           (record_traits[record->type].has_snapshot
                ? (size_t)call->in_size + call->out_size + call->chunks_size
                : 0);
}

static struct window_process *find_process(const struct recent_records *recent, const struct process *process)
{
    struct window_process *known;
    HASH_FIND_PTR(recent->processes, &process, known);
    return known;
}

void recent_records_add(void *self, const struct record *record)
{
    struct recent_records *recent = self;
    if (record->type == RECORD_START || record->type == RECORD_OTHER_IOCTL ||
        record->type == RECORD_MESSAGE || record->type == RECORD_HOLDER)
        return;
    if (record->process && !find_process(recent, record->process)) {
        struct window_process *known = mem_alloc(1, sizeof(*known));
        known->process = process_hold(record->process);
        HASH_ADD_PTR(recent->processes, process, known);
        recent->bytes += PROCESS_BYTES;
    }
    struct kept_record *kept = mem_alloc(1, sizeof(*kept));
    kept->record = record_copy(record);
    DL_APPEND(recent->records, kept);
    recent->bytes += size_of(record);
    recent->tick_count += record_traits[record->type].is_tick;
}

static void free_process(struct window_process *known)
{
    ledger_free(known->ledger);
    process_release(known->process);
    free(known);
}

static void apply_of_process(struct recent_records *recent, const struct record *record)
{
    struct window_process *known = find_process(recent, record->process);
    if (record->type == RECORD_FORGET) {
        HASH_DEL(recent->processes, known);
        free_process(known);
        recent->bytes -= PROCESS_BYTES;
        return;
    }
    if (!known->ledger) {
        known->ledger = ledger_new(known->process);
        if (known->process->start_ns <= recent->loss_ns)
            ledger_add_gaps(known->ledger, GAP_LOST);
    }
    ledger_apply(known->ledger, record);
    if (record_traits[record->type].is_in_set)
        record_list_add(&recent->next_set, record);
}

static void apply_loss(struct recent_records *recent, const struct record *loss)
{
    if (!ledger_gaps_of_loss(loss->loss.kind))
        return;
    recent->loss_ns = MAX(recent->loss_ns, loss->time_ns);
    for (struct window_process *known = recent->processes; known; known = known->hh.next) {
        if (known->ledger)
            ledger_apply(known->ledger, loss);
    }
}

static void start_at(struct recent_records *recent, const struct record *tick)
{
    record_list_clear(&recent->first_set);
    recent->first_set = recent->next_set;
    recent->next_set = (struct record_list){0};
    recent->dropped = (struct losses){0};
    recent->start_ns = tick->time_ns;
    recent->tick_count--;
}

/* The ledgers lack nothing because of this, but the window's counts do, until its start passes the record. */
static void count_dropped(struct losses *dropped, const struct record *record)
{
    if (record->type == RECORD_LOSS && record->loss.kind != LOSS_DETAILS)
        dropped->counts[record->loss.kind] += record->loss.count;
    else if (record->type == RECORD_CALL || record->type == RECORD_TALLY)
        dropped->counts[LOSS_CALLS] += record->type == RECORD_CALL ? 1 : tally_calls(&record->tally);
    else if (record->type != RECORD_LOSS && record->type != RECORD_CPU && record->type != RECORD_USAGE &&
             record->type != RECORD_FORGET)
        dropped->counts[LOSS_EVENTS]++;
}

/* Returns whether the record was a tick. */
static bool drop_first(struct recent_records *recent)
{
    struct kept_record *kept = recent->records;
    const struct record *record = kept->record;
    const bool is_tick = record_traits[record->type].is_tick;
    count_dropped(&recent->dropped, record);
    if (record->process)
        apply_of_process(recent, record);
    else if (record->type == RECORD_LOSS)
        apply_loss(recent, record);
    else if (is_tick)
        start_at(recent, record);
    recent->bytes -= size_of(record);
    DL_DELETE(recent->records, kept);
    record_free(kept->record);
    free(kept);
    return is_tick;
}

bool recent_records_drop_oldest(struct recent_records *recent)
{
    if (!recent->records || (record_traits[recent->records->record->type].is_tick && !recent->records->next))
        return false;
    drop_first(recent);
    return true;
}

static uint64_t first_tick_ns(const struct recent_records *recent)
{
    const struct kept_record *kept = recent->records;
    while (!record_traits[kept->record->type].is_tick)
        kept = kept->next;
    return kept->record->time_ns;
}

static bool move_start(struct recent_records *recent, uint64_t limit_ns)
{
    if (recent->tick_count < 2 || first_tick_ns(recent) > limit_ns)
        return false;
    while (recent->records && !drop_first(recent))
        continue;
    return true;
}

void recent_records_drop_until(struct recent_records *recent, uint64_t time_ns)
{
    while (move_start(recent, time_ns))
        continue;
}

void recent_records_skip_loss(struct recent_records *recent, uint64_t limit_ns)
{
    if (memcmp(&recent->dropped, &(struct losses){0}, sizeof(recent->dropped)) != 0)
        move_start(recent, limit_ns);
}

struct stream_sender {
    struct capture_info source;
    struct consumer consumer;
};

static void send(void *self, const struct record *record)
{
    const struct stream_sender *sender = self;
    struct record copy = *record;
    copy.source = &sender->source;
    sender->consumer.consume(sender->consumer.self, &copy);
}

static void send_start(const struct recent_records *recent, struct stream_sender *sender)
{
    const uint64_t start_ns = recent->start_ns;
    send(sender, &(struct record){.type = RECORD_START, .time_ns = start_ns});
    for (const struct window_process *known = recent->processes; known; known = known->hh.next) {
        if (known->ledger && !ledger_totals(known->ledger)->exited)
            ledger_send_items(known->ledger, known->process, start_ns, (struct consumer){send, sender});
    }
    for (size_t i = 0; i < recent->first_set.count; i++) {
        if (find_process(recent, recent->first_set.items[i]->process))
            send(sender, recent->first_set.items[i]);
    }
    send(sender, &(struct record){.type = RECORD_TICK, .time_ns = start_ns});
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        const struct loss loss = {kind, recent->dropped.counts[kind]};
        if (loss.count)
            send(sender, &(struct record){.type = RECORD_LOSS, .time_ns = start_ns, .loss = loss});
    }
}

void recent_records_send(const struct recent_records *recent, const char *scope, struct consumer consumer)
{
    struct stream_sender sender = {*recent->source, consumer};
    sender.source.start_unix_ns = capture_unix_ns(recent->source, recent->start_ns);
    sender.source.start_ns = recent->start_ns;
    sender.source.interval_ns = 0;
    snprintf(sender.source.scope, sizeof(sender.source.scope), "%s", scope);
    send_start(recent, &sender);
    for (const struct kept_record *kept = recent->records; kept; kept = kept->next) {
        const enum record_type type = kept->record->type;
        if (record_traits[type].is_tick)
            send(&sender,
                 &(struct record){.type = kept->next ? type : RECORD_END, .time_ns = kept->record->time_ns});
        else
            send(&sender, kept->record);
    }
}

void recent_records_clear(struct recent_records *recent)
{
    for (struct kept_record *kept = recent->records, *next; kept; kept = next) {
        next = kept->next;
        record_free(kept->record);
        free(kept);
    }
    HASH_DRAIN(recent->processes, known)
        free_process(known);
    record_list_clear(&recent->first_set);
    record_list_clear(&recent->next_set);
    *recent = (struct recent_records){0};
}
