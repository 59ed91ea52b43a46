/* The recording format: what is written is what is read, and what is cut or damaged costs only itself. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/mem.h"
#include "random_stream.h"
#include "recording/encoder.h"
#include "recording/format.h"
#include "recording/read/reader.h"
#include "recording/schema.h"
#include "recording/writer.h"

struct line {
    char *text;
    enum record_type type;
    uint64_t block; /* when written */
};

struct log {
    struct line *lines;
    size_t count;
    uint64_t lost_blocks;
    struct buf warnings;
    struct error error;
    /* While writing. */
    struct writer *writer;
    uint64_t *block_ends;
    size_t blocks;
};

static void log_free(struct log *log)
{
    for (size_t i = 0; i < log->count; i++)
        free(log->lines[i].text);
    free(log->lines);
    free(log->block_ends);
    buf_free(&log->warnings);
    *log = (struct log){0};
}

static void log_record(void *self, const struct record *record)
{
    struct log *log = self;
    if (record->type == RECORD_LOSS && record->loss.kind == LOSS_BLOCKS) {
        log->lost_blocks += record->loss.count;
        return;
    }
    struct buf text = {0};
    random_stream_describe(&text, record);
    buf_text(&text);
    *MEM_PUSH(log->lines, log->count) = (struct line){text.data, record->type, log->blocks};
    if (!log->writer)
        return;
    writer_consume(log->writer, record);
    if (writer_totals(log->writer).blocks > log->blocks)
        *MEM_PUSH(log->block_ends, log->blocks) = writer_totals(log->writer).bytes;
}

static void log_warning(void *self, const char *text)
{
    buf_printf(&((struct log *)self)->warnings, "%s\n", text);
}

static int new_file(const void *bytes, size_t size)
{
    const int fd = memfd_create("recording", 0);
    assert_int_equal(write(fd, bytes, size), size);
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    return fd;
}

static struct buf contents(int fd)
{
    struct buf file = {0};
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    const size_t size = (size_t)status.st_size;
    assert_int_equal(pread(fd, buf_room(&file, size), size, 0), size);
    file.size = size;
    return file;
}

static int start_writing(struct log *log, uint64_t max_size)
{
    const int fd = new_file("", 0);
    log->writer = writer_new(fd, max_size);
    return fd;
}

static struct buf finish_writing(struct log *log, int fd)
{
    assert_int_equal(writer_error(log->writer), 0);
    writer_free(log->writer);
    const struct buf file = contents(fd);
    close(fd);
    return file;
}

static struct buf write_random(struct log *log, uint64_t seed, size_t length, size_t tick_every)
{
    const int fd = start_writing(log, 0);
    random_stream(seed, length, tick_every, (struct consumer){log_record, log});
    return finish_writing(log, fd);
}

static int read_fd(struct log *log, int fd, struct consumer consumer)
{
    struct reader *reader = NULL;
    const int status =
        reader_open(&reader, fd, "a.kfd", (struct reader_listener){log_warning, log}, &log->error);
    for (const struct record *record; !status && (record = reader_next(reader));)
        consumer.consume(consumer.self, record);
    reader_free(reader);
    close(fd);
    return status;
}

static int read_back(struct log *log, const void *bytes, size_t size)
{
    const int status = read_fd(log, new_file(bytes, size), (struct consumer){log_record, log});
    for (size_t i = 0; i < log->count; i++) {
        assert_int_equal(log->lines[i].type == RECORD_START, i == 0);
        assert_int_equal(log->lines[i].type == RECORD_END, i + 1 == log->count);
    }
    assert_true(status || log->count >= 2);
    return status;
}

static bool is_mark(const struct line *line)
{
    return line->type <= RECORD_TICK;
}

/* All the records of blocks `first` to `last` but one, and no others. Marks apart: the reader makes some up.
 */
static void assert_has_blocks(const struct log *read, const struct log *written, uint64_t first,
                              uint64_t last, uint64_t except)
{
    size_t at = 0;
    for (size_t i = 0; i < written->count; i++) {
        const struct line *line = &written->lines[i];
        if (is_mark(line) || line->block < first || line->block > last || line->block == except)
            continue;
        while (at < read->count && is_mark(&read->lines[at]))
            at++;
        assert_in_range(at, 0, read->count - 1);
        assert_string_equal(read->lines[at++].text, line->text);
    }
    for (; at < read->count; at++)
        assert_true(is_mark(&read->lines[at]));
}

static void assert_round_trip(struct log *written, struct buf file)
{
    struct log read = {0};
    assert_int_equal(read_back(&read, file.data, file.size), 0);
    assert_string_equal(buf_text(&read.warnings), "");
    assert_int_equal(read.lost_blocks, 0);
    assert_int_equal(read.count, written->count);
    for (size_t i = 0; i < read.count && i < written->count; i++)
        assert_string_equal(read.lines[i].text, written->lines[i].text);
    log_free(&read);
    log_free(written);
    buf_free(&file);
}

static void assert_says(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("\"%s\" does not say \"%s\"", text, words);
}

static void any_stream_reads_back_the_same(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct log written = {0};
        assert_round_trip(&written, write_random(&written, seed, seed * seed, 1 + seed * 7));
    }
    struct log written = {0};
    const struct buf file = write_random(&written, 99, 40000, SIZE_MAX);
    assert_true(written.blocks > 2);
    assert_round_trip(&written, file);
}

static const struct capture_info small_source = {.host = "node", .start_ns = 1000};

static void send(struct log *log, struct record record)
{
    record.source = &small_source;
    record.time_ns += small_source.start_ns;
    log_record(log, &record);
}

static void full_tables_start_a_new_block(void **state)
{
    (void)state;
    static const uint8_t bytes[FORMAT_MAX_CHUNKS] = {1};
    struct log written = {0};
    const int fd = start_writing(&written, 0);
    struct record call = {.type = RECORD_CALL, .process = process_new(&small_source)};
    struct snapshot *snapshot = &call.call.snapshot;
    send(&written, (struct record){.type = RECORD_START});
    for (snapshot->cmd = 0; snapshot->cmd < FORMAT_MAX_SHAPES + 9; snapshot->cmd++)
        send(&written, call);
    assert_int_equal(written.blocks, 2);
    for (uint64_t i = 0; i < FORMAT_MAX_STACKS + 9; i++) {
        call.stack = stack_new();
        stack_push(call.stack, "main", NULL, i);
        send(&written, call);
        stack_release(call.stack);
    }
    assert_int_equal(written.blocks, 3);
    call.stack = NULL;
    *snapshot = (struct snapshot){.in_size = FORMAT_MAX_STRUCT,
                                  .out_size = FORMAT_MAX_STRUCT,
                                  .chunks_size = FORMAT_MAX_CHUNKS,
                                  .in = bytes,
                                  .out = bytes,
                                  .chunks = bytes};
    for (; snapshot->cmd < 50; snapshot->cmd++)
        send(&written, call);
    assert_int_equal(written.blocks, 4);
    send(&written, (struct record){.type = RECORD_END});
    process_release(call.process);
    assert_round_trip(&written, finish_writing(&written, fd));
}

struct watcher {
    struct process *process;
    struct stack *stack;
    struct buf names;
};

static void watch(void *self, const struct record *record)
{
    struct watcher *watcher = self;
    if (record->type == RECORD_TICK && watcher->process)
        buf_printf(&watcher->names, "%s ", watcher->process->comm);
    if (record->type != RECORD_CALL)
        return;
    if (!watcher->process) {
        watcher->process = process_hold(record->process);
        watcher->stack = stack_hold(record->stack);
    }
    assert_ptr_equal(record->process, watcher->process);
    assert_ptr_equal(record->stack, watcher->stack);
}

static void a_process_is_one_object_and_changes_when_it_did(void **state)
{
    (void)state;
    struct log written = {0};
    const int fd = start_writing(&written, 0);
    const struct record call = {
        .type = RECORD_CALL, .process = process_new(&small_source), .stack = stack_new()};
    send(&written, (struct record){.type = RECORD_START});
    for (int i = 0; i < 4; i++) {
        call.process->comm[0] = (char)('A' + i);
        call.process->revision++;
        if (i != 2)
            send(&written, call);
        send(&written, (struct record){.type = RECORD_TICK});
    }
    send(&written, (struct record){.type = RECORD_END});
    struct buf file = finish_writing(&written, fd);

    struct watcher watcher = {0};
    assert_int_equal(read_fd(&written, new_file(file.data, file.size), (struct consumer){watch, &watcher}),
                     0);
    assert_string_equal(buf_text(&watcher.names), "Ather Bther Cther Dther ");
    process_release(watcher.process);
    process_release(call.process);
    stack_release(watcher.stack);
    stack_release(call.stack);
    buf_free(&watcher.names);
    buf_free(&file);
    log_free(&written);
}

static uint64_t block_at(const struct log *written, uint64_t offset)
{
    uint64_t block = 0;
    while (block < written->blocks && written->block_ends[block] <= offset)
        block++;
    return block;
}

static void a_cut_file_gives_every_whole_block(void **state)
{
    (void)state;
    struct log written = {0};
    struct buf file = write_random(&written, 5, 95, 10);
    uint64_t seed = 1;
    for (size_t i = 0; i < 150; i++) {
        const size_t size =
            i + 1 < written.blocks ? written.block_ends[i] : random_stream_next(&seed) % file.size;
        const uint64_t whole = block_at(&written, size);
        struct log read = {0};
        assert_int_equal(read_back(&read, file.data, size), whole ? 0 : -EINVAL);
        if (whole) {
            struct buf where = {0};
            buf_printf(&where, "a.kfd is cut short at byte %zu,", (size_t)written.block_ends[whole - 1]);
            assert_says(buf_text(&read.warnings), buf_text(&where));
            assert_has_blocks(&read, &written, 0, whole - 1, UINT64_MAX);
            assert_int_equal(read.lost_blocks, 1);
            buf_free(&where);
        }
        log_free(&read);
    }
    buf_free(&file);
    log_free(&written);
}

static void damage_costs_only_its_block(void **state)
{
    (void)state;
    struct log written = {0};
    struct buf file = write_random(&written, 6, 95, 10);
    uint64_t seed = 2;
    for (size_t i = 0; i < 300; i++) {
        const size_t at =
            sizeof(struct file_header) + random_stream_next(&seed) % (file.size - sizeof(struct file_header));
        const uint64_t block = block_at(&written, at);
        const size_t removed = i % 2 ? 1 : 1 + random_stream_next(&seed) % (written.block_ends[block] - at);
        struct buf damaged = {0};
        buf_add(&damaged, file.data, at);
        if (i % 2)
            buf_char(&damaged, (char)(file.data[at] ^ 1 << i / 2 % 8));
        buf_add(&damaged, file.data + at + removed, file.size - at - removed);

        struct log read = {0};
        assert_int_equal(read_back(&read, damaged.data, damaged.size), 0);
        /* A zstd frame has a few bits that mean nothing. */
        assert_in_range(read.lost_blocks, i % 2 ? 0 : 1, 1);
        assert_has_blocks(&read, &written, 0, UINT64_MAX, read.lost_blocks ? block : UINT64_MAX);
        struct buf where = {0};
        buf_printf(&where, " byte %zu",
                   block ? (size_t)written.block_ends[block - 1] : sizeof(struct file_header));
        if (read.lost_blocks)
            assert_says(buf_text(&read.warnings), buf_text(&where));
        buf_free(&where);
        buf_free(&damaged);
        log_free(&read);
    }
    buf_free(&file);
    log_free(&written);
}

struct ring {
    struct log written;
    int fd;
    struct buf before;
    uint64_t seed;
};

/* A ring has an unbroken run of blocks up to `last`, and fills most of its room with them. */
static void assert_ring_ends_at(const struct ring *ring, const struct buf *file, uint64_t last, bool ended)
{
    struct log read = {0};
    assert_int_equal(read_back(&read, file->data, file->size), 0);
    const uint64_t dropped = read.lost_blocks - !ended;
    assert_has_blocks(&read, &ring->written, dropped, last, UINT64_MAX);
    assert_null(strstr(buf_text(&read.warnings), "is damaged from"));
    if (dropped) {
        assert_says(buf_text(&read.warnings), "--max-size");
        assert_true(last - dropped >= 5);
    }
    log_free(&read);
}

/* After each block, reads the file as it is, and as a kill in the middle of writing would have left it. */
static void write_to_ring(void *self, const struct record *record)
{
    struct ring *ring = self;
    const size_t blocks = ring->written.blocks;
    log_record(&ring->written, record);
    if (ring->written.blocks == blocks)
        return;
    struct buf file = contents(ring->fd);
    assert_true(file.size <= WRITER_MIN_SIZE_LIMIT);
    assert_ring_ends_at(ring, &file, blocks, record->type == RECORD_END);
    if (blocks) {
        const size_t end = (size_t)lseek(ring->fd, 0, SEEK_CUR);
        const size_t cut = end - 8 - random_stream_next(&ring->seed) % 500;
        struct buf torn = {0};
        buf_add(&torn, file.data, cut);
        if (cut < ring->before.size)
            buf_add(&torn, ring->before.data + cut, MIN(file.size, ring->before.size) - cut);
        assert_ring_ends_at(ring, &torn, blocks - 1, false);
        buf_free(&torn);
    }
    buf_free(&ring->before);
    ring->before = file;
}

static void a_ring_keeps_the_newest_at_every_moment(void **state)
{
    (void)state;
    struct ring ring = {0};
    ring.fd = start_writing(&ring.written, WRITER_MIN_SIZE_LIMIT);
    random_stream(7, 2000, 45, (struct consumer){write_to_ring, &ring});
    assert_true(writer_totals(ring.written.writer).wrapped);
    struct buf file = finish_writing(&ring.written, ring.fd);
    buf_free(&file);
    buf_free(&ring.before);
    log_free(&ring.written);
}

static void assert_refused(const struct buf *file, size_t size, int code, const char *words)
{
    struct log read = {0};
    assert_int_equal(read_back(&read, file->data, size), -code);
    assert_says(read.error.text, "a.kfd");
    assert_says(read.error.text, words);
    log_free(&read);
}

static void what_is_no_recording_is_refused_by_name(void **state)
{
    (void)state;
    struct log written = {0};
    struct buf file = write_random(&written, 8, 30, 10);
    assert_refused(&file, 0, EINVAL, "is empty");
    assert_refused(&file, 9, EINVAL, "is not a kfdprof recording");
    assert_refused(&file, 20, EINVAL, "has no whole block");

    struct block_header *block = (struct block_header *)(void *)(file.data + sizeof(struct file_header));
    block->size = UINT32_MAX;
    block->check = block_header_check(block);
    assert_refused(&file, file.size, EFBIG, "larger than any that kfdprof writes");
    file.data[offsetof(struct file_header, major)] = 2;
    file.data[offsetof(struct file_header, minor)] = 0;
    assert_refused(&file, file.size, ENOTSUP, "version 2.0");
    file.data[1] = 'k';
    assert_refused(&file, file.size, EINVAL, "is not a kfdprof recording");
    buf_free(&file);
    log_free(&written);
}

/* Reads each recording of the file into its own log, and returns their number. */
static size_t read_joined(struct log *logs, size_t max, const struct buf *file, bool from_pipe)
{
    int fds[2];
    if (from_pipe) {
        assert_int_equal(pipe(fds), 0);
        assert_true(fcntl(fds[1], F_SETPIPE_SZ, (int)file->size) >= (int)file->size);
        assert_int_equal(write(fds[1], file->data, file->size), file->size);
        close(fds[1]);
    } else {
        fds[0] = new_file(file->data, file->size);
    }
    struct reader *reader = NULL;
    struct error error;
    assert_int_equal(
        reader_open(&reader, fds[0], "a.kfd", (struct reader_listener){log_warning, logs}, &error), 0);
    size_t count = 0;
    for (struct reader *following; reader; reader = following, count++) {
        assert_in_range(count, 0, max - 1);
        for (const struct record *record; (record = reader_next(reader));)
            log_record(&logs[count], record);
        following = NULL;
        if (reader_has_following(reader))
            assert_int_equal(reader_open_following(&following, reader, "b.kfd", &error), 0);
        reader_free(reader);
    }
    close(fds[0]);
    return count;
}

static void assert_is_whole(const struct log *read, const struct log *written)
{
    assert_has_blocks(read, written, 0, UINT64_MAX, UINT64_MAX);
    assert_int_equal(read->lost_blocks, 0);
}

static void a_recording_is_read_wherever_the_one_before_it_is_cut(void **state)
{
    (void)state;
    struct log written[2] = {0};
    struct buf files[] = {write_random(&written[0], 1, 9, 3), write_random(&written[1], 2, 9, 3)};
    for (size_t size = sizeof(struct file_header); size <= files[0].size; size++) {
        /* The second recording is another one, or a copy that has the same id. */
        for (size_t variant = 0; variant < 4; variant++) {
            const size_t second = variant / 2;
            struct buf file = {0};
            buf_add(&file, files[0].data, size);
            buf_add(&file, files[second].data, files[second].size);
            /* The byte that was cut may equal the one that replaces it. */
            const bool is_ambiguous = size < files[0].size && files[0].data[size] == *FORMAT_MAGIC;
            const uint64_t whole = block_at(&written[0], size);
            struct log read[2] = {0};
            const size_t count = read_joined(read, COUNT_OF(read), &file, variant % 2);
            if (!is_ambiguous) {
                assert_int_equal(count, whole ? 2 : 1);
                assert_int_equal(read[0].lost_blocks, size < files[0].size);
                assert_has_blocks(&read[0], &written[whole ? 0 : second], 0, whole - 1, UINT64_MAX);
            }
            if (!is_ambiguous && whole)
                assert_is_whole(&read[1], &written[second]);
            log_free(&read[0]);
            log_free(&read[1]);
            buf_free(&file);
        }
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        buf_free(&files[i]);
        log_free(&written[i]);
    }
}

static void a_wrapped_recording_is_read_between_two_others(void **state)
{
    (void)state;
    struct log plain = {0};
    struct log wrapped = {0};
    struct buf plain_file = write_random(&plain, 1, 30, 10);
    const int fd = start_writing(&wrapped, WRITER_MIN_SIZE_LIMIT);
    random_stream(7, 2000, 45, (struct consumer){log_record, &wrapped});
    struct buf wrapped_file = finish_writing(&wrapped, fd);
    struct buf file = {0};
    buf_add(&file, plain_file.data, plain_file.size);
    buf_add(&file, wrapped_file.data, wrapped_file.size);
    buf_add(&file, plain_file.data, plain_file.size);

    struct log alone = {0};
    struct log read[3] = {0};
    assert_int_equal(read_back(&alone, wrapped_file.data, wrapped_file.size), 0);
    assert_int_equal(read_joined(read, COUNT_OF(read), &file, false), 3);
    assert_is_whole(&read[0], &plain);
    assert_true(alone.lost_blocks > 0);
    assert_int_equal(read[1].lost_blocks, alone.lost_blocks);
    assert_has_blocks(&read[1], &wrapped, alone.lost_blocks, UINT64_MAX, UINT64_MAX);
    assert_is_whole(&read[2], &plain);
    for (size_t i = 0; i < COUNT_OF(read); i++)
        log_free(&read[i]);
    log_free(&alone);
    log_free(&plain);
    log_free(&wrapped);
    buf_free(&file);
    buf_free(&plain_file);
    buf_free(&wrapped_file);
}

static void bytes_that_are_not_read_count_as_a_lost_block(void **state)
{
    (void)state;
    struct log written = {0};
    struct buf whole = write_random(&written, 3, 30, 10);
    for (size_t i = 0; i <= written.blocks; i++) {
        const size_t at = i ? written.block_ends[i - 1] : sizeof(struct file_header);
        struct buf file = {0};
        buf_add(&file, whole.data, at);
        buf_char(&file, 'x');
        buf_add(&file, whole.data + at, whole.size - at);
        struct log read = {0};
        assert_int_equal(read_back(&read, file.data, file.size), 0);
        assert_has_blocks(&read, &written, 0, UINT64_MAX, UINT64_MAX);
        assert_int_equal(read.lost_blocks, 1);
        log_free(&read);
        buf_free(&file);
    }
    buf_free(&whole);
    log_free(&written);
}

static void a_file_that_was_replaced_is_not_read_in_place_of_the_first(void **state)
{
    (void)state;
    struct log written = {0};
    struct buf file = write_random(&written, 4, 95, 10);
    const int fds[] = {new_file(file.data, file.size), new_file(file.data, file.size)};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        struct log read = {0};
        struct reader *reader = NULL;
        struct buf path = {0};
        buf_printf(&path, "/proc/self/fd/%d", fds[i]);
        assert_int_equal(
            reader_open(&reader, fds[0], "a.kfd", (struct reader_listener){log_warning, &read}, &read.error),
            0);
        reader_use_path(reader, buf_text(&path));
        for (const struct record *record; (record = reader_next(reader));)
            log_record(&read, record);
        assert_int_equal(read.lost_blocks, i);
        assert_says(buf_text(&read.warnings), i ? strerror(ESTALE) : "");
        reader_free(reader);
        buf_free(&path);
        log_free(&read);
    }
    close(fds[0]);
    close(fds[1]);
    buf_free(&file);
    log_free(&written);
}

/* Reads a block of a START, these bytes and an END. */
static void read_items(struct log *read, const uint8_t *items, size_t size)
{
    struct encoder *encoder = encoder_new(SIZE_MAX);
    encoder_add(encoder, &(struct record){.type = RECORD_START, .source = &small_source});
    const struct buf *start = encoder_take(encoder);
    struct buf block = {0};
    buf_add(&block, start->data, start->size);
    buf_add(&block, items, size);
    buf_add(&block, (const uint8_t[]){RECORD_END << 1, 5, 0, 0, 0, 0, 0}, 7);
    const int fd = new_file("", 0);
    struct block_writer *writer = block_writer_new(fd, 0);
    assert_int_equal(block_writer_put(writer, 1, block.data, block.size), 0);
    struct buf file = contents(fd);
    file.data[offsetof(struct file_header, minor)] = 9;
    assert_int_equal(read_back(read, file.data, file.size), 0);
    block_writer_free(writer);
    encoder_free(encoder);
    buf_free(&block);
    buf_free(&file);
    close(fd);
}

static void a_process_that_was_stored_before_a_label_existed_has_none(void **state)
{
    (void)state;
    static const uint8_t stored[] = {1, 0, 42, 0, 0, 0, 2, 'a', 0, 2, '/', 0, 2, '7', 0};
    struct cursor in = {stored, stored + sizeof(stored), false};
    struct process *process = process_new(&small_source);
    schema_get_process(&in, process);
    assert_false(in.bad);
    assert_string_equal(process->labels[LABEL_JOB], "7");
    for (enum process_label label = LABEL_JOB + 1; label < LABEL_COUNT; label++)
        assert_null(process->labels[label]);
    process_release(process);
}

static void every_record_type_has_a_name_and_a_way_to_be_stored(void **state)
{
    (void)state;
    for (size_t type = RECORD_START; type < RECORD_TYPE_LIMIT; type++) {
        assert_non_null(record_traits[type].name);
        assert_int_equal((type == RECORD_START) + record_traits[type].has_snapshot +
                             (record_traits[type].fields != NULL),
                         1);
    }
}

static void a_later_minor_version_is_read(void **state)
{
    (void)state;
    /* clang-format off */
    static const uint8_t items[] = {
        40 << 1, 3, 1, 2, 3,                                                /* an unknown type */
        ITEM_PROCESS << 1, 21, 0, 1, 0, 42, 0, 0, 0, 2, 'a', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 9, /* two more fields */
        RECORD_CPU << 1, 7, 1, 0, 0, 0, 0, 77, 9,                           /* one more */
        ITEM_SHAPE << 1, 8, RECORD_CALL, 1, 5, HEAD_WORDS + 1, 0, 0, 0, 9,  /* one more, and a longer head */
        1, 0x11, 20, 30, 0x01, 12, 0x31, 8, 0,
    };
    /* clang-format on */
    struct log read = {0};
    read_items(&read, items, sizeof(items));
    assert_int_equal(read.count, 4);
    assert_int_equal(read.lost_blocks, 0);
    assert_says(read.lines[1].text, " 0x10 0x0 0x0 0x0 0x0 0x0 0x2a ");
    assert_says(read.lines[1].text, " null 0x4d");
    assert_says(read.lines[2].text, " 0x4 0x6 0x0 0xa 0x1e ");
    assert_says(buf_text(&read.warnings), "has 1 record that only a newer kfdprof knows");
    log_free(&read);
}

static void impossible_values_reach_no_view(void **state)
{
    (void)state;
    struct process *process = process_new(&small_source);
    const struct tally tally = {.counts = {1}, .octave = 1, .min_ns = 16, .max_ns = 16};
    struct record records[] = {
        {.type = RECORD_TALLY, .process = process, .tally = tally},
        {.type = RECORD_TALLY, .process = process, .tally = tally},
        {.type = RECORD_TALLY, .process = process, .tally = tally},
        {.type = RECORD_TALLY, .process = process, .tally = tally},
        {.type = RECORD_TALLY, .process = process, .tally = tally},
        {.type = RECORD_TALLY, .process = process, .tally = tally},
        {.type = RECORD_TALLY, .process = process, .tally = tally},
        {.type = RECORD_CALL, .process = process, .duration_ns = UINT64_MAX},
        {.type = RECORD_CALL, .process = process, .time_ns = STORED_MAX_TIME},
        {.type = RECORD_LOSS, .loss = {LOSS_KINDS, 1}},
        {.type = RECORD_LOSS, .loss = {LOSS_CALLS, UINT64_MAX}},
        {.type = RECORD_EXIT},
        {.type = RECORD_TICK, .process = process},
    };
    records[1].tally.octave = BUCKET_OCTAVES;
    records[2].tally.nr = 256;
    records[3].tally.error = 4096;
    records[4].tally.max_ns = 32;
    records[5].tally.counts[0] = 0;
    records[6].tally.counts[1] = STORED_MAX_COUNT;
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        struct log written = {0};
        struct log read = {0};
        const int fd = start_writing(&written, 0);
        send(&written, (struct record){.type = RECORD_START});
        send(&written, records[i]);
        send(&written, (struct record){.type = RECORD_END});
        struct buf file = finish_writing(&written, fd);
        assert_int_equal(read_back(&read, file.data, file.size), 0);
        assert_int_equal(read.count, i ? 2 : 3);
        assert_int_equal(read.lost_blocks > 0, i > 0);
        assert_says(buf_text(&read.warnings), i ? "impossible values" : "");
        buf_free(&file);
        log_free(&written);
        log_free(&read);
    }
    process_release(process);
}

static void count_pending(void *self, const struct record *record)
{
    *(size_t *)self += record->type == RECORD_PENDING;
}

static void a_small_file_cannot_claim_gigabytes_in_progress(void **state)
{
    (void)state;
    static const uint8_t bytes[FORMAT_MAX_CHUNKS];
    struct log log = {0};
    const int fd = start_writing(&log, 0);
    struct record call = {.type = RECORD_PENDING,
                          .source = &small_source,
                          .process = process_new(&small_source),
                          .call.snapshot = {.chunks = bytes, .chunks_size = sizeof(bytes)}};
    send(&log, (struct record){.type = RECORD_START});
    for (int i = 0; i < 1000; i++)
        writer_consume(log.writer, &call);
    send(&log, (struct record){.type = RECORD_END});
    struct buf file = finish_writing(&log, fd);
    size_t pending = 0;
    assert_int_equal(
        read_fd(&log, new_file(file.data, file.size), (struct consumer){count_pending, &pending}), 0);
    assert_in_range(pending, 700, 768);
    assert_says(buf_text(&log.warnings), "impossible values");
    process_release(call.process);
    buf_free(&file);
    log_free(&log);
}

static void a_failed_write_is_kept(void **state)
{
    (void)state;
    const int fd = open("/dev/full", O_WRONLY);
    struct writer *writer = writer_new(fd, 0);
    random_stream(1, 100, 10, (struct consumer){writer_consume, writer});
    assert_int_equal(writer_error(writer), ENOSPC);
    writer_free(writer);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_stream_reads_back_the_same),
        cmocka_unit_test(full_tables_start_a_new_block),
        cmocka_unit_test(a_process_is_one_object_and_changes_when_it_did),
        cmocka_unit_test(a_cut_file_gives_every_whole_block),
        cmocka_unit_test(damage_costs_only_its_block),
        cmocka_unit_test(a_ring_keeps_the_newest_at_every_moment),
        cmocka_unit_test(what_is_no_recording_is_refused_by_name),
        cmocka_unit_test(a_recording_is_read_wherever_the_one_before_it_is_cut),
        cmocka_unit_test(a_wrapped_recording_is_read_between_two_others),
        cmocka_unit_test(bytes_that_are_not_read_count_as_a_lost_block),
        cmocka_unit_test(a_file_that_was_replaced_is_not_read_in_place_of_the_first),
        cmocka_unit_test(a_process_that_was_stored_before_a_label_existed_has_none),
        cmocka_unit_test(every_record_type_has_a_name_and_a_way_to_be_stored),
        cmocka_unit_test(a_later_minor_version_is_read),
        cmocka_unit_test(impossible_values_reach_no_view),
        cmocka_unit_test(a_small_file_cannot_claim_gigabytes_in_progress),
        cmocka_unit_test(a_failed_write_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
