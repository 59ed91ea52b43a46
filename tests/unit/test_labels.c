/* Process labels, from cgroup paths as each engine lays them out, and from live processes. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/mem.h"
#include "capture/labels/labels.h"
#include "capture/labels/labels_parse.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define INNER "ffff456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "1b2c3d4e-0000-4abc-8def-0123456789ab"
#define SLICE_UID "1b2c3d4e_0000_4abc_8def_0123456789ab"

static void assert_label(const char *value, const char *expected)
{
    assert_string_equal(value ? value : "(none)", expected ? expected : "(none)");
}

static void paths_of_each_engine(void **state)
{
    (void)state;
    static const struct {
        const char *path, *job, *container, *pod, *unit;
    } cases[] = {
        {"/", NULL, NULL, NULL, NULL},
        {"/system.slice/slurmstepd.scope/job_42/step_0/user/task_0", "42", NULL, NULL, "slurmstepd.scope"},
        {"/system.slice/n1_slurmstepd.scope/job_42/step_batch", "42", NULL, NULL, "n1_slurmstepd.scope"},
        {"/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0", NULL, NULL, NULL,
         "slurmstepd.scope"},
        {"/slurm/uid_1000/job_7/step_0", "7", NULL, NULL, NULL},
        {"/slurm_n1/uid_1000/job_7", "7", NULL, NULL, NULL},
        {"/batch/job_7", NULL, NULL, NULL, NULL},
        {"/slurm/uid_1000/job_7x", NULL, NULL, NULL, NULL},
        {"/slurm/uid_1000/job_", NULL, NULL, NULL, NULL},
        {"/system.slice/docker-" ID ".scope", NULL, ID, NULL, "docker-" ID ".scope"},
        {"/docker/" ID, NULL, ID, NULL, NULL},
        {"/docker/" ID "/docker/" INNER, NULL, ID, NULL, NULL},
        {"/docker/" ID "/system.slice/cron.service", NULL, ID, NULL, NULL},
        {"/docker/0" ID, NULL, NULL, NULL, NULL},
        {"/../../system.slice/docker-" ID ".scope", NULL, ID, NULL, "docker-" ID ".scope"},
        {"/default/" ID, NULL, ID, NULL, NULL},
        {"/kubepods/burstable/pod" UID "/" ID, NULL, ID, UID, NULL},
        {"/kubepods/pod0123456789abcdef0123456789abcdef/" ID, NULL, ID, "0123456789abcdef0123456789abcdef",
         NULL},
        {"/kubepods.slice/kubepods-pod" SLICE_UID ".slice/crio-" ID ".scope", NULL, ID, UID,
         "crio-" ID ".scope"},
        {"/system.slice/containerd.service/kubepods-besteffort-pod" SLICE_UID ".slice:cri-containerd:" ID,
         NULL, ID, UID, "containerd.service"},
        {"/other/pod" UID, NULL, NULL, NULL, NULL},
        {"/machine.slice/libpod-" ID ".scope/container", NULL, ID, NULL, "libpod-" ID ".scope"},
        {"/machine.slice/libpod-conmon-" ID ".scope", NULL, NULL, NULL, "libpod-conmon-" ID ".scope"},
        {"/machine.slice/machine-libpod_pod_" INNER ".slice/libpod-" ID ".scope", NULL, ID, INNER,
         "libpod-" ID ".scope"},
        {"/libpod_parent/libpod-" ID, NULL, ID, NULL, NULL},
        {"/user.slice/user-1000.slice/session-3.scope", NULL, NULL, NULL, "session-3.scope"},
        {"/user.slice/user-1000.slice/user@1000.service/app.slice/train.service", NULL, NULL, NULL,
         "train.service"},
        {"/system.slice/slurmstepd.scope/job_9/step_0/libpod-" ID, "9", ID, NULL, "slurmstepd.scope"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct labels labels = {0};
        labels_parse_path(&labels, cases[i].path);
        assert_label(labels.values[LABEL_CGROUP], cases[i].path);
        assert_label(labels.values[LABEL_JOB], cases[i].job);
        assert_label(labels.values[LABEL_CONTAINER], cases[i].container);
        assert_label(labels.values[LABEL_POD], cases[i].pod);
        assert_label(labels.values[LABEL_UNIT], cases[i].unit);
        labels_clear(&labels);
    }
}

static void hierarchies_of_both_versions(void **state)
{
    (void)state;
    struct labels labels = {0};
    labels_parse_cgroups(&labels, "12:pids:/\nnonsense\n7:freezer:/slurm/uid_5/job_88/step_1\n"
                                  "1:name=systemd:/system.slice/slurmd.service\n");
    assert_label(labels.values[LABEL_CGROUP], "/system.slice/slurmd.service");
    assert_label(labels.values[LABEL_JOB], "88");
    assert_label(labels.values[LABEL_UNIT], "slurmd.service");
    assert_true(labels.in_slurm_step);
    labels_clear(&labels);
    labels_parse_cgroups(&labels, "1:name=systemd:/a\n0::/b:c.scope (deleted)\n");
    assert_label(labels.values[LABEL_CGROUP], "/b:c.scope");
    labels_clear(&labels);
}

static void only_a_whole_number_is_a_job(void **state)
{
    (void)state;
    static const char bytes[] = "MY_SLURM_JOB_ID=1\0SLURM_JOB_ID=4711";
    char wrong[][40] = {"SLURM_JOB_ID=\033[2J", "SLURM_JOB_ID=", "SLURM_JOB_ID=123456789012345678901"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct labels labels = {0};
        labels_parse_environment(&labels, &(struct buf){.data = wrong[i], .size = sizeof(wrong[i])});
        assert_null(labels.values[LABEL_JOB]);
    }
    for (size_t size = 0; size <= sizeof(bytes); size++) {
        struct labels labels = {0};
        char *exact = memcpy(mem_alloc(MAX(size, 1), 1), bytes, size);
        labels_parse_environment(&labels, &(struct buf){.data = exact, .size = size});
        assert_label(labels.values[LABEL_JOB], size == sizeof(bytes) ? "4711" : NULL);
        labels_clear(&labels);
        free(exact);
    }
}

static void any_text_is_safe(void **state)
{
    (void)state;
    static const char *const pieces[] = {"/",        "/",       ":",           "\n",         "-",    "pod",
                                         "kubepods", ".scope",  ".slice",      "slurm",      "job_", "7",
                                         ID,         SLICE_UID, "libpod_pod_", " (deleted)", "0::",  "user@"};
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct buf text = {0};
        struct labels labels = {0};
        for (int left = rand_r(&seed) % 12; left--;)
            buf_str(&text, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        labels_parse_cgroups(&labels, buf_text(&text));
        labels_parse_path(&labels, text.data);
        assert_true(!labels.values[LABEL_CONTAINER] || strlen(labels.values[LABEL_CONTAINER]) == 64);
        assert_true(!labels.values[LABEL_JOB] || strstr(text.data, "slurm"));
        labels_clear(&labels);
        buf_free(&text);
    }
}

static void a_job_outlasts_its_process_but_not_a_reused_pid(void **state)
{
    (void)state;
    struct labels own = {0};
    struct buf text = {0};
    procfs_read(&text, "/proc/self/cgroup");
    labels_parse_cgroups(&own, text.data);
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    const pid_t child = fork();
    if (!child) {
        dup2(ready[1], STDOUT_FILENO);
        execle("/bin/sh", "sh", "-c", "echo; kill -STOP $$", NULL, (const char *[]){"SLURM_JOB_ID=31", NULL});
        _exit(1);
    }
    assert_int_equal(read(ready[0], &(char){0}, 1), 1);
    struct task_stat stat;
    assert_true(task_stat_read((uint32_t)child, 0, &stat));
    struct labeller *labeller = labeller_new();
    struct process *process = process_new(NULL);
    process->pid = (uint32_t)child;
    labeller_describe(labeller, process, 0, true);
    const bool took_anothers = process->labels[LABEL_JOB] != NULL;
    const bool was_unread = process->flags & PROCESS_JOB_UNREAD;
    process->start_ns = stat.start_ns;
    process->revision++;
    labeller_describe(labeller, process, 0, true);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    labeller_describe(labeller, process, 0, true);
    assert_false(took_anothers);
    assert_true(was_unread);
    assert_false(process->flags & PROCESS_JOB_UNREAD);
    /* If the tests themselves run as a Slurm job, the cgroup takes priority over the environment. */
    assert_label(process->labels[LABEL_JOB], own.values[LABEL_JOB] ? own.values[LABEL_JOB] : "31");
    assert_label(process->labels[LABEL_CGROUP], own.values[LABEL_CGROUP]);
    process_release(process);
    labeller_free(labeller);
    labels_clear(&own);
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_of_each_engine),
        cmocka_unit_test(hierarchies_of_both_versions),
        cmocka_unit_test(only_a_whole_number_is_a_job),
        cmocka_unit_test(any_text_is_safe),
        cmocka_unit_test(a_job_outlasts_its_process_but_not_a_reused_pid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
