/* Who holds a GPU: the files of /proc, and the findings that name the holders. */
#include "stream.h"

#include <errno.h>

#include "capture/holders/drm_clients.h"

static void fdinfo_is_read_in_any_unit(void **state)
{
    (void)state;
    struct drm_client client = {0};
    assert_false(drm_client_parse(&client, "pos:\t0\ndrm-driver:\ti915\ndrm-client-id:\t3\n"));
    assert_true(drm_client_parse(
        &client, "drm-client-id:\t12\ndrm-pdev:\t0000:c2:00.0\ndrm-shared-vram:\t2 MiB\n"
                 "drm-memory-vram:\t4096 KiB\ndrm-memory-gtt: \t8 KiB\ndrm-memory-cpu:\t0\n"));
    assert_int_equal(client.id, 12);
    assert_string_equal(client.pci, "0000:c2:00.0");
    assert_int_equal(client.vram_bytes, 4 * MIB);
    assert_int_equal(client.shared_bytes, 2 * MIB);
    assert_int_equal(client.gtt_bytes, 8 * KIB);
}

static void a_buffer_that_is_mapped_twice_counts_once(void **state)
{
    (void)state;
    const char *maps = "7f0000000000-7f0000004000 ---s 100000000 00:05 371    /dev/dri/renderD128\n"
                       "7f1000000000-7f1000002000 rw-s 100001000 00:05 371    /dev/dri/renderD128\n"
                       "7f2000000000-7f2000001000 rw-s 100004000 00:05 371    /dev/dri/renderD128\n"
                       "7f3000000000-7f3000100000 rw-s 200000000 00:05 372    /dev/dri/renderD1280\n"
                       "7f4000000000-7f4000100000 rw-p 00000000 00:00 0 \n";
    assert_int_equal(drm_mapped_bytes(maps, 128), 0x5000);
    assert_int_equal(drm_mapped_bytes(maps, 129), 0);
}

static struct holder holder_of(uint32_t pid, const char *comm, uint64_t bytes, uint32_t queues)
{
    return (struct holder){
        pid, 1000, HOLDER_USES_KFD | HOLDER_HAS_UID, queues, 0, bytes, bytes, 0, 0, comm, "", "ada", "", ""};
}

/* The GPU has 16 GiB and 24 slots. A `used` of 0 is unknown. */
static void read_gpu(struct stream *stream, uint64_t used, const struct holder *holders, size_t count)
{
    struct gpu_use use = {
        .gpu_id = 1, .compute_slots = 24, .vram_total = 16 * GIB, .has_use = used, .vram_used = used};
    for (size_t i = 0; i < count; i++) {
        stream_send(stream, (struct record){.type = RECORD_HOLDER, .holder = holders[i]});
        use.vram_held += holders[i].vram_bytes;
        use.compute_queues += holders[i].compute_queues;
    }
    stream_send(stream, (struct record){.type = RECORD_GPU_USE, .gpu_use = use});
}

static struct stream *started(void)
{
    struct stream *stream = stream_new(BY_PROCESS, 100);
    stream_result(stream, ABI_NR_GET_VERSION, 0, 10);
    return stream;
}

static const struct finding *run_out(struct stream *stream, uint64_t bytes)
{
    struct made_call call = call_alloc(UINT64_C(1) << 32, 0x1000000, bytes, ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM);
    call.ret = -ENOMEM;
    stream_call(stream, call, 10);
    return stream_report(stream, 60 * SECOND)->findings.items;
}

static void a_holders_name_is_escaped(void **state)
{
    (void)state;
    struct stream *stream = started();
    const struct holder holders[] = {holder_of(7, "a\x1b[2J", 13 * GIB, 0)};
    read_gpu(stream, 15 * GIB, holders, 1);
    const struct finding *finding = run_out(stream, 4 * GIB);
    assert_says(finding->evidence.data,
                "a\\x1b[2J (7, user ada, not traced) held 13.0 GiB. No process accounts for 2.00 GiB.");
    assert_says(finding->next_step.data, "If process 7 ");
    stream_free(stream);
}

static void nobody_is_blamed_for_a_request_that_could_never_fit(void **state)
{
    (void)state;
    struct stream *stream = started();
    const struct holder holders[] = {holder_of(7, "other", 13 * GIB, 0)};
    read_gpu(stream, 0, holders, 1);
    const struct finding *finding = run_out(stream, 65 * GIB);
    assert_says(finding->evidence.data, "13.0 GiB of the GPU's 16.0 GiB was held by processes.");
    assert_says(finding->next_step.data, "larger than the GPU's memory");
    stream_free(stream);
}

static void an_old_reading_does_not_explain_a_failure(void **state)
{
    (void)state;
    struct stream *stream = started();
    const struct holder holders[] = {holder_of(7, "other", 13 * GIB, 0)};
    read_gpu(stream, 13 * GIB, holders, 1);
    stream->now_ns += 10 * SECOND;
    assert_null(run_out(stream, 4 * GIB)->holders);
    stream_free(stream);
}

static void kept_memory_is_remembered_when_the_process_is_gone_at_the_failure(void **state)
{
    (void)state;
    struct stream *stream = started();
    struct holder own = holder_of(100, "app", 0, 0);
    own.vram_bytes = own.kept_bytes = 12 * GIB;
    read_gpu(stream, 12 * GIB, &own, 1);
    stream->now_ns += SECOND;
    read_gpu(stream, 16 * GIB, NULL, 0);
    const struct finding *finding = run_out(stream, GIB);
    assert_says(finding->evidence.data, "1.00 s earlier, 12.0 GiB of");
    assert_says(finding->evidence.data, "probably keep 12.0 GiB");
    stream_free(stream);
}

static void too_many_queues_is_a_finding_only_for_a_process_that_has_some(void **state)
{
    (void)state;
    struct stream *stream = started();
    stream->process = stream->processes[1];
    stream_result(stream, ABI_NR_GET_VERSION, 0, 10);
    struct holder holders[] = {holder_of(7, "other", GIB, 20), holder_of(100, "app", GIB, 4),
                               holder_of(101, "app", GIB, 0)};
    read_gpu(stream, 3 * GIB, holders, 3);
    assert_int_equal(stream_report(stream, SECOND)->findings.count, 0);
    holders[1].compute_queues++;
    read_gpu(stream, 3 * GIB, holders, 3);
    stream_expect(stream, "warning oversubscription 100;",
                  "other (7, user ada, not traced) had 20, and this process 5.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fdinfo_is_read_in_any_unit),
        cmocka_unit_test(a_buffer_that_is_mapped_twice_counts_once),
        cmocka_unit_test(a_holders_name_is_escaped),
        cmocka_unit_test(nobody_is_blamed_for_a_request_that_could_never_fit),
        cmocka_unit_test(an_old_reading_does_not_explain_a_failure),
        cmocka_unit_test(kept_memory_is_remembered_when_the_process_is_gone_at_the_failure),
        cmocka_unit_test(too_many_queues_is_a_finding_only_for_a_process_that_has_some),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
