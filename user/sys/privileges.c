#include "sys/privileges.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_in_set(cap_value_t capability, cap_flag_t set)
{
    cap_flag_value_t value = CAP_CLEAR;
    cap_t held = cap_get_proc();
    cap_get_flag(held, capability, set, &value);
    cap_free(held);
    return value == CAP_SET;
}

bool privileges_has(cap_value_t capability)
{
    return is_in_set(capability, CAP_EFFECTIVE);
}

/* Leaves only the wanted capabilities effective, as far as they are permitted. `others` is the state of the
 * other sets, and is freed. */
static bool enable_only(const cap_value_t *wanted, size_t count, cap_t others)
{
    cap_clear_flag(others, CAP_EFFECTIVE);
    for (size_t i = 0; i < count; i++) {
        const cap_flag_value_t value = is_in_set(wanted[i], CAP_PERMITTED) ? CAP_SET : CAP_CLEAR;
        cap_set_flag(others, CAP_PERMITTED, 1, &wanted[i], value);
        cap_set_flag(others, CAP_EFFECTIVE, 1, &wanted[i], value);
    }
    const bool done = cap_set_proc(others) == 0;
    cap_free(others);
    return done;
}

/* Where unprivileged BPF is switched off, older kernels refuse even the use of a map that is already open. */
static bool can_use_maps_with(const cap_value_t *wanted, size_t count)
{
    union bpf_attr no_map;
    memset(&no_map, 0, sizeof(no_map));
    no_map.map_fd = UINT32_MAX;
    cap_t before = cap_get_proc();
    const bool allowed = enable_only(wanted, count, cap_dup(before)) &&
                         syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &no_map, sizeof(no_map)) && errno != EPERM;
    cap_set_proc(before);
    cap_free(before);
    return allowed;
}

static int drop(uid_t uid, gid_t gid, const cap_value_t *kept, size_t count, struct error *error)
{
    for (cap_value_t capability = 0; capability < cap_max_bits() && privileges_has(CAP_SETPCAP); capability++)
        cap_drop_bound(capability);
    /* Root in a container may have been started without the right to change its user. */
    const bool keeps_user = geteuid() != 0 || !privileges_has(CAP_SETUID) || !privileges_has(CAP_SETGID);
    if ((keeps_user || (cap_setgroups(gid, 0, &gid) == 0 && cap_setuid(uid) == 0)) &&
        enable_only(kept, count, cap_init()) && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
        prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) == 0)
        return 0;
    return error_set(
        error, errno,
        "cannot give up its privileges and become user %u: %s. Start it as an ordinary user with "
        "CAP_BPF and CAP_PERFMON, as kfdprof.service does.",
        uid, strerror(errno));
}

int privileges_drop_all(uid_t uid, gid_t gid, struct error *error)
{
    return drop(uid, gid, NULL, 0, error);
}

int privileges_keep_for_capture(uid_t uid, gid_t gid, struct error *error)
{
    /* Reading another user's /proc/PID/environ needs the first two. The third is kept only if maps need it.
     */
    cap_value_t kept[] = {CAP_DAC_READ_SEARCH, CAP_SYS_PTRACE, CAP_BPF};
    const size_t count = can_use_maps_with(kept, 2) ? 2 : 3;
    if (!can_use_maps_with(kept, count))
        kept[2] = CAP_SYS_ADMIN;
    return drop(uid, gid, kept, count, error);
}

int privileges_keep_for_attaching(struct error *error)
{
    /* By default, Debian and Ubuntu allow perf events only with the third. */
    static const cap_value_t kept[] = {CAP_BPF, CAP_PERFMON, CAP_SYS_ADMIN};
    return drop(PRIVILEGES_NOBODY, PRIVILEGES_NOBODY, kept, sizeof(kept) / sizeof(kept[0]), error);
}
