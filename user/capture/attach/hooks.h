/* Selects and attaches the hooks of each attach mode, and reads how often the kernel skipped them. */
#pragma once

#include "capture/attach/request.h"

struct probes;

struct hook_set {
    enum attach_mode mode;
    /* Only for ATTACH_SYSEXIT: attach its tracepoints through perf, which needs tracefs. */
    bool through_perf;
    /* The CAPTURES_ flags of the groups of hooks that a run can work without. */
    uint32_t optional_hooks;
    /* Attach the fork and exit hooks twice, because this kernel can skip them. */
    bool backups;
    bool dev_is_noexec;
    bool has_kprobe_multi;
};

/* What is lost when the kernel skips a hook. */
enum miss_kind {
    MISS_NOT_COUNTED, /* the probes notice it themselves, or it does no harm */
    MISS_ENTRY,
    MISS_RETURN,
    MISS_RENAME, /* or a move between cgroups */
    MISS_EVENT,
    MISS_MESSAGE,
    MISS_SVM,
    MISS_FORK,
    MISS_FORK_BACKUP, /* a backup comes right after its hook */
    MISS_EXIT,
    MISS_EXIT_BACKUP,
    MISS_KINDS,
};

/* Whether the exit of every openat on the machine is hooked. */
static inline bool hooks_see_failed_opens(const struct request *request)
{
    return request->processes.pid_count || request->reasons;
}

/* Marks the programs to load. */
void hooks_select(struct probes *probes, const struct request *request, struct hook_set set);
/* These attach what was loaded, and remove a group from `optional_hooks` if one of its hooks fails. The
 * second attaches the kprobes on the driver, which stop working when it is unloaded. Call it after the first.
 * libbpf does not own the link of a kprobe session, so the caller closes `session_link` if it was set. */
int hooks_attach(struct probes *probes, uint32_t *optional_hooks, int *session_link);
int hooks_attach_kprobes(struct probes *probes, uint32_t *optional_hooks);
void hooks_detach_kprobes(struct probes *probes);
/* Reads the kernel's counts of skipped hooks. */
void hooks_read_misses(const struct probes *probes, uint64_t counts[MISS_KINDS]);
