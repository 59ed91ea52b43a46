#include "run/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40,
};

bool destination_trusts(const struct stat *status, const struct account *owner)
{
    return geteuid() != 0 || status->st_uid == 0 || (owner && status->st_uid == owner->uid);
}

static int enter_directory(struct destination *dest, const char *name, int flags)
{
    const int next = openat(dest->directory, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
    if (next < 0)
        return -errno;
    if (dest->directory >= 0)
        close(dest->directory);
    dest->directory = next;
    return 0;
}

/* Reads the entry's status and, if it is a link, its target. Both are read through one descriptor, so that
 * they describe the same file. */
static int read_entry(struct destination *dest, const struct account *owner, char target[PATH_MAX])
{
    target[0] = '\0';
    const int entry = openat(dest->directory, dest->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    dest->exists = entry >= 0;
    if (entry < 0)
        return errno == ENOENT ? 0 : -errno;
    int status = fstat(entry, &dest->status) ? -errno : 0;
    struct statfs system;
    if (!status && S_ISLNK(dest->status.st_mode)) {
        dest->is_descriptor = fstatfs(entry, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
        const ssize_t size = readlinkat(entry, "", target, PATH_MAX - 1);
        status = size < 0 ? -errno : 0;
        target[size < 0 || dest->is_descriptor ? 0 : size] = '\0';
        if (!destination_trusts(&dest->status, owner))
            status = -EXDEV;
    }
    close(entry);
    return status;
}

static int resolve(struct destination *dest, char rest[PATH_MAX], const struct account *owner)
{
    char target[PATH_MAX];
    char joined[PATH_MAX];
    int links = 0;
    int status = 0;
    for (const char *at = rest; !status;) {
        if (at == rest && *at == '/')
            status = enter_directory(dest, "/", 0);
        at += strspn(at, "/");
        const size_t size = strcspn(at, "/");
        if (status || !size || size > NAME_MAX)
            return status ? status : (size ? -ENAMETOOLONG : -EISDIR);
        snprintf(dest->name, sizeof(dest->name), "%.*s", (int)size, at);
        at += size;
        dest->is_descriptor = false;
        status = read_entry(dest, owner, target);
        if (!status && target[0]) {
            if (++links > MAX_LINKS ||
                (size_t)snprintf(joined, sizeof(joined), "%s%s", target, at) >= sizeof(joined))
                return -ELOOP;
            at = memcpy(rest, joined, strlen(joined) + 1);
        } else if (!status && !*at) {
            return 0;
        } else if (!status) {
            status = enter_directory(dest, dest->name, dest->is_descriptor ? 0 : O_NOFOLLOW);
        }
    }
    return status;
}

int destination_find(struct destination *dest, const char *path, const struct account *owner)
{
    char rest[PATH_MAX];
    *dest = (struct destination){.directory = AT_FDCWD};
    if ((size_t)snprintf(rest, sizeof(rest), "%s", path) >= sizeof(rest))
        return -ENAMETOOLONG;
    int status = path[0] == '/' ? 0 : enter_directory(dest, ".", 0);
    status = status ? status : resolve(dest, rest, owner);
    if (status && dest->directory >= 0)
        close(dest->directory);
    if (status)
        dest->directory = -1;
    return status;
}

int destination_error(const char *path, int code, struct error *error)
{
    if (code == EXDEV)
        return error_set(error, code,
                         "will not write to %s: it leads through a link, or to a pipe, that belongs to "
                         "another user. Remove that, or choose another path.",
                         path);
    const char *name = strcmp(path, "-") == 0 ? "to standard output" : path;
    if (code == EINTR)
        return error_set(
            error, code,
            "cannot write %s: the program at its other end has stopped reading, so the output is "
            "incomplete. Check that program, or write to a file.",
            name);
    const char *remedy = "Choose another path.";
    if (code == ENOSPC || code == EDQUOT)
        remedy = "Free some space, or choose another path.";
    else if (code == EBUSY)
        remedy =
            "It cannot be replaced: it is mounted there, immutable or another user's. Choose a new name.";
    else if (code == ENOENT)
        remedy = "Create its directory first.";
    return error_set(error, code, "cannot write %s: %s. %s", name, strerror(code), remedy);
}
