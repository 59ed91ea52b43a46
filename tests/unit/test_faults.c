/* What is said of a fault's address, from the calls before it to the sentences and the JSON. */
#include "base/json.h"
#include "format/faults.h"
#include "stream.h"

#define HANDLE(id) (UINT64_C(1) << 32 | (id))
#define PAGE (4 * KIB)
#define FIRST "8.00 MiB of VRAM at 0x40000000 (handle 0x100000000)"
#define UNADDRESSED                                                                                          \
    "memory that the process got with no address, as from hipMemCreate: that is mapped and unmapped "        \
    "through the "                                                                                           \
    "render node, where kfdprof does not follow it."

struct scene {
    struct capture_info source;
    struct process process;
    struct ledger *ledger;
    struct buf out;
    uint64_t now_ns;
};

static void issue(struct scene *scene, struct made_call call)
{
    call.time_ns = scene->now_ns += MILLISECOND;
    const struct record record = call_record(&call, &scene->process);
    ledger_apply(scene->ledger, &record);
}

static void make(struct scene *scene, uint32_t id, struct made_call call)
{
    issue(scene, call);
    issue(scene, call_map(ABI_NR_MAP_MEMORY_TO_GPU, HANDLE(id), 0, 3));
}

static void allocate(struct scene *scene, uint32_t id, uint64_t address)
{
    make(scene, id, call_alloc(HANDLE(id), address, 8 * MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM));
}

static void release(struct scene *scene, uint32_t id)
{
    issue(scene, call_end(ABI_NR_FREE_MEMORY_OF_GPU, HANDLE(id)));
}

/* Every test begins with FIRST. */
static int set_up(void **state)
{
    struct scene *scene = *state = mem_alloc(1, sizeof(*scene));
    scene->process.source = &scene->source;
    scene->ledger = ledger_new(&scene->process);
    allocate(scene, 0, GIB);
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    ledger_free(scene->ledger);
    buf_free(&scene->out);
    free(scene);
    return 0;
}

static struct fault fault_at(struct scene *scene, uint64_t address)
{
    scene->out.size = 0;
    return fault_of(scene->ledger,
                    &(struct record){.process = &scene->process, .time_ns = scene->now_ns + MILLISECOND},
                    &(struct abi_exception){.is_memory = true, .va = address, .gpu_id = 1, .cause = "cause"});
}

/* The sentences after the first. */
static const char *text(struct scene *scene, uint64_t address)
{
    const struct fault fault = fault_at(scene, address);
    fault_text(&scene->out, &fault);
    return strstr(buf_text(&scene->out), "cause. ") + strlen("cause. ");
}

/* From `place` on. */
static const char *json(struct scene *scene, uint64_t address)
{
    const struct fault fault = fault_at(scene, address);
    json_object(&scene->out, NULL);
    faults_json(&scene->out, &fault);
    return strstr(buf_text(&scene->out), "\"place\"");
}

static void only_a_near_allocation_is_named(void **state)
{
    struct scene *scene = *state;
    assert_string_equal(text(scene, GIB), "The address is at the start of " FIRST ".");
    assert_string_equal(text(scene, GIB + 8 * MIB),
                        "The address is in no allocation: it is just past the end of " FIRST ".");
    assert_says(json(scene, GIB + 8 * MIB), "\"place\":\"after\",\"partial\":false,\"distance\":\"0x0\"");
    assert_says(text(scene, GIB + 10 * MIB - PAGE), " past the end of " FIRST);
    assert_says(text(scene, GIB - 2 * MIB), "2.00 MiB before " FIRST);
    const uint64_t far[] = {0, 0x1234000, GIB - 2 * MIB - PAGE, GIB + 10 * MIB, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(far); i++) {
        assert_string_equal(text(scene, far[i]), "The address is near no allocation.");
        assert_string_equal(json(scene, far[i]), "\"place\":\"unknown\",\"partial\":false,\"may_be_in\":[]");
    }
}

static void nearness_is_of_the_whole_page(void **state)
{
    struct scene *scene = *state;
    allocate(scene, 1, GIB + 8 * MIB + 2 * PAGE);
    allocate(scene, 2, GIB + 16 * MIB + 3 * PAGE);
    assert_says(text(scene, GIB + 8 * MIB + PAGE), "4,096 bytes before 8.00 MiB of VRAM at 0x40802000");
    assert_says(text(scene, GIB + 16 * MIB + 2 * PAGE),
                "just past the end of 8.00 MiB of VRAM at 0x40802000");
}

static void memory_with_no_address_may_be_anywhere(void **state)
{
    struct scene *scene = *state;
    issue(scene, call_alloc(HANDLE(1), 0, PAGE, ABI_KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL));
    assert_string_equal(text(scene, 2 * GIB), "The address is near no allocation.");
    issue(scene, call_alloc(HANDLE(2), 0, GIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM));
    assert_string_equal(text(scene, GIB + 9 * MIB),
                        "The address is in no known allocation. It may be in " UNADDRESSED
                        " The nearest known allocation is 1.00 MiB below it: " FIRST ".");
    assert_says(json(scene, GIB + 9 * MIB),
                "\"place\":\"unknown\",\"partial\":false,\"related\":{\"relation\":\"after\",");
    assert_says(json(scene, GIB + 9 * MIB), "\"may_be_in\":[\"unaddressed\"]");
    assert_string_equal(text(scene, GIB), "The address is at the start of " FIRST ".");
    assert_string_equal(text(scene, 0), "The address is near no allocation.");
    release(scene, 2);
    assert_string_equal(text(scene, 2 * GIB),
                        "The address is in no known allocation. It may be in " UNADDRESSED);
    release(scene, 0);
    assert_says(text(scene, GIB), "which was freed 1.00 ms earlier. It may instead be in " UNADDRESSED);
}

static void an_import_of_known_size_is_like_an_allocation(void **state)
{
    struct scene *scene = *state;
    issue(scene, call_dmabuf_info(7, 4 * MIB));
    make(scene, 1, call_import_at(HANDLE(1), 2 * GIB, 7));
    assert_string_equal(
        text(scene, 2 * GIB + 3 * MIB),
        "The address is 3.00 MiB into 4.00 MiB of imported memory at 0x80000000 (handle 0x100000001).");
    assert_says(text(scene, 2 * GIB + 4 * MIB), "just past the end of 4.00 MiB of imported memory");
}

static void an_import_of_unknown_size_may_reach_the_next_allocation(void **state)
{
    struct scene *scene = *state;
    struct made_call import = {.nr = ABI_NR_IPC_IMPORT_HANDLE};
    put64(import.in, ABI_IPC_IMPORT_HANDLE_va_addr, GIB / 2);
    put64(import.out, ABI_IPC_IMPORT_HANDLE_handle, HANDLE(1));
    make(scene, 1, import);
    assert_says(text(scene, GIB / 2), "The address is at the start of imported memory");
    assert_string_equal(text(scene, GIB - MIB),
                        "The address may be in an import of unknown size: it would be 511 MiB "
                        "into imported memory at 0x20000000 (handle 0x100000001).");
    assert_says(json(scene, GIB - MIB),
                "\"place\":\"unknown\",\"partial\":false,\"related\":{\"relation\":\"maybe_inside\",");
    assert_says(json(scene, GIB - MIB), "\"may_be_in\":[\"unsized_import\"]");
    assert_says(text(scene, GIB + 9 * MIB), "1.00 MiB past the end of " FIRST);
    release(scene, 1);
    assert_says(text(scene, GIB - MIB), "(handle 0x100000001), which was freed 1.00 ms earlier.");

    release(scene, 0);
    make(scene, 1, call_import_at(HANDLE(1), GIB - MIB, 7));
    assert_says(text(scene, GIB), "it would be 1.00 MiB into imported memory at 0x3ff00000");
    assert_string_equal(text(scene, 2048 * GIB), "The address is near no allocation.");
}

static void a_host_address_is_told_from_a_gpu_address(void **state)
{
    struct scene *scene = *state;
    struct made_call call = call_alloc(HANDLE(1), 2 * GIB, 64 * MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_USERPTR);
    put64(call.in, ABI_ALLOC_MEMORY_OF_GPU_mmap_offset, 3 * GIB);
    issue(scene, call_svm(3 * GIB, MIB));
    allocate(scene, 2, 3 * GIB);
    release(scene, 2);
    make(scene, 1, call);
    assert_string_equal(
        text(scene, 3 * GIB + 48 * MIB),
        "This is the host address of registered memory, whose GPU address differs: 0x83000000, "
        "48.0 MiB into 64.0 MiB of USERPTR at 0x80000000 (handle 0x100000001).");
    assert_says(json(scene, 3 * GIB), "\"related\":{\"relation\":\"host_address\",\"distance\":\"0x0\"");
    assert_says(json(scene, 3 * GIB), "\"host_address\":\"0xc0000000\"");
    assert_says(text(scene, 2 * GIB), "The address is at the start of 64.0 MiB of USERPTR");
    assert_string_equal(text(scene, 3 * GIB + 64 * MIB), "The address is near no allocation.");
    release(scene, 1);
    assert_says(text(scene, 3 * GIB), "This was the host address");
    assert_says(text(scene, 3 * GIB), "which was freed 1.00 ms earlier.");
}

static void a_partial_ledger_blames_no_neighbour(void **state)
{
    struct scene *scene = *state;
    allocate(scene, 1, 2 * GIB);
    release(scene, 1);
    issue(scene, call_alloc(HANDLE(1), 3 * GIB, MIB, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM));
    ledger_add_gaps(scene->ledger, GAP_LATE);
    assert_string_equal(
        text(scene, GIB + 8 * MIB),
        "The address is in no known allocation. It may be in an allocation that was not seen: tracing "
        "began after the process did. The nearest known allocation is just below it: " FIRST ".");
    assert_says(json(scene, GIB + 8 * MIB), "\"place\":\"unknown\",\"partial\":true,");
    assert_says(json(scene, GIB + 8 * MIB), "\"may_be_in\":[\"unseen\"]");
    assert_lacks(text(scene, 2 * GIB), "may");
    assert_says(text(scene, 3 * GIB), ", which is not mapped to that GPU.");
    ledger_add_gaps(scene->ledger, GAP_LOST);
    assert_says(text(scene, 2 * GIB),
                "It may instead be in an allocation that was not seen: records were lost.");
    assert_says(text(scene, 3 * GIB),
                ", which was not seen to be mapped to that GPU. Later calls on that memory may "
                "be missing: records were lost.");
}

static void a_range_may_be_gone_and_history_is_short(void **state)
{
    struct scene *scene = *state;
    issue(scene, call_svm(2 * GIB, MIB));
    assert_string_equal(text(scene, 2 * GIB),
                        "The address is at the start of 1.00 MiB of SVM at 0x80000000. The process "
                        "may have unmapped that range later; no KFD call would show that.");
    for (int i = 0; i <= LEDGER_MAX_FREED; i++) {
        allocate(scene, 1, 3 * GIB);
        release(scene, 1);
    }
    assert_says(text(scene, GIB + 8 * MIB),
                "past the end of " FIRST ". Only the last 512 freed allocations were searched.");
    for (uint64_t i = 0; i < LEDGER_MAX_RANGES; i++)
        issue(scene, call_svm(4 * GIB + i * MIB, PAGE));
    assert_says(text(scene, 2 * GIB), "It may be in an SVM range that is too old to be remembered.");
    assert_says(json(scene, 2 * GIB), "\"may_be_in\":[\"forgotten_range\",\"forgotten_free\"]");
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(only_a_near_allocation_is_named),
        SCENE(nearness_is_of_the_whole_page),
        SCENE(memory_with_no_address_may_be_anywhere),
        SCENE(an_import_of_known_size_is_like_an_allocation),
        SCENE(an_import_of_unknown_size_may_reach_the_next_allocation),
        SCENE(a_host_address_is_told_from_a_gpu_address),
        SCENE(a_partial_ledger_blames_no_neighbour),
        SCENE(a_range_may_be_gone_and_history_is_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
