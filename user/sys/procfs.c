#include "sys/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"

#define FORMAT_PATH(path, format)                                                                            \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        vsnprintf(path, sizeof(path), format, arguments);                                                    \
        va_end(arguments);                                                                                   \
    } while (0)

bool procfs_read(struct buf *text, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    text->size = 0;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = -1;
    while (fd >= 0 && (size = read(fd, buf_room(text, 4096), 4096)) > 0)
        text->size += (size_t)size;
    if (fd >= 0)
        close(fd);
    buf_text(text);
    return size == 0;
}

uint64_t procfs_number(const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    struct buf text = {0};
    const uint64_t number = procfs_read(&text, "%s", path) ? strtoull(text.data, NULL, 10) : 0;
    buf_free(&text);
    return number;
}

const char *procfs_value(const char *text, const char *key)
{
    const size_t size = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, size) == 0 && line[size] && strchr(": \t", line[size]))
            return line + size + strspn(line + size, ": \t");
    }
    return NULL;
}

static int compare_ids(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

void id_list_sort(struct id_list *list)
{
    mem_sort(list->ids, list->count, sizeof(*list->ids), compare_ids);
}

bool id_list_has(const struct id_list *list, uint32_t id)
{
    return list->count && bsearch(&id, list->ids, list->count, sizeof(id), compare_ids);
}

struct id_list procfs_list(const char *prefix, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    struct id_list list = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return list;
    const size_t skip = strlen(prefix);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        uint64_t id;
        if (strncmp(entry->d_name, prefix, skip) == 0 && units_parse_count(entry->d_name + skip, &id))
            *MEM_PUSH(list.ids, list.count) = (uint32_t)id;
    }
    closedir(directory);
    id_list_sort(&list);
    return list;
}

uint64_t procfs_tick_ns(void)
{
    return SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

uint32_t procfs_namespace(const char *kind)
{
    /* The kernel fixes the initial namespaces' inode numbers. */
    const ino_t initial = strcmp(kind, "pid") == 0 ? 0xeffffffc : 0xeffffffd;
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/ns/%s", kind);
    struct stat status;
    return stat(path, &status) || status.st_ino == initial ? 0 : (uint32_t)status.st_ino;
}

bool procfs_is_ours(void)
{
    /* NSpid lists the PIDs from /proc's namespace down to the process's own. */
    struct buf text = {0};
    const char *pids = procfs_read(&text, "/proc/self/status") ? procfs_value(text.data, "NSpid") : NULL;
    const bool ours = pids ? pids[strspn(pids, "0123456789")] == '\n' : text.size > 0;
    buf_free(&text);
    return ours;
}

uint64_t procfs_boot_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}
