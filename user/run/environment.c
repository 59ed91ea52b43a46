#include "run/environment.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"

bool environment_of_sudo(struct buf *caller)
{
    struct task_stat parent;
    const uint32_t pid = (uint32_t)getppid();
    if (task_stat_read(pid, 0, &parent) && strncmp(parent.comm, "sudo", 4) == 0 &&
        procfs_read(caller, "/proc/%u/environ", pid))
        return true;
    caller->size = 0;
    return false;
}

static void set_variable(const char *setting, bool replace)
{
    char *name = mem_string(setting);
    char *equals = strchr(name, '=');
    if (equals) {
        *equals = '\0';
        setenv(name, equals + 1, replace);
    }
    free(name);
}

void environment_apply(const struct buf *caller, const struct account *user,
                       const struct string_list *settings)
{
    static const char *const set_by_sudo[] = {"HOME",         "USER",     "LOGNAME",   "MAIL",
                                              "SUDO_UID",     "SUDO_GID", "SUDO_USER", "SUDO_HOME",
                                              "SUDO_COMMAND", "SUDO_TTY"};
    for (size_t i = 0; user && i < COUNT_OF(set_by_sudo); i++)
        unsetenv(set_by_sudo[i]);
    /* A variable that is already set was kept by sudo or given on its command line, so it is not replaced.
     * PATH and SHELL are the exceptions, because sudo sets them itself. */
    for (size_t at = 0; at < caller->size; at += strlen(caller->data + at) + 1) {
        const char *setting = caller->data + at;
        set_variable(setting, strncmp(setting, "PATH=", 5) == 0 || strncmp(setting, "SHELL=", 6) == 0);
    }
    if (user && user->name) {
        setenv("HOME", user->home, false);
        setenv("USER", user->name, false);
        setenv("LOGNAME", user->name, false);
    }
    for (size_t i = 0; i < settings->count; i++)
        set_variable(settings->items[i], true);
}
