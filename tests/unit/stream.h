/* Feeds made-up records to a profile, for the tests of the default view. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "base/units.h"
#include "ledger_calls.h"

enum {
    STREAM_PROCESSES = 300,
};

#define assert_says(text, part) assert_true(stream_says(text, part, true))
#define assert_lacks(text, part) assert_true(stream_says(text, part, false))

/* It starts at 100 s on the boot clock, which is 2026-01-01T00:00:00Z, with GPUs 1 and 2. */
struct stream {
    struct gpu gpus[2];
    struct capture_info source;
    struct process *processes[STREAM_PROCESSES]; /* "app", with PIDs from 100 */
    struct process *process;                     /* whose records are sent */
    struct tracker tracker;
    struct profile *profile;
    struct report *report;
    struct buf out;
    uint64_t now_ns;
    uint32_t tid;
};

/* A tracker's listener that gives each event to a profile. */
void stream_feed_profile(void *profile, const struct event *event);

struct stream *stream_new(uint32_t by, size_t max_processes);
void stream_free(struct stream *stream);
/* Fills in the source, the process, the thread and the time, and moves the time past the record. */
void stream_send(struct stream *stream, struct record record);
void stream_call(struct stream *stream, struct made_call call, uint64_t duration_ns);
void stream_result(struct stream *stream, uint32_t nr, int32_t ret, uint64_t duration_ns);
void stream_tally(struct stream *stream, uint32_t nr, uint32_t error, uint64_t calls, uint64_t each_ns);
/* Once for each of two GPUs. */
void stream_evict(struct stream *stream, bool restore, uint32_t trigger);
/* Ticks, this long after the start, and reports. */
const struct report *stream_report(struct stream *stream, uint64_t after_ns);
/* Ends the current process. */
void stream_exit(struct stream *stream, struct process_exit exit);
/* Ends the run now, and frees the stream. The findings must be these, as `error gpu_fault 100;` with the PID.
 * If `words` is not null, the first finding's text must have them. */
void stream_expect(struct stream *stream, const char *findings, const char *words);
/* Prints the text unless it has the part, or lacks it, as expected. */
bool stream_says(const char *text, const char *part, bool expected);
