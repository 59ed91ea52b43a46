#include "capture/ring.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "abi/abi.h"
#include "abi/layout.gen.h"
#include "base/mem.h"
#include "capture/reasons/eviction_causes.h"
#include "capture/reasons/log_lines.h"
#include "capture/reasons/recent_keys.h"
#include "capture/reasons/refusals.h"
#include "capture/why/open_calls.h"
#include "sys/procfs.h"
#include "sys/signals.h"
#include "unwind/unwind.h"

/* A stack arrives before its call. Only messages from other CPUs can come between the two. */
struct early_stack {
    struct stack *stack;
    struct wire_python *python; /* until the stack has come */
    uint64_t time_ns;
    uint32_t tid;
};

enum {
    EARLY_STACKS = 1024,
};

struct ring {
    struct ring_buffer *buffer;
    int wake;
    const struct loader *loader;
    struct misses *misses;
    const struct request *request;
    struct process_table *table;
    struct pid_lookup lookup;
    size_t budget;
    bool is_last_drain;
    uint64_t ring_full;    /* the total already sent in LOSS records */
    struct losses skipped; /* not yet sent in LOSS records */
    uint64_t page_size;
    bool in_namespace;
    struct recent_keys svm_pids;
    struct recent_keys refusals;
    struct holder_watch *holders;   /* or null */
    struct open_calls *open_calls;  /* null until the first message of --why */
    struct eviction_causes *causes; /* null until the first */
    uint64_t driver;                /* that `causes` is of */
    struct buf text;
    struct early_stack early[EARLY_STACKS];
    size_t next_early;
    uint8_t in[PLAN_MAX_ARGS];
    uint8_t out[PLAN_MAX_ARGS];
};

static void report_ring_full(struct ring *ring, uint64_t ring_full, uint64_t time_ns)
{
    capture_emit(&ring->table->emitter,
                 &(struct record){.type = RECORD_LOSS,
                                  .time_ns = time_ns,
                                  .loss = {LOSS_DETAILS, ring_full - ring->ring_full}});
    ring->ring_full = ring_full;
}

static void begin(struct record *record, enum record_type type, const struct wire_header *header,
                  struct process *process)
{
    record->type = type;
    record->tid = header->tid;
    record->ns_tid = header->who.ns_tid;
    record->process = process;
    record->stack = NULL;
    record->notes = NULL;
    record->time_ns = header->time_ns;
    record->duration_ns = header->duration_ns;
}

static struct early_stack *find_early(struct ring *ring, const struct wire_header *header)
{
    for (size_t back = 1; back <= MIN(ring->next_early, EARLY_STACKS); back++) {
        struct early_stack *early = &ring->early[(ring->next_early - back) % EARLY_STACKS];
        if (early->tid == header->tid)
            return early->time_ns == header->time_ns ? early : NULL;
    }
    return NULL;
}

static void clear_early(struct early_stack *early)
{
    stack_release(early->stack);
    free(early->python);
}

static struct early_stack *add_early(struct ring *ring, const struct wire_header *header)
{
    struct early_stack *early = &ring->early[ring->next_early++ % EARLY_STACKS];
    clear_early(early);
    *early = (struct early_stack){.time_ns = header->time_ns, .tid = header->tid};
    return early;
}

static void on_python(struct ring *ring, const struct wire_python *python)
{
    add_early(ring, &python->header)->python = mem_copy(python, sizeof(*python) + python->size);
}

static void on_stack(struct ring *ring, const struct wire_stack *copy, const struct process_entry *entry)
{
    struct early_stack *early = find_early(ring, &copy->header);
    if (!early || early->stack)
        early = add_early(ring, &copy->header);
    early->stack = unwinder_unwind(ring->table->unwinder, entry->process, copy, early->python);
    free(early->python);
    early->python = NULL;
}

static struct stack *stack_of(struct ring *ring, const struct wire_header *header)
{
    const struct early_stack *early = find_early(ring, header);
    return early ? early->stack : NULL;
}

/* Secrets are zeroed before any record is made. That needs a copy, because the ring is read-only. */
static const uint8_t *redacted(uint8_t copy[PLAN_MAX_ARGS], uint32_t cmd, const uint8_t *bytes, uint32_t size)
{
    if (!abi_has_secret(cmd))
        return bytes;
    memcpy(copy, bytes, size);
    abi_redact(cmd, copy, size);
    return copy;
}

static void on_call(struct ring *ring, const struct wire_call *call, struct process_entry *entry)
{
    const uint8_t *in = (const uint8_t *)(call + 1);
    const uint8_t *out = in + ALIGN8(call->in_size);
    const uint8_t *chunks = out + ALIGN8(call->out_size);
    const uint64_t end_ns = call->header.time_ns + call->header.duration_ns;
    if (call->ring_full > ring->ring_full)
        report_ring_full(ring, call->ring_full, end_ns);
    if ((call->flags & WIRE_DOUBTFUL) &&
        misses_drop_doubtful(ring->misses, ring->loader, call->header.time_ns, end_ns, 1))
        return;
    struct record record;
    begin(&record, RECORD_CALL, &call->header, entry->process);
    record.stack = stack_of(ring, &call->header);
    record.call.context = call->context;
    record.call.began_earlier = false;
    record.call.snapshot = (struct snapshot){
        .arg = call->arg,
        .cmd = call->cmd,
        .ret = call->ret,
        .flags = call->flags & (WIRE_IN_UNREADABLE | WIRE_OUT_UNREADABLE),
        .in_size = call->in_size,
        .out_size = call->out_size,
        .chunks_size = call->chunks_size,
        .in = redacted(ring->in, call->cmd, in, call->in_size),
        .out = redacted(ring->out, call->cmd, out, call->out_size),
        .chunks = chunks,
    };
    entry->called = true;
    if (CMD_NR(call->cmd) == ABI_NR_GET_VERSION && ring->table->reads_facts && !ring->table->seen_abi[0])
        abi_driver_version(&record.call.snapshot, ring->table->seen_abi);
    /* With --slower-than, a later queue may get the same id unseen. */
    if (CMD_NR(call->cmd) == ABI_NR_CREATE_QUEUE && ring->request->hangs &&
        !ring->request->calls.slower_than_ns)
        queue_set_add_creation(&entry->queues, &record.call.snapshot);
    if (call->ret < 0 && ring->holders && abi_ran_out_on_gpu(&record.call.snapshot))
        holder_watch_failure(ring->holders);
    capture_emit(&ring->table->emitter, &record);
}

_Static_assert((int)WIRE_IN_UNREADABLE == SNAPSHOT_IN_UNREADABLE &&
                   (int)WIRE_OUT_UNREADABLE == SNAPSHOT_OUT_UNREADABLE,
               "a call's flags pass into its snapshot as they are");

static const char *path_of(struct ring *ring, const struct wire_other_ioctl *other_ioctl)
{
    struct buf *path = &ring->text;
    path->size = 0;
    if (!other_ioctl->whole && other_ioctl->depth == WIRE_PATH_DEPTH)
        buf_str(path, "...");
    for (size_t i = MIN(other_ioctl->depth, WIRE_PATH_DEPTH); i--;) {
        const size_t size = strnlen(other_ioctl->names[i], WIRE_PATH_NAME);
        /* Sockets and anonymous files have a name, but no place in the tree. */
        if (size && (other_ioctl->whole || other_ioctl->depth > 1))
            buf_char(path, '/');
        buf_add(path, other_ioctl->names[i], size);
        if (size == WIRE_PATH_NAME - 1)
            buf_str(path, "...");
    }
    if (other_ioctl->whole && !path->size)
        buf_char(path, '/');
    return buf_text(path);
}

static void on_event(struct ring *ring, const struct wire_event *event, const struct process_entry *entry)
{
    const __u64 *values = event->values;
    const int32_t ret = (int32_t)event->ret;
    struct record record = {0};
    if (event->header.type == WIRE_MMAP) {
        begin(&record, RECORD_MMAP, &event->header, entry->process);
        record.mmap = (struct mmap_call){ret, values[0], values[1], values[2] * ring->page_size};
    } else if (event->header.type == WIRE_OTHER_IOCTL) {
        begin(&record, RECORD_OTHER_IOCTL, &event->header, entry->process);
        record.other_ioctl = (struct other_ioctl){ret, (int32_t)values[0], (uint32_t)values[1], values[2],
                                                  path_of(ring, (const struct wire_other_ioctl *)event)};
    } else {
        begin(&record, RECORD_OPEN, &event->header, entry->process);
        record.open = (struct open_call){ret, open_flags((uint32_t)values[0], (uint32_t)values[1]),
                                         event->header.type == WIRE_OPEN};
    }
    capture_emit(&ring->table->emitter, &record);
}

/* Returns the process that an eviction or an SVM event is about, or null if it is not traced. */
static struct process_entry *subject_of(struct ring *ring, const struct wire_header *header)
{
    const struct wire_identity *who = &header->who;
    if (who->start_ns)
        return process_table_get_or_add(ring->table, who);
    struct process_entry *entry = NULL;
    if (!ring->in_namespace) {
        if (header->type != WIRE_SVM || recent_keys_add(&ring->svm_pids, who->host_pid, header->time_ns))
            entry = ring->lookup.get_if_traced(ring->lookup.self, who->host_pid);
        /* The process may have exited since, and another may have its PID now. */
        if (!entry || entry->process->start_ns > header->time_ns)
            entry = process_table_find_at(ring->table, who->host_pid, header->time_ns);
    }
    const struct request *request = ring->request;
    const bool traces_all = process_filter_accepts_all(&request->processes);
    return !entry && traces_all ? &ring->table->other : entry;
}

static const char *function_at(const void *loader, uint64_t address)
{
    return loader_function_at(loader, address);
}

/* A driver that is loaded again has other functions at the same addresses. */
static void forget_old_functions(struct ring *ring)
{
    if (ring->driver == ring->loader->driver)
        return;
    eviction_causes_free(ring->causes);
    open_calls_free(ring->open_calls);
    ring->causes = NULL;
    ring->open_calls = NULL;
    ring->driver = ring->loader->driver;
}

static void on_cause(struct ring *ring, const struct wire_cause *cause)
{
    forget_old_functions(ring);
    if (!ring->causes)
        ring->causes = eviction_causes_new((struct function_lookup){function_at, ring->loader});
    eviction_causes_add(ring->causes, cause);
}

static void on_why(struct ring *ring, const void *message)
{
    forget_old_functions(ring);
    if (!ring->open_calls)
        ring->open_calls = open_calls_new((struct function_lookup){function_at, ring->loader});
    if (((const struct wire_header *)message)->type == WIRE_SITE)
        open_calls_add_site(ring->open_calls, message);
    else
        open_calls_finish(ring->open_calls, message, ring->table->emitter.source,
                          ring->table->emitter.consumer);
}

static void on_eviction(struct ring *ring, const struct wire_event *event)
{
    const bool is_restore = event->header.type == WIRE_RESTORE;
    struct record record = {
        .eviction = {is_restore, (uint32_t)event->values[1], (uint32_t)event->values[0], {0}}};
    if (ring->causes && !is_restore)
        record.eviction.origin = eviction_causes_take(ring->causes, event);
    const struct process_entry *evicted = subject_of(ring, &event->header);
    if (!evicted)
        return;
    begin(&record, RECORD_EVICTION, &event->header, evicted->process);
    capture_emit(&ring->table->emitter, &record);
}

static void on_svm(struct ring *ring, const struct wire_svm *svm)
{
    const struct process_entry *entry = subject_of(ring, &svm->header);
    if (!entry)
        return;
    struct record record = {.svm = {svm->kind, svm->trigger, svm->first_page * ring->page_size,
                                    svm->pages * ring->page_size, svm->from, svm->to}};
    begin(&record, RECORD_SVM, &svm->header, entry->process);
    capture_emit(&ring->table->emitter, &record);
}

static void on_reset(const struct ring *ring, const struct wire_event *event)
{
    struct record record = {.reset = {event->values[1] != 0, (uint32_t)event->values[0]}};
    begin(&record, RECORD_RESET, &event->header, NULL);
    capture_emit(&ring->table->emitter, &record);
}

static void on_log(struct ring *ring, const struct wire_log *line)
{
    struct record record = {0};
    if (!log_line_parse(line, &record.message, &ring->text))
        return;
    if (ring->holders && strstr(record.message.text, OVERSUBSCRIPTION_WORDS))
        holder_watch_failure(ring->holders);
    begin(&record, RECORD_MESSAGE, &line->header, NULL);
    capture_emit(&ring->table->emitter, &record);
}

static void on_refusal(struct ring *ring, const struct wire_refusal *refusal,
                       const struct process_entry *entry)
{
    struct record record = {0};
    /* Only a process's first refusal of each kind is reported. */
    const uint64_t key = (uint64_t)refusal->header.who.host_pid << 40 | (uint64_t)refusal->node << 16 |
                         refusal->error << 4 | refusal->kind;
    if (!recent_keys_add(&ring->refusals, key, refusal->header.time_ns) ||
        !refusal_describe(&record.refusal, refusal, ring->table->emitter.source, &ring->table->accounts))
        return;
    begin(&record, RECORD_REFUSAL, &refusal->header, entry->process);
    capture_emit(&ring->table->emitter, &record);
}

static void on_use_of_driver(struct ring *ring, const void *message)
{
    const struct wire_header *header = message;
    struct process_entry *entry = process_table_get_or_add(ring->table, &header->who);
    if (entry->has_execed && (header->type == WIRE_CALL || header->type == WIRE_OPEN))
        process_table_describe_after_exec(ring->table, entry);
    if (header->type == WIRE_CALL)
        on_call(ring, message, entry);
    else if (header->type == WIRE_STACK)
        on_stack(ring, message, entry);
    else if (header->type == WIRE_PYTHON)
        on_python(ring, message);
    else if (header->type == WIRE_REFUSAL)
        on_refusal(ring, message, entry);
    else if (header->type != WIRE_NEW_PROCESS)
        on_event(ring, message, entry);
}

static RARE void decode_other(struct ring *ring, const void *message)
{
    const struct wire_header *header = message;
    if (header->type == WIRE_EVICT || header->type == WIRE_RESTORE)
        on_eviction(ring, message);
    else if (header->type == WIRE_CAUSE)
        on_cause(ring, message);
    else if (header->type == WIRE_SVM)
        on_svm(ring, message);
    else if (header->type == WIRE_RESET)
        on_reset(ring, message);
    else if (header->type == WIRE_LOG)
        on_log(ring, message);
    else if (header->type == WIRE_SITE || header->type == WIRE_INSIDE)
        on_why(ring, message);
    else if (header->type == WIRE_EXIT)
        process_table_exit(ring->table, message);
    else
        process_table_exec(ring->table, header);
}

void ring_decode(struct ring *ring, const void *message)
{
    if (((const struct wire_header *)message)->type <= WIRE_LAST_USE_OF_DRIVER)
        on_use_of_driver(ring, message);
    else
        decode_other(ring, message);
}

void ring_report_skipped(struct ring *ring, uint64_t time_ns)
{
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        const struct loss loss = {kind, ring->skipped.counts[kind]};
        if (loss.count)
            capture_emit(&ring->table->emitter,
                         &(struct record){.type = RECORD_LOSS, .time_ns = time_ns, .loss = loss});
    }
    ring->skipped = (struct losses){0};
}

void ring_skip(struct ring *ring, const void *message)
{
    const struct wire_header *header = message;
    uint64_t *skipped = ring->skipped.counts;
    if (header->type == WIRE_EXEC || header->type == WIRE_EXIT) {
        /* The loss comes first, so that memory whose FREE was skipped is not taken for a leak. */
        ring_report_skipped(ring, header->time_ns);
        ring_decode(ring, message);
    } else if (header->type == WIRE_CALL) {
        skipped[LOSS_CALLS]++;
    } else if (header->type == WIRE_STACK) {
        skipped[LOSS_STACKS]++;
    } else if (header->type == WIRE_EVICT || header->type == WIRE_RESTORE) {
        skipped[LOSS_EVENTS] += subject_of(ring, header) != NULL;
    } else if (header->type == WIRE_SVM) {
        skipped[LOSS_SVM_EVENTS] += subject_of(ring, header) != NULL;
    } else if (header->type == WIRE_LOG) {
        skipped[LOSS_MESSAGES]++;
    } else if (header->type == WIRE_SITE || header->type == WIRE_INSIDE) {
        skipped[LOSS_WHY_RECORDS]++;
    } else if (header->type != WIRE_NEW_PROCESS && header->type != WIRE_CAUSE &&
               header->type != WIRE_PYTHON) {
        skipped[LOSS_EVENTS]++;
    }
}

static int on_sample(void *self, void *data, size_t size)
{
    struct ring *ring = self;
    const int requests = signals_seen().count;
    if (requests > 1)
        ring_skip(ring, data);
    else
        ring_decode(ring, data);
    /* libbpf reads for as long as data arrives, unless it gets an error. This message still counts as
     * consumed. */
    if (size >= ring->budget || (requests && !ring->is_last_drain))
        return -EAGAIN;
    ring->budget -= size;
    return 0;
}

struct ring *ring_new(const struct request *request, struct process_table *table, struct pid_lookup lookup)
{
    struct ring *ring = mem_alloc(1, sizeof(*ring));
    ring->wake = -1;
    ring->request = request;
    ring->table = table;
    ring->lookup = lookup;
    ring->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    ring->in_namespace = procfs_namespace("pid") != 0;
    return ring;
}

int ring_attach(struct ring *ring, const struct loader *loader, struct misses *misses)
{
    ring->loader = loader;
    ring->misses = misses;
    /* libbpf's own descriptor is level-triggered, and would wake user space for every message. */
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    ring->wake = epoll_create1(EPOLL_CLOEXEC);
    if (ring->wake < 0 || epoll_ctl(ring->wake, EPOLL_CTL_ADD, loader->ring, &edge))
        return -errno;
    ring->buffer = ring_buffer__new(loader->ring, on_sample, ring, NULL);
    return ring->buffer ? 0 : -errno;
}

void ring_set_holder_watch(struct ring *ring, struct holder_watch *holders)
{
    ring->holders = holders;
}

void ring_free(struct ring *ring)
{
    if (!ring)
        return;
    for (size_t i = 0; i < EARLY_STACKS; i++)
        clear_early(&ring->early[i]);
    ring_buffer__free(ring->buffer);
    if (ring->wake >= 0)
        close(ring->wake);
    buf_free(&ring->text);
    open_calls_free(ring->open_calls);
    eviction_causes_free(ring->causes);
    free(ring);
}

int ring_fd(const struct ring *ring)
{
    return ring->wake;
}

bool ring_has_data(const struct ring *ring)
{
    return poll(&(struct pollfd){.fd = ring->loader->ring, .events = POLLIN}, 1, 0) != 0;
}

bool ring_drain(struct ring *ring, size_t budget)
{
    struct epoll_event edge;
    epoll_wait(ring->wake, &edge, 1, 0);
    if (ring->table->unwinder)
        unwinder_poll(ring->table->unwinder);
    /* It is read first, so that the loss is reported after the calls that were in the ring before it. */
    const uint64_t ring_full = ring->loader->state->ring_full;
    ring->budget = budget;
    ring->is_last_drain = budget == SIZE_MAX;
    const bool is_empty = ring_buffer__consume(ring->buffer) >= 0;
    const uint64_t now_ns = procfs_boot_ns();
    ring_report_skipped(ring, now_ns);
    if (!is_empty)
        return false;
    ring->loader->state->wake_sent = 0;
    if (ring_full > ring->ring_full)
        report_ring_full(ring, ring_full, now_ns);
    return true;
}
