#include "analysis/sentences/refusal_text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/sentences/naming.h"
#include "base/text.h"

enum {
    READ_AND_WRITE = S_IROTH | S_IWOTH,
    GROUP_SHIFT = 3,
    OWNER_SHIFT = 6,
};

void refusal_path(struct buf *out, const struct refusal *refusal)
{
    buf_printf(out, refusal->node == NODE_KFD ? "/dev/kfd" : "/dev/dri/renderD%u", refusal->node);
}

static bool mode_allows(const struct refusal *refusal, unsigned shift)
{
    return (refusal->mode >> shift & READ_AND_WRITE) == READ_AND_WRITE;
}

static bool mode_denies_user(const struct refusal *refusal)
{
    const unsigned shift = refusal->is_owner ? OWNER_SHIFT : refusal->lacks_group ? 0 : GROUP_SHIFT;
    return refusal->view != NODE_UNSEEN && refusal->uid && !mode_allows(refusal, shift);
}

const char *refusal_key(const struct refusal *refusal)
{
    if (refusal->kind != REFUSED_OPEN)
        return refusal->kind == REFUSED_NOEXEC ? "noexec" : "device_cgroup";
    return refusal->error == ENOENT ? "missing" : mode_denies_user(refusal) ? "permissions" : "other";
}

static void add_account(struct buf *out, const char *name, uint32_t id)
{
    text_safe(out, name);
    buf_printf(out, name[0] ? " (%u)" : "%u", id);
}

static void add_runner(struct buf *out, const struct record *record)
{
    buf_str(out, " The process runs as user ");
    add_account(out, record->refusal.user, record->refusal.uid);
    names_labels(out, ", in ", record->process);
    buf_char(out, '.');
}

static void add_permissions(struct buf *out, const struct refusal *refusal)
{
    buf_printf(out, " %s has mode %04o and group ", refusal->view == NODE_OF_HOST ? "On the host, it" : "It",
               refusal->mode);
    add_account(out, refusal->group, refusal->group_id);
    if (!mode_denies_user(refusal))
        buf_str(out, ". That allows access, so a security module, an ACL or a nodev mount may deny it.");
    else
        buf_str(out,
                refusal->lacks_group && !refusal->is_owner ? ", and the process is not in that group." : ".");
}

void refusal_text(struct buf *out, const struct record *record)
{
    const struct refusal *refusal = &record->refusal;
    static const char *const openings[REFUSAL_KINDS] = {"Opening ", "Its device cgroup denies ",
                                                        "An executable mapping of "};
    buf_str(out, openings[refusal->kind]);
    refusal_path(out, refusal);
    if (refusal->kind == REFUSED_NOEXEC) {
        buf_str(out, " failed with EPERM, because /dev is mounted with noexec");
    } else if (refusal->kind == REFUSED_OPEN) {
        buf_str(out, " failed with ");
        names_errno(out, refusal->error);
        buf_str(out, refusal->error == ENOENT ? ": the process has no such file" : "");
    }
    buf_char(out, '.');
    if (refusal->view != NODE_UNSEEN)
        add_permissions(out, refusal);
    add_runner(out, record);
}

static void add_device_advice(struct buf *out, const struct record *record)
{
    char *const *labels = record->process->labels;
    if (labels[LABEL_POD]) {
        buf_str(out,
                "Request amd.com/gpu in the pod's resources, so that the device plugin passes the GPU in.");
    } else if (labels[LABEL_CONTAINER]) {
        buf_str(out, "Start the container with --device /dev/kfd --device /dev/dri.");
    } else if (labels[LABEL_JOB] && record->refusal.kind == REFUSED_BY_CGROUP) {
        buf_str(out, "Request a GPU for the job, as with --gres=gpu:1.");
    } else if (record->refusal.kind == REFUSED_BY_CGROUP) {
        buf_str(out, "Allow it in that cgroup. For a systemd unit, add DeviceAllow=");
        refusal_path(out, &record->refusal);
        buf_str(out, " and unset PrivateDevices.");
    } else {
        buf_str(
            out,
            "Pass /dev/kfd and /dev/dri into the process's container or sandbox. If it has none, check that "
            "amdgpu is loaded.");
    }
}

/* A recording can hold any name, and the reader may paste the advice into a shell. */
static bool is_safe_in_command(const char *name)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    return name[0] && name[0] != '-' && !name[strspn(name, allowed)];
}

static void add_group_advice(struct buf *out, const struct record *record)
{
    const struct refusal *refusal = &record->refusal;
    if (record->process->labels[LABEL_POD]) {
        buf_printf(out, "Add %u to supplementalGroups in the pod's securityContext.", refusal->group_id);
    } else if (record->process->labels[LABEL_CONTAINER]) {
        buf_printf(out, "Start the container with --group-add %u.", refusal->group_id);
    } else if (is_safe_in_command(refusal->group) && is_safe_in_command(refusal->user)) {
        buf_printf(out, "Run `sudo usermod -aG %s %s`, and log in again.", refusal->group, refusal->user);
    } else {
        buf_printf(out, "Add the user to group %u, and log in again.", refusal->group_id);
    }
}

void refusal_advice(struct buf *out, const struct record *record)
{
    const struct refusal *refusal = &record->refusal;
    if (refusal->kind == REFUSED_NOEXEC)
        buf_str(out,
                "Run `sudo mount -o remount,exec /dev` where the process runs, and remove noexec from the "
                "configuration of that mount.");
    else if (refusal->kind == REFUSED_BY_CGROUP || refusal->error == ENOENT)
        add_device_advice(out, record);
    else if (!mode_denies_user(refusal))
        buf_str(out,
                "Compare `ls -l /dev/kfd /dev/dri` with `id` where the process runs, and see the audit log.");
    else if (!refusal->is_owner && refusal->group_id && mode_allows(refusal, GROUP_SHIFT))
        add_group_advice(out, record);
    else
        buf_str(out, "Give the device the group render and mode 0660 with a udev rule, and put the user in "
                     "that group.");
}
