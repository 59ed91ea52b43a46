#include "cli/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"

static struct account *describe(uid_t uid, gid_t gid, const struct passwd *entry)
{
    struct account *account = mem_alloc(1, sizeof(*account));
    *account =
        (struct account){.uid = uid, .gid = gid, .groups = mem_copy(&gid, sizeof(gid)), .group_count = 1};
    if (!entry)
        return account;
    account->name = mem_string(entry->pw_name);
    account->home = mem_string(entry->pw_dir);
    /* /dev/kfd belongs to the group render or video, so the supplementary groups matter. */
    int count = 1;
    while (getgrouplist(account->name, gid, account->groups, &count) < 0)
        account->groups = mem_resize(account->groups, (size_t)count, sizeof(gid));
    account->group_count = (size_t)count;
    return account;
}

static bool id_of(const char *text, uint64_t *id)
{
    return text && units_parse_count(text, id) && *id < UINT32_MAX;
}

struct account *account_of_sudo(void)
{
    uint64_t uid;
    uint64_t gid;
    if (getuid() != 0 || !id_of(getenv("SUDO_UID"), &uid) || !id_of(getenv("SUDO_GID"), &gid) || !uid)
        return NULL;
    return describe((uid_t)uid, (gid_t)gid, getpwuid((uid_t)uid));
}

int account_find(struct account **account, const char *name, struct error *error)
{
    uint64_t uid = 0;
    const struct passwd *entry = getpwnam(name);
    if (!entry && !id_of(name, &uid))
        return error_set(error, ENOENT, "there is no user '%s'. --user takes a name or a number.", name);
    entry = entry ? entry : getpwuid((uid_t)uid);
    *account = entry ? describe(entry->pw_uid, entry->pw_gid, entry) : describe((uid_t)uid, (gid_t)uid, NULL);
    return 0;
}

void account_free(struct account *account)
{
    if (!account)
        return;
    free(account->groups);
    free(account->name);
    free(account->home);
    free(account);
}

int account_become(const struct account *account)
{
    if (getuid() == account->uid && getuid() != 0)
        return 0;
    if (setgroups(account->group_count, account->groups) || setgid(account->gid) || setuid(account->uid))
        return -errno;
    return 0;
}

void account_for_files(const struct account *account)
{
    const int saved = errno;
    if (account)
        setgroups(account->group_count, account->groups);
    else
        setgroups(0, NULL);
    setfsgid(account ? account->gid : getegid());
    setfsuid(account ? account->uid : geteuid());
    errno = saved;
}
