#include "unwind/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "sys/deadline.h"

enum {
    MAX_RELATIVES = 8,
    PROC_PATH_SIZE = 80,
};

struct link_open {
    struct guard guard;
    char path[PROC_PATH_SIZE];
    int flags;
    int fd;
};

static void open_link(void *item)
{
    struct link_open *link = item;
    link->fd = open(link->path, link->flags | O_CLOEXEC);
}

static void close_link(void *item)
{
    const struct link_open *link = item;
    if (link->fd >= 0)
        close(link->fd);
}

static int open_in_proc(uint32_t pid, const char *name, int flags, enum job_lock lock)
{
    static const struct guarded_read how[] = {
        [LOCK_EXEC] = {LOCK_EXEC, sizeof(struct link_open), open_link, close_link},
        [LOCK_MEMORY] = {LOCK_MEMORY, sizeof(struct link_open), open_link, close_link},
    };
    struct link_open link = {.guard.pid = pid, .flags = flags, .fd = -1};
    snprintf(link.path, sizeof(link.path), "/proc/%u/%s", pid, name);
    deadline_read(&how[lock], &link, 1);
    return link.fd;
}

static bool is_same(int fd, const char *path)
{
    struct stat a;
    struct stat b;
    return !fstat(fd, &a) && !stat(path, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool root_hold(struct root *root, uint32_t pid)
{
    /* Unless the namespace is held, the mounts below the root disappear when its last process exits. */
    root->mounts = open_in_proc(pid, "ns/mnt", O_RDONLY, LOCK_EXEC);
    root->directory = open_in_proc(pid, "root", O_PATH, LOCK_EXEC);
    if (root->directory >= 0 &&
        !(is_same(root->directory, "/") && is_same(root->mounts, "/proc/self/ns/mnt")))
        return true;
    root_release(root);
    return false;
}

void root_release(struct root *root)
{
    if (root->directory >= 0)
        close(root->directory);
    if (root->mounts >= 0)
        close(root->mounts);
    *root = ROOT_NONE;
}

/* Takes over an O_PATH descriptor. With it, a FIFO or a device can be rejected without opening it. */
static int open_regular(int handle)
{
    if (handle < 0)
        return -1;
    struct stat status;
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    const bool regular = !fstat(handle, &status) && S_ISREG(status.st_mode);
    /* Without O_NONBLOCK, another process's lease would block the open. */
    const int fd = regular ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    close(handle);
    return fd;
}

int file_open(const char *path)
{
    return open_regular(open(path, O_PATH | O_CLOEXEC));
}

/* Refuses symbolic links, because a path that the kernel reports never has one. */
static int open_under(int directory, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    int handle = (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
    if (handle < 0 && (errno == ENOSYS || errno == EPERM))
        handle = openat(directory, path + strspn(path, "/"), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return open_regular(handle);
}

struct own_mapping {
    uint64_t address;
    struct file_id id;
};

static void note_own_mapping(void *self, const struct change *change)
{
    struct own_mapping *own = self;
    if (change->kind == CHANGE_MAP && change->mapping.start == own->address)
        own->id = change->mapping.id;
}

/* Maps the file into kfdprof, and gets its id from the same source as the mapping's id: perf or /proc. */
static bool is_mapped_file(const struct file_search *search, const struct mapping *mapping, int fd)
{
    struct own_mapping own = {0};
    watch_drain(search->own_watch, note_own_mapping, &own);
    void *address = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (address == MAP_FAILED)
        return false;
    own = (struct own_mapping){.address = (uintptr_t)address};
    if (mapping->time_ns)
        watch_drain(search->own_watch, note_own_mapping, &own);
    if (!own.id.inode && mappings_own_id(address, &own.id))
        own.id.generation = mapping->id.generation;
    munmap(address, 1);
    return file_id_equal(&own.id, &mapping->id);
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* Copying over a file keeps its inode, so this checks the change time. */
static bool is_rewritten(const struct mapping *mapping, int fd)
{
    struct stat status;
    struct timespec boot;
    struct timespec real;
    if (!mapping->time_ns || fstat(fd, &status) || clock_gettime(CLOCK_BOOTTIME, &boot) ||
        clock_gettime(CLOCK_REALTIME, &real))
        return false;
    return nanoseconds(status.st_ctim) > nanoseconds(real) - nanoseconds(boot) + mapping->time_ns;
}

/* While a process has the file mapped (`in_use`), it runs the file's current contents, even if rewritten. */
static int keep_if_mapped_file(const struct file_search *search, const struct mapping *mapping, int fd,
                               bool in_use)
{
    if (fd < 0 || (is_mapped_file(search, mapping, fd) && (in_use || !is_rewritten(mapping, fd))))
        return fd;
    close(fd);
    return -1;
}

int file_open_as_seen_by(uint32_t pid, const char *path)
{
    const int directory = open_in_proc(pid, "root", O_PATH, LOCK_EXEC);
    if (directory < 0)
        return -1;
    const int fd = open_under(directory, path);
    close(directory);
    return fd;
}

int file_of_mapping(const struct file_search *search, const struct mapping *mapping)
{
    char link[48];
    snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = keep_if_mapped_file(search, mapping,
                                 open_regular(open_in_proc(search->pid, link, O_PATH, LOCK_MEMORY)), true);
    if (fd < 0)
        fd = keep_if_mapped_file(search, mapping, file_open_as_seen_by(search->pid, mapping->path), true);
    if (fd < 0 && search->root->directory >= 0)
        fd = keep_if_mapped_file(search, mapping, open_under(search->root->directory, mapping->path), false);
    if (fd < 0)
        fd = keep_if_mapped_file(search, mapping, file_open_as_seen_by((uint32_t)getpid(), mapping->path),
                                 false);
    /* If the process has exited, its ancestors may still be in the same container. */
    uint32_t pid = search->parent_pid;
    for (int i = 0; fd < 0 && pid && i < MAX_RELATIVES; i++, pid = history_parent(search->history, pid))
        fd = keep_if_mapped_file(search, mapping, file_open_as_seen_by(pid, mapping->path), false);
    return fd;
}
