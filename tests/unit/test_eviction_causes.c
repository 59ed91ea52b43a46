/* Which cause a kernel stack stands for, and which eviction gets it. */
#include "stream.h"

#include "capture/reasons/eviction_causes.h"

enum {
    VICTIM = 100,
    THREAD = 7,
    SUSPEND = 3,
};

static const char *const functions[] = {
    "kgd2kfd_quiesce_mm [amdgpu]",
    "__x64_sys_munmap",
    "__split_huge_pmd",
    "compact_zone.isra.0",
    "do_madvise",
    "shrink_folio_list",
    "amdgpu_flush [amdgpu]",
    "ttm_bo_validate [ttm]",
    "amdgpu_device_suspend [amdgpu]",
    "0xffffffffc0001234",
    "drm_sched_entity_pop_job [gpu_sched]",
};

static const char *name_at(const void *self, uint64_t address)
{
    (void)self;
    return functions[address];
}

/* `frames` has a character for each function, counted from '0'. */
static void add(struct eviction_causes *causes, const char *frames, uint64_t victim)
{
    struct wire_cause cause = {
        .header = {.tid = THREAD, .time_ns = SECOND, .who = {.pid = 5, .comm = "other"}},
        .address = 0x1000,
        .victim = victim};
    for (size_t i = 0; frames[i]; i++)
        cause.frames[i] = (uint64_t)(frames[i] - '0') + 1;
    eviction_causes_add(causes, &cause);
}

static struct eviction_origin take(struct eviction_causes *causes, uint32_t trigger, uint32_t tid,
                                   uint64_t time_ns)
{
    const struct wire_event eviction = {.header = {.time_ns = time_ns, .who.host_pid = VICTIM},
                                        .values = {1, trigger, tid}};
    return eviction_causes_take(causes, &eviction);
}

static void the_outer_reason_wins_unless_the_kernel_acts_on_its_own(void **state)
{
    (void)state;
    static const struct {
        const char *frames;
        uint32_t trigger;
        enum eviction_cause cause;
    } cases[] = {
        {"021", TRIGGER_USERPTR, CAUSE_MUNMAP},
        {"02", TRIGGER_USERPTR, CAUSE_HUGE_PAGES},
        {"054", TRIGGER_SVM, CAUSE_MADVISE},
        {"034", TRIGGER_USERPTR, CAUSE_COMPACTION},
        {"09", TRIGGER_USERPTR, CAUSE_UNKNOWN},
        {"6", TRIGGER_TTM, CAUSE_CLOSED_RENDER_NODE},
        {"7", TRIGGER_TTM, CAUSE_GPU_MEMORY_PRESSURE},
        {"78", TRIGGER_TTM, CAUSE_SUSPEND},
        {"1", TRIGGER_TTM, CAUSE_UNKNOWN},
        {"8", SUSPEND, CAUSE_SUSPEND},
    };
    struct eviction_causes *causes = eviction_causes_new((struct function_lookup){name_at, NULL});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        add(causes, cases[i].frames, cases[i].trigger == TRIGGER_TTM ? VICTIM : 0);
        const struct eviction_origin origin = take(causes, cases[i].trigger, THREAD, SECOND);
        assert_int_equal(origin.cause, cases[i].cause);
        assert_string_equal(origin.by.comm, "other");
    }
    eviction_causes_free(causes);
}

static void a_cause_explains_only_its_own_eviction(void **state)
{
    (void)state;
    struct eviction_causes *causes = eviction_causes_new((struct function_lookup){name_at, NULL});
    add(causes, "7", VICTIM + 1);
    add(causes, "1", 0);
    add(causes, "4", 0);
    assert_int_equal(take(causes, TRIGGER_TTM, THREAD, SECOND).by.pid, 0);
    assert_int_equal(take(causes, TRIGGER_USERPTR, THREAD + 1, SECOND).by.pid, 0);
    assert_int_equal(take(causes, TRIGGER_USERPTR, THREAD, 60 * SECOND).by.pid, 0);
    assert_int_equal(take(causes, TRIGGER_USERPTR, THREAD, SECOND).cause, CAUSE_MADVISE);
    assert_int_equal(take(causes, TRIGGER_USERPTR, THREAD, SECOND).by.pid, 0);
    eviction_causes_free(causes);
}

static void the_scheduler_evicts_for_the_task_that_moved_a_buffer(void **state)
{
    (void)state;
    struct eviction_causes *causes = eviction_causes_new((struct function_lookup){name_at, NULL});
    add(causes, ":", VICTIM);
    assert_int_equal(take(causes, TRIGGER_TTM, THREAD, SECOND).cause, CAUSE_UNKNOWN);
    add(causes, "7", VICTIM_OF_MOVE);
    add(causes, ":", VICTIM);
    assert_int_equal(take(causes, TRIGGER_TTM, THREAD, SECOND).cause, CAUSE_GPU_MEMORY_PRESSURE);
    add(causes, "9", VICTIM);
    assert_int_equal(take(causes, TRIGGER_TTM, THREAD, SECOND).cause, CAUSE_UNKNOWN);
    eviction_causes_free(causes);
}

static void evict(struct stream *stream, enum eviction_cause cause, bool on_other_node, uint64_t ns)
{
    struct eviction_origin origin = {cause, {52, "kcompactd0"}, 0x7f0000001000};
    origin.by.comm[strlen("kcompactd")] = on_other_node ? '1' : '0';
    stream_send(stream,
                (struct record){.type = RECORD_EVICTION, .eviction = {false, TRIGGER_USERPTR, 1, origin}});
    stream->now_ns += ns;
    stream_send(stream,
                (struct record){.type = RECORD_EVICTION, .eviction = {true, 1 << TRIGGER_USERPTR, 1, {0}}});
}

static void a_storm_has_the_cause_that_took_the_most_time_and_its_allocation(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    stream->source.features |= CAPTURES_CAUSES;
    struct made_call call =
        call_alloc(UINT64_C(1) << 32, 0x1000000, MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_USERPTR);
    put64(call.in, ABI_ALLOC_MEMORY_OF_GPU_mmap_offset, 0x7f0000000000);
    stream_call(stream, call, 10);
    for (int i = 0; i < 30; i++)
        evict(stream, i < 20 ? CAUSE_FORK : CAUSE_COMPACTION, i >= 26,
              i < 20 ? 20 * MILLISECOND : 50 * MILLISECOND);
    const struct finding *finding = stream_report(stream, SECOND)->findings.items;
    assert_says(finding->statement.data, "30 times, 10 by memory compaction");
    assert_says(finding->evidence.data, "in kcompactd0 (52), on 1.00 MiB of USERPTR at 0x7f0000000000.");
    assert_says(finding->next_step.data, "compaction_proactiveness");
    assert_int_equal(stream->report->groups[0]->work.causes[1].total_ns, 300 * MILLISECOND);
    assert_int_equal(stream->report->groups[0]->work.causes[0].count, 20);
    stream_free(stream);
}

static void a_row_of_svm_goes_on_counting_when_there_are_too_many(void **state)
{
    (void)state;
    struct driver_work work = {0};
    for (uint32_t i = 0; i < 600; i++)
        driver_work_add_svm(&work, &(struct record){.svm = {SVM_MIGRATION, .bytes = 1, .to = 1 + i % 300}});
    assert_int_equal(work.svm_count, 257);
    assert_int_equal(work.svm[0].count, 2);
    assert_int_equal(work.svm[256].like.trigger, SVM_ANY_TRIGGER);
    assert_int_equal(work.svm[256].like.bytes, 2 * (300 - 256));
    driver_work_clear(&work);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_outer_reason_wins_unless_the_kernel_acts_on_its_own),
        cmocka_unit_test(a_cause_explains_only_its_own_eviction),
        cmocka_unit_test(the_scheduler_evicts_for_the_task_that_moved_a_buffer),
        cmocka_unit_test(a_storm_has_the_cause_that_took_the_most_time_and_its_allocation),
        cmocka_unit_test(a_row_of_svm_goes_on_counting_when_there_are_too_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
