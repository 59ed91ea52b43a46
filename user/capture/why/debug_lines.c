#include "capture/why/debug_lines.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "sys/child.h"
#include "sys/procfs.h"

#define MODULE " [amdgpu]"
/* Only ioctls reach these. The driver's workers share others, and fail there in healthy runs. */
#define FUNCTIONS                                                                                            \
    "@(kfd_ioctl_*|pqm_*|kfd_queue_@(acquire_buffers|buffer_get)|set_queue_properties_from_user|"            \
    "allocate_doorbell|create_signal_event|init_user_pages|kfd_mem_attach|unmap_bo_from_gpuvm|"              \
    "amdgpu_amdkfd_gpuvm_@(alloc|free|map|unmap)_memory_*|svm_range_@(set|get|check)_attr)"

static bool is_about_failure(const char *format)
{
    static const char *const words[] = {
        "fail",   "invalid",   "not ",    "n't ",    "must be",      "\"No ",        "empty",
        "unable", "less than", "unknown", "running", "still mapped", "insufficient", "queue_refcount",
    };
    bool has_word = false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        has_word |= strcasestr(format, words[i]) != NULL;
    /* The driver goes on after these. */
    return has_word && !strstr(format, "return default") && !strstr(format, "CU mask cannot be greater");
}

/* FILE:NUMBER [MODULE]FUNCTION =FLAGS "FORMAT" */
bool debug_line_parse(const char *text, struct debug_line *line)
{
    const char *module = strchr(text, ' ');
    const char *number = strchr(text, ':');
    char flags[16];
    if (!module || !number || strncmp(module, MODULE, strlen(MODULE)) != 0 ||
        sscanf(module, MODULE "%63s =%15s", line->function, flags) != 2 || !strchr(module, '"'))
        return false;
    line->number = (uint32_t)strtoul(number + 1, NULL, 10);
    line->is_on = strchr(flags, 'p') != NULL;
    return is_about_failure(strchr(module, '"')) && !fnmatch(FUNCTIONS, line->function, FNM_EXTMATCH);
}

/* The caller has a shared lock on the list. Returns the number of lines, or a negative errno. */
static int turn_on(int list)
{
    struct buf text = {0};
    const int control = open(DEBUG_LINES_CONTROL, O_WRONLY | O_CLOEXEC);
    int count = control >= 0 && procfs_read(&text, DEBUG_LINES_CONTROL) ? 0 : -errno;
    for (char *rest = text.data; rest && count >= 0;) {
        struct debug_line line;
        if (!debug_line_parse(strsep(&rest, "\n"), &line))
            continue;
        /* A line is listed before it is turned on, so that none can stay on. */
        const bool is_on =
            line.is_on ||
            (dprintf(list, "module amdgpu func %s line %u\n", line.function, line.number) > 0 &&
             dprintf(control, "module amdgpu func %s line %u +p", line.function, line.number) > 0);
        count = is_on ? count + 1 : -errno;
    }
    if (control >= 0)
        close(control);
    buf_free(&text);
    return count;
}

/* Of two runs that end together, at least one gets the lock, because each gives up its own first. */
static int restore_if_last(int list)
{
    if (flock(list, LOCK_UN) || flock(list, LOCK_EX | LOCK_NB))
        return 0;
    const int control = open(DEBUG_LINES_CONTROL, O_WRONLY | O_CLOEXEC);
    if (control < 0)
        return 0;
    struct buf text = {0};
    int count = 0;
    procfs_read(&text, DEBUG_LINES_LIST);
    for (char *rest = text.data; rest && *rest;)
        count += dprintf(control, "%s -p", strsep(&rest, "\n")) > 0;
    buf_free(&text);
    close(control);
    /* The file stays, since another run may be waiting for its lock. */
    return ftruncate(list, 0) ? 0 : count;
}

static void keep_on_until_closed(int socket)
{
    /* A SIGKILL for kfdprof's process group must not reach this process. */
    setsid();
    const int list = open(DEBUG_LINES_LIST, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    const int count = list < 0 || flock(list, LOCK_SH) ? -errno : turn_on(list);
    char none;
    if (send(socket, &count, sizeof(count), MSG_NOSIGNAL) > 0 && count >= 0)
        recv(socket, &none, sizeof(none), 0);
    restore_if_last(list);
}

int debug_lines_turn_on(struct debug_lines *lines)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -errno;
    const pid_t child = child_fork(ends[1]);
    if (!child) {
        keep_on_until_closed(ends[1]);
        _exit(0);
    }
    int count = child < 0 ? -errno : -EIO;
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return count;
    }
    *lines = (struct debug_lines){child, ends[0]};
    TEMP_FAILURE_RETRY(recv(ends[0], &count, sizeof(count), MSG_WAITALL));
    return count;
}

void debug_lines_restore(struct debug_lines *lines)
{
    if (!lines->child)
        return;
    close(lines->socket);
    TEMP_FAILURE_RETRY(waitpid(lines->child, NULL, 0));
    *lines = (struct debug_lines){0};
}

int debug_lines_restore_left(void)
{
    const int list = open(DEBUG_LINES_LIST, O_RDWR | O_CLOEXEC);
    if (list < 0)
        return 0;
    const int count = restore_if_last(list);
    close(list);
    return count;
}
