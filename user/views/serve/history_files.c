#include "views/serve/history_files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "recording/writer.h"
#include "run/destination.h"
#include "run/say.h"

/* A killed kfdprof leaves at most this one file, which the next replaces. */
#define TEMPORARY ".history.partial"
#define SAVED_NAMES "history-[0-9]*T[0-9]*Z-*.kfd"

enum {
    MAX_JOB_IN_NAME = 64,
};

static int cannot_write(const struct history_files *files, int code, struct error *error)
{
    if (code == ENOENT)
        return error_set(error, code, "there is no directory %s. Create it first.", files->path);
    if (code != EACCES && code != EPERM)
        return destination_error(files->path, code, error);
    return error_set(error, code,
                     "cannot write in %s: %s. When started as root, kfdprof writes with the rights of the "
                     "directory's owner, or with --textfile of that file's directory.",
                     files->path, strerror(code));
}

int history_files_open(struct history_files *files, const char *path, uint64_t max_bytes,
                       const struct account *sudo_user, struct error *error)
{
    struct buf inside = {0};
    struct destination dest = {.directory = -1};
    buf_printf(&inside, "%s/" TEMPORARY, path);
    const int status = destination_find(&dest, buf_text(&inside), sudo_user);
    buf_free(&inside);
    *files = (struct history_files){
        .path = path, .directory = status ? -1 : dest.directory, .max_bytes = max_bytes};
    struct stat directory;
    if (status || fstat(files->directory, &directory))
        return cannot_write(files, status ? -status : errno, error);
    files->uid = directory.st_uid;
    files->gid = directory.st_gid;
    return 0;
}

static int create_temporary(const struct history_files *files)
{
    unlinkat(files->directory, TEMPORARY, 0);
    return openat(files->directory, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int history_files_check(const struct history_files *files, struct error *error)
{
    const int fd = create_temporary(files);
    if (fd < 0)
        return cannot_write(files, errno, error);
    close(fd);
    unlinkat(files->directory, TEMPORARY, 0);
    return 0;
}

/* Returns 0 or an errno. */
static int write_temporary(const struct history_files *files, const struct recent_records *recent,
                           const char *job, uint64_t *size)
{
    const int fd = create_temporary(files);
    if (fd < 0)
        return errno;
    struct writer *writer = writer_new(fd, 0);
    recent_records_send(recent, job, (struct consumer){writer_consume, writer});
    const int code = writer_error(writer);
    *size = writer_totals(writer).bytes;
    writer_free(writer);
    return close(fd) && !code ? errno : code;
}

static int is_saved(const struct dirent *entry)
{
    return fnmatch(SAVED_NAMES, entry->d_name, 0) == 0;
}

/* A name begins with its date, so the newest is last. */
static void keep_newest(const struct history_files *files, uint64_t room)
{
    struct dirent **entries = NULL;
    uint64_t used = 0;
    for (int i = scandirat(files->directory, ".", &entries, is_saved, alphasort); i-- > 0;) {
        struct stat status;
        if (fstatat(files->directory, entries[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            used += (uint64_t)MAX(status.st_size, status.st_blksize);
        if (used > room)
            unlinkat(files->directory, entries[i]->d_name, 0);
        free(entries[i]);
    }
    free(entries);
}

/* The end of a cgroup's path says the most about it. */
static void add_name(struct buf *name, const char *job, const char *rule)
{
    const time_t now = time(NULL);
    struct tm date;
    char text[32];
    strftime(text, sizeof(text), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &date));
    buf_printf(name, "history-%s-", text);
    for (const char *at = job + strlen(job) - MIN(strlen(job), MAX_JOB_IN_NAME); *at; at++) {
        if (isalnum((unsigned char)*at) || name->data[name->size - 1] != '-')
            buf_char(name, (char)(isalnum((unsigned char)*at) ? *at : '-'));
    }
    buf_printf(name, "%s%s", name->data[name->size - 1] == '-' ? "" : "-", rule);
}

/* Two jobs can have the same name, once it is shortened. Returns 0 or an errno. */
static int rename_temporary(const struct history_files *files, struct buf *name)
{
    const size_t stem = name->size;
    buf_str(name, ".kfd");
    for (unsigned count = 2; faccessat(files->directory, buf_text(name), F_OK, AT_EACCESS) == 0; count++) {
        name->size = stem;
        buf_printf(name, "-%u.kfd", count);
    }
    return renameat(files->directory, TEMPORARY, files->directory, name->data) ? errno : 0;
}

void history_files_save(struct history_files *files, const struct recent_records *recent, const char *job,
                        const char *rule)
{
    struct buf name = {0};
    uint64_t size = 0;
    add_name(&name, job, rule);
    int code = write_temporary(files, recent, job, &size);
    const bool is_too_large = !code && size > files->max_bytes;
    if (!code && !is_too_large) {
        keep_newest(files, files->max_bytes - size);
        code = rename_temporary(files, &name);
    }
    if (is_too_large)
        say("kfdprof: warning: the history of %s is not saved, as it has %s. Raise --history-disk.", job,
            AS_SIZE(size));
    else if (code)
        say("kfdprof: warning: cannot save the history of %s in %s: %s.", job, files->path, strerror(code));
    else
        say("Saved the history of %s, which has the error %s, to %s/%s", job, rule, files->path, name.data);
    unlinkat(files->directory, TEMPORARY, 0);
    *(code || is_too_large ? &files->failed : &files->saved) += 1;
    buf_free(&name);
}

void history_files_close(const struct history_files *files)
{
    if (files->directory >= 0)
        close(files->directory);
}
