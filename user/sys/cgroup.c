#include "sys/cgroup.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/mem.h"
#include "sys/procfs.h"

static bool is_cgroup(const char *path)
{
    struct statfs system;
    struct stat status;
    return statfs(path, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC && stat(path, &status) == 0 &&
           S_ISDIR(status.st_mode);
}

const char *cgroup_mount(void)
{
    if (is_cgroup("/sys/fs/cgroup"))
        return "/sys/fs/cgroup";
    return is_cgroup("/sys/fs/cgroup/unified") ? "/sys/fs/cgroup/unified" : NULL;
}

int cgroup_resolve(struct buf *directory, const char *name, struct error *error)
{
    const char *mount = cgroup_mount();
    if (!mount && !is_cgroup(name))
        return error_set(
            error, ENOTSUP,
            "--cgroup needs cgroup v2, which is not mounted at /sys/fs/cgroup. Use -p with --follow.");
    struct buf path = {0};
    if (is_cgroup(name))
        buf_str(&path, name);
    else
        buf_printf(&path, "%s/%s", mount, name + (strncmp(name, "0::", 3) == 0 ? 3 : 0));
    char *real = is_cgroup(buf_text(&path)) ? realpath(path.data, NULL) : NULL;
    buf_free(&path);
    if (!real)
        return error_set(error, ENOENT,
                         "there is no cgroup %s. /proc/PID/cgroup shows a process's, after \"0::\".", name);
    buf_str(directory, real);
    buf_text(directory);
    free(real);
    return 0;
}

int cgroup_resolve_awaited(struct buf *directory, const char *name, size_t max_name, struct error *error)
{
    char *parent = mem_string(name);
    for (size_t size = strlen(parent); size && parent[size - 1] == '/';)
        parent[--size] = '\0';
    char *slash = strrchr(parent, '/');
    const char *last = slash ? slash + 1 : parent;
    if (slash)
        *slash = '\0';
    int status = 0;
    if (!*last || strcmp(last, ".") == 0 || strcmp(last, "..") == 0 || strlen(last) > max_name)
        status = error_set(error, EINVAL,
                           "with --await-cgroup, the path must end in a name of 1 to %zu bytes.", max_name);
    if (!status)
        status = cgroup_resolve(directory, slash && *parent ? parent : "/", error);
    if (!status)
        buf_printf(directory, "/%s", last);
    buf_text(directory);
    free(parent);
    return status;
}

bool cgroup_of(struct buf *path, uint32_t pid)
{
    const char *value = procfs_read(path, "/proc/%u/cgroup", pid) ? procfs_value(path->data, "0") : NULL;
    if (!value)
        return false;
    path->size = strcspn(value, "\n");
    memmove(path->data, value, path->size);
    buf_text(path);
    return true;
}
