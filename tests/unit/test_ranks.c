/* Jobs of several ranks: who is whose peer, which rank is slow, and which deaths are consequences. */
#include <signal.h>
#include <stdio.h>

#include "stream.h"
#include "views/summary/summary_writers.h"

enum {
    RANKS = 8,
    MAP = ABI_NR_MAP_MEMORY_TO_GPU,
};

static void become(struct stream *stream, size_t index, size_t rank)
{
    char text[24];
    snprintf(text, sizeof(text), "%zu", rank);
    stream->process = stream->processes[index];
    stream->process->start_ns = stream->source.start_ns + 1 + index;
    process_set_label(stream->process, LABEL_PROGRAM, "train.py");
    process_set_label(stream->process, LABEL_RANK, text);
}

/* Each rank spends 10 ms in MAP, in 10 s. Rank N has the PID 100 + N. */
static struct stream *job(void)
{
    struct stream *stream = stream_new(BY_PROCESS, 20);
    for (size_t rank = 0; rank < RANKS; rank++) {
        become(stream, rank, rank);
        stream_tally(stream, MAP, 0, 10, MILLISECOND);
    }
    stream->now_ns += 10 * SECOND;
    return stream;
}

static struct stream *spending(struct stream *stream, size_t index, uint32_t nr, uint64_t calls,
                               uint64_t each_ns)
{
    stream->process = stream->processes[index];
    stream_tally(stream, nr, 0, calls, each_ns);
    return stream;
}

static void a_rank_is_slow_by_its_total_time_in_a_call(void **state)
{
    (void)state;
    const char *slow = "warning slow_process 105;";
    stream_expect(job(), "", NULL);
    stream_expect(spending(job(), 5, MAP, 1, 6990 * MILLISECOND), slow,
                  "Slow rank: spent 7.00 s in MAP_MEMORY_TO_GPU, 700 times the median");
    stream_expect(spending(job(), 5, MAP, 1990, MILLISECOND), slow, "200 times");
    stream_expect(spending(job(), 5, ABI_NR_SVM, 1, 2 * SECOND), slow, "against none in the median rank");
    stream_expect(spending(job(), 5, MAP, 1, 900 * MILLISECOND), "", NULL);
    stream_expect(spending(spending(job(), 2, MAP, 1, 2 * SECOND), 5, MAP, 1, 3 * SECOND),
                  "warning slow_process 105;warning slow_process 102;", NULL);
}

static void waits_never_make_a_rank_slow(void **state)
{
    (void)state;
    stream_expect(spending(job(), 3, ABI_NR_WAIT_EVENTS, 10, SECOND), "", NULL);
}

static struct stream *with_slow_ninth(size_t rank, uint32_t launch_id, const char *job_id)
{
    struct stream *stream = job();
    become(stream, RANKS, rank);
    stream->process->launch_id = launch_id;
    process_set_label(stream->process, LABEL_JOB, job_id);
    return spending(stream, RANKS, MAP, 1, 3 * SECOND);
}

static void children_and_other_jobs_are_no_peers(void **state)
{
    (void)state;
    stream_expect(with_slow_ninth(8, 0, NULL), "warning slow_process 108;", "among the 9 ranks of train.py");
    stream_expect(with_slow_ninth(3, 0, NULL), "", NULL);
    stream_expect(with_slow_ninth(8, 1, NULL), "", NULL);
    stream_expect(with_slow_ninth(8, 0, "77"), "", NULL);
}

static void a_later_run_of_a_script_is_neither_a_peer_nor_a_consequence(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 20);
    become(stream, 0, 0);
    stream_tally(stream, MAP, 0, 1, MILLISECOND);
    stream->now_ns += 10 * SECOND;
    stream_exit(stream, (struct process_exit){.code = 1});
    become(stream, 1, 0);
    stream->process->start_ns = stream->now_ns + 1;
    stream_tally(stream, MAP, 0, 1, 3 * SECOND);
    stream->now_ns += 10 * SECOND;
    stream_exit(stream, (struct process_exit){.signal = SIGTERM});
    stream_expect(stream, "note killed 101;", NULL);
}

static void a_restart_has_its_own_cause_and_consequences(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 20);
    for (size_t first = 0; first < 4; first += 2) {
        for (size_t rank = 0; rank < 2; rank++) {
            become(stream, first + rank, rank);
            stream->process->start_ns = ++stream->now_ns;
            stream_tally(stream, MAP, 0, 1, MILLISECOND);
        }
        for (size_t rank = 0; rank < 2; rank++) {
            stream->now_ns += SECOND;
            stream->process = stream->processes[first + rank];
            stream_exit(stream, (struct process_exit){.signal = rank ? SIGTERM : SIGSEGV});
        }
    }
    stream_expect(stream, "error killed 100;error killed 102;", "Then 1 other rank was ended");
}

/* Rank 3 ends, and the launcher signals the others `delay_ns` after that. They exit later still. */
static struct stream *torn_down(struct process_exit first, int64_t delay_ns, enum signal_origin origin)
{
    struct stream *stream = job();
    const uint64_t signal_ns = stream->now_ns + (uint64_t)delay_ns;
    stream->process = stream->processes[3];
    stream_exit(stream, first);
    stream->now_ns = MAX(stream->now_ns, signal_ns);
    for (size_t rank = 0; rank < RANKS; rank++) {
        stream->process = stream->processes[rank];
        stream->now_ns += MILLISECOND;
        if (rank != 3)
            stream_exit(stream, (struct process_exit){.signal = rank ? SIGTERM : SIGKILL,
                                                      .origin = origin,
                                                      .signal_ns = signal_ns,
                                                      .sender_pid = 9,
                                                      .sender = "torchrun"});
    }
    return stream;
}

#define OTHERS                                                                                               \
    "note killed 101;note killed 102;note killed 104;note killed 105;note killed 106;note killed 107;"

static void the_ranks_that_a_launcher_ends_are_part_of_the_first_failure(void **state)
{
    (void)state;
    const struct process_exit crash = {.signal = SIGSEGV};
    const struct process_exit failure = {.code = 1};
    stream_expect(torn_down(crash, 1000, ORIGIN_PROCESS), "error killed 103;",
                  "Then 7 other ranks were ended with SIGKILL or SIGTERM, the first by torchrun (9).");
    stream_expect(torn_down(failure, 1000, ORIGIN_PROCESS), "error rank_failed 103;", "exited with code 1");
}

static void a_signal_that_came_earlier_or_much_later_or_from_the_kernel_is_no_consequence(void **state)
{
    (void)state;
    const struct process_exit failure = {.code = 1};
    stream_expect(torn_down(failure, -1000, ORIGIN_PROCESS), "error killed 100;" OTHERS, NULL);
    stream_expect(torn_down(failure, 100 * SECOND, ORIGIN_PROCESS), "error killed 100;" OTHERS, NULL);
    stream_expect(torn_down(failure, 1000, ORIGIN_KERNEL), "error killed 100;" OTHERS, NULL);
    stream_expect(torn_down((struct process_exit){0}, 1000, ORIGIN_PROCESS), "error killed 100;" OTHERS,
                  NULL);
}

static void the_same_problem_in_every_rank_is_written_once(void **state)
{
    (void)state;
    struct stream *stream = job();
    for (size_t rank = 0; rank < RANKS; rank++) {
        stream->process = stream->processes[rank];
        stream_result(stream, ABI_NR_DESTROY_EVENT, -22, 1);
    }
    report_text(&stream->out, stream_report(stream, 11 * SECOND), &(struct style){0}, false);
    const char *first = strstr(buf_text(&stream->out), "\nwarning: Failed call: train.py rank 0 (100)");
    assert_non_null(first);
    assert_lacks(first + 2, "warning: ");
    assert_says(first, "Likewise train.py rank 1 (101), ");
    assert_says(first, "(107)");
    stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_is_slow_by_its_total_time_in_a_call),
        cmocka_unit_test(waits_never_make_a_rank_slow),
        cmocka_unit_test(children_and_other_jobs_are_no_peers),
        cmocka_unit_test(a_later_run_of_a_script_is_neither_a_peer_nor_a_consequence),
        cmocka_unit_test(a_restart_has_its_own_cause_and_consequences),
        cmocka_unit_test(the_ranks_that_a_launcher_ends_are_part_of_the_first_failure),
        cmocka_unit_test(a_signal_that_came_earlier_or_much_later_or_from_the_kernel_is_no_consequence),
        cmocka_unit_test(the_same_problem_in_every_rank_is_written_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
