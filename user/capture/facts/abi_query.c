#include "capture/facts/abi_query.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "abi/abi.h"
#include "abi/layout.gen.h"
#include "abi/tables.h"
#include "base/mem.h"
#include "base/units.h"
#include "capture/facts/machine_facts.h"
#include "sys/child.h"
#include "sys/sysfs.h"

enum {
    TIMEOUT_MS = 3000,
};

struct abi_answer {
    int32_t error;
    bool has_opened;
    uint8_t arguments[ABI_SIZEOF_GET_VERSION];
};

/* Also returns true if the driver does not list its processes. */
static bool may_have_queues(void)
{
    const struct id_list pids = procfs_list("", SYSFS_KFD "/proc");
    bool found = access(SYSFS_KFD "/proc", R_OK) != 0;
    for (size_t i = 0; i < pids.count && !found; i++) {
        const struct id_list queues = procfs_list("", SYSFS_KFD "/proc/%u/queues", pids.ids[i]);
        found = queues.count > 0;
        free(queues.ids);
    }
    free(pids.ids);
    return found;
}

static void answer_in_child(struct buf *out, const void *unused)
{
    (void)unused;
    const int fd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
    struct abi_answer answer = {.has_opened = fd >= 0};
    if (fd < 0 || ioctl(fd, abi_ioctl(ABI_NR_GET_VERSION)->cmd, answer.arguments))
        answer.error = errno;
    buf_add(out, &answer, sizeof(answer));
}

/* Returns 0 or an errno. */
static int ask(struct abi_answer *answer)
{
    struct buf bytes = {0};
    pid_t killed;
    const int error = child_ask(answer_in_child, NULL, TIMEOUT_MS * MILLISECOND, &bytes, &killed);
    const bool is_whole = bytes.size == sizeof(*answer);
    if (is_whole)
        memcpy(answer, bytes.data, sizeof(*answer));
    buf_free(&bytes);
    return is_whole ? 0 : error ? error : ETIMEDOUT;
}

static const char *remedy_of(int error)
{
    if (error == EACCES)
        return ". Join the group that owns it, or run kfdprof with sudo";
    return error == ENOENT ? ". A container needs --device /dev/kfd" : "";
}

static void ask_and_set(struct facts *facts)
{
    struct abi_answer answer = {0};
    struct buf reason = {0};
    const int error = ask(&answer);
    if (error == ETIMEDOUT)
        buf_printf(&reason, "the driver did not answer within %d s", TIMEOUT_MS / 1000);
    else if (error)
        buf_printf(&reason, "cannot start a process to ask the driver: %s", strerror(error));
    else if (!answer.has_opened)
        buf_printf(&reason, "cannot open /dev/kfd: %s%s", strerror(answer.error), remedy_of(answer.error));
    else if (answer.error)
        buf_printf(&reason, "GET_VERSION failed: %s", strerror(answer.error));
    const struct snapshot call = {.cmd = abi_ioctl(ABI_NR_GET_VERSION)->cmd,
                                  .out = answer.arguments,
                                  .out_size = sizeof(answer.arguments)};
    char version[ABI_VERSION_SIZE];
    machine_facts_set_abi(facts, !reason.size && abi_driver_version(&call, version) ? version : NULL,
                          buf_text(&reason));
    buf_free(&reason);
}

void abi_query(struct facts *facts, bool even_if_busy)
{
    if (!sysfs_device())
        machine_facts_set_abi(facts, NULL, "there is no " SYSFS_KFD);
    else if (!even_if_busy && may_have_queues())
        machine_facts_set_abi(facts, NULL,
                              "a GPU is in use, and asking the driver would briefly preempt its queues. "
                              "--ask-driver asks anyway");
    else
        ask_and_set(facts);
}
