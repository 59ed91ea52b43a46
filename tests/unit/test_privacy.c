/* What --private lets through. The job's PID is above any real one, and this test's own process is the other
 * job. */
#include "stream.h"

#include <stdio.h>
#include <unistd.h>

#include "run/privacy.h"

#define OWN "5000000"
#define HIDDEN "(hidden, as it may be about another job)"

enum {
    OWN_PID = 5000000,
};

struct scene {
    struct privacy privacy;
    struct process process;
    struct buf out;
    uint64_t now_ns;
};

static void describe(void *self, const struct record *record)
{
    struct buf *out = self;
    const struct holder *holder = &record->holder;
    if (record->type == RECORD_MESSAGE)
        buf_printf(out, "%s [%s %u %u]\n", record->message.text, record->message.by.comm,
                   record->message.by.pid, record->tid);
    else if (record->type == RECORD_HOLDER)
        buf_printf(out, "%u %u %s|%s|%s|%s|%s %s\n", holder->pid, holder->uid, holder->program, holder->comm,
                   holder->user, holder->job, holder->container, AS_SIZE(holder->vram_bytes));
    else if (record->type == RECORD_EVICTION)
        buf_printf(out, "%s %u %u\n", record->eviction.origin.by.comm, record->eviction.origin.by.pid,
                   record->tid);
    else if (record->type == RECORD_QUEUE)
        buf_printf(out, "%s\n", record->queue.reason);
    else if (record->type == RECORD_CALL_SITE)
        buf_printf(out, "%s %u\n", record->site.holder.comm, record->site.holder.pid);
}

static void begin(struct scene *scene)
{
    *scene =
        (struct scene){.privacy.next = {describe, &scene->out}, .process.pid = OWN_PID, .now_ns = SECOND};
    privacy_consume(&scene->privacy, &(struct record){.type = RECORD_CPU, .process = &scene->process});
}

static void expect(struct scene *scene, const char *text)
{
    privacy_consume(&scene->privacy, &(struct record){.type = RECORD_END});
    assert_string_equal(buf_text(&scene->out), text);
    privacy_clear(&scene->privacy);
    buf_free(&scene->out);
}

static void log_line(struct scene *scene, struct driver_message message)
{
    privacy_consume(&scene->privacy, &(struct record){.type = RECORD_MESSAGE,
                                                      .tid = message.by.pid,
                                                      .time_ns = scene->now_ns += MILLISECOND,
                                                      .message = message});
}

static void interrupt(struct scene *scene, const char *text)
{
    log_line(scene, (struct driver_message){.text = text, .context = IN_INTERRUPT});
}

static void a_fault_is_shown_only_if_it_names_the_job(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene);
    /* As Linux 6.1 logs it, and then as 6.12 does. */
    interrupt(&scene, "retry page fault for process a pid " OWN " thread a pid 5000002");
    interrupt(&scene, "at address 1");
    interrupt(&scene, "retry page fault for process b pid 5000001 thread b pid 5000001");
    interrupt(&scene, "at address 2");
    interrupt(&scene, "retry page fault");
    interrupt(&scene, "Process a pid " OWN);
    interrupt(&scene, "at address 3");
    interrupt(&scene, "retry page fault");
    interrupt(&scene, "Process b pid 5000001");
    interrupt(&scene, "at address 4");
    interrupt(&scene, "retry page fault");
    expect(&scene, "retry page fault for process a pid " OWN
                   " thread a pid 5000002 [ 0 0]\nat address 1 [ 0 0]\n" HIDDEN " [ 0 0]\n" HIDDEN " [ 0 0]\n"
                   "retry page fault [ 0 0]\nProcess a pid " OWN " [ 0 0]\nat address 3 [ 0 0]\n" HIDDEN
                   " [ 0 0]\n" HIDDEN " [ 0 0]\n" HIDDEN " [ 0 0]\n" HIDDEN " [ 0 0]\n");
}

static void a_line_is_shown_if_it_is_the_jobs_or_about_the_whole_gpu(void **state)
{
    (void)state;
    struct scene scene;
    const struct task_name other = {(uint32_t)getpid(), "secret"};
    begin(&scene);
    log_line(&scene, (struct driver_message){"own", .context = IN_PROCESS, .by = {OWN_PID, "app"}});
    log_line(&scene,
             (struct driver_message){"evicting PID=7", 1, .context = IN_PROCESS, .by = {OWN_PID, "app"}});
    log_line(&scene, (struct driver_message){"not own", .context = IN_PROCESS, .by = other});
    log_line(&scene, (struct driver_message){"GPU reset begin!", .context = IN_PROCESS, .by = other});
    log_line(&scene, (struct driver_message){"unknown", .context = IN_KERNEL_THREAD, .by = {9, "kworker"}});
    expect(&scene,
           "own [app " OWN " " OWN "]\n" HIDDEN " [app " OWN " " OWN "]\n" HIDDEN " [another job 0 0]\n"
           "GPU reset begin! [another job 0 0]\n" HIDDEN " [kworker 9 9]\n");
}

static void holders_evictors_and_lock_holders_lose_their_names(void **state)
{
    (void)state;
    struct scene scene;
    const uint32_t pid = (uint32_t)getpid();
    begin(&scene);
    struct record holder = {.type = RECORD_HOLDER,
                            .holder = {pid, 7, .vram_bytes = 512, .comm = "c", .program = "p", .user = "u",
                                       .job = "j", .container = "k"}};
    privacy_consume(&scene.privacy, &holder);
    holder.holder.pid = OWN_PID;
    privacy_consume(&scene.privacy, &holder);
    privacy_consume(&scene.privacy, &(struct record){.type = RECORD_EVICTION,
                                                     .tid = pid,
                                                     .process = &scene.process,
                                                     .eviction.origin.by = {pid, "secret"}});
    privacy_consume(&scene.privacy,
                    &(struct record){.type = RECORD_CALL_SITE, .site.holder = {pid, "secret"}});
    privacy_consume(&scene.privacy, &(struct record){.type = RECORD_CALL_SITE, .site.holder = {pid, ""}});
    expect(&scene, "0 0 another job|||| 512 B\n" OWN
                   " 7 p|c|u|j|k 512 B\nanother job 0 0\nanother job 0\nanother job 0\n");
}

static void a_reused_pid_is_not_the_jobs(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene);
    privacy_consume(&scene.privacy, &(struct record){.type = RECORD_FORGET, .process = &scene.process});
    scene.process = (struct process){.pid = (uint32_t)getpid(), .start_ns = 1};
    privacy_consume(&scene.privacy, &(struct record){.type = RECORD_CPU, .process = &scene.process});
    privacy_consume(&scene.privacy,
                    &(struct record){.type = RECORD_CALL_SITE, .site.holder = {scene.process.pid, "secret"}});
    expect(&scene, "another job 0\n");
}

static void a_task_that_is_gone_is_unknown_and_a_queue_names_no_process(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene);
    privacy_consume(&scene.privacy,
                    &(struct record){.type = RECORD_CALL_SITE, .site.holder = {OWN_PID + 256, "child"}});
    privacy_consume(&scene.privacy, &(struct record){.type = RECORD_QUEUE,
                                                     .process = &scene.process,
                                                     .queue.reason = "process 7 is blocked in the driver"});
    expect(&scene, " 0\na process is blocked in the driver\n");
}

static void a_line_of_another_gpu_is_no_part_of_the_jobs_fault(void **state)
{
    (void)state;
    struct scene scene;
    begin(&scene);
    interrupt(&scene, "amdgpu 0000:01:00.0: retry page fault, pid " OWN);
    interrupt(&scene, "amdgpu 0000:02:00.0: at address 1");
    expect(&scene, "amdgpu 0000:01:00.0: retry page fault, pid " OWN " [ 0 0]\n" HIDDEN " [ 0 0]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_is_shown_only_if_it_names_the_job),
        cmocka_unit_test(a_line_is_shown_if_it_is_the_jobs_or_about_the_whole_gpu),
        cmocka_unit_test(holders_evictors_and_lock_holders_lose_their_names),
        cmocka_unit_test(a_task_that_is_gone_is_unknown_and_a_queue_names_no_process),
        cmocka_unit_test(a_line_of_another_gpu_is_no_part_of_the_jobs_fault),
        cmocka_unit_test(a_reused_pid_is_not_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
