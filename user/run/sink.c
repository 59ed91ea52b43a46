#include "run/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/write.h"

static void act_as_owner(const struct sink *sink, bool on)
{
    if (sink->as_owner)
        account_for_files(on ? sink->owner : NULL);
}

/* Makes a name from the file's name and a suffix, with a number from 2 up if that is in use. A numbered name
 * may be that of a regular file of the same owner as `like`, which may be null. */
static void choose_name(const struct sink *sink, const char *suffix, const struct stat *like,
                        char name[NAME_MAX + 1])
{
    struct stat status;
    snprintf(name, NAME_MAX + 1, "%.200s.%s", sink->dest.name, suffix);
    for (unsigned i = 2; fstatat(sink->dest.directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0; i++) {
        if (i > 2 && like && S_ISREG(status.st_mode) && status.st_uid == like->st_uid)
            return;
        snprintf(name, NAME_MAX + 1, "%.200s.%s%u", sink->dest.name, suffix, i);
    }
}

/* Renames the file, and gives its new name, which is empty on failure. However many runs are killed or fail,
 * only the first and the latest of these files are left. */
static void rename_with_suffix(const struct sink *sink, const char *suffix, char name[NAME_MAX + 1])
{
    const struct destination *dest = &sink->dest;
    struct stat file;
    const bool exists = fstatat(dest->directory, dest->name, &file, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists)
        choose_name(sink, suffix, &file, name);
    if (!exists || renameat(dest->directory, dest->name, dest->directory, name))
        name[0] = '\0';
}

/* A device or a pipe is opened and written directly, not replaced. */
static int open_stream(struct sink *sink)
{
    const struct destination *dest = &sink->dest;
    if (!dest->is_descriptor && !destination_trusts(&dest->status, sink->owner))
        return -EXDEV;
    sink->fd = openat(dest->directory, dest->name,
                      O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | (dest->is_descriptor ? 0 : O_NOFOLLOW));
    struct stat opened;
    if (sink->fd < 0 || fstat(sink->fd, &opened))
        return -errno;
    if (dest->is_descriptor || (opened.st_dev == dest->status.st_dev && opened.st_ino == dest->status.st_ino))
        return 0;
    close(sink->fd);
    sink->fd = -1;
    return -EXDEV;
}

/* An existing file will be renamed to a backup, so a file that cannot be renamed cannot be replaced. */
static bool cannot_rename(const struct destination *dest)
{
    const uint64_t blocking_attributes = STATX_ATTR_MOUNT_ROOT | STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND;
    struct statx file;
    struct stat directory;
    if (statx(dest->directory, dest->name, AT_SYMLINK_NOFOLLOW, 0, &file) == 0 &&
        (file.stx_attributes & blocking_attributes))
        return true;
    return geteuid() != 0 && dest->status.st_uid != geteuid() && fstat(dest->directory, &directory) == 0 &&
           (directory.st_mode & S_ISVTX) && directory.st_uid != geteuid();
}

/* With quotas, full disks and NFS, the only reliable check is to create a trial file. */
static int check_writable(const struct sink *sink)
{
    const struct destination *dest = &sink->dest;
    if (dest->exists && geteuid() != 0 && faccessat(dest->directory, dest->name, W_OK, 0))
        return -errno;
    if (dest->exists && cannot_rename(dest))
        return -EBUSY;
    /* In a sticky directory, only root can replace another user's file. This error makes sink_open try as
     * root. */
    if (dest->exists && sink->as_owner && dest->status.st_uid != sink->owner->uid)
        return -EACCES;
    char name[NAME_MAX + 1];
    choose_name(sink, "trial", NULL, name);
    const int fd = openat(dest->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    const int status = write(fd, "", 1) == 1 ? 0 : -errno;
    close(fd);
    unlinkat(dest->directory, name, 0);
    return status;
}

static int try_open(struct sink *sink)
{
    act_as_owner(sink, true);
    int status = destination_find(&sink->dest, sink->path, sink->owner);
    if (!status) {
        sink->is_file = !sink->dest.exists || S_ISREG(sink->dest.status.st_mode);
        status = sink->is_file ? check_writable(sink) : open_stream(sink);
        if (status)
            close(sink->dest.directory);
    }
    act_as_owner(sink, false);
    return status;
}

int sink_open(struct sink **result, const char *path, const struct account *owner, bool is_private,
              struct error *error)
{
    struct sink *sink = mem_alloc(1, sizeof(*sink));
    *sink =
        (struct sink){.path = path, .fd = -1, .dest.directory = -1, .owner = owner, .is_private = is_private};
    int status = 0;
    if (strcmp(path, "-") == 0) {
        sink->fd = STDOUT_FILENO;
    } else {
        /* Try the user's permissions first, because root has no access to a home directory on NFS. */
        sink->as_owner = owner != NULL;
        status = try_open(sink);
        if (owner && (status == -EACCES || status == -EPERM)) {
            sink->as_owner = false;
            status = try_open(sink);
        }
    }
    if (status) {
        free(sink);
        return destination_error(path, -status, error);
    }
    *result = sink;
    return 0;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool sink_collides(const struct sink *a, const struct sink *b)
{
    struct stat first;
    struct stat second;
    return a->is_file && b->is_file && strcmp(a->dest.name, b->dest.name) == 0 &&
           fstat(a->dest.directory, &first) == 0 && fstat(b->dest.directory, &second) == 0 &&
           same_file(&first, &second);
}

bool sink_overwrites(const struct sink *sink, const char *path)
{
    struct stat status;
    return sink->is_file && sink->dest.exists && stat(path, &status) == 0 &&
           same_file(&status, &sink->dest.status);
}

static bool has_hung_up(int fd)
{
    struct pollfd output = {.fd = fd};
    return poll(&output, 1, 0) == 1 && (output.revents & POLLHUP);
}

void sink_fail(struct sink *sink, int code)
{
    if (!sink->error)
        sink->error = code == EIO && has_hung_up(sink->fd) ? EPIPE : code;
}

static void create_file(struct sink *sink)
{
    const struct destination *dest = &sink->dest;
    /* The new file is always a new inode, so a hard link cannot redirect the write to another file. */
    rename_with_suffix(sink, "earlier", sink->backup);
    const mode_t mode = dest->exists ? dest->status.st_mode & 0666 : 0666;
    sink->fd = openat(dest->directory, dest->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                      sink->is_private ? 0600 : mode);
    /* A file system without owners fails fchown with EPERM. The user can use the file there anyway. */
    if (sink->fd < 0 || (sink->owner && !sink->as_owner &&
                         fchown(sink->fd, sink->owner->uid, sink->owner->gid) && errno != EPERM))
        sink_fail(sink, errno);
}

int sink_begin(struct sink *sink)
{
    if (sink->fd < 0 && !sink->error) {
        act_as_owner(sink, true);
        create_file(sink);
        act_as_owner(sink, false);
    }
    return sink->error ? -1 : sink->fd;
}

void sink_flush(struct sink *sink)
{
    if (sink->buf.size && sink_begin(sink) >= 0)
        sink_fail(sink, -write_fully(sink->fd, sink->buf.data, sink->buf.size));
    sink->buf.size = 0;
}

bool sink_lost_its_reader(const struct sink *sink)
{
    return sink->error == EPIPE || sink->error == EINTR;
}

struct style sink_style(const struct sink *sink)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    const char *locale = NULL;
    for (size_t i = 0; i < COUNT_OF(variables) && !(locale && *locale); i++)
        locale = getenv(variables[i]);
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return (struct style){
        .colour = sink->fd >= 0 && isatty(sink->fd) && !(no_colour && *no_colour) &&
                  !(terminal && strcmp(terminal, "dumb") == 0),
        .utf8 = locale && (strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8")),
    };
}

/* The partial output may be hours of recording, so it is kept too, under another name. */
static void restore_backup(struct sink *sink, off_t written, char partial[NAME_MAX + 1])
{
    const int directory = sink->dest.directory;
    if (written > 0)
        rename_with_suffix(sink, "partial", partial);
    renameat(directory, sink->backup, directory, sink->dest.name);
}

int sink_close(struct sink *sink, bool keep, struct error *error)
{
    if (keep) {
        sink_begin(sink);
        sink_flush(sink);
    }
    struct stat written = {0};
    /* NFS may report a full disk only at close. */
    if (sink->fd > STDERR_FILENO && (fstat(sink->fd, &written) | close(sink->fd)))
        sink_fail(sink, errno);
    char partial[NAME_MAX + 1] = "";
    act_as_owner(sink, true);
    if (sink->backup[0] && (sink->error || !keep))
        restore_backup(sink, written.st_size, partial);
    else if (sink->backup[0])
        unlinkat(sink->dest.directory, sink->backup, 0);
    act_as_owner(sink, false);

    int status = sink->error && sink->error != EPIPE ? destination_error(sink->path, sink->error, error) : 0;
    if (!status && partial[0])
        status = error_set(error, ECANCELED, "the run failed, so %s was not replaced.", sink->path);
    if (partial[0])
        snprintf(error->text + strlen(error->text), sizeof(error->text) - strlen(error->text),
                 " The earlier file is untouched; what could be written is in %.255s.", partial);
    if (sink->dest.directory >= 0)
        close(sink->dest.directory);
    buf_free(&sink->buf);
    free(sink);
    return status;
}
