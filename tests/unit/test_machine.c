/* Steps of the wall clock and changes of the GPUs: how they are noticed, dated and recorded. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/machine/clock_watch.h"
#include "capture/machine/gpu_watch.h"
#include "record/wall_clock.h"
#include "recording/format.h"
#include "recording/read/reader.h"
#include "recording/writer.h"
#include "stream.h"
#include "sys/procfs.h"

#define HOUR (3600 * SECOND)
#define START_DATE (1767225600 * SECOND)

struct scene {
    struct capture_info *source;
    struct consumer consumer;
    struct record *records;
    size_t count;
    char topology[32];
};

static void keep(void *self, const struct record *record)
{
    struct scene *scene = self;
    *MEM_PUSH(scene->records, scene->count) = *record;
}

static int set_up(void **state)
{
    struct scene *scene = *state = mem_alloc(1, sizeof(*scene));
    *scene = (struct scene){.source = mem_alloc(1, sizeof(*scene->source)),
                            .consumer = {keep, scene},
                            .topology = "/tmp/topology.XXXXXX"};
    scene->source->start_ns = 100 * SECOND;
    scene->source->start_unix_ns = START_DATE;
    return !mkdtemp(scene->topology);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status;
    (void)type;
    (void)position;
    return remove(path);
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    const int status = nftw(scene->topology, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    capture_info_free(scene->source);
    free(scene->records);
    free(scene);
    return status;
}

static void a_step_changes_only_later_dates(void **state)
{
    struct capture_info *source = ((struct scene *)*state)->source;
    wall_clock_add_step(source, (struct clock_step){120 * SECOND, START_DATE - HOUR});
    wall_clock_add_step(source, (struct clock_step){110 * SECOND, START_DATE + HOUR});
    wall_clock_add_step(source, (struct clock_step){110 * SECOND, 0});
    /* Aligning changes no date either. */
    for (uint64_t aligned_ns = 105 * SECOND; aligned_ns < 130 * SECOND; aligned_ns += 10 * SECOND) {
        wall_clock_align_at(source, aligned_ns);
        assert_int_equal(capture_unix_ns(source, aligned_ns), wall_clock_date_ns(source, aligned_ns));
        assert_int_equal(wall_clock_date_ns(source, 90 * SECOND), START_DATE - 10 * SECOND);
        assert_int_equal(wall_clock_date_ns(source, 110 * SECOND - 1), START_DATE + 10 * SECOND - 1);
        assert_int_equal(wall_clock_date_ns(source, 110 * SECOND), START_DATE + HOUR);
        assert_int_equal(wall_clock_date_ns(source, 125 * SECOND), START_DATE - HOUR + 5 * SECOND);
        const struct date_range dates = wall_clock_dates(source, capture_unix_ns(source, 100 * SECOND),
                                                         capture_unix_ns(source, 111 * SECOND));
        assert_int_equal(dates.start_ns, START_DATE + HOUR - 10 * SECOND);
        assert_int_equal(dates.end_ns, START_DATE + HOUR + SECOND);
    }
}

static void a_clock_that_is_set_to_1970_gives_no_earlier_date(void **state)
{
    struct capture_info *source = ((struct scene *)*state)->source;
    wall_clock_add_step(source, (struct clock_step){110 * SECOND, SECOND});
    wall_clock_align_at(source, 111 * SECOND);
    assert_int_equal(source->start_unix_ns, START_DATE);
    const struct date_range dates = wall_clock_dates(source, START_DATE, START_DATE + 11 * SECOND);
    assert_int_equal(dates.start_ns, 0);
    assert_int_equal(dates.end_ns, 2 * SECOND);
}

/* A wrong start date looks just like a step of the clock since the start. */
static void a_step_is_sent_once_and_changes_only_the_starts_since_the_last_check(void **state)
{
    struct scene *scene = *state;
    struct capture_info *source = scene->source;
    for (int sign = -1; sign <= 1; sign += 2) {
        source->step_count = scene->count = 0;
        struct clock_watch watch = clock_watch_start(source, scene->consumer);
        const struct process earlier = {.source = source, .start_ns = procfs_boot_ns()};
        clock_watch_check(&watch);
        assert_int_equal(scene->count, 0);
        const uint64_t right_ns = source->start_unix_ns;
        const uint64_t error_ns = (uint64_t)sign * HOUR;
        source->start_unix_ns += error_ns;
        const uint64_t reported_ns = process_start_date_ns(&earlier);
        const struct process later = {.source = source, .start_ns = procfs_boot_ns() + 1};
        clock_watch_check(&watch);
        clock_watch_check(&watch);
        assert_int_equal(scene->count, 1);
        const struct record *step = &scene->records[0];
        assert_int_equal(step->type, RECORD_CLOCK_STEP);
        assert_in_range(step->clock.new_date_ns + error_ns, step->clock.old_date_ns - SECOND,
                        step->clock.old_date_ns + SECOND);
        assert_int_equal(wall_clock_date_ns(source, step->time_ns), step->clock.new_date_ns);
        assert_int_equal(process_start_date_ns(&earlier), reported_ns);
        assert_in_range(process_start_date_ns(&later), right_ns - SECOND, right_ns + HOUR / 2);
    }
}

static const char *path_of(const struct scene *scene, const char *name, char path[128])
{
    snprintf(path, 128, "%s/%s", scene->topology, name);
    return path;
}

#define PATH(scene, name) path_of(scene, name, (char[128]){0})

/* Also makes the file's directories. An existing file keeps its inode. */
static void put(const struct scene *scene, const char *name, const char *text)
{
    char path[128];
    path_of(scene, name, path);
    for (char *slash = path + strlen(scene->topology); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

/* Returns the GPU records of so many ticks, as text. */
static const char *ticks(struct scene *scene, struct gpu_watch *watch, unsigned count)
{
    static char text[256];
    text[0] = '\0';
    scene->count = 0;
    while (count--)
        gpu_watch_tick(watch, scene->source, scene->consumer);
    for (size_t i = 0, used = 0; i < scene->count; i++) {
        const struct gpu *gpu = &scene->records[i].gpu;
        used += (size_t)snprintf(text + used, sizeof(text) - used, "%c%u %s %s;", gpu->is_gone ? '-' : '+',
                                 gpu->id, gpu->name, gpu->pci);
    }
    return text;
}

static void a_driver_that_is_loaded_late_and_then_again_has_its_gpus_read(void **state)
{
    struct scene *scene = *state;
    struct gpu_watch watch = gpu_watch_start(scene->source, scene->topology);
    assert_string_equal(ticks(scene, &watch, 5), "");
    put(scene, "nodes/0/gpu_id", "0\n");
    put(scene, "nodes/1/gpu_id", "7\n");
    put(scene, "nodes/1/properties", "gfx_target_version 90402\nlocation_id 256\n");
    put(scene, "generation_id", "2\n");
    assert_string_equal(ticks(scene, &watch, 1), "+7 gfx942 0000:01:00.0;");
    assert_string_equal(ticks(scene, &watch, 5), "");

    /* The nodes are not read while the version stays the same. */
    put(scene, "nodes/1/gpu_id", "8\n");
    assert_string_equal(ticks(scene, &watch, 5), "");
    put(scene, "reloaded", "2\n");
    assert_int_equal(rename(PATH(scene, "reloaded"), PATH(scene, "generation_id")), 0);
    assert_string_equal(ticks(scene, &watch, 5), "-7 gfx942 0000:01:00.0;+8 gfx942 0000:01:00.0;");
    assert_string_equal(capture_info_gpu(scene->source, 7)->name, "gfx942");
}

static void a_gpu_is_followed_as_it_comes_and_goes(void **state)
{
    struct scene *scene = *state;
    put(scene, "nodes/1/gpu_id", "7\n");
    put(scene, "nodes/1/properties", "gfx_target_version 90402\nlocation_id 256\n");
    put(scene, "generation_id", "2\n");
    struct gpu_watch watch = gpu_watch_start(scene->source, scene->topology);
    assert_int_equal(scene->source->gpu_count, 1);
    assert_string_equal(ticks(scene, &watch, 5), "");

    /* The new partition's properties come after the generation. */
    put(scene, "nodes/2/gpu_id", "9\n");
    put(scene, "generation_id", "3\n");
    assert_string_equal(ticks(scene, &watch, 1), "+9  ;");
    put(scene, "nodes/2/properties", "gfx_target_version 90402\nlocation_id 257\n");
    assert_string_equal(ticks(scene, &watch, 5), "+9 gfx942 0000:01:00.1;");

    assert_int_equal(unlink(PATH(scene, "nodes/2/properties")), 0);
    put(scene, "generation_id", "4\n");
    assert_string_equal(ticks(scene, &watch, 1), "");
    assert_int_equal(unlink(PATH(scene, "nodes/2/gpu_id")), 0);
    assert_string_equal(ticks(scene, &watch, 5), "-9 gfx942 0000:01:00.1;");

    put(scene, "nodes/2/gpu_id", "9\n");
    put(scene, "generation_id", "5\n");
    assert_string_equal(ticks(scene, &watch, 5), "+9 gfx942 0000:01:00.1;");
    assert_int_equal(scene->source->gpu_count, 2);

    put(scene, "nodes/1/properties", "gfx_target_version 90402\nlocation_id 256\ndrm_render_minor 130\n");
    put(scene, "generation_id", "6\n");
    assert_string_equal(ticks(scene, &watch, 5), "+7 gfx942 0000:01:00.0;");
    assert_int_equal(capture_info_gpu(scene->source, 7)->render_minor, 130);
}

static void checks_between_ticks_find_a_gpu_and_leave_the_later_readings_to_the_ticks(void **state)
{
    struct scene *scene = *state;
    struct gpu_watch watch = gpu_watch_start(scene->source, scene->topology);
    put(scene, "nodes/1/gpu_id", "7\n");
    put(scene, "generation_id", "2\n");
    for (int i = 0; i < 10; i++)
        gpu_watch_check(&watch, scene->source, scene->consumer);
    assert_int_equal(scene->count, 1);
    assert_non_null(capture_info_gpu(scene->source, 7));
    put(scene, "nodes/1/properties", "gfx_target_version 90402\nlocation_id 256\n");
    assert_string_equal(ticks(scene, &watch, 1), "+7 gfx942 0000:01:00.0;");
}

static void a_failure_on_a_gpu_that_is_gone_is_one_on_an_unknown_gpu(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    stream->gpus[0].is_gone = true;
    for (uint32_t gpu_id = 1; gpu_id <= 3; gpu_id++) {
        struct made_call call = {.nr = ABI_NR_SMI_EVENTS, .ret = -EINVAL};
        put32(call.in, ABI_SMI_EVENTS_gpuid, gpu_id);
        /* 1 call for the GPU that is gone, 2 for the present one and 4 for the unknown one. */
        for (unsigned i = 0; i < 1U << (gpu_id - 1); i++)
            stream_call(stream, call, 1);
    }
    const struct failure *failure = &stream_report(stream, SECOND)->groups[0]->failures.items[0];
    assert_int_equal(failure->cause_count, 2);
    assert_int_equal(failure->causes[0].count, 5);
    stream_free(stream);
}

static void write_record(struct writer *writer, struct capture_info *source, struct record record)
{
    record.source = source;
    record_update_source(&record, source);
    writer_consume(writer, &record);
}

enum {
    TICKS = 2000,
    CHANGED_TICKS = 4,
};

/* The clock gains an hour before each of the first ticks, and a process starts between the second step and
 * the third. GPU 1 is replaced by GPU 2 before the last of those ticks. Only the last block names the
 * process. */
static int record_changes(struct capture_info *source, uint64_t max_size, uint64_t *changes_end)
{
    const int fd = memfd_create("recording", 0);
    struct writer *writer = writer_new(fd, max_size);
    struct process *process = process_new(source);
    process->pid = 5;
    process->start_ns = 102 * SECOND + 7;
    capture_info_set_gpu(source, (struct gpu){1, "gfx90a", "", false, 0, 0});
    write_record(writer, source, (struct record){.type = RECORD_START, .time_ns = source->start_ns});
    uint64_t time_ns = source->start_ns;
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        time_ns += SECOND;
        if (tick <= CHANGED_TICKS)
            write_record(writer, source,
                         (struct record){.type = RECORD_CLOCK_STEP,
                                         .time_ns = time_ns,
                                         .clock.new_date_ns = START_DATE + tick * HOUR});
        if (tick == CHANGED_TICKS) {
            write_record(writer, source,
                         (struct record){
                             .type = RECORD_GPU, .time_ns = time_ns, .gpu = {1, "gfx90a", "", true, 0, 0}});
            write_record(writer, source,
                         (struct record){
                             .type = RECORD_GPU, .time_ns = time_ns, .gpu = {2, "gfx942", "", false, 0, 0}});
        }
        write_record(writer, source, (struct record){.type = RECORD_TICK, .time_ns = time_ns});
        if (tick == CHANGED_TICKS)
            *changes_end = writer_totals(writer).bytes;
    }
    write_record(writer, source,
                 (struct record){.type = RECORD_EXIT, .process = process, .time_ns = time_ns});
    write_record(writer, source, (struct record){.type = RECORD_END, .time_ns = time_ns});
    assert_int_equal(writer_totals(writer).wrapped, max_size != 0);
    writer_free(writer);
    process_release(process);
    return fd;
}

static void ignore(void *self, const char *text)
{
    (void)self;
    (void)text;
}

static struct reader *open_reader(int fd)
{
    struct reader *reader = NULL;
    struct error error;
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_int_equal(reader_open(&reader, fd, "a.kfd", (struct reader_listener){ignore, NULL}, &error), 0);
    return reader;
}

/* Checks the dates and the GPUs. Returns the number of CLOCK_STEP and GPU records, and closes the file. */
static size_t read_changes(int fd, const struct capture_info *written)
{
    struct reader *reader = open_reader(fd);
    const struct capture_info *source = reader_source(reader);
    size_t changes = 0;
    uint64_t process_date_ns = 0;
    for (const struct record *record; (record = reader_next(reader));) {
        changes += record->type == RECORD_CLOCK_STEP || record->type == RECORD_GPU;
        assert_int_equal(wall_clock_date_ns(source, record->time_ns),
                         wall_clock_date_ns(written, record->time_ns));
        if (record->process)
            process_date_ns = process_start_date_ns(record->process);
    }
    assert_int_equal(process_date_ns, START_DATE + 2 * HOUR + 7);
    assert_int_equal(source->gpu_count, 2);
    assert_true(source->gpus[0].is_gone && !source->gpus[1].is_gone);
    assert_string_equal(source->gpus[0].name, "gfx90a");
    assert_string_equal(source->gpus[1].name, "gfx942");
    reader_free(reader);
    close(fd);
    return changes;
}

static void a_recording_has_the_changes(void **state)
{
    struct capture_info *source = ((struct scene *)*state)->source;
    uint64_t offset;
    assert_int_equal(read_changes(record_changes(source, 0, &offset), source), CHANGED_TICKS + 2);
}

static void a_wrapped_recording_needs_no_overwritten_change(void **state)
{
    struct capture_info *source = ((struct scene *)*state)->source;
    uint64_t offset;
    assert_int_equal(read_changes(record_changes(source, WRITER_MIN_SIZE_LIMIT, &offset), source), 0);
}

static void the_changes_in_a_damaged_block_are_known_from_the_next(void **state)
{
    struct capture_info *source = ((struct scene *)*state)->source;
    uint64_t offset = 0;
    const int fd = record_changes(source, 0, &offset);
    assert_int_equal(pwrite(fd, "damage", 6, (off_t)offset - 6), 6);
    assert_int_equal(read_changes(fd, source), CHANGED_TICKS - 1);
}

static void a_file_cannot_add_steps_and_gpus_without_limit(void **state)
{
    struct capture_info *source = ((struct scene *)*state)->source;
    const int fd = memfd_create("recording", 0);
    struct writer *writer = writer_new(fd, 0);
    write_record(writer, source, (struct record){.type = RECORD_START});
    for (uint32_t i = 1; i <= FORMAT_MAX_CLOCK_STEPS + 9; i++) {
        write_record(writer, source, (struct record){.type = RECORD_CLOCK_STEP, .time_ns = i});
        if (i <= FORMAT_MAX_GPUS + 9)
            write_record(writer, source, (struct record){.type = RECORD_GPU, .gpu.id = i});
    }
    write_record(writer, source, (struct record){.type = RECORD_END});
    writer_free(writer);
    struct reader *reader = open_reader(fd);
    uint64_t lost = 0;
    for (const struct record *record; (record = reader_next(reader));)
        lost += record->type == RECORD_LOSS;
    assert_int_not_equal(lost, 0);
    assert_int_equal(reader_source(reader)->step_count, FORMAT_MAX_CLOCK_STEPS);
    assert_int_equal(reader_source(reader)->gpu_count, FORMAT_MAX_GPUS);
    reader_free(reader);
    close(fd);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_step_changes_only_later_dates),
        TEST(a_clock_that_is_set_to_1970_gives_no_earlier_date),
        TEST(a_step_is_sent_once_and_changes_only_the_starts_since_the_last_check),
        TEST(a_driver_that_is_loaded_late_and_then_again_has_its_gpus_read),
        TEST(a_gpu_is_followed_as_it_comes_and_goes),
        TEST(checks_between_ticks_find_a_gpu_and_leave_the_later_readings_to_the_ticks),
        cmocka_unit_test(a_failure_on_a_gpu_that_is_gone_is_one_on_an_unknown_gpu),
        TEST(a_recording_has_the_changes),
        TEST(a_wrapped_recording_needs_no_overwritten_change),
        TEST(the_changes_in_a_damaged_block_are_known_from_the_next),
        TEST(a_file_cannot_add_steps_and_gpus_without_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
