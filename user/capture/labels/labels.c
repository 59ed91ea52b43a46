#include "capture/labels/labels.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/path.h"
#include "capture/labels/command_parse.h"
#include "capture/labels/labels_parse.h"
#include "sys/cgroup.h"
#include "sys/procfs.h"
#include "sys/task/remote_memory.h"
#include "sys/task/task_stat.h"

enum {
    /* The size of a direct-mapped cache, indexed by the cgroup's id. */
    CACHED_CGROUPS = 509,
    FILEID_KERNFS = 0xfe,
};

struct known_cgroup {
    uint64_t id;
    struct labels labels;
};

struct labeller {
    const char *mount; /* or null */
    int mount_fd;
    /* The machine has cgroup v1 hierarchies, which the probes' cgroup id does not cover. */
    bool has_cgroup_v1;
    struct known_cgroup cgroups[CACHED_CGROUPS];
};

struct labeller *labeller_new(void)
{
    struct labeller *labeller = mem_alloc(1, sizeof(*labeller));
    struct buf text = {0};
    labeller->mount = cgroup_mount();
    labeller->mount_fd = labeller->mount ? open(labeller->mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    labeller->has_cgroup_v1 = procfs_read(&text, "/proc/self/cgroup") && strncmp(text.data, "0::", 3) != 0;
    buf_free(&text);
    return labeller;
}

void labeller_free(struct labeller *labeller)
{
    for (size_t i = 0; i < CACHED_CGROUPS; i++)
        labels_clear(&labeller->cgroups[i].labels);
    if (labeller->mount_fd >= 0)
        close(labeller->mount_fd);
    free(labeller);
}

/* A cgroup's id is also its file handle. Opening one takes CAP_DAC_READ_SEARCH. */
static void read_by_id(const struct labeller *labeller, uint64_t id, struct labels *labels)
{
    if (!labeller->mount)
        return;
    struct file_handle *handle = mem_alloc(1, sizeof(*handle) + sizeof(id));
    handle->handle_bytes = sizeof(id);
    handle->handle_type = FILEID_KERNFS;
    memcpy(handle->f_handle, &id, sizeof(id));
    const int fd = open_by_handle_at(labeller->mount_fd, handle, O_PATH | O_CLOEXEC);
    free(handle);
    if (fd < 0)
        return;
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof(path) - 1) > 0 && path_within(path, labeller->mount)) {
        const char *within = path + strlen(labeller->mount);
        labels_parse_path(labels, *within ? within : "/");
    }
    close(fd);
}

static const struct labels *labels_of_cgroup(struct labeller *labeller, uint64_t id)
{
    struct known_cgroup *cgroup = &labeller->cgroups[id % CACHED_CGROUPS];
    if (cgroup->id != id) {
        labels_clear(&cgroup->labels);
        *cgroup = (struct known_cgroup){.id = id};
        read_by_id(labeller, id, &cgroup->labels);
    }
    return &cgroup->labels;
}

/* A process's environment, and if asked for, its executable and arguments. */
struct command_read {
    struct guard guard;
    uint64_t start_ns;
    bool wants_program;
    struct buf environment;
    struct buf program;
};

static void read_program(struct buf *program, uint32_t pid)
{
    char link[32];
    char executable[PATH_MAX] = "";
    struct buf arguments = {0};
    snprintf(link, sizeof(link), "/proc/%u/exe", pid);
    if (readlink(link, executable, sizeof(executable) - 1) > 0 &&
        remote_memory_read_strings(&arguments, pid, "cmdline"))
        command_parse_program(program, executable, &arguments);
    buf_free(&arguments);
}

static void clear_command(void *item)
{
    struct command_read *read = item;
    buf_free(&read->environment);
    buf_free(&read->program);
}

static void read_command_files(void *item)
{
    struct command_read *read = item;
    if (read->wants_program)
        read_program(&read->program, read->guard.pid);
    remote_memory_read_strings(&read->environment, read->guard.pid, "environ");
    /* This test comes last, because another process may have got the PID in between. */
    if (read->wants_program && !task_is_same(read->guard.pid, read->start_ns))
        read->program.size = 0;
}

static const struct guarded_read command_files = {LOCK_MEMORY, sizeof(struct command_read),
                                                  read_command_files, clear_command};

/* Returns false if the environment could not be read. */
static bool read_environment(struct labels *labels, uint32_t pid)
{
    struct command_read read = {.guard.pid = pid};
    deadline_read(&command_files, &read, 1);
    const bool has_any = read.environment.size > 0;
    labels_parse_environment(labels, &read.environment);
    clear_command(&read);
    return has_any;
}

static void read_cgroups(struct labels *labels, uint32_t pid)
{
    struct buf text = {0};
    if (procfs_read(&text, "/proc/%u/cgroup", pid))
        labels_parse_cgroups(labels, text.data);
    buf_free(&text);
}

static void fill_missing(struct labels *labels, char *const *values, enum process_label label)
{
    if (!labels->values[label] && values[label])
        labels->values[label] = mem_string(values[label]);
}

/* Gives a process that has exited the job in its parent's environment. This is needed only where the cgroup
 * id from the probes cannot name the job: under cgroup v1, and where Slurm's path has an opaque id for it. */
static void read_parent_job(struct labels *labels, const struct process *process)
{
    struct task_stat stat;
    if (process->parent_pid && task_lives(process->parent_pid, &stat) && stat.start_ns <= process->start_ns)
        read_environment(labels, process->parent_pid);
}

void labeller_describe(struct labeller *labeller, struct process *process, uint64_t cgroup_id, bool in_proc)
{
    const struct labels *cgroup = cgroup_id ? labels_of_cgroup(labeller, cgroup_id) : NULL;
    struct labels found = {0};
    for (enum process_label label = 0; cgroup && label < LABEL_COUNT; label++)
        fill_missing(&found, cgroup->values, label);

    const bool lacks_path = !found.values[LABEL_CGROUP] || labeller->has_cgroup_v1;
    const bool can_read_proc =
        (lacks_path || !found.values[LABEL_JOB]) && in_proc && task_is_same(process->pid, process->start_ns);
    if (can_read_proc && lacks_path)
        read_cgroups(&found, process->pid);
    const bool job_is_settled =
        found.values[LABEL_JOB] || (can_read_proc && read_environment(&found, process->pid));

    /* Keep the labels that were read from /proc while the process lived. */
    if (!job_is_settled)
        fill_missing(&found, process->labels, LABEL_JOB);
    if (!job_is_settled && !process->revision &&
        (labeller->has_cgroup_v1 || (cgroup && cgroup->in_slurm_step)))
        read_parent_job(&found, process);
    for (enum process_label label = 0; lacks_path && !can_read_proc && label < LABEL_COUNT; label++)
        fill_missing(&found, process->labels, label);
    for (enum process_label label = 0; label < LABEL_COUNT; label++) {
        if (!label_table[label].is_in_name)
            process_set_label(process, label, found.values[label]);
    }
    if (job_is_settled)
        process->flags &= ~(uint32_t)PROCESS_JOB_UNREAD;
    else if (!process->revision && !found.values[LABEL_JOB])
        process->flags |= PROCESS_JOB_UNREAD;
    labels_clear(&found);
}

static void set_number(struct process *process, enum process_label label, int32_t number)
{
    char text[16];
    snprintf(text, sizeof(text), "%d", number);
    process_set_label(process, label, number < 0 ? NULL : text);
}

void labeller_read_command(struct process *process)
{
    struct command_read read = {
        .guard.pid = process->pid, .start_ns = process->start_ns, .wants_program = true};
    deadline_read(&command_files, &read, 1);
    if (read.program.size) {
        const struct rank rank = command_parse_rank(&read.environment);
        process_set_label(process, LABEL_PROGRAM, buf_text(&read.program));
        set_number(process, LABEL_RANK, rank.rank);
        set_number(process, LABEL_LOCAL_RANK, rank.local_rank);
        process->launch_id = rank.launch_id;
        process->flags &= ~(uint32_t)PROCESS_RANK_UNREAD;
        process->flags |= read.environment.size ? 0 : PROCESS_RANK_UNREAD;
    }
    clear_command(&read);
}
