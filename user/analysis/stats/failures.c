#include "analysis/stats/failures.h"

#include <errno.h>
#include <stdlib.h>

#include "outcome.h"

#include "abi/abi.h"
#include "analysis/messages/failed_checks.h"
#include "analysis/stats/expected.h"
#include "base/mem.h"
#include "base/units.h"

/* A retry normally follows immediately. This gap allows for a thread that was preempted. */
#define MAX_RETRY_GAP_NS (250 * MILLISECOND)

struct retry {
    uint32_t tid;
    uint32_t cmd;
    uint64_t arg;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t tries;
};

void failures_clear(struct failures *failures)
{
    for (size_t i = 0; i < failures->count; i++) {
        const struct failure *failure = &failures->items[i];
        for (size_t j = 0; j < failure->cause_count; j++)
            record_free(failure->causes[j].example);
        free(failure->causes);
    }
    free(failures->items);
    free(failures->retries);
    *failures = (struct failures){0};
}

const struct failure *failures_find(const struct failures *failures, uint32_t nr, uint32_t error)
{
    for (size_t i = 0; i < failures->count; i++) {
        if (failures->items[i].nr == nr && failures->items[i].error == error)
            return &failures->items[i];
    }
    return NULL;
}

static struct failure *get_or_add_failure(struct failures *failures, uint32_t nr, uint32_t error)
{
    const struct failure *known = failures_find(failures, nr, error);
    if (known)
        return &failures->items[known - failures->items];
    struct failure *failure = MEM_PUSH(failures->items, failures->count);
    failure->nr = nr;
    failure->error = error;
    return failure;
}

static bool has_gpu(const void *source, uint32_t gpu_id)
{
    const struct gpu *gpu = capture_info_gpu(source, gpu_id);
    return gpu && !gpu->is_gone;
}

/* `call` is null for tallied calls, which are always ioctls. */
static struct abi_meaning meaning_of(const struct failure *failure, const struct record *call)
{
    struct abi_failure observed = {.operation = failure->nr, .error = failure->error};
    if (call && call->type == RECORD_OPEN) {
        observed.operation = call->open.reached_driver ? ABI_OPEN_IN_DRIVER : ABI_OPEN_BEFORE_DRIVER;
        observed.caller_bits = open_caller_bits(&call->open);
    } else if (call && call->type == RECORD_MMAP) {
        observed.operation = ABI_MMAP;
        observed.mmap_offset = call->mmap.offset;
        observed.mmap_size = call->mmap.size;
    } else if (call) {
        observed.snapshot = &call->call.snapshot;
        observed.has_gpu = call->source->gpu_count ? has_gpu : NULL;
        observed.topology = call->source;
    }
    return abi_meaning_of(&observed);
}

static struct failure_cause *get_or_add_cause(struct failure *failure, const struct failure_cause *like)
{
    struct failure_cause *similar = NULL;
    for (size_t i = 0; i < failure->cause_count; i++) {
        struct failure_cause *cause = &failure->causes[i];
        if (!abi_same_meaning(cause->meaning, like->meaning) || cause->is_probe != like->is_probe)
            continue;
        if (cause->shape == like->shape)
            return cause;
        similar = cause;
    }
    if (similar && failure->cause_count >= FAILURES_MAX_MESSAGES)
        return similar;
    struct failure_cause *cause = MEM_PUSH(failure->causes, failure->cause_count);
    cause->shape = like->shape;
    cause->meaning = like->meaning;
    cause->is_probe = like->is_probe;
    return cause;
}

/* The example of `calls` is ignored, and `example` is copied if the cause has none yet. */
static void add_calls(struct failure *failure, struct failure_cause calls, const struct record *example)
{
    struct failure_cause *cause = get_or_add_cause(failure, &calls);
    failure->count += calls.count;
    cause->count += calls.count;
    cause->last_ns = MAX(cause->last_ns, calls.last_ns);
    if (!cause->example && example)
        cause->example = record_copy(example);
    if (!failure->example)
        failure->example = cause->example;
}

/* Returns the thread's entry, or the least recently used entry if the thread has none. */
static struct retry *retry_of(struct retry *retries, uint32_t tid)
{
    struct retry *oldest = retries;
    for (struct retry *retry = retries; retry < retries + FAILURES_MAX_RETRYING_THREADS; retry++) {
        if (retry->tid == tid)
            return retry;
        oldest = retry->last_ns < oldest->last_ns ? retry : oldest;
    }
    return oldest;
}

static void note_longest(struct failure *failure, uint64_t tries, uint64_t ns)
{
    if (tries > failure->longest_tries) {
        failure->longest_tries = tries;
        failure->longest_ns = ns;
    }
}

static void add_try(struct failures *failures, struct failure *failure, const struct record *call)
{
    const struct snapshot *snapshot = &call->call.snapshot;
    if (!failures->retries)
        failures->retries = mem_alloc(FAILURES_MAX_RETRYING_THREADS, sizeof(*failures->retries));
    struct retry *retry = retry_of(failures->retries, call->tid);
    if (!retry->tries || retry->tid != call->tid || retry->cmd != snapshot->cmd ||
        retry->arg != snapshot->arg || call->time_ns - retry->last_ns > MAX_RETRY_GAP_NS) {
        *retry = (struct retry){call->tid, snapshot->cmd, snapshot->arg, call->time_ns, 0, 0};
        failure->retried_calls++;
    }
    retry->last_ns = call->time_ns + call->duration_ns;
    note_longest(failure, ++retry->tries, retry->last_ns - retry->first_ns);
}

/* ROCm stops asking for events after its first ENOSPC. */
static void check_excess(struct failure *failure)
{
    failure->is_excessive |=
        failure->longest_tries >= EXPECTED_MAX_TRIES || (failure->error == ENOSPC && failure->count > 1);
}

static uint32_t shape_of(const struct record *call)
{
    return (call_notes_messages(call->notes) ? message_shape(call->notes->messages[0].text) : 0) ^
           failed_check_shape(call);
}

void failures_add(struct failures *failures, uint32_t nr, uint32_t error, const struct record *call,
                  struct ledger_bytes memory)
{
    struct failure *failure = get_or_add_failure(failures, nr, error);
    add_calls(failure,
              (struct failure_cause){.meaning = meaning_of(failure, call),
                                     .shape = shape_of(call),
                                     .is_probe = nr < FAILED_OPEN && expected_call(nr, error, memory),
                                     .count = 1,
                                     .last_ns = record_end_ns(call)},
              call);
    if (error == EAGAIN && call->type == RECORD_CALL)
        add_try(failures, failure, call);
    check_excess(failure);
}

void failures_add_tallied(struct failures *failures, uint32_t nr, uint32_t error, uint64_t count)
{
    struct failure *failure = get_or_add_failure(failures, nr, error);
    add_calls(failure,
              (struct failure_cause){.meaning = meaning_of(failure, NULL),
                                     .is_probe = expected_errno(nr, error),
                                     .count = count},
              NULL);
    check_excess(failure);
}

void failures_end_retries(struct failures *failures, const struct record *call)
{
    struct retry *retry = failures->retries ? retry_of(failures->retries, call->tid) : NULL;
    if (retry && retry->tid == call->tid)
        *retry = (struct retry){0};
}

const struct failure_cause *failure_first_cause(const struct failure *failure)
{
    const struct failure_cause *cause = failure->causes;
    while (cause->example != failure->example)
        cause++;
    return cause;
}

void failures_merge(struct failures *failures, const struct failures *more)
{
    for (size_t i = 0; i < more->count; i++) {
        const struct failure *from = &more->items[i];
        struct failure *to = get_or_add_failure(failures, from->nr, from->error);
        /* Add its example first, so that it becomes the example of `to` if that has none yet. */
        struct failure_cause first = *failure_first_cause(from);
        first.count = 0;
        add_calls(to, first, from->example);
        for (size_t j = 0; j < from->cause_count; j++)
            add_calls(to, from->causes[j], from->causes[j].example);
        to->is_excessive |= from->is_excessive;
        to->retried_calls += from->retried_calls;
        note_longest(to, from->longest_tries, from->longest_ns);
    }
}

static int compare_failures(const void *left, const void *right)
{
    const struct failure *a = left;
    const struct failure *b = right;
    if (a->count != b->count)
        return ORDER(b->count, a->count);
    return a->nr != b->nr ? ORDER(a->nr, b->nr) : ORDER(a->error, b->error);
}

static uint64_t first_seen_ns(const struct failure_cause *cause)
{
    return cause->example ? capture_unix_ns(cause->example->source, cause->example->time_ns) : UINT64_MAX;
}

static int compare_causes(const void *left, const void *right)
{
    const struct failure_cause *a = left;
    const struct failure_cause *b = right;
    if (a->count != b->count)
        return ORDER(b->count, a->count);
    const int by_time = ORDER(first_seen_ns(a), first_seen_ns(b));
    return by_time ? by_time : ORDER(a->meaning.causes, b->meaning.causes);
}

void failures_sort(struct failures *failures)
{
    for (size_t i = 0; i < failures->count; i++) {
        struct failure *failure = &failures->items[i];
        mem_sort(failure->causes, failure->cause_count, sizeof(*failure->causes), compare_causes);
    }
    mem_sort(failures->items, failures->count, sizeof(*failures->items), compare_failures);
}

const char *failure_name(const struct failure *failure, bool full)
{
    if (failure->nr >= FAILED_OPEN)
        return failure->nr == FAILED_OPEN ? "open" : "mmap";
    return full ? abi_name(failure->nr) : abi_short_name(failure->nr);
}

const struct known_message *failure_cause_reason(const struct failure_cause *cause)
{
    return cause->example ? known_reason_of(cause->example->notes) : NULL;
}

void failure_cause_text(struct buf *out, const struct failure_cause *cause)
{
    const struct known_message *reason = failure_cause_reason(cause);
    if (reason)
        buf_str(out, reason->meaning);
    else if (!failed_check_text(out, cause->example))
        abi_meaning_text(out, cause->meaning);
}

uint64_t failure_expected_calls(const struct failure *failure)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < failure->cause_count; i++)
        calls += failure_cause_is_expected(failure, &failure->causes[i]) ? failure->causes[i].count : 0;
    return calls;
}

bool call_has_failed(const struct record *call)
{
    const uint32_t flags = call->type == RECORD_CALL ? abi_plan(CMD_NR(call->call.snapshot.cmd))->flags : 0;
    return record_result(call) < 0 && outcome_failed(outcome_errno(record_result(call)), flags);
}
