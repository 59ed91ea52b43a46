#include "capture/why/open_calls.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/mem.h"
#include "capture/why/checked_functions.h"

enum {
    MAX_OPEN_SITES = 256,
};

/* A call that is quick, or that the filters hide, is not finished. The slot's next call then replaces it. */
struct unfinished_call {
    uint32_t slot;
    uint64_t start_ns;
    struct call_site *sites;
    size_t site_count;
    uint64_t samples;
    /* The latest wait: its number, the index of its site, and how long the call had been blocked before it.
     */
    uint32_t wait;
    size_t wait_site;
    uint64_t blocked_ns;
    UT_hash_handle hh;
};

struct open_calls {
    struct kernel_sites *names;
    struct unfinished_call *by_slot;
};

struct open_calls *open_calls_new(struct function_lookup lookup)
{
    struct open_calls *calls = mem_alloc(1, sizeof(*calls));
    calls->names = kernel_sites_new(lookup);
    return calls;
}

void open_calls_free(struct open_calls *calls)
{
    if (!calls)
        return;
    HASH_DRAIN(calls->by_slot, call) {
        free(call->sites);
        free(call);
    }
    kernel_sites_free(calls->names);
    free(calls);
}

static struct unfinished_call *call_of(struct open_calls *calls, uint32_t slot, uint64_t start_ns)
{
    struct unfinished_call *call;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot see a number's bytes */
    HASH_FIND(hh, calls->by_slot, &slot, sizeof(slot), call);
    if (!call) {
        call = mem_alloc(1, sizeof(*call));
        call->slot = slot;
        HASH_ADD(hh, calls->by_slot, slot, sizeof(slot), call);
    }
    if (call->start_ns != start_ns) {
        free(call->sites);
        *call = (struct unfinished_call){.slot = slot, .start_ns = start_ns, .hh = call->hh};
    }
    return call;
}

/* If a wait's message was lost, it is unknown how the time since the one before divides. No site gets it. */
static void end_wait(struct unfinished_call *call, uint32_t wait, uint64_t blocked_ns)
{
    if (call->wait && call->wait == wait && call->wait_site < call->site_count)
        call->sites[call->wait_site].total_ns += blocked_ns - call->blocked_ns;
}

void open_calls_add_site(struct open_calls *calls, const struct wire_site *message)
{
    struct unfinished_call *call = call_of(calls, message->slot, message->header.time_ns);
    const struct call_site site = kernel_site_of(calls->names, message);
    const size_t index = sites_add(&call->sites, &call->site_count, MAX_OPEN_SITES, &site);
    if (!message->wait) {
        call->samples++;
        return;
    }
    end_wait(call, message->wait - 1, message->blocked_ns);
    call->wait = message->wait;
    call->wait_site = index;
    call->blocked_ns = message->blocked_ns;
}

static void send_time(struct unfinished_call *call, const struct wire_found *found, struct record record,
                      struct consumer consumer)
{
    record.type = RECORD_CALL_TIME;
    record.call_time = (struct call_time){found->runnable_ns, found->blocked_ns, found->minor_faults,
                                          found->major_faults, found->backing};
    const uint64_t cpu_ns = call_time_on_cpu(&record.call_time, record.duration_ns);
    consumer.consume(consumer.self, &record);
    end_wait(call, found->waits, found->blocked_ns);
    for (size_t i = 0; i < call->site_count; i++) {
        struct call_site *site = &call->sites[i];
        if (site->kind == SITE_ON_CPU)
            site->total_ns = cpu_ns / call->samples * site->count;
    }
    sites_sort(call->sites, call->site_count);
    record.type = RECORD_CALL_SITE;
    for (size_t i = 0; i < MIN(call->site_count, MAX_CALL_SITES); i++) {
        record.site = call->sites[i];
        consumer.consume(consumer.self, &record);
    }
}

/* A function with another errno than the call's has not given this error, and nor has one that it called. */
static void send_steps(const struct wire_inside *message, struct record record, struct consumer consumer)
{
    const struct wire_found *found = &message->found;
    const size_t count = MIN(found->step_count, WIRE_STEPS);
    size_t first = count;
    while (first && found->steps[first - 1].error == message->error)
        first--;
    /* The driver tolerates some null pointers, so one counts only below a function that failed. */
    first -= first && first < count && found->steps[first - 1].error == WIRE_NULL;
    record.type = RECORD_FAILED_STEP;
    for (size_t i = first; i < count; i++) {
        const char *function = checked_function_name(found->steps[i].function);
        record.step = (struct failed_step){.is_null = found->steps[i].error == WIRE_NULL};
        snprintf(record.step.function, sizeof(record.step.function), "%s", function);
        if (found->has_buffer && strcmp(function, QUEUE_BUFFER_CHECK) == 0) {
            record.step.has_buffer = true;
            record.step.address = found->buffer_address;
            record.step.size = found->buffer_size;
        }
        consumer.consume(consumer.self, &record);
    }
}

void open_calls_finish(struct open_calls *calls, const struct wire_inside *message,
                       const struct capture_info *source, struct consumer consumer)
{
    const struct wire_header *header = &message->header;
    const struct record record = {
        .tid = header->tid, .source = source, .time_ns = header->time_ns, .duration_ns = header->duration_ns};
    if (message->is_slow)
        send_time(call_of(calls, message->found.slot, header->time_ns), &message->found, record, consumer);
    if (message->error)
        send_steps(message, record, consumer);
}
