/* The limits and expiry of the rolling statistics, and the metrics and top's screens that show them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "abi/layout.gen.h"
#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "base/units.h"
#include "stream.h"
#include "views/serve/metrics.h"
#include "views/top/top.h"

struct scene {
    struct capture_info source;
    struct tracker tracker;
    struct profile *profile;
    struct rolling_stats rolling;
    uint64_t now_ns;
    uint32_t pids;
    struct buf text;
};

static void begin(struct scene *scene, uint32_t by, struct rolling_limits limits)
{
    *scene = (struct scene){.source = {.host = "node", .start_unix_ns = 1000 * SECOND},
                            .profile = profile_new(&scene->tracker, by, SIZE_MAX),
                            .rolling = {.by = by, .limits = limits}};
    scene->tracker.listener = (struct tracker_listener){stream_feed_profile, NULL, scene->profile};
}

static void end(struct scene *scene)
{
    rolling_stats_clear(&scene->rolling);
    profile_free(scene->profile);
    tracker_clear(&scene->tracker);
    buf_free(&scene->text);
}

static void send(struct scene *scene, struct record record)
{
    record.source = &scene->source;
    record.time_ns = scene->now_ns;
    tracker_add(&scene->tracker, &record, VISIBILITY_SHOWN);
}

static struct process *start(struct scene *scene, const char *job)
{
    struct process *process = process_new(&scene->source);
    process->pid = ++scene->pids;
    process_set_label(process, LABEL_JOB, job);
    return process;
}

static void call(struct scene *scene, struct process *process, uint32_t nr, uint64_t ns, int32_t ret)
{
    send(scene, (struct record){.type = RECORD_CALL,
                                .process = process,
                                .duration_ns = ns,
                                .call.snapshot = {.cmd = nr, .ret = ret}});
}

static void finish(struct scene *scene, struct process *process)
{
    send(scene, (struct record){.type = RECORD_EXIT, .process = process});
    send(scene, (struct record){.type = RECORD_FORGET, .process = process});
    process_release(process);
}

static const char *tick(struct scene *scene)
{
    scene->now_ns += SECOND;
    send(scene, (struct record){.type = RECORD_TICK});
    struct report *report = profile_report(scene->profile, &scene->tracker.lost);
    rolling_stats_add(&scene->rolling, report, &scene->tracker);
    report_free(report);
    scene->text.size = 0;
    metrics_text(&scene->text, &scene->rolling, &(struct recent_findings){0}, NULL);
    return buf_text(&scene->text);
}

static void buckets_are_cumulative_and_exact(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene, BY_LABEL(LABEL_JOB), (struct rolling_limits){4, 16, SECOND});
    struct process *process = start(&scene, "7");
    static const uint64_t latencies[] = {5, 1023, 1025, 2047, 3 * SECOND, 100 * SECOND};
    for (size_t i = 0; i < COUNT_OF(latencies); i++) {
        call(&scene, process, ABI_NR_GET_VERSION, latencies[i], 0);
        tick(&scene);
    }
    static const char *const lines[] = {
        "le=\"1.024e-06\"} 2\n",
        "le=\"2.048e-06\"} 4\n",
        "le=\"1.073741824\"} 4\n",
        "le=\"4.294967296\"} 5\n",
        "le=\"68.719476736\"} 5\n",
        "le=\"+Inf\"} 6\n",
        "_sum{job_id=\"7\",ioctl=\"AMDKFD_IOC_GET_VERSION\"} 103.000004100\n"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_non_null(strstr(scene.text.data, lines[i]));
    process_release(process);
    end(&scene);
}

static void series_last_while_the_job_does_and_a_while_longer(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene, BY_LABEL(LABEL_JOB), (struct rolling_limits){4, 16, 3 * SECOND});
    struct process *process = start(&scene, "7");
    call(&scene, process, ABI_NR_GET_VERSION, 1, 0);
    for (int i = 0; i < 10; i++)
        assert_non_null(strstr(tick(&scene), "_count{job_id=\"7\",ioctl=\"AMDKFD_IOC_GET_VERSION\"} 1\n"));
    finish(&scene, process);
    for (int i = 0; i < 3; i++)
        assert_non_null(strstr(tick(&scene), "kfdprof_processes{job_id=\"7\"} 0\n"));
    assert_null(strstr(tick(&scene), "job_id"));
    assert_int_equal(scene.rolling.group_count + scene.rolling.row_count, 0);
    end(&scene);
}

static void a_process_keeps_its_series_when_its_name_changes(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene, BY_PROCESS | BY_COMM, (struct rolling_limits){4, 16, 100 * SECOND});
    struct process *process = start(&scene, NULL);
    call(&scene, process, ABI_NR_GET_VERSION, 1, 0);
    tick(&scene);
    snprintf(process->comm, sizeof(process->comm), "renamed");
    call(&scene, process, ABI_NR_GET_VERSION, 1, 0);
    assert_non_null(strstr(tick(&scene), "comm=\"renamed\",ioctl=\"AMDKFD_IOC_GET_VERSION\"} 2\n"));
    assert_int_equal(scene.rolling.group_count, 1);
    process_release(process);
    end(&scene);
}

static void faults_beyond_those_that_a_report_lists_are_counted(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene, BY_LABEL(LABEL_JOB), (struct rolling_limits){4, 16, SECOND});
    for (int i = 0; i < 20; i++) {
        struct process *process = start(&scene, "7");
        call(&scene, process, ABI_NR_GET_VERSION, 1, 0);
        const struct record wait = {.type = RECORD_CALL, .source = &scene.source, .process = process};
        const struct fault fault = {.process = process, .count = 1};
        profile_add(scene.profile, &(struct event){EVENT_FAULT, &wait, tracker_find(&scene.tracker, process),
                                                   .fault = &fault});
        finish(&scene, process);
    }
    assert_non_null(strstr(tick(&scene), "kfdprof_gpu_faults_total{job_id=\"7\"} 20\n"));
    end(&scene);
}

static void past_the_limits_every_call_is_still_counted(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene, BY_PROCESS, (struct rolling_limits){8, 20, 1000 * SECOND});
    unsigned seed = 3;
    uint64_t made = 0;
    for (int round = 0; round < 200; round++) {
        struct process *process = start(&scene, NULL);
        for (int left = rand_r(&seed) % 5; left--; made++)
            call(&scene, process, (uint32_t)(1 + rand_r(&seed) % 4), 1000, rand_r(&seed) % 4 ? 0 : -22);
        if (round % 3 == 0)
            tick(&scene);
        finish(&scene, process);
    }
    assert_non_null(strstr(tick(&scene), "{overflow=\"true\",ioctl="));
    uint64_t counted = 0;
    uint64_t named = 0;
    size_t rows = 0;
    for (const struct rolling_group *group = scene.rolling.groups; group; group = group->hh.next) {
        counted += summary_totals(&group->total).calls;
        named += group->process->pid ? summary_totals(&group->total).calls : 0;
        rows += group->process->pid ? group->total.ioctl_count + group->total.failures.count : 0;
    }
    assert_int_equal(counted, made);
    assert_int_equal(named + scene.rolling.overflow_calls, made);
    assert_in_range(HASH_COUNT(scene.rolling.groups), 2, 9);
    assert_in_range(rows, 1, 20);
    end(&scene);
}

static void any_keys_at_any_size_fill_the_screen_and_no_more(void **state)
{
    (void)state;
    static const char *const keys[] = {"j",       "k",      "\n",        "\033", "\033[", "\033[6~",
                                       "\033[5~", "\033OF", "\033[1;5A", "s",    "S",     "r",
                                       "i",       "/",      "e",         "\177", "\xc3"};
    struct scene scene;
    struct top top = {.style.utf8 = true};
    begin(&scene, BY_PROCESS, (struct rolling_limits){100, SIZE_MAX, 4 * SECOND});
    unsigned seed = 5;
    for (int round = 0; round < 3000; round++) {
        if (round % 20 == 19) {
            struct process *process = start(&scene, "12");
            snprintf(process->comm, sizeof(process->comm), "\033[2J\n\u00e9\xff");
            call(&scene, process, ABI_NR_GET_VERSION, (uint64_t)rand_r(&seed), 0);
            call(&scene, process, ABI_NR_DESTROY_EVENT, 9, -22);
            tick(&scene);
            finish(&scene, process);
        }
        top.width = 1 + (size_t)rand_r(&seed) % 130;
        top.height = 1 + (size_t)rand_r(&seed) % 30;
        assert_false(top_keys(&top, &scene.rolling, keys[(size_t)rand_r(&seed) % COUNT_OF(keys)]));
        scene.text.size = 0;
        top_screen(&scene.text, &top, &scene.rolling);
        size_t lines = 0;
        size_t column = 0;
        for (const char *at = buf_text(&scene.text); *at; at++) {
            if (*at == '\033') {
                at += 2 + strspn(at + 2, "0123456789;");
                assert_non_null(strchr("HKm", *at));
                lines += *at == 'H';
                column = *at == 'H' ? 0 : column;
            } else {
                column += (*at & 0xc0) != 0x80;
                assert_true((unsigned char)*at >= ' ' && column <= top.width);
            }
        }
        assert_int_equal(lines, top.height);
    }
    end(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_are_cumulative_and_exact),
        cmocka_unit_test(series_last_while_the_job_does_and_a_while_longer),
        cmocka_unit_test(a_process_keeps_its_series_when_its_name_changes),
        cmocka_unit_test(faults_beyond_those_that_a_report_lists_are_counted),
        cmocka_unit_test(past_the_limits_every_call_is_still_counted),
        cmocka_unit_test(any_keys_at_any_size_fill_the_screen_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
