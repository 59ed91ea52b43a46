/* Facts in recordings: how often they are written, and that a wrapped file keeps them. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recording/format.h"
#include "recording/read/reader.h"
#include "recording/schema.h"
#include "recording/writer.h"
#include "stream.h"

enum {
    RANKS = 8,
    /* Besides the ranks, a process starts at each multiple of this many ticks, and lives until the next. */
    SHORT_LIFE_TICKS = 50,
};

static struct facts *make_facts(enum fact_kind kind, uint32_t count, uint32_t seed)
{
    struct facts *facts = facts_new(NULL);
    for (uint32_t i = 0; i < count; i++) {
        char name[16];
        char value[16];
        snprintf(name, sizeof(name), "name_%u", i);
        snprintf(value, sizeof(value), "%x", (i + 1) * (seed + 1) * 2654435761U);
        facts_add(facts, (struct fact){kind, .name = name, .value = value});
    }
    return facts;
}

static void assert_facts(const struct facts *facts, enum fact_kind kind, uint32_t count, uint32_t seed)
{
    struct facts *expected = make_facts(kind, count, seed);
    assert_int_equal(facts_compare(facts, expected), 0);
    facts_release(expected);
}

static struct process *make_process(const struct capture_info *source, uint32_t pid)
{
    struct process *process = process_new(source);
    process->pid = pid;
    if (source->facts) {
        process->libraries = make_facts(FACT_LIBRARY, 20, 0);
        process->variables = make_facts(FACT_VARIABLE, 5, pid);
    }
    return process;
}

static void put(struct writer *writer, struct process *process, enum record_type type, uint64_t time_ns)
{
    writer_consume(writer, &(struct record){.type = type,
                                            .source = process->source,
                                            .time_ns = time_ns,
                                            .process = record_traits[type].has_process ? process : NULL});
}

/* The ranks load one more library after their first record. Returns the file. */
static int record_job(bool has_facts, uint64_t max_size, uint32_t ticks, struct block_totals *totals)
{
    const int fd = memfd_create("recording", 0);
    struct capture_info *source = mem_alloc(1, sizeof(*source));
    source->facts = has_facts ? make_facts(FACT_SYSTEM, 100, 0) : NULL;
    struct writer *writer = writer_new(fd, max_size);
    struct process *processes[RANKS + 1];
    for (uint32_t i = 0; i <= RANKS; i++)
        processes[i] = make_process(source, i + 1);
    put(writer, processes[0], RECORD_START, 0);
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        for (size_t i = 0; i <= RANKS; i++) {
            put(writer, processes[i], RECORD_CPU, tick * SECOND);
            if (has_facts && tick == 1 && i < RANKS)
                facts_replace(&processes[i]->libraries, make_facts(FACT_LIBRARY, 21, 0));
        }
        if (tick % SHORT_LIFE_TICKS == 0) {
            put(writer, processes[RANKS], RECORD_FORGET, tick * SECOND);
            process_release(processes[RANKS]);
            processes[RANKS] = make_process(source, 100 + tick);
        }
        put(writer, processes[0], tick == ticks ? RECORD_END : RECORD_TICK, tick * SECOND);
    }
    *totals = writer_totals(writer);
    writer_free(writer);
    for (size_t i = 0; i <= RANKS; i++)
        process_release(processes[i]);
    capture_info_free(source);
    return fd;
}

static void ignore(void *self, const char *text)
{
    (void)self;
    (void)text;
}

/* Checks that the machine and every process that has a record end up with their facts. Closes the file. */
static void check_job(int fd)
{
    struct reader *reader = NULL;
    struct error error;
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_int_equal(reader_open(&reader, fd, "a.kfd", (struct reader_listener){ignore, NULL}, &error), 0);
    struct process **seen = NULL;
    size_t count = 0;
    for (const struct record *record; (record = reader_next(reader));) {
        if (record->process)
            *MEM_PUSH(seen, count) = process_hold(record->process);
    }
    assert_true(count > RANKS);
    assert_facts(reader_source(reader)->facts, FACT_SYSTEM, 100, 0);
    for (size_t i = 0; i < count; i++) {
        assert_facts(seen[i]->libraries, FACT_LIBRARY, seen[i]->pid <= RANKS ? 21 : 20, 0);
        assert_facts(seen[i]->variables, FACT_VARIABLE, 5, seen[i]->pid);
        process_release(seen[i]);
    }
    free(seen);
    reader_free(reader);
    close(fd);
}

static void facts_are_written_only_when_they_change(void **state)
{
    (void)state;
    struct block_totals with;
    struct block_totals without;
    check_job(record_job(true, 0, SHORT_LIFE_TICKS - 1, &with));
    close(record_job(false, 0, SHORT_LIFE_TICKS - 1, &without));
    assert_in_range(with.bytes - without.bytes, 500, 4 * KIB);
}

static void a_wrapped_file_has_the_facts_wherever_it_ends(void **state)
{
    (void)state;
    for (uint32_t ticks = 500; ticks < 1000; ticks += 23) {
        struct block_totals totals;
        check_job(record_job(true, WRITER_MIN_SIZE_LIMIT, ticks, &totals));
        assert_true(totals.wrapped);
    }
}

static void a_large_size_limit_adds_almost_nothing(void **state)
{
    (void)state;
    struct block_totals limited;
    struct block_totals unlimited;
    check_job(record_job(true, 16 * MIB, 2000, &limited));
    close(record_job(true, 0, 2000, &unlimited));
    assert_in_range(limited.bytes, unlimited.bytes, unlimited.bytes + unlimited.bytes / 20);
}

static void a_newer_kind_is_skipped_and_a_name_that_is_unsafe_is_refused(void **state)
{
    (void)state;
    uint8_t stored[] = {0, 2, 99, 0, 2, 'a', 0, 0, 0, 0, FACT_SYSTEM, 0, 2, 'b', 0, 2, '1', 0, 0, 0};
    struct cursor in = {stored, stored + sizeof(stored), false};
    struct facts *facts = schema_get_facts(&in);
    assert_int_equal(facts->count, 1);
    assert_string_equal(facts->items[0].name, "b");
    facts_release(facts);
    *(uint8_t *)memchr(stored, 'b', sizeof(stored)) = '"';
    in = (struct cursor){stored, stored + sizeof(stored), false};
    assert_null(schema_get_facts(&in));
    assert_true(in.bad);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_are_written_only_when_they_change),
        cmocka_unit_test(a_wrapped_file_has_the_facts_wherever_it_ends),
        cmocka_unit_test(a_large_size_limit_adds_almost_nothing),
        cmocka_unit_test(a_newer_kind_is_skipped_and_a_name_that_is_unsafe_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
