#include "recording/schema.h"

#include "base/mem.h"
#include "record/wall_clock.h"
#include "recording/format.h"

static const struct stored_field *const capture_info_fields = STORED_FIELDS(
    STORE_TEXT(capture_info, host), STORE_TEXT(capture_info, kernel), STORE_WORD(capture_info, attach),
    STORE_TEXT(capture_info, scope), STORE_TEXT(capture_info, filters),
    STORE_ARRAY(capture_info, filter.excluded.words, UINT64_MAX),
    STORE_UP_TO(capture_info, filter.slower_than_ns, INT64_MAX), STORE_UP_TO(capture_info, filter.failed, 1),
    STORE_UNSIGNED(capture_info, features), STORE_UP_TO(capture_info, start_ns, STORED_MAX_TIME),
    STORE_UP_TO(capture_info, start_unix_ns, INT64_MAX), STORE_UP_TO(capture_info, interval_ns, INT64_MAX));

static const struct stored_field *const gpu_fields =
    STORED_FIELDS(STORE_UNSIGNED(gpu, id), STORE_WORD(gpu, name), STORE_WORD(gpu, pci));

static const struct stored_field *const clock_step_fields = STORED_FIELDS(
    STORE_UP_TO(clock_step, time_ns, STORED_MAX_TIME), STORE_UP_TO(clock_step, date_ns, INT64_MAX));

static const struct stored_field *const process_fields = STORED_FIELDS(
    STORE_UNSIGNED(process, revision), STORE_UP_TO(process, start_ns, STORED_MAX_TIME),
    STORE_UNSIGNED(process, pid), STORE_UNSIGNED(process, ns_pid), STORE_UNSIGNED(process, host_pid),
    STORE_UNSIGNED(process, parent_pid), STORE_TEXT(process, comm));

static void put_field(struct buf *out, const struct stored_field *field, const char *member)
{
    uint64_t value = 0;
    switch ((enum stored_kind)field->kind) {
    case STORED_UNSIGNED:
        memcpy(&value, member, field->size);
        varint_put(out, value);
        break;
    case STORED_SIGNED:
        varint_put(out, zigzag((uint64_t) * (const int32_t *)(const void *)member));
        break;
    case STORED_TEXT:
    case STORED_WORD:
        value = strnlen(member, field->size - 1U);
        varint_put(out, value + 1);
        buf_add(out, member, value);
        buf_char(out, '\0');
        break;
    case STORED_STRING:
        varint_put_string(out, *(const char *const *)(const void *)member);
        break;
    case STORED_LATER:
        break;
    }
}

static void put_fields(struct buf *out, const struct stored_field *field, const void *object)
{
    for (; field->size; field++) {
        for (size_t i = 0; i < field->count; i++)
            put_field(out, field, (const char *)object + field->offset + i * field->size);
    }
}

static char sanitize_char(char c)
{
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    return (char)(!c || letter || strchr("0123456789:._- ", c) ? c : '?');
}

static void get_field(struct cursor *in, const struct stored_field *field, char *member)
{
    if (field->kind == STORED_UNSIGNED || field->kind == STORED_SIGNED) {
        uint64_t value = varint_get(in, field->max);
        if (field->kind == STORED_SIGNED)
            value = unzigzag(value);
        memcpy(member, &value, field->size);
        return;
    }
    const char *text = varint_get_string(in);
    if (!text || (field->kind != STORED_STRING && strlen(text) >= field->size))
        in->bad = true;
    else if (field->kind == STORED_STRING)
        memcpy(member, &text, sizeof(text));
    else
        strncpy(member, text, field->size);
    for (size_t i = 0; field->kind == STORED_WORD && i < field->size; i++)
        member[i] = sanitize_char(member[i]);
}

static void get_fields(struct cursor *in, const struct stored_field *field, void *object)
{
    for (; field->size && (field->kind != STORED_LATER || in->at < in->end); field++) {
        for (size_t i = 0; i < field->count; i++)
            get_field(in, field, (char *)object + field->offset + i * field->size);
    }
}

void schema_put_clock_step(struct buf *out, const struct clock_step *step)
{
    put_fields(out, clock_step_fields, step);
}

struct clock_step schema_get_clock_step(struct cursor *in)
{
    struct clock_step step = {0};
    get_fields(in, clock_step_fields, &step);
    return step;
}

void schema_put_capture_info(struct buf *out, const struct capture_info *source)
{
    const size_t count = MIN(source->gpu_count, FORMAT_MAX_GPUS);
    put_fields(out, capture_info_fields, source);
    varint_put(out, count);
    for (size_t i = 0; i < count; i++)
        put_fields(out, gpu_fields, &source->gpus[i]);
    for (size_t i = 0; i < count; i++)
        varint_put(out, source->gpus[i].is_gone);
    varint_put(out, source->step_count > 0);
    if (source->step_count)
        schema_put_clock_step(out, &source->steps[source->step_count - 1]);
    varint_put(out, source->filter.by_gpu_or_errno);
}

struct capture_info *schema_get_capture_info(struct cursor *in)
{
    struct capture_info *source = mem_alloc(1, sizeof(*source));
    get_fields(in, capture_info_fields, source);
    source->gpu_count = varint_get(in, FORMAT_MAX_GPUS);
    source->gpus = mem_alloc(source->gpu_count, sizeof(*source->gpus));
    for (size_t i = 0; i < source->gpu_count; i++)
        get_fields(in, gpu_fields, &source->gpus[i]);
    /* Version 1.0 ends here. */
    if (in->at < in->end) {
        for (size_t i = 0; i < source->gpu_count; i++)
            source->gpus[i].is_gone = varint_get(in, 1);
        if (varint_get(in, 1))
            wall_clock_add_step(source, schema_get_clock_step(in));
    }
    /* Version 1.1 ends here. */
    if (in->at < in->end)
        source->filter.by_gpu_or_errno = varint_get(in, 1);
    if (!in->bad)
        return source;
    capture_info_free(source);
    return NULL;
}

void schema_put_process(struct buf *out, const struct process *process)
{
    put_fields(out, process_fields, process);
    for (size_t i = 0; i < LABEL_COUNT; i++) {
        varint_put_string(out, process->labels[i]);
        if (i == LABEL_LOCAL_RANK) {
            varint_put(out, process->launch_id);
            varint_put(out, process->flags);
        }
    }
}

void schema_get_process(struct cursor *in, struct process *process)
{
    struct process described = *process;
    const char *labels[LABEL_COUNT];
    get_fields(in, process_fields, &described);
    /* An older recording ends before the newer labels. */
    for (size_t i = 0; i < LABEL_COUNT; i++) {
        labels[i] = in->at < in->end ? varint_get_string(in) : NULL;
        if (i == LABEL_LOCAL_RANK && in->at < in->end)
            described.launch_id = (uint32_t)varint_get(in, UINT32_MAX);
        if (i == LABEL_LOCAL_RANK && in->at < in->end)
            described.flags = (uint32_t)varint_get(in, UINT32_MAX);
    }
    if (in->bad)
        return;
    *process = described;
    for (size_t i = 0; i < LABEL_COUNT; i++) {
        /* Each block describes the process again. Keep an unchanged label, whose address may be in use. */
        if (!labels[i] || !process->labels[i] || strcmp(labels[i], process->labels[i]) != 0)
            process_set_label(process, (enum process_label)i, labels[i]);
    }
}

static size_t count_native_frames(const struct stack *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++)
        count += stack->frames[i].language == LANGUAGE_NATIVE;
    return count;
}

/* The native frames come first, so that a reader of an earlier version gets those. */
void schema_put_stack(struct buf *out, const struct stack *stack)
{
    const size_t native = count_native_frames(stack);
    const size_t kept = MIN(native, STACK_MAX_FRAMES);
    varint_put(out, stack->truncated || kept < native);
    varint_put(out, kept);
    size_t end = 0;
    for (size_t seen = 0; end < stack->count; end++) {
        const struct frame *frame = &stack->frames[end];
        if (frame->language == LANGUAGE_PYTHON)
            continue;
        if (seen++ == kept)
            break;
        varint_put_string(out, frame->function);
        varint_put_string(out, frame->module);
        varint_put(out, frame->offset);
    }
    varint_put_string(out, stack->python_note);
    varint_put(out, end);
    for (size_t i = 0; i < end; i++) {
        const struct frame *frame = &stack->frames[i];
        varint_put(out, frame->language);
        varint_put_string(out, frame->file);
        varint_put(out, frame->line);
        if (frame->language == LANGUAGE_PYTHON)
            varint_put_string(out, frame->function);
    }
}

static void get_native_frame(struct cursor *in, struct stack *stack)
{
    const char *function = varint_get_string(in);
    const char *module = varint_get_string(in);
    const uint64_t offset = varint_get(in, UINT64_MAX);
    if (stack)
        stack_push(stack, function, module, offset);
}

/* `native` is at the first of the `left` native frames. */
static void get_all_frames(struct cursor *in, struct stack *stack, struct cursor native, uint64_t left)
{
    const char *note = varint_get_string(in);
    stack->python_note = note ? mem_string(note) : NULL;
    for (uint64_t count = varint_get(in, left + STACK_MAX_PYTHON_FRAMES); count && !in->bad; count--) {
        const bool is_python = varint_get(in, LANGUAGE_PYTHON) == LANGUAGE_PYTHON;
        struct source_line source = {.file = varint_get_string(in)};
        source.line = (uint32_t)varint_get(in, UINT32_MAX);
        if (is_python) {
            stack_push_python(stack, varint_get_string(in), source);
        } else if (left) {
            left--;
            get_native_frame(&native, stack);
            stack_set_source(stack, source);
        } else {
            in->bad = true;
        }
    }
    in->bad |= left > 0;
}

struct stack *schema_get_stack(struct cursor *in)
{
    struct stack *stack = stack_new();
    stack->truncated = varint_get(in, 1);
    const uint64_t count = varint_get(in, STACK_MAX_FRAMES);
    struct cursor native = *in;
    for (uint64_t i = 0; i < count; i++)
        get_native_frame(in, NULL);
    /* Version 1.4 ends here. */
    if (in->at < in->end) {
        get_all_frames(in, stack, native, count);
    } else {
        for (uint64_t i = 0; i < count; i++)
            get_native_frame(&native, stack);
    }
    if (!in->bad)
        return stack;
    stack_release(stack);
    return NULL;
}

void schema_put_facts(struct buf *out, const struct facts *facts)
{
    const size_t count = MIN(facts->count, FORMAT_MAX_FACTS);
    varint_put_string(out, facts->problem);
    varint_put(out, count);
    for (size_t i = 0; i < count; i++) {
        const struct fact *fact = &facts->items[i];
        varint_put(out, fact->kind);
        varint_put(out, fact->gpu_id);
        varint_put_string(out, fact->name);
        varint_put_string(out, fact->value);
        varint_put_string(out, fact->reason);
        varint_put_string(out, fact->build_id);
    }
}

struct facts *schema_get_facts(struct cursor *in)
{
    struct facts *facts = facts_new(varint_get_string(in));
    for (uint64_t left = varint_get(in, FORMAT_MAX_FACTS); left && !in->bad; left--) {
        const uint64_t kind = varint_get(in, UINT32_MAX);
        struct fact fact = {.gpu_id = (uint32_t)varint_get(in, UINT32_MAX)};
        fact.name = varint_get_string(in);
        fact.value = varint_get_string(in);
        fact.reason = varint_get_string(in);
        fact.build_id = varint_get_string(in);
        in->bad |= !fact.name || !fact_name_is_valid(fact.name);
        if (!in->bad && kind < FACT_KINDS) {
            fact.kind = (enum fact_kind)kind;
            facts_add(facts, fact);
        }
    }
    if (!in->bad)
        return facts;
    facts_release(facts);
    return NULL;
}

void schema_put_body(struct buf *out, const struct record *record)
{
    put_fields(out, record_traits[record->type].fields, record);
}

static bool is_consistent(const struct tally *tally)
{
    return tally_calls(tally) && tally->min_ns <= tally->max_ns &&
           bucket_of(tally->min_ns) / BUCKET_STEPS == tally->octave &&
           bucket_of(tally->max_ns) / BUCKET_STEPS == tally->octave;
}

void schema_get_body(struct cursor *in, struct record *record)
{
    get_fields(in, record_traits[record->type].fields, record);
    if (record->type == RECORD_TALLY && !is_consistent(&record->tally))
        in->bad = true;
    if (record->type == RECORD_THREAD)
        record->thread.state = sanitize_char(record->thread.state);
}
