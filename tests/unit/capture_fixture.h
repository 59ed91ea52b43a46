/* A process table whose records are kept for a test to inspect. No BPF program is loaded. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/mem.h"
#include "base/units.h"
#include "capture/attach/request.h"
#include "capture/process_table.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"

enum {
    /* Above the kernel's highest PID, so no real process has it. */
    UNUSED_PID = 1 << 23,
    MAX_RECORDS = 8,
    MAX_CHUNK_BYTES = 256,
};

/* A record, with copies of the bytes that it points to. */
struct seen_record {
    struct record record;
    uint8_t in[PLAN_MAX_ARGS];
    uint8_t out[PLAN_MAX_ARGS];
    uint8_t chunks[MAX_CHUNK_BYTES];
    char path[256];
};

static struct {
    struct capture_info source;
    struct request request;
    struct process_table table;
    struct seen_record seen[MAX_RECORDS];
    size_t count;
} fixture;

static inline void copy_bytes(uint8_t *to, size_t room, const uint8_t *from, size_t size)
{
    assert_in_range(size, 0, room);
    if (size)
        memcpy(to, from, size);
}

static inline void keep_record(void *self, const struct record *record)
{
    (void)self;
    assert_in_range(fixture.count, 0, MAX_RECORDS - 1);
    assert_ptr_equal(record->source, &fixture.source);
    struct seen_record *seen = &fixture.seen[fixture.count++];
    seen->record = *record;
    if (record->process)
        process_hold(record->process);
    if (record->type == RECORD_OTHER_IOCTL)
        memccpy(seen->path, record->other_ioctl.path, '\0', sizeof(seen->path) - 1);
    if (record->type != RECORD_CALL && record->type != RECORD_PENDING)
        return;
    const struct snapshot *snapshot = &record->call.snapshot;
    copy_bytes(seen->in, sizeof(seen->in), snapshot->in, snapshot->in_size);
    copy_bytes(seen->out, sizeof(seen->out), snapshot->out, snapshot->out_size);
    copy_bytes(seen->chunks, sizeof(seen->chunks), snapshot->chunks, snapshot->chunks_size);
}

static inline int fixture_set_up(void **state)
{
    (void)state;
    memset(&fixture, 0, sizeof(fixture));
    process_table_init(&fixture.table, (struct emitter){&fixture.source, {keep_record, NULL}});
    return 0;
}

static inline int fixture_tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < fixture.count; i++)
        process_release(fixture.seen[i].record.process);
    process_table_destroy(&fixture.table);
    return 0;
}

/* Fails unless exactly one record was emitted, and it is of this type. */
static inline const struct record *only_record(enum record_type type)
{
    assert_int_equal(fixture.count, 1);
    assert_int_equal(fixture.seen[0].record.type, type);
    return &fixture.seen[0].record;
}

static inline struct wire_identity identity(uint32_t pid, uint64_t start_ns)
{
    return (struct wire_identity){.start_ns = start_ns, .host_pid = pid, .pid = pid, .comm = "app"};
}

/* This process as the probes would see it: its start is exact, and so later than the one in /proc. */
static inline struct wire_identity own_identity(void)
{
    struct task_stat stat;
    assert_true(task_stat_read((uint32_t)getpid(), 0, &stat));
    return identity((uint32_t)getpid(), stat.start_ns + 1234);
}
