#include "sys/passwd.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"

/* This runs as root, so neither PATH nor the environment is trusted. */
static pid_t start_getent(const char *database, const char *key, int output)
{
    static const char *const places[] = {"/usr/bin/getent", "/bin/getent",
                                         "/run/current-system/sw/bin/getent"};
    char *words[] = {mem_string("getent"), mem_string("--"), mem_string(database), mem_string(key), NULL};
    char *const environment[] = {NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    /* One that hangs must not keep a pipe of kfdprof's open, or ignore Ctrl-C as the calling thread may. */
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    for (size_t i = 0; i < COUNT_OF(places) && !pid; i++) {
        if (posix_spawn(&pid, places[i], &actions, &attributes, words, environment))
            pid = 0;
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (char **word = words; *word; word++)
        free(*word);
    return pid;
}

/* Returns false if getent is missing or prints nothing. Its exit status is not used, because it is lost when
 * SIGCHLD is ignored. */
static bool ask_getent(struct buf *answer, const char *database, const char *key)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    const pid_t pid = start_getent(database, key, ends[1]);
    close(ends[1]);
    for (ssize_t size = 1; size > 0;) {
        size = TEMP_FAILURE_RETRY(read(ends[0], buf_room(answer, BUFSIZ), BUFSIZ));
        answer->size += (size_t)MAX(size, 0);
    }
    close(ends[0]);
    if (pid)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return answer->size > 0;
}

/* With a null key, finds the first entry. Closes the file, which may be null. */
static bool take_user(struct account *account, FILE *file, const char *key)
{
    if (!file)
        return false;
    uint64_t uid;
    const bool by_id = key && units_parse_count(key, &uid);
    const struct passwd *entry = fgetpwent(file);
    while (entry && key && (by_id ? entry->pw_uid != uid : strcmp(entry->pw_name, key) != 0))
        entry = fgetpwent(file);
    if (entry) {
        account->uid = entry->pw_uid;
        account->gid = entry->pw_gid;
        account->name = mem_string(entry->pw_name);
        account->home = mem_string(entry->pw_dir ? entry->pw_dir : "/");
    }
    fclose(file);
    return entry != NULL;
}

/* getent cuts whatever strtoul accepts down to 32 bits, so that 4294967296 and -0 would be root. */
static bool is_invalid_id(const char *key)
{
    char *end;
    const unsigned long long value = strtoull(key, &end, 10);
    return !*end && (value >= UINT32_MAX || key[strspn(key, "0123456789")]);
}

bool passwd_find_user(struct account *account, const char *key)
{
    if (is_invalid_id(key))
        return false;
    struct buf answer = {0};
    const bool found = ask_getent(&answer, "passwd", key)
                           ? take_user(account, fmemopen(answer.data, answer.size, "r"), NULL)
                           : take_user(account, fopen("/etc/passwd", "re"), key);
    buf_free(&answer);
    return found;
}

static void add_group(struct account *account, gid_t gid)
{
    for (size_t i = 0; i < account->group_count; i++) {
        if (account->groups[i] == gid)
            return;
    }
    account->groups = mem_resize(account->groups, account->group_count + 1, sizeof(gid));
    account->groups[account->group_count++] = gid;
}

static void add_local_groups(struct account *account)
{
    FILE *file = fopen("/etc/group", "re");
    if (!file)
        return;
    for (const struct group *group = fgetgrent(file); group; group = fgetgrent(file)) {
        for (char *const *member = group->gr_mem; *member; member++) {
            if (strcmp(*member, account->name) == 0)
                add_group(account, group->gr_gid);
        }
    }
    fclose(file);
}

void passwd_add_groups(struct account *account)
{
    struct buf answer = {0};
    const size_t length = strlen(account->name);
    /* The answer is the name, which may hold blanks and digits, and then the numbers. */
    if (ask_getent(&answer, "initgroups", account->name) &&
        strncmp(buf_text(&answer), account->name, length) == 0) {
        char *rest = NULL;
        uint64_t gid;
        for (char *word = strtok_r(answer.data + length, " \n", &rest); word;
             word = strtok_r(NULL, " \n", &rest)) {
            if (units_parse_count(word, &gid))
                add_group(account, (gid_t)gid);
        }
    } else {
        add_local_groups(account);
    }
    buf_free(&answer);
}

/* A line of both databases begins with `NAME:PASSWORD:ID:`. */
static bool take_name(const char *text, uint32_t id, char *name, size_t size)
{
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const size_t length = strcspn(line, ":\n");
        const char *number = line[length] == ':' ? strpbrk(line + length + 1, ":\n") : NULL;
        char *end;
        if (number && *number == ':' && strtoull(number + 1, &end, 10) == id && end > number + 1) {
            snprintf(name, size, "%.*s", (int)length, line);
            return true;
        }
    }
    return false;
}

void passwd_name_of(enum passwd_database database, uint32_t id, char *name, size_t size)
{
    const char *file = database == PASSWD_USERS ? "passwd" : "group";
    struct buf text = {0};
    char key[16];
    snprintf(key, sizeof(key), "%u", id);
    name[0] = '\0';
    procfs_read(&text, "/etc/%s", file);
    if (!take_name(text.data, id, name, size)) {
        text.size = 0;
        ask_getent(&text, file, key);
        take_name(buf_text(&text), id, name, size);
    }
    buf_free(&text);
}
