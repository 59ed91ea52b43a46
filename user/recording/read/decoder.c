#include "recording/read/decoder.h"

#include <stdlib.h>

#include "base/mem.h"
#include "record/wall_clock.h"
#include "recording/delta.h"
#include "recording/read/dictionary.h"
#include "recording/read/fact_store.h"
#include "recording/schema.h"

enum {
    /* Limits the set of PENDING and THREAD records between two ticks. The tracker copies them all, and four
     * bytes of a file can decode to 96 KiB. */
    MAX_SET_BYTES = 48 << 20,
};

struct decoder_shape {
    struct record record; /* the last call of this shape; its snapshot points into `previous` */
    const struct process_ref *ref;
    uint64_t *previous;
    size_t words;
    size_t in_words;
    size_t set_bytes; /* what each call counts against MAX_SET_BYTES */
};

struct decoder {
    struct cursor block;
    struct cursor stored_source; /* in the block's start item */
    uint64_t clock_ns;
    size_t shape_count;
    size_t used_words;
    size_t set_bytes;
    struct capture_info *source;
    struct dictionary *dictionary;
    struct fact_store facts;
    uint64_t unknown;
    uint64_t counted; /* the sum of the counts in all tallies and losses */
    bool malformed;
    struct record record;
    /* These two arrays grow to what the largest block needs. */
    struct decoder_shape *shapes;
    size_t shape_capacity;
    uint64_t *previous_calls;
    size_t word_capacity;
};

struct decoder *decoder_new(void)
{
    struct decoder *decoder = mem_alloc(1, sizeof(*decoder));
    decoder->dictionary = dictionary_new();
    return decoder;
}

void decoder_drop_block(struct decoder *decoder)
{
    free(decoder->shapes);
    free(decoder->previous_calls);
    decoder->shapes = NULL;
    decoder->previous_calls = NULL;
    decoder->shape_count = decoder->shape_capacity = decoder->used_words = decoder->word_capacity = 0;
    decoder->block = (struct cursor){0};
}

void decoder_free(struct decoder *decoder)
{
    decoder_drop_block(decoder);
    dictionary_free(decoder->dictionary);
    fact_store_clear(&decoder->facts);
    capture_info_free(decoder->source);
    free(decoder);
}

struct decoder_status decoder_status(const struct decoder *decoder)
{
    return (struct decoder_status){decoder->source, MIN(decoder->clock_ns, STORED_MAX_TIME), decoder->unknown,
                                   decoder->block.at == decoder->block.end, decoder->malformed};
}

static const struct record *abandon_block(struct decoder *decoder)
{
    decoder->block.at = decoder->block.end;
    decoder->malformed = true;
    return NULL;
}

static struct cursor take_item(struct cursor *block)
{
    const size_t size = varint_get(block, FORMAT_MAX_BLOCK);
    if (block->bad || size > (size_t)(block->end - block->at)) {
        block->bad = true;
        return (struct cursor){block->end, block->end, true};
    }
    block->at += size;
    return (struct cursor){block->at - size, block->at, false};
}

bool decoder_open(struct decoder *decoder, const uint8_t *block, size_t size)
{
    dictionary_next_block(decoder->dictionary);
    fact_store_next_block(&decoder->facts);
    decoder->shape_count = decoder->used_words = 0;
    decoder->malformed = false;
    decoder->block = (struct cursor){block, block + size, false};
    const uint64_t tag = varint_get(&decoder->block, UINT64_MAX);
    struct cursor item = take_item(&decoder->block);
    const uint64_t clock_ns = varint_get(&item, STORED_MAX_TIME);
    item.bad |= tag != RECORD_START << 1;
    decoder->stored_source = item;
    if (!decoder->source)
        decoder->source = schema_get_capture_info(&item);
    if (item.bad)
        abandon_block(decoder);
    else
        decoder->clock_ns = clock_ns;
    return !item.bad;
}

static bool source_has_room(const struct capture_info *source, enum record_type type)
{
    return (type != RECORD_GPU || source->gpu_count < FORMAT_MAX_GPUS) &&
           (type != RECORD_CLOCK_STEP || source->step_count < FORMAT_MAX_CLOCK_STEPS);
}

static void add_clock_step(struct decoder *decoder, struct clock_step step)
{
    if (source_has_room(decoder->source, RECORD_CLOCK_STEP))
        wall_clock_add_step(decoder->source, step);
}

void decoder_update_source(struct decoder *decoder)
{
    struct capture_info *stored = schema_get_capture_info(&decoder->stored_source);
    if (!stored) {
        decoder->malformed = true;
        return;
    }
    for (size_t i = 0; i < stored->gpu_count && source_has_room(decoder->source, RECORD_GPU); i++)
        capture_info_set_gpu(decoder->source, stored->gpus[i]);
    if (stored->step_count)
        add_clock_step(decoder, stored->steps[0]);
    capture_info_free(stored);
}

/* `previous` has the head first, and then the snapshot's three parts. */
static void place_shape(struct decoder_shape *shape, uint64_t *previous)
{
    struct snapshot *snapshot = &shape->record.call.snapshot;
    const uint64_t *chunks = previous + shape->words - delta_words(snapshot->chunks_size);
    const uint64_t *out = chunks - delta_words(snapshot->out_size);
    shape->previous = previous;
    snapshot->in = (const uint8_t *)(out - shape->in_words);
    snapshot->out = (const uint8_t *)out;
    snapshot->chunks = (const uint8_t *)chunks;
}

static RARE void make_room_for_shape(struct decoder *decoder, size_t words)
{
    if (decoder->shape_count == decoder->shape_capacity) {
        decoder->shape_capacity = MAX(2 * decoder->shape_capacity, 8);
        decoder->shapes = mem_resize(decoder->shapes, decoder->shape_capacity, sizeof(*decoder->shapes));
    }
    if (decoder->used_words + words <= decoder->word_capacity)
        return;
    decoder->word_capacity = MIN(2 * (decoder->used_words + words), FORMAT_MAX_CALL_WORDS);
    uint64_t *previous = decoder->previous_calls =
        mem_resize(decoder->previous_calls, decoder->word_capacity, sizeof(*previous));
    for (size_t i = 0; i < decoder->shape_count; previous += decoder->shapes[i++].words)
        place_shape(&decoder->shapes[i], previous);
}

static void add_shape(struct decoder *decoder, struct cursor *in)
{
    const uint64_t type = varint_get(in, RECORD_PENDING);
    const struct process_ref *ref = dictionary_process(decoder->dictionary, varint_get(in, UINT64_MAX));
    struct snapshot snapshot = {.cmd = (uint32_t)varint_get(in, UINT32_MAX)};
    const size_t head = varint_get(in, FORMAT_MAX_HEAD_WORDS);
    snapshot.in_size = (uint32_t)varint_get(in, FORMAT_MAX_STRUCT);
    snapshot.out_size = (uint32_t)varint_get(in, FORMAT_MAX_STRUCT);
    snapshot.chunks_size = (uint32_t)varint_get(in, FORMAT_MAX_CHUNKS);
    const size_t in_words = delta_words(snapshot.in_size);
    const size_t words = head + in_words + delta_words(snapshot.out_size) + delta_words(snapshot.chunks_size);
    if (in->bad || type < RECORD_CALL || !ref || head < HEAD_WORDS ||
        decoder->shape_count == FORMAT_MAX_SHAPES || words > FORMAT_MAX_CALL_WORDS - decoder->used_words) {
        in->bad = true;
        return;
    }
    if (decoder->shape_count == decoder->shape_capacity ||
        decoder->used_words + words > decoder->word_capacity)
        make_room_for_shape(decoder, words);
    struct decoder_shape *shape = &decoder->shapes[decoder->shape_count++];
    *shape = (struct decoder_shape){
        .record = {.type = (enum record_type)type,
                   .source = decoder->source,
                   .process = ref->process,
                   .call.snapshot = snapshot},
        .ref = ref,
        .words = words,
        .in_words = in_words,
        .set_bytes = type == RECORD_PENDING ? sizeof(struct record) + words * sizeof(uint64_t) : 0,
    };
    place_shape(shape, memset(decoder->previous_calls + decoder->used_words, 0, words * sizeof(uint64_t)));
    decoder->used_words += words;
}

static bool fits_in_set(struct decoder *decoder, size_t bytes)
{
    if (decoder->set_bytes + bytes > MAX_SET_BYTES)
        return false;
    decoder->set_bytes += bytes;
    return true;
}

static bool has_valid_times(const struct record *record)
{
    return (record->time_ns | record->duration_ns) < STORED_MAX_TIME;
}

static const struct record *read_head(struct decoder *decoder, struct decoder_shape *shape)
{
    struct record *record = &shape->record;
    const uint64_t *previous = shape->previous;
    record->tid = (uint32_t)previous[HEAD_TID_RET];
    record->call.snapshot.ret = (int32_t)(previous[HEAD_TID_RET] >> 32);
    record->call.snapshot.arg = previous[HEAD_ARG];
    record->call.context = (uint32_t)previous[HEAD_CONTEXT_FLAGS];
    record->call.snapshot.flags = (uint32_t)(previous[HEAD_CONTEXT_FLAGS] >> 32);
    record->call.began_earlier = previous[HEAD_STACK_EARLIER] >> 32 & 1;
    record->ns_tid = (uint32_t)(previous[HEAD_STACK_EARLIER] >> HEAD_NS_TID_SHIFT);
    const uint32_t stack = (uint32_t)previous[HEAD_STACK_EARLIER];
    record->stack = stack ? dictionary_stack(decoder->dictionary, stack) : NULL;
    return stack && !record->stack ? abandon_block(decoder) : record;
}

static const struct record *read_call(struct decoder *decoder, size_t index)
{
    const uint8_t *at = decoder->block.at;
    if (index >= decoder->shape_count)
        return abandon_block(decoder);
    struct decoder_shape *shape = &decoder->shapes[index];
    struct record *record = &shape->record;
    const size_t time_size = *at & 15;
    const size_t duration_size = *at >> 4;
    record->time_ns = decoder->clock_ns + unzigzag(read_trimmed(at + 1, time_size));
    record->duration_ns = read_trimmed(at + 1 + time_size, duration_size);
    if (!has_valid_times(record) || !shape->ref->process ||
        (shape->set_bytes && !fits_in_set(decoder, shape->set_bytes)))
        return abandon_block(decoder);
    decoder->clock_ns = record->time_ns + record->duration_ns;

    at += 1 + time_size + duration_size;
    const bool head_changes = *at && *at >> 4 < HEAD_WORDS;
    at = delta_apply(at, shape->previous, shape->words, shape->in_words);
    if (!at || at > decoder->block.end)
        return abandon_block(decoder);
    decoder->block.at = at;
    return head_changes ? read_head(decoder, shape) : record;
}

static uint64_t tally_or_loss_count(const struct record *record)
{
    if (record->type == RECORD_TALLY)
        return tally_calls(&record->tally);
    return record->type == RECORD_LOSS ? record->loss.count : 0;
}

static const struct record *read_record(struct decoder *decoder, enum record_type type, struct cursor *in)
{
    struct record *record = &decoder->record;
    *record = (struct record){.type = type, .source = decoder->source};
    struct process_ref *ref = dictionary_process(decoder->dictionary, varint_get(in, UINT64_MAX));
    record->process = ref ? ref->process : NULL;
    record->tid = (uint32_t)varint_get(in, UINT32_MAX);
    const uint64_t stack = varint_get(in, UINT64_MAX);
    record->stack = dictionary_stack(decoder->dictionary, stack);
    record->time_ns = decoder->clock_ns + unzigzag(varint_get(in, UINT64_MAX));
    record->duration_ns = varint_get(in, UINT64_MAX);
    schema_get_body(in, record);
    if (in->bad || !has_valid_times(record) || (stack && !record->stack) ||
        record_traits[type].has_process != (record->process != NULL) ||
        !source_has_room(decoder->source, type) ||
        tally_or_loss_count(record) > STORED_MAX_COUNT - decoder->counted ||
        (record_traits[type].is_in_set && !fits_in_set(decoder, sizeof(*record)))) {
        decoder->malformed = true;
        return NULL;
    }
    decoder->counted += tally_or_loss_count(record);
    record_update_source(record, decoder->source);
    if (record_traits[type].is_tick) {
        record->ends_interval = record->duration_ns != 0;
        record->duration_ns = 0;
        decoder->clock_ns = record->time_ns;
        decoder->set_bytes = 0;
    }
    if (type == RECORD_FORGET && ref)
        dictionary_forget(decoder->dictionary, ref);
    return record;
}

static void read_clock_step(struct decoder *decoder, struct cursor *in)
{
    const struct clock_step step = schema_get_clock_step(in);
    if (!in->bad)
        add_clock_step(decoder, step);
}

static void read_machine_facts(struct decoder *decoder, struct cursor *in)
{
    struct facts *facts = fact_store_get(&decoder->facts, in);
    if (facts)
        facts_replace(&decoder->source->facts, facts_hold(facts));
}

static bool fits_in_process(const struct facts *facts)
{
    return !facts || facts->count <= FORMAT_MAX_PROCESS_FACTS;
}

static void read_process_facts(struct decoder *decoder, struct cursor *in)
{
    const struct process_ref *ref = dictionary_process(decoder->dictionary, varint_get(in, UINT64_MAX));
    struct facts *libraries = fact_store_get(&decoder->facts, in);
    struct facts *variables = fact_store_get(&decoder->facts, in);
    if (in->bad || !ref || !ref->process || !fits_in_process(libraries) || !fits_in_process(variables)) {
        in->bad = true;
        return;
    }
    facts_replace(&ref->process->libraries, facts_hold(libraries));
    facts_replace(&ref->process->variables, facts_hold(variables));
}

static RARE const struct record *read_item(struct decoder *decoder, uint64_t type)
{
    struct cursor item = take_item(&decoder->block);
    if (item.bad)
        return abandon_block(decoder);
    if (type < RECORD_TYPE_LIMIT && record_traits[type].fields)
        return read_record(decoder, (enum record_type)type, &item);
    if (type == ITEM_PROCESS)
        dictionary_add_process(decoder->dictionary, &item, decoder->source);
    else if (type == ITEM_STACK)
        dictionary_add_stack(decoder->dictionary, &item);
    else if (type == ITEM_SHAPE)
        add_shape(decoder, &item);
    else if (type == ITEM_CLOCK_STEP)
        read_clock_step(decoder, &item);
    else if (type == ITEM_FACTS)
        fact_store_add(&decoder->facts, &item);
    else if (type == ITEM_MACHINE_FACTS)
        read_machine_facts(decoder, &item);
    else if (type == ITEM_PROCESS_FACTS)
        read_process_facts(decoder, &item);
    else
        decoder->unknown++;
    /* After a bad description, later items would refer to the wrong ones. */
    return item.bad ? abandon_block(decoder) : NULL;
}

const struct record *decoder_next(struct decoder *decoder)
{
    const struct record *record = NULL;
    while (!record && decoder->block.at < decoder->block.end) {
        const uint64_t tag =
            *decoder->block.at < 0x80 ? *decoder->block.at++ : varint_get(&decoder->block, UINT64_MAX);
        record = tag & 1 ? read_call(decoder, tag >> 1) : read_item(decoder, tag >> 1);
    }
    return record;
}
