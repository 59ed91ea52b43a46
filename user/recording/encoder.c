#include "recording/encoder.h"

#include "base/hash.h"
#include "base/mem.h"
#include "record/wall_clock.h"
#include "recording/delta.h"
#include "recording/schema.h"
#include <stdlib.h>

enum {
    DEFAULT_BLOCK_SIZE = 256 << 10,
    /* Each description raises the block's size limit by this many times its own size, so that descriptions
     * stay a small part of the block. */
    DESCRIPTION_RATIO = 8,
    /* Facts are repeated after this many times the max size of a block. */
    BLOCKS_BETWEEN_FACTS = 2,
    SHAPE_SLOT_BITS = 15,
    MAX_WORDS_PER_CALL = HEAD_WORDS + (2 * (FORMAT_MAX_STRUCT + 1) + FORMAT_MAX_CHUNKS) / 8,
    /* Space for a call's tag, sizes, time, duration and final zero, and for write_trimmed's extra bytes. */
    CALL_OVERHEAD = 40,
};

struct known_process {
    struct process *process;
    uint64_t id;       /* unique in the file */
    uint64_t block;    /* the last block that described it */
    uint32_t number;   /* in that block, from 1 */
    uint32_t revision; /* in its last description */
    /* Its facts as they were last written. They are null if they must be written again. */
    struct facts *libraries;
    struct facts *variables;
    UT_hash_handle hh;
    struct known_process *next_forgotten;
};

struct known_stack {
    struct stack *stack;
    uint32_t number; /* from 1 */
    UT_hash_handle hh;
};

struct encoder_shape {
    const struct process *process;
    uint64_t kind;  /* the type and the command */
    uint64_t sizes; /* the snapshot's three sizes */
    struct known_process *known;
    uint32_t first_word;
    uint32_t max_call_size; /* in bytes, when encoded */
};

struct encoder {
    struct buf block;
    struct buf item;
    bool open;
    size_t limit;
    size_t max_size;
    uint64_t clock_ns; /* times are stored as differences from this */
    uint64_t blocks;
    uint64_t processes_seen;
    uint32_t processes_described;
    struct known_process *processes;
    /* These are kept until the block ends, so that no new process reuses an address that is in a shape. */
    struct known_process *forgotten;
    struct known_stack *stacks;
    struct facts *machine_facts; /* as they were last written, or null */
    struct facts **fact_lists;   /* those of this block, in the order of their numbers */
    size_t fact_list_count;
    bool repeats_facts;
    bool is_repeating; /* the facts of some processes did not fit in this block */
    size_t bytes_since_facts;
    size_t repeated_bytes; /* at the start of this block */
    uint32_t shape_count;
    uint32_t used_words;
    uint16_t slots[1 << SHAPE_SLOT_BITS]; /* open addressing: a shape's index plus one */
    struct encoder_shape shapes[FORMAT_MAX_SHAPES];
    uint64_t previous_calls[FORMAT_MAX_CALL_WORDS];
};

struct encoder *encoder_new(size_t max_size)
{
    struct encoder *encoder = mem_alloc(1, sizeof(*encoder));
    encoder->max_size = MIN(max_size, FORMAT_MAX_BLOCK / 4);
    encoder->repeats_facts = max_size != SIZE_MAX;
    return encoder;
}

static void drop_written_facts(struct known_process *known)
{
    facts_replace(&known->libraries, NULL);
    facts_replace(&known->variables, NULL);
}

static void forget(struct encoder *encoder, struct known_process *known)
{
    HASH_DEL(encoder->processes, known);
    known->next_forgotten = encoder->forgotten;
    encoder->forgotten = known;
}

void encoder_free(struct encoder *encoder)
{
    while (encoder->processes)
        forget(encoder, encoder->processes);
    encoder_take(encoder);
    facts_release(encoder->machine_facts);
    buf_free(&encoder->block);
    buf_free(&encoder->item);
    free(encoder);
}

const struct buf *encoder_take(struct encoder *encoder)
{
    while (encoder->forgotten) {
        struct known_process *known = encoder->forgotten;
        encoder->forgotten = known->next_forgotten;
        drop_written_facts(known);
        process_release(known->process);
        free(known);
    }
    HASH_DRAIN(encoder->stacks, known) {
        stack_release(known->stack);
        free(known);
    }
    while (encoder->fact_list_count)
        facts_release(encoder->fact_lists[--encoder->fact_list_count]);
    free(encoder->fact_lists);
    encoder->fact_lists = NULL;
    if (!encoder->open)
        encoder->block.size = 0;
    else if (!encoder->is_repeating)
        encoder->bytes_since_facts += encoder->block.size - encoder->repeated_bytes;
    encoder->open = false;
    return &encoder->block;
}

static void end_item(struct encoder *encoder, unsigned type)
{
    varint_put(&encoder->block, (uint64_t)type << 1);
    varint_put(&encoder->block, encoder->item.size);
    buf_add(&encoder->block, encoder->item.data, encoder->item.size);
    encoder->item.size = 0;
}

static void end_description(struct encoder *encoder, enum item_type type)
{
    if (encoder->limit)
        encoder->limit = MIN(encoder->limit + encoder->item.size * DESCRIPTION_RATIO, encoder->max_size);
    end_item(encoder, type);
}

static void open_block(struct encoder *encoder, const struct record *record)
{
    if (encoder->shape_count)
        memset(encoder->slots, 0, sizeof(encoder->slots));
    encoder->shape_count = encoder->used_words = encoder->processes_described = 0;
    encoder->blocks++;
    encoder->open = true;
    encoder->block.size = 0;
    encoder->limit = MIN(DEFAULT_BLOCK_SIZE, encoder->max_size);
    if (record->type == RECORD_START)
        encoder->clock_ns = record->time_ns;
    varint_put(&encoder->item, encoder->clock_ns);
    schema_put_capture_info(&encoder->item, record->source);
    end_item(encoder, RECORD_START);
}

static void describe(struct encoder *encoder, struct known_process *known)
{
    /* The process's start date needs this step, and the block that has its record may be overwritten. */
    const struct clock_step *step = wall_clock_step_at(known->process->source, known->process->start_ns);
    if (step) {
        schema_put_clock_step(&encoder->item, step);
        end_description(encoder, ITEM_CLOCK_STEP);
    }
    known->block = encoder->blocks;
    known->number = ++encoder->processes_described;
    known->revision = known->process->revision;
    varint_put(&encoder->item, known->id);
    schema_put_process(&encoder->item, known->process);
    end_description(encoder, ITEM_PROCESS);
}

/* Returns the list's number in this block, or 0 for null. Equal lists have one number. */
static size_t get_or_add_facts(struct encoder *encoder, struct facts *facts)
{
    if (!facts)
        return 0;
    for (size_t i = 0; i < encoder->fact_list_count; i++) {
        if (facts_compare(encoder->fact_lists[i], facts) == 0)
            return i + 1;
    }
    *MEM_PUSH(encoder->fact_lists, encoder->fact_list_count) = facts_hold(facts);
    schema_put_facts(&encoder->item, facts);
    end_description(encoder, ITEM_FACTS);
    return encoder->fact_list_count;
}

static bool has_room_for_facts(const struct encoder *encoder)
{
    return encoder->fact_list_count + 2 <= FORMAT_MAX_FACT_LISTS;
}

static void update_machine_facts(struct encoder *encoder, const struct capture_info *source)
{
    if (encoder->machine_facts == source->facts || !has_room_for_facts(encoder))
        return;
    const size_t number = get_or_add_facts(encoder, source->facts);
    varint_put(&encoder->item, number);
    end_description(encoder, ITEM_MACHINE_FACTS);
    facts_replace(&encoder->machine_facts, facts_hold(source->facts));
}

static bool has_unwritten_facts(const struct known_process *known)
{
    return known->libraries != known->process->libraries || known->variables != known->process->variables;
}

/* Writes whatever this block lacks of the process. */
static void update_process(struct encoder *encoder, struct known_process *known)
{
    const struct process *process = known->process;
    if (known->block != encoder->blocks || known->revision != process->revision)
        describe(encoder, known);
    if (!has_unwritten_facts(known) || !has_room_for_facts(encoder))
        return;
    const size_t libraries = get_or_add_facts(encoder, process->libraries);
    const size_t variables = get_or_add_facts(encoder, process->variables);
    varint_put(&encoder->item, known->number);
    varint_put(&encoder->item, libraries);
    varint_put(&encoder->item, variables);
    end_description(encoder, ITEM_PROCESS_FACTS);
    facts_replace(&known->libraries, facts_hold(process->libraries));
    facts_replace(&known->variables, facts_hold(process->variables));
}

/* Call it at the start of a block. Repeated facts fill at most half of it, and the rest go in the next. */
static RARE void add_due_facts(struct encoder *encoder, const struct capture_info *source)
{
    const size_t start = encoder->block.size;
    if (encoder->repeats_facts && encoder->bytes_since_facts >= BLOCKS_BETWEEN_FACTS * encoder->max_size) {
        encoder->bytes_since_facts = 0;
        encoder->is_repeating = true;
        facts_replace(&encoder->machine_facts, NULL);
        for (struct known_process *known = encoder->processes; known; known = known->hh.next)
            drop_written_facts(known);
    }
    update_machine_facts(encoder, source);
    struct known_process *known = encoder->is_repeating ? encoder->processes : NULL;
    for (; known && encoder->block.size < encoder->max_size / 2; known = known->hh.next) {
        if (has_unwritten_facts(known))
            update_process(encoder, known);
    }
    encoder->is_repeating = known != NULL;
    encoder->repeated_bytes = encoder->block.size - start;
}

static struct known_process *get_or_add_process(struct encoder *encoder, struct process *process)
{
    struct known_process *known;
    HASH_FIND_PTR(encoder->processes, &process, known);
    if (!known) {
        known = mem_alloc(1, sizeof(*known));
        known->process = process_hold(process);
        known->id = encoder->processes_seen++;
        HASH_ADD_PTR(encoder->processes, process, known);
    }
    update_process(encoder, known);
    return known;
}

/* A report shows each process's current identity, which may have changed since its last record. */
static void describe_changed(struct encoder *encoder)
{
    for (struct known_process *known = encoder->processes; known; known = known->hh.next) {
        const bool has_changed = known->revision != known->process->revision ||
                                 (has_unwritten_facts(known) && encoder->block.size < encoder->max_size);
        if (has_changed && encoder->block.size < FORMAT_MAX_BLOCK / 2)
            update_process(encoder, known);
    }
}

static uint32_t get_or_add_stack(struct encoder *encoder, struct stack *stack)
{
    struct known_stack *known;
    HASH_FIND_PTR(encoder->stacks, &stack, known);
    if (known)
        return known->number;
    known = mem_alloc(1, sizeof(*known));
    known->stack = stack_hold(stack);
    known->number = HASH_COUNT(encoder->stacks) + 1;
    HASH_ADD_PTR(encoder->stacks, stack, known);
    if (known->number == FORMAT_MAX_STACKS)
        encoder->limit = 0;
    schema_put_stack(&encoder->item, stack);
    end_description(encoder, ITEM_STACK);
    return known->number;
}

static RARE void add_shape(struct encoder *encoder, const struct record *record, uint64_t kind,
                           uint64_t sizes)
{
    const struct snapshot *snapshot = &record->call.snapshot;
    const size_t words = HEAD_WORDS + delta_words(snapshot->in_size) + delta_words(snapshot->out_size) +
                         delta_words(snapshot->chunks_size);
    struct encoder_shape *shape = &encoder->shapes[encoder->shape_count++];
    *shape = (struct encoder_shape){
        .process = record->process,
        .kind = kind,
        .sizes = sizes,
        .known = get_or_add_process(encoder, record->process),
        .first_word = encoder->used_words,
        .max_call_size = (uint32_t)(CALL_OVERHEAD + words * CHANGE_MAX_SIZE),
    };
    memset(encoder->previous_calls + shape->first_word, 0, words * sizeof(uint64_t));
    encoder->used_words += (uint32_t)words;
    if (encoder->shape_count == FORMAT_MAX_SHAPES ||
        encoder->used_words > FORMAT_MAX_CALL_WORDS - MAX_WORDS_PER_CALL)
        encoder->limit = 0;

    const uint64_t values[] = {record->type,      shape->known->number, snapshot->cmd,        HEAD_WORDS,
                               snapshot->in_size, snapshot->out_size,   snapshot->chunks_size};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        varint_put(&encoder->item, values[i]);
    end_description(encoder, ITEM_SHAPE);
}

static size_t find_shape(struct encoder *encoder, const struct record *record)
{
    const struct snapshot *snapshot = &record->call.snapshot;
    const uint64_t kind = (uint64_t)record->type << 32 | snapshot->cmd;
    const uint64_t sizes =
        (uint64_t)snapshot->chunks_size << 32 | snapshot->out_size << 16 | snapshot->in_size;
    const uint64_t hash = ((uintptr_t)record->process * 257 + kind + sizes) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t slot = hash >> (64 - SHAPE_SLOT_BITS);; slot = (slot + 1) % COUNT_OF(encoder->slots)) {
        if (!encoder->slots[slot]) {
            add_shape(encoder, record, kind, sizes);
            encoder->slots[slot] = (uint16_t)encoder->shape_count;
        }
        const size_t index = encoder->slots[slot] - 1U;
        const struct encoder_shape *shape = &encoder->shapes[index];
        if (shape->process == record->process && shape->kind == kind && shape->sizes == sizes)
            return index;
    }
}

static void add_call(struct encoder *encoder, const struct record *record)
{
    const struct snapshot *snapshot = &record->call.snapshot;
    const size_t index = find_shape(encoder, record);
    const struct encoder_shape *shape = &encoder->shapes[index];
    if (shape->known->revision != record->process->revision)
        describe(encoder, shape->known);
    const uint64_t stack = record->stack ? get_or_add_stack(encoder, record->stack) : 0;

    uint8_t *sizes = varint_write((uint8_t *)buf_room(&encoder->block, shape->max_call_size), index << 1 | 1);
    const unsigned time_size = write_trimmed(sizes + 1, zigzag(record->time_ns - encoder->clock_ns));
    const unsigned duration_size = write_trimmed(sizes + 1 + time_size, record->duration_ns);
    *sizes = (uint8_t)(duration_size << 4 | time_size);
    encoder->clock_ns = record->time_ns + record->duration_ns;

    uint64_t *previous = encoder->previous_calls + shape->first_word;
    struct delta_writer writer = {sizes + 1 + time_size + duration_size, previous, previous};
    delta_put_word(&writer, (uint64_t)(uint32_t)snapshot->ret << 32 | record->tid, 0);
    delta_put_word(&writer, snapshot->arg, 0);
    delta_put_word(&writer, (uint64_t)snapshot->flags << 32 | record->call.context, 0);
    delta_put_word(&writer,
                   (uint64_t)record->ns_tid << HEAD_NS_TID_SHIFT |
                       (uint64_t)record->call.began_earlier << 32 | stack,
                   0);
    delta_put_bytes(&writer, snapshot->in, snapshot->in_size, 0);
    delta_put_bytes(&writer, snapshot->out, snapshot->out_size, delta_words(snapshot->in_size));
    delta_put_bytes(&writer, snapshot->chunks, snapshot->chunks_size, 0);
    *writer.at++ = 0;
    encoder->block.size = (size_t)((char *)writer.at - encoder->block.data);
}

static RARE void add_non_call(struct encoder *encoder, const struct record *record)
{
    const bool is_tick = record_traits[record->type].is_tick;
    if (is_tick) {
        update_machine_facts(encoder, record->source);
        describe_changed(encoder);
    }
    struct known_process *known = record->process ? get_or_add_process(encoder, record->process) : NULL;
    if (known && record->type == RECORD_FORGET && encoder->repeats_facts) {
        drop_written_facts(known);
        update_process(encoder, known);
    }
    const uint32_t stack = record->stack ? get_or_add_stack(encoder, record->stack) : 0;
    varint_put(&encoder->item, known ? known->number : 0);
    varint_put(&encoder->item, record->tid);
    varint_put(&encoder->item, stack);
    varint_put(&encoder->item, zigzag(record->time_ns - encoder->clock_ns));
    /* The format marks the end of an interval by giving its tick a duration. */
    varint_put(&encoder->item,
               is_tick && record->ends_interval ? MAX(record->source->interval_ns, 1) : record->duration_ns);
    schema_put_body(&encoder->item, record);
    end_item(encoder, record->type);
    if (is_tick)
        encoder->clock_ns = record->time_ns;
    if (known && record->type == RECORD_FORGET)
        forget(encoder, known);
}

static bool snapshot_fits(const struct snapshot *snapshot)
{
    return (snapshot->in_size | snapshot->out_size) <= FORMAT_MAX_STRUCT &&
           snapshot->chunks_size <= FORMAT_MAX_CHUNKS;
}

static RARE void add_lost_call(struct encoder *encoder, const struct record *call)
{
    add_non_call(encoder, &(struct record){.type = RECORD_LOSS,
                                           .source = call->source,
                                           .time_ns = call->time_ns,
                                           .loss = {LOSS_CALLS, 1}});
}

bool encoder_add(struct encoder *encoder, const struct record *record)
{
    if (!encoder->open) {
        open_block(encoder, record);
        add_due_facts(encoder, record->source);
    }
    if (record->type != RECORD_CALL && record->type != RECORD_PENDING) {
        if (record->type != RECORD_START)
            add_non_call(encoder, record);
    } else if (snapshot_fits(&record->call.snapshot)) {
        add_call(encoder, record);
    } else {
        add_lost_call(encoder, record);
    }
    return encoder->block.size >= encoder->limit;
}
