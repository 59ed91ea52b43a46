/* Holds the ledger against a model of the driver that keeps plain arrays, under seeded random calls. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "analysis/ledger/ledger.h"
#include "base/mem.h"
#include "ledger_calls.h"

enum {
    CONTEXTS = 2,
    GPUS = 3,
    IDS = 4,
    PAGE = 4096,
    SVM_PAGES = 256,
    MAX_DELAYED = 3,
};

struct memory {
    bool live;
    enum memory_kind kind;
    uint64_t bytes;
    bool mapped[GPUS];
};

struct held {
    struct memory memory[CONTEXTS][GPUS][IDS];
    uint32_t queue_gpus[CONTEXTS][IDS];
    bool events[CONTEXTS][IDS];
    bool svm[SVM_PAGES];
};

struct delayed {
    struct made_call call;
    struct ledger_bytes expected;
};

struct model {
    unsigned short seed[3];
    bool reorders;
    struct ledger *ledger;
    struct process *process;
    struct stack *stack;
    uint64_t now_ns;
    uint32_t context;
    uint64_t peak_bytes;
    struct held held;
    struct delayed delayed[MAX_DELAYED];
    size_t delayed_count;
};

static uint32_t pick(struct model *model, uint32_t choices)
{
    return (uint32_t)nrand48(model->seed) % choices;
}

static void deliver(struct model *model, const struct delayed *item)
{
    const struct record record = call_record(&item->call, model->process);
    const struct ledger_bytes bytes = ledger_apply(model->ledger, &record);
    assert_int_equal(bytes.bytes, item->expected.bytes);
    assert_int_equal(bytes.unknown, item->expected.unknown);
}

/* The record of a call that ends something may come after those of later calls. */
static void issue(struct model *model, struct made_call call, struct ledger_bytes expected, bool ends)
{
    call.context = model->context;
    call.stack = model->stack;
    call.time_ns = model->now_ns += 10;
    const struct delayed item = {call, expected};
    if (ends && model->reorders && model->delayed_count < MAX_DELAYED && pick(model, 2))
        model->delayed[model->delayed_count++] = item;
    else
        deliver(model, &item);
}

static void deliver_one_delayed(struct model *model)
{
    struct delayed *item = &model->delayed[pick(model, (uint32_t)model->delayed_count)];
    deliver(model, item);
    *item = model->delayed[--model->delayed_count];
}

static struct ledger_bytes bytes_of(const struct memory *memory)
{
    return (struct ledger_bytes){.bytes = memory->bytes, .unknown = memory->kind == MEMORY_IMPORTED};
}

static void create_memory(struct model *model, struct memory *memory, uint64_t handle)
{
    static const uint32_t flags[] = {
        [MEMORY_VRAM] = 1, [MEMORY_GTT] = 2, [MEMORY_USERPTR] = 4, [MEMORY_REGISTERS] = 8};
    const enum memory_kind kind = pick(model, MEMORY_SVM);
    const uint64_t pages = 1 + pick(model, 100);
    const bool ring = !pick(model, 8);
    *memory = (struct memory){.live = true, .kind = kind, .bytes = kind <= MEMORY_USERPTR ? pages * PAGE : 0};
    const uint64_t size = (pages * PAGE - pick(model, PAGE)) << ring;
    issue(model,
          kind == MEMORY_IMPORTED ? call_import(handle)
                                  : call_alloc(handle, PAGE, size, flags[kind] | (uint32_t)ring << 27),
          bytes_of(memory), false);
}

static void change_memory(struct model *model)
{
    const uint32_t gpu = pick(model, GPUS);
    const uint32_t id = pick(model, IDS);
    const uint64_t handle = (uint64_t)(gpu + 1) << 32 | id;
    struct memory *memory = &model->held.memory[model->context][gpu][id];
    if (!memory->live) {
        create_memory(model, memory, handle);
    } else if (pick(model, 2)) {
        struct made_call call = call_end(ABI_NR_FREE_MEMORY_OF_GPU, handle);
        memory->live = !pick(model, 4);
        call.ret = memory->live ? -16 : 0;
        issue(model, call, memory->live ? (struct ledger_bytes){0} : bytes_of(memory), true);
    } else {
        const bool mapped = pick(model, 3);
        const uint32_t first = pick(model, GPUS);
        const uint32_t reached = first + pick(model, GPUS - first + 1);
        for (uint32_t i = first; i < reached; i++)
            memory->mapped[i] = mapped;
        issue(model,
              call_map(mapped ? ABI_NR_MAP_MEMORY_TO_GPU : ABI_NR_UNMAP_MEMORY_FROM_GPU, handle, first,
                       reached),
              reached == GPUS ? bytes_of(memory) : (struct ledger_bytes){0}, false);
    }
}

static void change_queue(struct model *model)
{
    const uint32_t id = pick(model, IDS);
    uint32_t *gpu_id = &model->held.queue_gpus[model->context][id];
    *gpu_id = *gpu_id ? 0 : 1 + pick(model, GPUS);
    issue(model, *gpu_id ? call_queue(id, *gpu_id) : call_end(ABI_NR_DESTROY_QUEUE, id),
          (struct ledger_bytes){0}, !*gpu_id);
}

/* Odd places hold signal events. */
static void change_event(struct model *model)
{
    const uint32_t place = pick(model, IDS);
    const uint32_t id = place % 2 ? place : 0x40000000 + place;
    const bool live = model->held.events[model->context][place] ^= true;
    issue(model, live ? call_event(id, 0) : call_end(ABI_NR_DESTROY_EVENT, id), (struct ledger_bytes){0},
          !live);
}

static void register_range(struct model *model)
{
    const uint64_t pages = 1 + pick(model, 12);
    const uint64_t first = pick(model, SVM_PAGES - 12);
    for (uint64_t page = first; page < first + pages; page++)
        model->held.svm[page] = true;
    issue(model, call_svm(first * PAGE, pages * PAGE), (struct ledger_bytes){.bytes = pages * PAGE}, false);
}

/* For one GPU, or with 0 for all. */
static void check_holdings(struct model *model, const struct holdings *actual, uint32_t gpu_id,
                           uint64_t mapped)
{
    uint64_t bytes[MEMORY_KINDS] = {0};
    uint64_t counts[MEMORY_KINDS] = {0};
    uint64_t queues = 0;
    for (uint32_t context = 0; context < CONTEXTS; context++) {
        for (uint32_t id = 0; id < IDS; id++) {
            const uint32_t queue_gpu = model->held.queue_gpus[context][id];
            queues += queue_gpu && (!gpu_id || queue_gpu == gpu_id);
            for (uint32_t gpu = 0; gpu < GPUS; gpu++) {
                const struct memory *memory = &model->held.memory[context][gpu][id];
                if (memory->live && gpu_id && memory->mapped[gpu_id - 1])
                    mapped -= memory->bytes;
                if (memory->live && (!gpu_id || gpu + 1 == gpu_id)) {
                    bytes[memory->kind] += memory->bytes;
                    counts[memory->kind]++;
                }
            }
        }
    }
    for (int kind = 0; kind < MEMORY_SVM; kind++) {
        assert_int_equal(actual->bytes[kind].live, bytes[kind]);
        assert_int_equal(actual->counts[kind].live, counts[kind]);
    }
    const uint64_t total = bytes[MEMORY_VRAM] + bytes[MEMORY_GTT] + bytes[MEMORY_USERPTR];
    assert_int_equal(actual->total_bytes.live, total);
    assert_int_equal(actual->queues.live, queues);
    assert_int_equal(mapped, 0);
    model->peak_bytes = MAX(model->peak_bytes, total);
}

static void check(struct model *model)
{
    const struct ledger_totals *totals = ledger_totals(model->ledger);
    check_holdings(model, &totals->held, 0, 0);
    for (size_t i = 0; i < totals->gpu_count; i++)
        check_holdings(model, &totals->gpus[i].held, totals->gpus[i].id, totals->gpus[i].mapped_bytes.live);
    uint64_t events[2] = {0};
    for (uint32_t i = 0; i < CONTEXTS * IDS; i++)
        events[i % 2] += model->held.events[i / IDS][i % IDS];
    assert_int_equal(totals->other_events.live, events[0]);
    assert_int_equal(totals->signal_events.live, events[1]);
    uint64_t svm_bytes = 0;
    for (size_t page = 0; page < SVM_PAGES; page++)
        svm_bytes += model->held.svm[page] ? PAGE : 0;
    assert_int_equal(totals->held.bytes[MEMORY_SVM].live, svm_bytes);
    assert_int_equal(totals->gaps, 0);
    if (!model->reorders)
        assert_int_equal(totals->held.total_bytes.peak, model->peak_bytes);
}

static void run(unsigned short seed, bool reorders)
{
    static void (*const changes[])(struct model *) = {change_memory, change_memory, change_memory,
                                                      change_queue,  change_event,  register_range};
    const struct capture_info source = {0};
    struct process process = {.source = &source};
    struct model model = {.seed = {seed},
                          .reorders = reorders,
                          .process = &process,
                          .ledger = ledger_new(&process),
                          .stack = stack_new()};
    for (int step = 0; step < 5000; step++) {
        model.context = pick(&model, CONTEXTS);
        if (model.delayed_count && !pick(&model, 8)) {
            deliver_one_delayed(&model);
        } else if (!model.delayed_count && !pick(&model, 3000)) {
            ledger_apply(model.ledger, &(struct record){.type = RECORD_EXEC, .time_ns = model.now_ns});
            model.held = (struct held){0};
        } else {
            changes[pick(&model, COUNT_OF(changes))](&model);
        }
        if (!model.delayed_count)
            check(&model);
    }
    ledger_free(model.ledger);
    assert_int_equal(model.stack->references, 1);
    stack_release(model.stack);
}

static void agrees_with_the_model(void **state)
{
    (void)state;
    for (unsigned short seed = 0; seed < 10; seed++)
        run(seed, false);
}

static void agrees_when_destroys_are_seen_late(void **state)
{
    (void)state;
    for (unsigned short seed = 0; seed < 20; seed++)
        run(seed, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_model),
        cmocka_unit_test(agrees_when_destroys_are_seen_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
