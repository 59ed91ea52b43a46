/* How top, serve, threads, trace, diff and the timeline show findings, listeners and expected failures. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "stream.h"
#include "views/diff/diff_writers.h"
#include "views/serve/metrics.h"
#include "views/threads/threads_writers.h"
#include "views/timeline/timeline.h"
#include "views/top/top.h"
#include "views/trace/trace_writers.h"

enum {
    MAP = ABI_NR_MAP_MEMORY_TO_GPU,
    DESTROY = ABI_NR_DESTROY_EVENT,
    VRAM = ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM,
    RANKS = 4,
    LISTENER = 900,
};

#define RED "31m"

struct views {
    struct stream *stream;
    struct rolling_stats rolling;
    struct top top;
    struct timeline timeline;
    struct buf events; /* the timeline's */
    struct buf trace;
};

static void on_event(void *self, const struct event *event)
{
    struct views *views = self;
    profile_add(views->stream->profile, event);
    profile_add(views->top.findings.window, event);
    timeline_add(&views->timeline, &views->events, event);
    if (event_is_line(event))
        trace_text(&views->trace, event, &(struct trace_format){.style.colour = true});
}

static struct views *views_new(uint32_t by)
{
    struct views *views = mem_alloc(1, sizeof(*views));
    struct stream *stream = stream_new(by, SIZE_MAX);
    *views = (struct views){
        .stream = stream,
        .rolling = {.by = by, .limits = {SIZE_MAX, SIZE_MAX, 10 * SECOND}},
        .top = {.findings = {.window = profile_new(&stream->tracker, BY_PROCESS, SIZE_MAX),
                             .keeps_groups = true},
                .style.colour = true,
                .width = 100,
                .height = 40,
                .sort = TOP_DRIVER},
        .timeline = timeline_new(&stream->tracker, TIMELINE_RELATIVE, RANKS),
    };
    stream->tracker.listener = (struct tracker_listener){on_event, NULL, views};
    buf_char(&views->events, '[');
    return views;
}

static void views_free(struct views *views)
{
    recent_findings_clear(&views->top.findings);
    rolling_stats_clear(&views->rolling);
    timeline_clear(&views->timeline);
    stream_free(views->stream);
    buf_free(&views->events);
    buf_free(&views->trace);
    free(views);
}

/* Ends this many intervals of a second, and returns top's screen. */
static const char *after(struct views *views, unsigned seconds)
{
    struct stream *stream = views->stream;
    while (seconds--) {
        stream->now_ns = (stream->now_ns / SECOND + 1) * SECOND;
        stream_send(stream, (struct record){.type = RECORD_TICK});
        top_add_interval(&views->top, &views->rolling, stream->profile, &stream->tracker);
    }
    stream->out.size = 0;
    top_screen(&stream->out, &views->top, &views->rolling);
    return buf_text(&stream->out);
}

static const char *metrics(const struct views *views)
{
    views->stream->out.size = 0;
    metrics_text(&views->stream->out, &views->rolling, &views->top.findings, NULL);
    return buf_text(&views->stream->out);
}

static const char *finished_timeline(struct views *views)
{
    stream_send(views->stream, (struct record){.type = RECORD_END});
    timeline_finish(&views->timeline, &views->events);
    return buf_text(&views->events);
}

static void become_rank(struct stream *stream, size_t rank)
{
    char text[24];
    snprintf(text, sizeof(text), "%zu", rank);
    stream->process = stream->processes[rank];
    strcpy(stream->process->comm, "pt_main_thread");
    process_set_label(stream->process, LABEL_PROGRAM, "train.py");
    process_set_label(stream->process, LABEL_RANK, text);
}

static struct made_call wait_of(enum thread_role role)
{
    struct made_call call = {.nr = ABI_NR_WAIT_EVENTS};
    put32(call.in, ABI_WAIT_EVENTS_wait_for_all, role == ROLE_APPLICATION);
    put32(call.in, ABI_WAIT_EVENTS_timeout, UINT32_MAX - 1);
    return call;
}

/* The call is in progress at the next tick. */
static void pending(struct stream *stream, struct made_call call, uint32_t tid, uint64_t age_ns)
{
    struct record record = call_record(&call, stream->process);
    record.type = RECORD_PENDING;
    record.tid = tid;
    record.time_ns = stream->now_ns - age_ns;
    record.duration_ns = age_ns;
    tracker_add(&stream->tracker, &record, VISIBILITY_SHOWN);
}

static void fail_to_allocate(struct stream *stream)
{
    struct made_call call = call_alloc(UINT64_C(1) << 32, 0x1000, GIB, VRAM);
    call.ret = -ENOMEM;
    stream_call(stream, call, MICROSECOND);
}

static void top_keeps_a_warning_for_a_minute_and_shows_it_in_the_row(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    stream_result(views->stream, DESTROY, -EINVAL, 1);
    stream_result(views->stream, MAP, 0, 1);
    const char *screen = after(views, 1);
    assert_says(screen, "! app (100)");
    assert_says(screen, "!   DESTROY_EVENT");
    assert_says(screen, "    MAP_MEMORY_TO_GPU");
    assert_says(screen, "warning: Failed call: app (100) got EINVAL from DESTROY_EVENT");
    top_keys(&views->top, &views->rolling, "\n");
    assert_says(after(views, 60), "Next: `kfdprof trace --failed");
    assert_int_equal(views->top.findings.count, 1);
    top_keys(&views->top, &views->rolling, "\n");
    assert_lacks(after(views, 15), "!");
    views_free(views);
}

static void top_finds_a_slow_rank_that_no_single_second_shows(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    const char *screen = NULL;
    for (unsigned second = 0; second < 10; second++) {
        assert_int_equal(views->top.findings.count, 0);
        for (size_t rank = 0; rank < RANKS; rank++) {
            become_rank(views->stream, rank);
            stream_tally(views->stream, MAP, 0, 10, rank == 2 ? 40 * MILLISECOND : MILLISECOND);
        }
        screen = after(views, 1);
    }
    assert_says(screen, "! train.py rank 2 (102)");
    assert_says(screen, "  train.py rank 1 (101)");
    assert_says(screen, "warning: Slow rank: train.py rank 2 (102) spent 4.00 s in MAP_MEMORY_TO_GPU");
    assert_lacks(screen, "pt_main_thread");
    views_free(views);
}

static void top_does_not_take_one_long_call_for_a_slow_run(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    stream_tally(views->stream, MAP, 0, 1, 2500 * MILLISECOND);
    for (unsigned second = 0; second < 12; second++)
        assert_lacks(after(views, 1), "!");
    views_free(views);
}

static void top_keeps_a_dead_process_and_joins_its_end_to_the_cause(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    stream_result(views->stream, DESTROY, -EINVAL, 1);
    views->stream->process = views->stream->processes[1];
    stream_result(views->stream, MAP, 0, 1);
    views->stream->process = views->stream->processes[0];
    after(views, 2);
    stream_exit(views->stream, (struct process_exit){.signal = SIGABRT, .origin = ORIGIN_ITSELF});
    assert_says(after(views, 1), "(1 of 2) error: Crash: app (100) was killed by SIGABRT");
    stream_send(views->stream, (struct record){.type = RECORD_FORGET});
    const char *screen = after(views, 300);
    assert_says(screen, "! app (100)");
    assert_says(screen, "  SIGABRT");
    assert_says(screen, RED "error: Failed call: app (100) got EINVAL from DESTROY_EVENT and was killed by");
    assert_lacks(after(views, 330), "app (100)");
    views_free(views);
}

static void top_marks_a_stuck_call_only_until_it_returns(void **state)
{
    (void)state;
    struct views *views = views_new(BY_LABEL(LABEL_JOB));
    process_set_label(views->stream->process, LABEL_JOB, "12");
    for (unsigned second = 6; second < 16; second++) {
        pending(views->stream, (struct made_call){.nr = MAP}, 7, second * SECOND);
        assert_says(after(views, 1), "! job 12");
        assert_int_equal(views->top.findings.count, 1);
    }
    assert_lacks(after(views, 1), "!");
    views_free(views);
}

static void top_says_when_it_has_more_findings_than_it_keeps(void **state)
{
    (void)state;
    struct views *views = views_new(BY_COMM);
    for (size_t i = 0; i < STREAM_PROCESSES; i++) {
        views->stream->process = views->stream->processes[i];
        stream_result(views->stream, DESTROY, -EINVAL, 1);
    }
    stream_exit(views->stream, (struct process_exit){.signal = SIGSEGV});
    assert_says(after(views, 1), "(1 of over 256) error: Failed call: app (399)");
    assert_says(metrics(views), "\nkfdprof_findings_incomplete 1\n");
    views_free(views);
}

static void top_keeps_the_pid_at_any_usual_width(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    become_rank(views->stream, 3);
    views->stream->process->pid = 4194303;
    process_set_label(views->stream->process, LABEL_PROGRAM, "finetune_a_large_language_model.py");
    stream_result(views->stream, MAP, 0, 1);
    after(views, 1);
    for (views->top.sort = TOP_NAME; views->top.sort < TOP_COLUMNS; views->top.sort++) {
        for (views->top.width = 20; views->top.width < 160; views->top.width++)
            assert_says(after(views, 0), views->top.width < 80 ? " (4194303" : " rank 3 (4194303");
    }
    views->top.sort = TOP_DRIVER;
    views->top.width = 80;
    assert_says(after(views, 0), "  finetu~ rank 3 (4194303) ");
    views_free(views);
}

static void a_healthy_job_has_no_old_call_and_no_red(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    stream_result(views->stream, ABI_NR_SET_XNACK_MODE, -EPERM, 1);
    stream_result(views->stream, ABI_NR_WAIT_EVENTS, -EINTR, 1);
    pending(views->stream, wait_of(ROLE_RUNTIME), LISTENER, 77 * SECOND);
    const char *screen = after(views, 1);
    assert_says(screen, "runtime's listeners");
    assert_says(screen, " (1) ");
    assert_lacks(screen, "77.0 s");
    assert_lacks(screen, RED);
    assert_says(buf_text(&views->trace), "EPERM");
    assert_lacks(buf_text(&views->trace), RED);

    stream_result(views->stream, DESTROY, -EINVAL, 1);
    pending(views->stream, wait_of(ROLE_APPLICATION), 7, 33 * SECOND);
    screen = after(views, 1);
    assert_says(screen, "33.0 s");
    assert_lacks(screen, " (2) ");
    assert_says(buf_text(&views->trace), RED "EINVAL");
    views_free(views);
}

static void metrics_split_waits_by_role_and_keep_the_totals(void **state)
{
    (void)state;
    struct views *views = views_new(BY_COMM);
    stream_call(views->stream, wait_of(ROLE_APPLICATION), MILLISECOND);
    views->stream->tid = LISTENER;
    stream_call(views->stream, wait_of(ROLE_RUNTIME), 5 * MILLISECOND);
    for (unsigned second = 0; second < 3; second++) {
        pending(views->stream, wait_of(ROLE_RUNTIME), LISTENER, 77 * SECOND);
        after(views, 1);
    }
    static const char *const lines[] = {
        "_duration_seconds_count{comm=\"app\",ioctl=\"AMDKFD_IOC_WAIT_EVENTS\"} 2\n",
        "_oldest_in_progress_seconds{comm=\"app\",ioctl=\"AMDKFD_IOC_WAIT_EVENTS\"} 77.0",
        "kfdprof_waits_total{comm=\"app\",role=\"runtime\"} 1\n",
        "kfdprof_wait_seconds_total{comm=\"app\",role=\"application\"} 0.001000000\n",
        "kfdprof_waits_in_progress{comm=\"app\",role=\"runtime\"} 1\n",
        "kfdprof_waits_in_progress{comm=\"app\",role=\"application\"} 0\n",
        "kfdprof_oldest_wait_seconds{comm=\"app\",role=\"runtime\"} 77.0",
        "kfdprof_oldest_wait_seconds{comm=\"app\",role=\"application\"} 0.0",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_says(metrics(views), lines[i]);
    views_free(views);
}

static void the_counter_of_expected_failures_never_falls(void **state)
{
    (void)state;
    struct views *views = views_new(BY_COMM);
    stream_result(views->stream, ABI_NR_CREATE_EVENT, -ENOSPC, 1);
    after(views, 1);
    assert_lacks(metrics(views), "kfdprof_ioctl_unexpected_failures_total{");
    stream_tally(views->stream, ABI_NR_CREATE_EVENT, ENOSPC, 5, 1);
    after(views, 1);
#define LABELS "_total{comm=\"app\",ioctl=\"AMDKFD_IOC_CREATE_EVENT\",errno=\"ENOSPC\"} "
    assert_says(metrics(views), "kfdprof_ioctl_failures" LABELS "6\n");
    assert_says(metrics(views), "kfdprof_ioctl_expected_failures" LABELS "1\n");
    assert_says(metrics(views), "kfdprof_ioctl_unexpected_failures" LABELS "5\n");
    views_free(views);
}

static void only_an_allocation_that_is_given_up_counts_as_out_of_memory(void **state)
{
    (void)state;
    struct views *views = views_new(BY_COMM);
    fail_to_allocate(views->stream);
    stream_call(views->stream, call_alloc(UINT64_C(1) << 32, 0x1000, GIB, VRAM), MICROSECOND);
    after(views, 40);
    assert_says(metrics(views), "kfdprof_out_of_memory_total{comm=\"app\"} 0\n");
    fail_to_allocate(views->stream);
    after(views, 40);
    assert_says(metrics(views), "kfdprof_out_of_memory_total{comm=\"app\"} 1\n");
    views_free(views);
}

static void send_queue(struct stream *stream, uint32_t gpu_id, enum queue_state state, uint64_t seconds)
{
    stream_send(stream, (struct record){.type = RECORD_QUEUE,
                                        .duration_ns = seconds * SECOND,
                                        .queue = {.gpu_id = gpu_id, .state = state}});
}

/* Two processes hold 1 GiB each on GPU 1. The second has a stuck queue on GPU 2. */
static struct views *two_holders(uint32_t by)
{
    struct views *views = views_new(by);
    struct stream *stream = views->stream;
    stream->source.features |= CAPTURES_HANGS;
    for (size_t i = 0; i < 2; i++) {
        stream->process = stream->processes[i];
        stream_call(stream, call_alloc(UINT64_C(1) << 32, 0x1000, GIB, VRAM), MICROSECOND);
        send_queue(stream, 1, QUEUE_IDLE, 50);
    }
    send_queue(stream, 2, QUEUE_STUCK, 12);
    after(views, 1);
    return views;
}

static void metrics_sum_what_a_group_holds_until_its_processes_end(void **state)
{
    (void)state;
    struct views *views = two_holders(BY_COMM);
    assert_says(metrics(views), "kind=\"vram\"} 2147483648\n");
    assert_says(metrics(views), "kfdprof_queues{comm=\"app\",state=\"idle\"} 2\n");
    assert_says(metrics(views), "kfdprof_longest_stuck_queue_seconds{comm=\"app\"} 12.0");
    assert_says(metrics(views),
                "kfdprof_findings{comm=\"app\",rule=\"stuck_queue\",severity=\"warning\"} 1\n");
    stream_exit(views->stream, (struct process_exit){0});
    after(views, 1);
    assert_says(metrics(views), "kind=\"vram\"} 1073741824\n");
    assert_says(metrics(views), "kfdprof_longest_stuck_queue_seconds{comm=\"app\"} 0.0");
    assert_lacks(metrics(views), "kfdprof_findings{");
    views_free(views);
}

static void metrics_by_gpu_count_each_thing_once(void **state)
{
    (void)state;
    struct views *views = two_holders(BY_GPU);
    const char *text = metrics(views);
    static const char *const lines[] = {"kind=\"vram\"} ", "state=\"stuck\"} 1\n", "kfdprof_findings{"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_says(text, lines[i]);
        assert_lacks(strstr(text, lines[i]) + 1, lines[i]);
    }
    const char *memory = strstr(text, "kfdprof_memory_bytes{gpu=\"0x1\",");
    assert_non_null(memory);
    assert_null(memmem(memory, strcspn(memory, "\n"), ",gpu=", strlen(",gpu=")));
    assert_says(text, "kfdprof_queues{state=\"stuck\"} 0\n");
    views_free(views);
}

static void metrics_take_the_drivers_total_for_a_partial_ledger(void **state)
{
    (void)state;
    struct views *views = two_holders(BY_COMM);
    stream_send(views->stream,
                (struct record){.type = RECORD_USAGE, .usage = {.gpu_id = 1, .vram_bytes = 3 * GIB}});
    after(views, 1);
    assert_says(metrics(views), "kind=\"vram\"} 2147483648\n");
    assert_says(metrics(views), "kfdprof_partial_ledgers{comm=\"app\"} 0\n");
    stream_call(views->stream, call_end(ABI_NR_FREE_MEMORY_OF_GPU, UINT64_C(1) << 32 | 77), MICROSECOND);
    after(views, 1);
    assert_says(metrics(views), "kind=\"vram\"} 4294967296\n");
    assert_says(metrics(views), "kfdprof_partial_ledgers{comm=\"app\"} 1\n");
    views_free(views);
}

static void a_finding_does_not_keep_a_groups_series_from_expiring(void **state)
{
    (void)state;
    struct views *views = views_new(BY_COMM);
    views->top.findings.keeps_groups = false;
    stream_result(views->stream, MAP, 0, 1);
    stream_exit(views->stream, (struct process_exit){.signal = SIGSEGV});
    after(views, 5);
    assert_says(metrics(views), "kfdprof_findings{comm=\"app\",rule=\"killed\",severity=\"error\"} 1\n");
    after(views, 10);
    assert_lacks(metrics(views), "comm=");
    assert_lacks(metrics(views), "rule=");
    views_free(views);
}

static void a_reset_is_counted_once_and_is_a_finding_of_the_node(void **state)
{
    (void)state;
    struct views *views = views_new(BY_COMM);
    assert_lacks(metrics(views), "\nkfdprof_gpu_resets_total ");
    views->stream->process = NULL;
    stream_send(views->stream, (struct record){.type = RECORD_RESET});
    after(views, 20);
    assert_says(metrics(views), "\nkfdprof_gpu_resets_total 1\n");
    assert_says(metrics(views), "kfdprof_node_findings{rule=\"gpu_reset\",severity=\"error\"} 1\n");
    views_free(views);
}

static const char *threads(struct stream *stream)
{
    stream_send(stream, (struct record){.type = RECORD_TICK});
    struct thread_listing listing = threads_list(&stream->tracker);
    stream->out.size = 0;
    threads_text(&stream->out, &listing, &(struct style){0}, false);
    threads_json(&stream->out, &listing, &stream->tracker.lost);
    thread_listing_free(&listing);
    return buf_text(&stream->out);
}

static void threads_sets_a_listener_apart_only_while_it_waits(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 10);
    pending(stream, wait_of(ROLE_RUNTIME), LISTENER, 77 * SECOND);
    pending(stream, wait_of(ROLE_APPLICATION), 7, SECOND);
    const char *text = threads(stream);
    assert_says(text, "thread 7 has been in this call for 1.00 s");
    assert_says(text, "listeners, which always wait: thread 900\n");
    assert_lacks(text, "77.0 s");
    assert_says(text, "\"tid\":7,\"activity\":\"in_call\",\"role\":\"application\"");
    assert_says(text, "\"tid\":900,\"activity\":\"in_call\",\"role\":\"runtime\"");
    pending(stream, (struct made_call){.nr = MAP}, LISTENER, 9 * SECOND);
    assert_says(threads(stream), "thread 900, a listener of the runtime, has been in this call for 9.00 s");
    stream_free(stream);
}

static void the_timeline_marks_the_death_of_a_child_that_made_no_call(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    stream_result(views->stream, MAP, 0, 1);
    views->stream->process = views->stream->processes[1];
    views->stream->process->parent_pid = 100;
    stream_exit(views->stream, (struct process_exit){.signal = SIGSEGV, .is_fork = true});
    assert_int_equal(HASH_COUNT(views->timeline.tracks.live), 1);
    const char *events = finished_timeline(views);
    assert_says(events, "\"name\":\"exit\",\"pid\":101,");
    assert_says(events, "\"parent_pid\":100,\"message\":\"was killed by SIGSEGV. ");
    assert_says(events, "\"name\":\"error: Crash\",\"pid\":100,");
    views_free(views);
}

static void the_timeline_keeps_nothing_of_a_process_that_has_no_peers(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    for (size_t i = 0; i < 20; i++) {
        views->stream->process = views->stream->processes[i];
        stream_result(views->stream, DESTROY, i == 5 ? -EINVAL : 0, 1);
        stream_exit(views->stream, (struct process_exit){.code = i == 6 ? 3 : 0});
        stream_send(views->stream, (struct record){.type = RECORD_FORGET});
        assert_null(views->timeline.findings.processes);
        assert_null(views->timeline.tracks.live);
    }
    assert_says(buf_text(&views->events), "\"name\":\"warning: Failed call\",\"pid\":105,");
    assert_says(buf_text(&views->events), "{\"code\":3,\"signal\":null},\"message\":\"exited with code 3\"");
    assert_null(views->timeline.findings.shared);
    views_free(views);
}

static void the_timeline_has_each_finding_once_and_on_its_own_track(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    struct stream *stream = views->stream;
    for (size_t rank = 0; rank < RANKS + 1; rank++) {
        become_rank(stream, rank);
        stream_result(stream, MAP, 0, rank == 2 ? 3 * SECOND : MILLISECOND);
    }
    after(views, 1);
    stream->process = stream->processes[2];
    stream_exit(stream, (struct process_exit){0});
    stream_send(stream, (struct record){.type = RECORD_FORGET});
    stream->process = stream->processes[9];
    stream_result(stream, MAP, 0, 1);
    stream->process = stream->processes[8];
    pending(stream, (struct made_call){.nr = MAP}, 7, 6 * SECOND);
    const char *events = finished_timeline(views);
    assert_says(events, "\"pid\":102,\"tid\":102,\"args\":{\"name\":\"train.py rank 2\"}");
    assert_says(events, "\"name\":\"warning: Slow rank\",\"pid\":102,");
    const char *stuck = strstr(events, "\"name\":\"error: Stuck call\",\"pid\":108,");
    assert_ptr_equal(stuck, strstr(events, "\"name\":\"error: "));
    assert_non_null(stuck);
    assert_lacks(stuck + 1, "\"name\":\"error: ");
    assert_says(events, "\"processes_past_max_processes\":1,");
    views_free(views);
}

static struct stream *side(void)
{
    struct stream *stream = stream_new(BY_COMM, 10);
    stream_result(stream, MAP, 0, MILLISECOND);
    return stream;
}

static struct stream *failing(struct stream *stream, size_t index, uint32_t nr, int error)
{
    stream->process = stream->processes[index];
    stream_result(stream, nr, -error, 1);
    return stream;
}

static struct stream *evicted(struct stream *stream, unsigned count)
{
    while (count--) {
        stream_evict(stream, false, ABI_KFD_QUEUE_EVICTION_TRIGGER_USERPTR);
        stream_evict(stream, true, ABI_KFD_QUEUE_EVICTION_TRIGGER_USERPTR);
    }
    return stream;
}

static struct stream *listening(struct stream *stream, uint64_t ns)
{
    stream->tid = LISTENER;
    stream_call(stream, wait_of(ROLE_RUNTIME), ns);
    return stream;
}

/* Frees both streams. The diff's text, with a threshold of 50%, must have one part and lack the other. */
static void assert_diff(struct stream *a, struct stream *b, const char *has, const char *lacks)
{
    struct diff *diff = diff_new(stream_report(a, 100 * SECOND), stream_report(b, 100 * SECOND));
    diff_apply_threshold(diff, 50);
    diff_text(&a->out, diff, (const char *const[]){"a", "b"}, &(struct style){0});
    assert_says(buf_text(&a->out), has);
    assert_lacks(buf_text(&a->out), lacks);
    diff_free(diff);
    stream_free(a);
    stream_free(b);
}

static void a_finding_is_new_by_its_rule_call_errno_and_severity(void **state)
{
    (void)state;
    assert_diff(side(), failing(side(), 0, DESTROY, EINVAL), "New in B: 1 warning.\n\nwarning: Failed call",
                "gone");
    assert_diff(failing(side(), 0, DESTROY, EINVAL), side(), "gone in B\n  warning: Failed call", "New in B");
    assert_diff(failing(side(), 0, DESTROY, EINVAL), failing(side(), 3, DESTROY, EINVAL),
                "In B, as in A\n  warning: Failed call: app (103)", "New in B");
    assert_diff(failing(side(), 0, DESTROY, EINVAL), failing(side(), 0, DESTROY, EFAULT), "New in B",
                "as in A");
    struct stream *fatal = failing(side(), 0, DESTROY, EINVAL);
    stream_exit(fatal, (struct process_exit){.code = 1});
    assert_diff(failing(side(), 0, DESTROY, EINVAL), fatal, "New in B: 1 error.", "gone");
}

static void evictions_are_new_only_if_a_could_have_seen_them(void **state)
{
    (void)state;
    assert_diff(side(), evicted(side(), 2), "more frequent in B\n  app had 2 evictions by USERPTR", "gone");
    assert_diff(evicted(side(), 2), evicted(side(), 12), "; in A it had 2,", "gone");
    assert_diff(evicted(side(), 2), evicted(side(), 11), "No error or warning", "evictions");
    struct stream *blind = side();
    blind->source.features = CAPTURES_OPENS;
    assert_diff(blind, evicted(side(), 2), "No error or warning", "had 2 evictions");
}

static void listeners_and_expected_failures_are_no_change_in_a_diff(void **state)
{
    (void)state;
    assert_diff(listening(side(), SECOND), listening(side(), SECOND + 1), "Nothing differs", "  WAIT_EVENTS");
    assert_diff(
        listening(side(), SECOND), listening(side(), 9 * SECOND),
        "The time in 1 ioctl grew by more than 50% and by 1 ms or more.\nThat includes WAIT_EVENTS in app",
        "  WAIT_EVENTS");
    assert_diff(side(), failing(side(), 0, ABI_NR_SVM, EPERM), "Only B has 1 expected failure",
                "Failures that");
}

static void a_diff_names_a_program_only_if_all_the_processes_ran_it(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"pt_main_thread", "train.py"}, {"pt_main_thread", NULL}, {"python3", "a.py"}, {"python3", "b.py"},
        {"main", "serve.py"},           {"worker", "serve.py"}};
    struct diff_programs programs = {0};
    struct buf text = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct process *process = process_new(NULL);
        snprintf(process->comm, sizeof(process->comm), "%s", names[i][0]);
        process_set_label(process, LABEL_PROGRAM, names[i][1]);
        diff_programs_add(&programs, process);
        process_release(process);
    }
    for (size_t i = 0; i < COUNT_OF(names); i += 2) {
        diff_programs_name(&text, &programs, names[i][0]);
        buf_char(&text, ' ');
    }
    assert_string_equal(buf_text(&text), "train.py python3 serve.py/main ");
    diff_programs_clear(&programs);
    buf_free(&text);
}

static void the_timeline_does_not_blame_the_host_for_a_reset_that_a_process_reports(void **state)
{
    (void)state;
    struct views *views = views_new(BY_PROCESS);
    struct stream *stream = views->stream;
    stream_result(stream, MAP, 0, 1);
    stream_send(stream, (struct record){.type = RECORD_RESET, .reset = {false, 1}});
    const struct made_call call = {.nr = ABI_NR_WAIT_EVENTS};
    struct record wait = call_record(&call, stream->process);
    wait.source = &stream->source;
    wait.time_ns = stream->now_ns;
    on_event(views,
             &(struct event){EVENT_FAULT, &wait, tracker_find(&stream->tracker, stream->process),
                             .fault = &(struct fault){stream->process, .count = 1, .exception.gpu_id = 1,
                                                      .time_ns = stream->now_ns}});
    const char *events = finished_timeline(views);
    assert_says(events, "\"hardware_exception\"");
    assert_lacks(events, "\"error: GPU reset");
    views_free(views);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(top_keeps_a_warning_for_a_minute_and_shows_it_in_the_row),
        cmocka_unit_test(top_finds_a_slow_rank_that_no_single_second_shows),
        cmocka_unit_test(top_does_not_take_one_long_call_for_a_slow_run),
        cmocka_unit_test(top_keeps_a_dead_process_and_joins_its_end_to_the_cause),
        cmocka_unit_test(top_marks_a_stuck_call_only_until_it_returns),
        cmocka_unit_test(top_says_when_it_has_more_findings_than_it_keeps),
        cmocka_unit_test(top_keeps_the_pid_at_any_usual_width),
        cmocka_unit_test(a_healthy_job_has_no_old_call_and_no_red),
        cmocka_unit_test(metrics_split_waits_by_role_and_keep_the_totals),
        cmocka_unit_test(the_counter_of_expected_failures_never_falls),
        cmocka_unit_test(only_an_allocation_that_is_given_up_counts_as_out_of_memory),
        cmocka_unit_test(metrics_sum_what_a_group_holds_until_its_processes_end),
        cmocka_unit_test(metrics_by_gpu_count_each_thing_once),
        cmocka_unit_test(metrics_take_the_drivers_total_for_a_partial_ledger),
        cmocka_unit_test(a_finding_does_not_keep_a_groups_series_from_expiring),
        cmocka_unit_test(a_reset_is_counted_once_and_is_a_finding_of_the_node),
        cmocka_unit_test(threads_sets_a_listener_apart_only_while_it_waits),
        cmocka_unit_test(the_timeline_marks_the_death_of_a_child_that_made_no_call),
        cmocka_unit_test(the_timeline_keeps_nothing_of_a_process_that_has_no_peers),
        cmocka_unit_test(the_timeline_has_each_finding_once_and_on_its_own_track),
        cmocka_unit_test(a_finding_is_new_by_its_rule_call_errno_and_severity),
        cmocka_unit_test(evictions_are_new_only_if_a_could_have_seen_them),
        cmocka_unit_test(listeners_and_expected_failures_are_no_change_in_a_diff),
        cmocka_unit_test(a_diff_names_a_program_only_if_all_the_processes_ran_it),
        cmocka_unit_test(the_timeline_does_not_blame_the_host_for_a_reset_that_a_process_reports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
