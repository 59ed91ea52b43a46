#include "capture/queues/descriptor_read.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "base/units.h"
#include "sys/child.h"
#include "sys/sysfs.h"
#include "sys/task/task_syscall.h"

#define DEBUGFS_KFD "/sys/kernel/debug/kfd"
#define TIMEOUT_NS (3 * SECOND)
#define RECHECK_NS (100 * MILLISECOND)

enum {
    KFD_IOCTL_TYPE = 'K',
};

/* Of the calls that sleep, only a wait never holds its process's mutex. */
static bool may_hold_mutex(const struct syscall_read *read)
{
    return read->place == TASK_IN_IOCTL && _IOC_TYPE(read->call.cmd) == KFD_IOCTL_TYPE &&
           !(abi_plan(CMD_NR(read->call.cmd))->flags & PLAN_WAIT);
}

/* Returns a process that stays asleep in the driver, or 0. The dump takes each process's mutex in turn, and
 * while it waits for one, no process that uses the driver can finish exiting. */
static uint32_t find_blocked_process(const struct id_list *pids)
{
    struct syscall_read *reads = NULL;
    size_t count = 0;
    for (size_t i = 0; i < pids->count; i++) {
        const struct id_list tids = procfs_list("", "/proc/%u/task", pids->ids[i]);
        for (size_t j = 0; j < tids.count; j++)
            *MEM_PUSH(reads, count) = (struct syscall_read){.guard.pid = pids->ids[i], .tid = tids.ids[j]};
        free(tids.ids);
    }
    task_syscalls_read(reads, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (may_hold_mutex(&reads[i]))
            reads[kept++] = reads[i];
    }
    uint32_t found = 0;
    if (kept) {
        struct syscall_read *later = mem_copy(reads, kept * sizeof(*reads));
        nanosleep(&(struct timespec){.tv_nsec = (long)RECHECK_NS}, NULL);
        task_syscalls_read(later, kept);
        for (size_t i = 0; i < kept && !found; i++)
            found = syscall_read_is(&later[i], reads[i].call.cmd, reads[i].call.arg) ? reads[i].guard.pid : 0;
        free(later);
    }
    free(reads);
    return found;
}

bool descriptors_may_overrun(const char *properties, bool has_sdma, bool has_xgmi_sdma)
{
    /* The engines for xGMI come after the others. */
    return sysfs_property(properties, "num_xcc") > 1 &&
           (sysfs_property(properties, "num_sdma_xgmi_engines") ? has_xgmi_sdma : has_sdma);
}

/* The driver carries the number of XCCs over from a process's other queues, so any GPU's queues count. */
static bool may_overrun(const struct id_list *pids)
{
    bool has_type[SYSFS_QUEUE_XGMI_SDMA + 1] = {0};
    for (size_t i = 0; i < pids->count; i++) {
        const struct id_list queues = procfs_list("", SYSFS_KFD "/proc/%u/queues", pids->ids[i]);
        for (size_t j = 0; j < queues.count; j++) {
            const uint64_t type = sysfs_queue_number(pids->ids[i], queues.ids[j], "type");
            has_type[MIN(type, SYSFS_QUEUE_XGMI_SDMA)] = true;
        }
        free(queues.ids);
    }
    const struct id_list nodes = procfs_list("", SYSFS_TOPOLOGY "/nodes");
    struct buf properties = {0};
    bool found = false;
    for (size_t i = 0; i < nodes.count && !found; i++) {
        /* A device cgroup may hide a GPU, and then nothing is known of it. */
        found = procfs_read(&properties, SYSFS_TOPOLOGY "/nodes/%u/properties", nodes.ids[i])
                    ? descriptors_may_overrun(properties.data, has_type[SYSFS_QUEUE_SDMA],
                                              has_type[SYSFS_QUEUE_XGMI_SDMA])
                    : has_type[SYSFS_QUEUE_XGMI_SDMA];
    }
    buf_free(&properties);
    free(nodes.ids);
    return found;
}

static void add_open_error(struct buf *reason, int error)
{
    if (error == ENOENT)
        buf_str(reason, "there is no " DEBUGFS_KFD "/mqds. Run `mount -t debugfs debugfs /sys/kernel/debug`");
    else
        buf_printf(reason, "cannot read " DEBUGFS_KFD "/mqds: %s", strerror(error));
}

static void add_obstacle(struct buf *reason)
{
    if (procfs_namespace("pid")) {
        buf_str(reason, "kfdprof does not read debugfs from a PID namespace. Run it on the host");
        return;
    }
    /* Without AT_EACCESS, the capabilities of a user other than root would not count. */
    if (faccessat(AT_FDCWD, DEBUGFS_KFD "/mqds", R_OK, AT_EACCESS)) {
        add_open_error(reason, errno);
        return;
    }
    const struct id_list pids = sysfs_processes();
    const uint32_t blocked = find_blocked_process(&pids);
    if (blocked)
        buf_printf(reason, "process %u is blocked in the driver, and reading debugfs could wait for it",
                   blocked);
    else if (may_overrun(&pids))
        buf_str(reason, "with these SDMA queues on this GPU, reading debugfs could crash the driver");
    free(pids.ids);
}

/* The answer is an errno as an int, and then the descriptors. */
static void answer_in_child(struct buf *answer, const void *source)
{
    FILE *mqds = fopen(DEBUGFS_KFD "/mqds", "re");
    struct descriptors descriptors = mqds ? descriptors_parse(mqds, source) : (struct descriptors){0};
    const int error = !mqds || ferror(mqds) ? errno : 0;
    if (mqds)
        fclose(mqds);
    FILE *rls = descriptors_need_run_lists(&descriptors) ? fopen(DEBUGFS_KFD "/rls", "re") : NULL;
    if (rls) {
        descriptors_add_run_lists(&descriptors, rls);
        fclose(rls);
    }
    buf_add(answer, &error, sizeof(error));
    buf_add(answer, descriptors.items, descriptors.count * sizeof(*descriptors.items));
    free(descriptors.items);
}

bool descriptors_read(struct descriptors *descriptors, const struct capture_info *source, struct buf *reason,
                      pid_t *blocked)
{
    *descriptors = (struct descriptors){0};
    add_obstacle(reason);
    if (reason->size)
        return false;
    /* Not even SIGKILL ends the wait for a mutex, so a thread that waits would keep kfdprof from exiting. */
    struct buf answer = {0};
    const int status = child_ask(answer_in_child, source, TIMEOUT_NS, &answer, blocked);
    int error = status ? status : EIO;
    if (!status && answer.size >= sizeof(error))
        memcpy(&error, answer.data, sizeof(error));
    if (status == ETIMEDOUT) {
        buf_str(reason, "reading debugfs blocked. A process may be stuck in the driver");
    } else if (error) {
        add_open_error(reason, error);
    } else {
        descriptors->count = (answer.size - sizeof(error)) / sizeof(*descriptors->items);
        descriptors->items = mem_copy(answer.data + sizeof(error), answer.size - sizeof(error));
    }
    buf_free(&answer);
    return !error;
}
