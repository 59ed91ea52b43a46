#include "capture/reasons/refusals.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/mem.h"
#include "sys/deadline.h"

struct node_read {
    struct guard guard;
    uint32_t node;
    enum node_view view;
    struct stat status;
};

static bool stat_node(struct node_read *read, const char *root)
{
    char path[96];
    if (read->node == NODE_KFD)
        snprintf(path, sizeof(path), "%s/dev/kfd", root);
    else
        snprintf(path, sizeof(path), "%s/dev/dri/renderD%u", root, read->node);
    return lstat(path, &read->status) == 0 && S_ISCHR(read->status.st_mode);
}

static void read_node(void *item)
{
    struct node_read *read = item;
    char root[32];
    snprintf(root, sizeof(root), "/proc/%u/root", read->guard.pid);
    read->view = stat_node(read, root) ? NODE_OF_PROCESS : stat_node(read, "") ? NODE_OF_HOST : NODE_UNSEEN;
}

static bool lacks_group(const struct wire_refusal *message, gid_t group)
{
    for (size_t i = 0; i < MIN(message->group_count, WIRE_GROUPS); i++) {
        if (message->groups[i] == group)
            return false;
    }
    return message->gid != group;
}

static void add_permissions(struct refusal *refusal, const struct wire_refusal *message,
                            struct account_names *names)
{
    static const struct guarded_read how = {LOCK_EXEC, sizeof(struct node_read), read_node, NULL};
    struct node_read read = {.guard.pid = message->header.who.pid, .node = message->node};
    deadline_read(&how, &read, 1);
    const bool is_lacking = lacks_group(message, read.status.st_gid);
    /* The group may be among those that did not fit. */
    if (read.view == NODE_UNSEEN || (is_lacking && message->group_count > WIRE_GROUPS))
        return;
    refusal->view = read.view;
    refusal->mode = read.status.st_mode & ACCESSPERMS;
    refusal->group_id = read.status.st_gid;
    refusal->is_owner = read.status.st_uid == message->uid;
    refusal->lacks_group = is_lacking;
    snprintf(refusal->group, sizeof(refusal->group), "%s",
             account_name(names, PASSWD_GROUPS, refusal->group_id));
}

bool refusal_describe(struct refusal *refusal, const struct wire_refusal *message,
                      const struct capture_info *source, struct account_names *names)
{
    *refusal = (struct refusal){
        .kind = message->kind, .node = message->node, .error = message->error, .uid = message->uid};
    for (size_t i = 0; i < source->gpu_count && message->node != NODE_KFD; i++) {
        if (source->gpus[i].render_minor == message->node && !source->gpus[i].is_gone)
            refusal->gpu_id = source->gpus[i].id;
    }
    if (message->node != NODE_KFD && !refusal->gpu_id)
        return false;
    snprintf(refusal->user, sizeof(refusal->user), "%s", account_name(names, PASSWD_USERS, message->uid));
    if (message->error == EACCES)
        add_permissions(refusal, message, names);
    return true;
}
