#include "random_stream.h"

#include <inttypes.h>

#include "base/mem.h"

enum {
    PROCESSES = 5,
    STACKS = 4,
    MEMORY = 2048,
};

struct stream {
    uint64_t state;
    uint64_t now_ns;
    struct capture_info source;
    struct process *processes[PROCESSES];
    struct stack *stacks[STACKS];
    uint8_t memory[MEMORY];
    char path[300];
};

uint64_t random_stream_next(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

static uint32_t below(struct stream *stream, uint32_t limit)
{
    return (uint32_t)(random_stream_next(&stream->state) % limit);
}

/* Of any magnitude up to so many bits, the largest included. */
static uint64_t bits(struct stream *stream, unsigned most)
{
    const uint64_t value = below(stream, 16) ? random_stream_next(&stream->state) : UINT64_MAX;
    return value >> (64 - most) >> below(stream, most);
}

static uint32_t word(struct stream *stream)
{
    return (uint32_t)bits(stream, 32);
}

static const char *text(struct stream *stream, char *out, uint32_t room)
{
    memset(out, 0, room);
    for (uint32_t i = below(stream, room); i--;)
        out[i] = (char)(1 + below(stream, 255));
    return out;
}

static const char *text_or_null(struct stream *stream, char *out, uint32_t room)
{
    return below(stream, 3) ? text(stream, out, room) : NULL;
}

static void rename_process(struct stream *stream, struct process *process)
{
    char label[40];
    text(stream, process->comm, sizeof(process->comm));
    for (size_t i = 0; i < LABEL_COUNT; i++)
        process_set_label(process, (enum process_label)i, text_or_null(stream, label, sizeof(label)));
    process->flags = word(stream);
    process->revision++;
}

static struct process *new_process(struct stream *stream)
{
    struct process *process = process_new(&stream->source);
    process->start_ns = bits(stream, 60);
    process->pid = word(stream);
    process->ns_pid = word(stream);
    process->host_pid = word(stream);
    process->parent_pid = word(stream);
    rename_process(stream, process);
    return process;
}

static struct stack *new_stack(struct stream *stream, uint32_t frames)
{
    struct stack *stack = stack_new();
    char function[60];
    char module[20];
    while (frames--) {
        const char *name = text_or_null(stream, function, sizeof(function));
        const char *path = text_or_null(stream, module, sizeof(module));
        const struct source_line source = {below(stream, 2) ? path : NULL, word(stream)};
        stack_push(stack, name, path, bits(stream, 64));
        stack_set_source(stack, source);
        if (!below(stream, 3))
            stack_push_python(stack, name, source);
    }
    stack->truncated = below(stream, 2);
    stack->python_note = below(stream, 3) ? NULL : mem_string("no Python frames in thread \x1b");
    return stack;
}

static void fill_call(struct stream *stream, struct call *call)
{
    static const uint32_t sizes[] = {0, 8, 13, 40, 40, 576};
    for (uint32_t changes = below(stream, 6); changes; changes--)
        stream->memory[below(stream, 2) ? below(stream, 48) : below(stream, MEMORY)] = (uint8_t)word(stream);
    struct snapshot *snapshot = &call->snapshot;
    snapshot->in_size = sizes[below(stream, COUNT_OF(sizes))];
    snapshot->out_size = below(stream, 8) ? snapshot->in_size : sizes[below(stream, COUNT_OF(sizes))];
    snapshot->chunks_size = below(stream, 4) ? 0 : 1 + below(stream, 3) * 499;
    snapshot->cmd = 0xc0004b00 | snapshot->in_size << 16 | (below(stream, 9) ? 12 : below(stream, 256));
    snapshot->in = stream->memory;
    snapshot->out = stream->memory + (below(stream, 2) ? 0 : 3);
    snapshot->chunks = stream->memory + 1001;
    snapshot->arg = below(stream, 4) ? 0x7ffc12345678 : bits(stream, 64);
    snapshot->ret = below(stream, 4) ? 0 : (int32_t)(0 - word(stream));
    snapshot->flags = below(stream, 4) ? 0 : below(stream, 8);
    call->context = below(stream, 4) ? 7 : word(stream);
    call->began_earlier = !below(stream, 9);
}

static void fill_tally(struct stream *stream, struct tally *tally)
{
    tally->octave = below(stream, BUCKET_OCTAVES - 3);
    for (size_t i = 0; i < BUCKET_STEPS; i++)
        tally->counts[i] = 1 + bits(stream, 30);
    tally->min_ns = bucket_low(tally->octave * BUCKET_STEPS);
    tally->max_ns = bucket_low((tally->octave + 1) * BUCKET_STEPS) - 1;
    tally->total_ns = bits(stream, 60);
    tally->nr = below(stream, 256);
    tally->error = below(stream, 4096);
    tally->gpu_id = word(stream);
    tally->ring_full = below(stream, 2);
}

static struct holder random_holder(struct stream *stream)
{
    struct holder holder = {word(stream),
                            word(stream),
                            below(stream, 64),
                            word(stream),
                            word(stream),
                            bits(stream, 52),
                            bits(stream, 52),
                            bits(stream, 52),
                            bits(stream, 52),
                            "",
                            "",
                            "",
                            "",
                            ""};
    const char **names[] = {&holder.comm, &holder.program, &holder.user, &holder.job, &holder.container};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        *names[i] = text(stream, stream->path + 40 * i, 40);
    return holder;
}

static void fill_of_driver(struct stream *stream, struct record *record)
{
    const uint32_t gpu_id = below(stream, 2) ? 0x697d : word(stream);
    record->process = record_traits[record->type].has_process ? record->process : NULL;
    if (record->type == RECORD_MESSAGE) {
        record->message = (struct driver_message){text(stream, stream->path, sizeof(stream->path)),
                                                  bits(stream, 60),
                                                  (uint8_t)below(stream, LEVEL_UNKNOWN + 1),
                                                  (enum log_context)below(stream, LOG_CONTEXTS),
                                                  {word(stream), ""}};
        text(stream, record->message.by.comm, sizeof(record->message.by.comm));
    } else if (record->type == RECORD_RESET) {
        record->reset = (struct gpu_reset){below(stream, 2), below(stream, 3)};
    } else if (record->type == RECORD_SVM) {
        record->svm = (struct svm_event){(enum svm_kind)below(stream, SVM_KINDS),
                                         word(stream),
                                         bits(stream, 64),
                                         bits(stream, 64),
                                         gpu_id,
                                         word(stream)};
    } else if (record->type == RECORD_REFUSAL) {
        record->refusal = (struct refusal){(enum refusal_kind)below(stream, REFUSAL_KINDS),
                                           word(stream),
                                           gpu_id,
                                           below(stream, 20),
                                           word(stream),
                                           "",
                                           (enum node_view)below(stream, NODE_VIEWS),
                                           word(stream),
                                           word(stream),
                                           "",
                                           below(stream, 2),
                                           below(stream, 2)};
        text(stream, record->refusal.user, sizeof(record->refusal.user));
        text(stream, record->refusal.group, sizeof(record->refusal.group));
    } else if (record->type == RECORD_HOLDER) {
        record->holder = random_holder(stream);
    } else {
        record->gpu_use = (struct gpu_use){
            gpu_id,           word(stream),     word(stream),     word(stream),    word(stream),
            bits(stream, 52), bits(stream, 52), word(stream),     word(stream),    bits(stream, 52),
            below(stream, 2), bits(stream, 52), bits(stream, 52), bits(stream, 52)};
    }
}

static void fill_of_why(struct stream *stream, struct record *record)
{
    record->process = NULL;
    if (record->type == RECORD_CALL_TIME) {
        record->call_time = (struct call_time){bits(stream, 60), bits(stream, 60), bits(stream, 52),
                                               bits(stream, 52), below(stream, EVERY_BACKING + 1)};
    } else if (record->type == RECORD_CALL_SITE) {
        record->site = (struct call_site){(enum site_kind)below(stream, SITE_KINDS),
                                          below(stream, 2),
                                          {word(stream), ""},
                                          bits(stream, 52),
                                          bits(stream, 60),
                                          "__mutex_lock",
                                          "kfd_ioctl_svm"};
        text(stream, record->site.holder.comm, sizeof(record->site.holder.comm));
    } else {
        record->step = (struct failed_step){QUEUE_BUFFER_CHECK, below(stream, 2), below(stream, 2),
                                            bits(stream, 64), bits(stream, 64)};
    }
}

static void fill_body(struct stream *stream, struct record *record)
{
    const uint32_t words[] = {word(stream), word(stream), word(stream)};
    const uint64_t longs[] = {bits(stream, 64), bits(stream, 64), bits(stream, 64)};
    const bool flag = below(stream, 2);
    switch (record->type) {
    case RECORD_CALL:
    case RECORD_PENDING:
        fill_call(stream, &record->call);
        break;
    case RECORD_TALLY:
        fill_tally(stream, &record->tally);
        break;
    case RECORD_LOSS:
        record->loss = (struct loss){(enum loss_kind)below(stream, LOSS_BLOCKS), words[0]};
        record->process = NULL;
        break;
    case RECORD_OPEN:
        record->open = (struct open_call){(int32_t)words[0], words[1], flag};
        break;
    case RECORD_MMAP:
        record->mmap = (struct mmap_call){(int32_t)words[0], longs[0], longs[1], longs[2]};
        break;
    case RECORD_OTHER_IOCTL:
        record->other_ioctl = (struct other_ioctl){(int32_t)words[0], (int32_t)words[1], words[2], longs[0],
                                                   text(stream, stream->path, sizeof(stream->path))};
        break;
    case RECORD_EVICTION:
        record->eviction = (struct eviction){
            flag,
            words[0],
            words[1],
            {(enum eviction_cause)below(stream, EVICTION_CAUSES), {words[2], ""}, longs[0]}};
        text(stream, record->eviction.origin.by.comm, sizeof(record->eviction.origin.by.comm));
        break;
    case RECORD_USAGE:
        record->usage = (struct usage){words[0], words[1], longs[0], longs[1]};
        break;
    case RECORD_CPU:
        record->cpu_ns = longs[0] >> 4;
        break;
    case RECORD_THREAD:
        record->thread =
            (struct thread_state){.state = "RSDt"[words[0] % 4], .called = flag, .cpu_ns = longs[0] >> 4};
        text(stream, record->thread.name, sizeof(record->thread.name));
        break;
    case RECORD_QUEUE:
        record->queue = (struct queue_sample){words[0],
                                              words[1],
                                              (enum queue_format)below(stream, QUEUE_FORMATS),
                                              (enum queue_state)(words[2] % QUEUE_STATES),
                                              longs[0],
                                              longs[1],
                                              ""};
        text(stream, record->queue.reason, sizeof(record->queue.reason));
        break;
    case RECORD_KERNEL_STACK:
    case RECORD_USER_STACK:
        text(stream, record->reason, sizeof(record->reason));
        break;
    case RECORD_EARLIER:
        record->earlier = (struct earlier_item){(enum earlier_kind)below(stream, EARLIER_KINDS),
                                                words[0],
                                                words[1],
                                                words[2],
                                                (uint32_t)below(stream, 8),
                                                longs[0],
                                                longs[1],
                                                longs[2],
                                                bits(stream, 64),
                                                bits(stream, 64),
                                                bits(stream, 60),
                                                bits(stream, 60)};
        break;
    default:
        if (record->type >= RECORD_CALL_TIME)
            fill_of_why(stream, record);
        else if (record->type >= RECORD_MESSAGE)
            fill_of_driver(stream, record);
        break;
    }
}

static void send_any(struct stream *stream, struct consumer consumer)
{
    struct process **process = &stream->processes[below(stream, PROCESSES)];
    if (!below(stream, 50))
        rename_process(stream, *process);
    struct record record = {.type = RECORD_CALL, .source = &stream->source, .process = *process};
    if (!below(stream, 3))
        record.type = (enum record_type)(RECORD_CALL + below(stream, RECORD_THREAD - RECORD_CALL + 1));
    else if (!below(stream, 20))
        record.type = below(stream, 2) ? RECORD_QUEUE : RECORD_KERNEL_STACK;
    else if (!below(stream, 10))
        record.type = (enum record_type)(RECORD_MESSAGE + below(stream, RECORD_TYPE_LIMIT - RECORD_MESSAGE));
    stream->now_ns += below(stream, 2000000);
    record.tid = below(stream, 4) ? (*process)->pid : word(stream);
    record.duration_ns = bits(stream, below(stream, 50) ? 24 : 39);
    record.time_ns = stream->now_ns - record.duration_ns;
    record.stack = below(stream, 5) ? NULL : stream->stacks[below(stream, STACKS)];
    if ((record_traits[record.type].result_offset || record.type == RECORD_PENDING) && !below(stream, 4))
        record.ns_tid = (uint32_t)bits(stream, 22);
    fill_body(stream, &record);
    consumer.consume(consumer.self, &record);
    if (record.type == RECORD_FORGET) {
        process_release(*process);
        *process = new_process(stream);
    }
}

static void send_mark(struct stream *stream, enum record_type type, struct consumer consumer)
{
    consumer.consume(consumer.self,
                     &(struct record){.type = type, .source = &stream->source, .time_ns = stream->now_ns});
}

void random_stream(uint64_t seed, size_t length, size_t tick_every, struct consumer consumer)
{
    struct gpu gpus[] = {{0x697d, "gfx942", "0000:c2:00.0", false, 0, 0},
                         {UINT32_MAX, "gfx1100", "", false, 0, 0}};
    struct stream stream = {.state = seed, .source = {.attach = "kprobe-sysexit", .gpus = gpus}};
    struct capture_info *source = &stream.source;
    text(&stream, source->host, sizeof(source->host));
    text(&stream, source->kernel, sizeof(source->kernel));
    text(&stream, source->scope, sizeof(source->scope));
    text(&stream, source->filters, sizeof(source->filters));
    for (size_t i = 0; i < COUNT_OF(source->filter.excluded.words); i++)
        source->filter.excluded.words[i] = bits(&stream, 64);
    source->filter.slower_than_ns = bits(&stream, 63);
    source->filter.failed = below(&stream, 2);
    source->filter.by_gpu_or_errno = below(&stream, 2);
    source->features = word(&stream);
    source->start_ns = stream.now_ns = (UINT64_C(1) << 40) + bits(&stream, 59);
    source->start_unix_ns = bits(&stream, 63);
    source->interval_ns = bits(&stream, 40);
    source->gpu_count = below(&stream, 3);
    for (size_t i = 0; i < PROCESSES; i++)
        stream.processes[i] = new_process(&stream);
    for (uint32_t i = 0; i < STACKS; i++)
        stream.stacks[i] = new_stack(&stream, i * i);

    send_mark(&stream, RECORD_START, consumer);
    for (size_t i = 1; i <= length; i++) {
        send_any(&stream, consumer);
        if (i % tick_every == 0)
            send_mark(&stream, RECORD_TICK, consumer);
    }
    send_mark(&stream, RECORD_END, consumer);

    for (size_t i = 0; i < PROCESSES; i++)
        process_release(stream.processes[i]);
    for (size_t i = 0; i < STACKS; i++)
        stack_release(stream.stacks[i]);
}

static void add_bytes(struct buf *out, const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    buf_char(out, '#');
    buf_hex(out, hash);
}

static void add_text(struct buf *out, const char *text)
{
    if (text)
        add_bytes(out, text, strlen(text));
    else
        buf_str(out, " null");
}

static void add_numbers(struct buf *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_char(out, ' ');
        buf_hex(out, numbers[i]);
    }
}

#define ADD(out, ...)                                                                                        \
    add_numbers(out, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void add_source(struct buf *out, const struct capture_info *source)
{
    const char *const texts[] = {source->host, source->kernel, source->attach, source->scope,
                                 source->filters};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(out, texts[i]);
    add_numbers(out, source->filter.excluded.words, COUNT_OF(source->filter.excluded.words));
    ADD(out, source->filter.slower_than_ns, source->filter.failed, source->filter.by_gpu_or_errno,
        source->features, source->start_ns, source->start_unix_ns, source->interval_ns);
    for (size_t i = 0; i < source->gpu_count; i++)
        buf_printf(out, " %" PRIu32 " %s %s", source->gpus[i].id, source->gpus[i].name, source->gpus[i].pci);
}

static void add_of_driver(struct buf *out, const struct record *record)
{
    const struct refusal *refusal = &record->refusal;
    const struct holder *holder = &record->holder;
    const struct gpu_use *use = &record->gpu_use;
    if (record->type == RECORD_MESSAGE) {
        ADD(out, record->message.call_ns, record->message.level, record->message.context,
            record->message.by.pid);
        add_text(out, record->message.text);
        add_text(out, record->message.by.comm);
    } else if (record->type == RECORD_RESET) {
        ADD(out, record->reset.is_done, record->reset.device);
    } else if (record->type == RECORD_SVM) {
        ADD(out, record->svm.kind, record->svm.trigger, record->svm.address, record->svm.bytes,
            record->svm.from, record->svm.to);
    } else if (record->type == RECORD_REFUSAL) {
        ADD(out, refusal->kind, refusal->node, refusal->gpu_id, refusal->error, refusal->uid, refusal->view,
            refusal->mode, refusal->group_id, refusal->is_owner, refusal->lacks_group);
        add_text(out, refusal->user);
        add_text(out, refusal->group);
    } else if (record->type == RECORD_HOLDER) {
        ADD(out, holder->pid, holder->uid, holder->flags, holder->compute_queues, holder->sdma_queues,
            holder->vram_bytes, holder->kfd_bytes, holder->kept_bytes, holder->gtt_bytes);
        const char *const names[] = {holder->comm, holder->program, holder->user, holder->job,
                                     holder->container};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            add_text(out, names[i]);
    } else {
        ADD(out, use->gpu_id, use->compute_slots, use->compute_queues, use->sdma_queues, use->holder_count,
            use->vram_held, use->gtt_held, use->kfd_processes, use->unread_processes, use->vram_total,
            use->has_use, use->vram_used, use->gtt_total, use->gtt_used);
    }
}

static void add_of_why(struct buf *out, const struct record *record)
{
    const struct call_time *time = &record->call_time;
    const struct call_site *site = &record->site;
    const struct failed_step *step = &record->step;
    if (record->type == RECORD_CALL_TIME) {
        ADD(out, time->runnable_ns, time->blocked_ns, time->minor_faults, time->major_faults, time->backing);
    } else if (record->type == RECORD_CALL_SITE) {
        ADD(out, site->kind, site->holder_is_own, site->holder.pid, site->count, site->total_ns);
        add_text(out, site->holder.comm);
        add_text(out, site->function);
        add_text(out, site->driver_function);
    } else {
        ADD(out, step->is_null, step->has_buffer, step->address, step->size);
        add_text(out, step->function);
    }
}

static void add_body(struct buf *out, const struct record *record)
{
    const struct snapshot *snapshot = &record->call.snapshot;
    const struct tally *tally = &record->tally;
    switch (record->type) {
    case RECORD_CALL:
    case RECORD_PENDING:
        ADD(out, snapshot->arg, snapshot->cmd, (uint32_t)snapshot->ret, snapshot->flags, record->call.context,
            record->call.began_earlier);
        add_bytes(out, snapshot->in, snapshot->in_size);
        add_bytes(out, snapshot->out, snapshot->out_size);
        add_bytes(out, snapshot->chunks, snapshot->chunks_size);
        break;
    case RECORD_TALLY:
        add_numbers(out, tally->counts, BUCKET_STEPS);
        ADD(out, tally->total_ns, tally->min_ns, tally->max_ns, tally->octave, tally->nr, tally->error,
            tally->gpu_id, tally->ring_full);
        break;
    case RECORD_LOSS:
        ADD(out, record->loss.kind, record->loss.count);
        break;
    case RECORD_OPEN:
        ADD(out, (uint32_t)record->open.ret, record->open.flags, record->open.reached_driver);
        break;
    case RECORD_MMAP:
        ADD(out, (uint32_t)record->mmap.ret, record->mmap.address, record->mmap.size, record->mmap.offset);
        break;
    case RECORD_OTHER_IOCTL:
        ADD(out, (uint32_t)record->other_ioctl.ret, (uint32_t)record->other_ioctl.fd, record->other_ioctl.cmd,
            record->other_ioctl.arg);
        add_text(out, record->other_ioctl.path);
        break;
    case RECORD_EVICTION:
        ADD(out, record->eviction.restore, record->eviction.trigger, record->eviction.device,
            record->eviction.origin.cause, record->eviction.origin.by.pid, record->eviction.origin.address);
        add_text(out, record->eviction.origin.by.comm);
        break;
    case RECORD_USAGE:
        ADD(out, record->usage.gpu_id, record->usage.queues, record->usage.vram_bytes,
            record->usage.evicted_ms);
        break;
    case RECORD_CPU:
        ADD(out, record->cpu_ns);
        break;
    case RECORD_THREAD:
        ADD(out, (uint8_t)record->thread.state, record->thread.called, record->thread.cpu_ns);
        add_text(out, record->thread.name);
        break;
    case RECORD_QUEUE:
        ADD(out, record->queue.id, record->queue.gpu_id, record->queue.format, record->queue.state,
            record->queue.read_index, record->queue.write_index);
        add_text(out, record->queue.reason);
        break;
    case RECORD_KERNEL_STACK:
    case RECORD_USER_STACK:
        add_text(out, record->reason);
        break;
    case RECORD_EARLIER:
        ADD(out, record->earlier.kind, record->earlier.flags, record->earlier.context, record->earlier.gpu_id,
            record->earlier.memory_kind, record->earlier.id, record->earlier.address,
            record->earlier.host_address, record->earlier.size, record->earlier.bytes,
            record->earlier.created_ns, record->earlier.freed_ns);
        break;
    default:
        if (record->type >= RECORD_CALL_TIME)
            add_of_why(out, record);
        else if (record->type >= RECORD_MESSAGE)
            add_of_driver(out, record);
        else
            add_source(out, record->source);
        break;
    }
}

void random_stream_describe(struct buf *out, const struct record *record)
{
    ADD(out, record->type, record->tid, record->ns_tid, record->time_ns, record->duration_ns);
    const struct process *process = record->process;
    if (process) {
        ADD(out, process->start_ns, process->pid, process->ns_pid, process->host_pid, process->parent_pid,
            process->flags, process->revision, process->source == record->source);
        add_text(out, process->comm);
        for (size_t i = 0; i < LABEL_COUNT; i++)
            add_text(out, process->labels[i]);
    }
    if (record->stack) {
        ADD(out, record->stack->truncated);
        add_text(out, record->stack->python_note);
        for (size_t i = 0; i < record->stack->count; i++) {
            add_text(out, record->stack->frames[i].function);
            add_text(out, record->stack->frames[i].module);
            add_text(out, record->stack->frames[i].file);
            ADD(out, record->stack->frames[i].offset, record->stack->frames[i].line,
                record->stack->frames[i].language);
        }
    }
    add_body(out, record);
}
