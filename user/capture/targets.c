#include "capture/targets.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "sys/procfs.h"
#include "sys/sysfs.h"
#include "sys/task/task_stat.h"

static int check_pid(uint32_t pid, struct buf *status, struct error *error)
{
    struct task_stat stat;
    const char *group =
        procfs_read(status, "/proc/%u/status", pid) ? procfs_value(status->data, "Tgid") : NULL;
    if (!group && (kill((pid_t)pid, 0) == 0 || errno == EPERM))
        return error_set(error, EPERM, "/proc hides process %u from this user (hidepid). Run it with sudo.",
                         pid);
    if (!group)
        return error_set(error, ESRCH,
                         "there is no process %u. Find the PID with `pgrep -a NAME`, or use --comm NAME.",
                         pid);
    const unsigned long leader = strtoul(group, NULL, 10);
    if (leader != pid)
        return error_set(error, EINVAL,
                         "%u is a thread of process %lu. Use -p %lu, which traces all its threads.", pid,
                         leader, leader);
    if (!task_status_read(pid, &stat) || task_has_exited(&stat))
        return error_set(error, ESRCH,
                         "process %u has already exited. `kfdprof -- COMMAND` traces one from its start.",
                         pid);
    return 0;
}

int targets_check(const struct request *request, struct error *error)
{
    if (!procfs_is_ours())
        return error_set(error, ENOENT,
                         "/proc is missing, or is that of another PID namespace. Mount it, as `unshare "
                         "--mount-proc` does.");
    struct buf status = {0};
    int result = 0;
    for (size_t i = 0; i < request->processes.pid_count && !result; i++)
        result = check_pid(request->processes.pids[i], &status, error);
    buf_free(&status);
    return result;
}

/* A lookup would hide kprobes from the probes, and listing the keys does not. */
bool targets_has(const struct loader *loader, uint32_t pid)
{
    uint32_t key;
    int status = bpf_map_get_next_key(loader->targets, NULL, &key);
    while (!status && key != pid)
        status = bpf_map_get_next_key(loader->targets, &key, &key);
    return !status;
}

/* It is quicker than targets_has, for use before the probes start. */
static bool look_up(const struct loader *loader, uint32_t pid)
{
    uint8_t value;
    return bpf_map_lookup_elem(loader->targets, &pid, &value) == 0;
}

/* A process that is missing from /proc may only be hidden, so this also asks with kill. */
static bool has_exited(uint32_t pid)
{
    struct task_stat stat;
    if (task_status_read(pid, &stat))
        return task_has_exited(&stat);
    return kill((pid_t)pid, 0) && errno == ESRCH;
}

/* Returns true if the process is a target now. */
static bool add(const struct loader *loader, uint32_t pid, uint64_t *refused)
{
    const uint8_t yes = 1;
    if (bpf_map_update_elem(loader->targets, &pid, &yes, BPF_ANY)) {
        ++*refused;
        return false;
    }
    /* If it exited before it was added, the probes will never remove it. */
    if (!has_exited(pid))
        return true;
    bpf_map_delete_elem(loader->targets, &pid);
    return false;
}

uint64_t targets_add(const struct loader *loader, const struct request *request)
{
    uint64_t refused = 0;
    for (size_t i = 0; i < request->processes.pid_count; i++)
        add(loader, request->processes.pids[i], &refused);
    /* From now on the probes add each new child. This finds the existing ones, until a pass adds none. */
    for (bool again = request->processes.follow; again && !refused;) {
        again = false;
        const struct id_list all = procfs_list("", "/proc");
        for (size_t i = 0; i < all.count; i++) {
            struct task_stat stat;
            if (task_status_read(all.ids[i], &stat) && !task_has_exited(&stat) &&
                look_up(loader, stat.parent_pid) && !look_up(loader, all.ids[i]))
                again |= add(loader, all.ids[i], &refused);
        }
        free(all.ids);
    }
    return refused;
}

void targets_watch_earlier(const struct loader *loader)
{
    const uint8_t yes = 1;
    const struct id_list pids = sysfs_processes();
    for (size_t i = 0; i < pids.count; i++)
        bpf_map_update_elem(loader->earlier_processes, &pids.ids[i], &yes, BPF_ANY);
    free(pids.ids);
}

void targets_prune(const struct loader *loader)
{
    uint32_t pid;
    for (bool more = bpf_map_get_next_key(loader->targets, NULL, &pid) == 0; more;) {
        const uint32_t current = pid;
        more = bpf_map_get_next_key(loader->targets, &current, &pid) == 0;
        if (has_exited(current))
            bpf_map_delete_elem(loader->targets, &current);
    }
}

bool targets_remain(const struct loader *loader)
{
    uint32_t pid;
    return bpf_map_get_next_key(loader->targets, NULL, &pid) != -ENOENT;
}
