#include "capture/attach/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "probes.skel.h"

#include "base/mem.h"
#include "capture/attach/driver_hooks.h"

enum mode_mask {
    FENTRY = 1 << ATTACH_FENTRY,
    KPROBE = 1 << ATTACH_KPROBE,
    MULTI = 1 << ATTACH_MULTI,
    RAW_SYSEXIT = 1 << ATTACH_SYSEXIT,
    PERF_SYSEXIT = 1 << ATTACH_MODES,
    SYSEXIT = RAW_SYSEXIT | PERF_SYSEXIT,
    ALL = FENTRY | KPROBE | MULTI | SYSEXIT,
};

enum condition {
    ALWAYS,
    IF_BUILT, /* a kernel's configuration can leave the function out, and then it is not needed */
    FOLLOWING,
    FAILED_OPENS,
    /* This hook slows every mmap of a file. A chosen process may have a /dev of its own. */
    MAYBE_NOEXEC,
    OTHER_IOCTL,
    REASONS,
};

struct hook {
    size_t program; /* offsets in the skeleton */
    size_t link;
    enum mode_mask modes;
    enum condition condition;
    uint32_t optional; /* the group of optional hooks that it belongs to, or 0 */
    enum miss_kind miss;
};

#define HOOK(name) offsetof(struct probes, progs.name), offsetof(struct probes, links.name)

/* They attach in this order. Each exit comes before its entry, so a failure never leaves an entry without its
 * exit. */
static const struct hook hooks[] = {
    {HOOK(on_exit), ALL, ALWAYS, 0, MISS_EXIT},
    {HOOK(on_exit_backup), ALL, ALWAYS, 0, MISS_EXIT_BACKUP},
    {HOOK(on_exec), ALL, ALWAYS, 0, MISS_EVENT},
    {HOOK(on_signal), ALL, ALWAYS, 0, MISS_NOT_COUNTED},
    {HOOK(on_rename), ALL, ALWAYS, 0, MISS_RENAME},
    {HOOK(on_fork), ALL, FOLLOWING, 0, MISS_FORK},
    {HOOK(on_fork_backup), ALL, FOLLOWING, 0, MISS_FORK_BACKUP},
    {HOOK(on_cgroup_move), ALL, ALWAYS, 0, MISS_RENAME},
    {HOOK(fexit_ioctl), FENTRY, ALWAYS, 0, MISS_RETURN},
    {HOOK(fentry_ioctl), FENTRY, ALWAYS, 0, MISS_ENTRY},
    {HOOK(multi_ioctl), MULTI, ALWAYS, 0, MISS_ENTRY},
    {HOOK(fexit_sys_ioctl), KPROBE, ALWAYS, 0, MISS_RETURN},
    {HOOK(sys_exit), RAW_SYSEXIT, ALWAYS, 0, MISS_RETURN},
    {HOOK(perf_sys_exit), PERF_SYSEXIT, ALWAYS, 0, MISS_RETURN},
    {HOOK(kprobe_ioctl), KPROBE | SYSEXIT, ALWAYS, 0, MISS_ENTRY},
    {HOOK(fexit_other_ioctl), FENTRY, OTHER_IOCTL, 0, MISS_NOT_COUNTED},
    {HOOK(fentry_other_ioctl), FENTRY | KPROBE, OTHER_IOCTL, 0, MISS_EVENT},
    {HOOK(multi_other_ret), MULTI, OTHER_IOCTL, 0, MISS_NOT_COUNTED},
    {HOOK(multi_other), MULTI, OTHER_IOCTL, 0, MISS_EVENT},
    {HOOK(sys_enter), RAW_SYSEXIT, OTHER_IOCTL, 0, MISS_EVENT},
    {HOOK(perf_sys_enter), PERF_SYSEXIT, OTHER_IOCTL, 0, MISS_EVENT},
    {HOOK(fexit_open), FENTRY, ALWAYS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(fentry_open), FENTRY, ALWAYS, CAPTURES_OPENS, MISS_EVENT},
    {HOOK(fexit_chrdev_open), KPROBE, ALWAYS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(multi_open_ret), MULTI, ALWAYS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(multi_openat_ret), MULTI, FAILED_OPENS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(kprobe_open), KPROBE | MULTI | SYSEXIT, ALWAYS, CAPTURES_OPENS, MISS_EVENT},
    {HOOK(fexit_openat), FENTRY | KPROBE, FAILED_OPENS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(fexit_mmap), FENTRY, ALWAYS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(fentry_mmap), FENTRY, ALWAYS, CAPTURES_OPENS, MISS_EVENT},
    {HOOK(kretprobe_mmap), KPROBE, ALWAYS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(multi_mmap_ret), MULTI, ALWAYS, CAPTURES_OPENS, MISS_NOT_COUNTED},
    {HOOK(kprobe_mmap), KPROBE | MULTI | SYSEXIT, ALWAYS, CAPTURES_OPENS, MISS_EVENT},
    {HOOK(userptr_worker), ALL, ALWAYS, CAPTURES_EVICTIONS, MISS_EVENT},
    {HOOK(svm_worker), ALL, IF_BUILT, CAPTURES_EVICTIONS, MISS_EVENT},
    {HOOK(restore), ALL, ALWAYS, CAPTURES_EVICTIONS, MISS_EVENT},
    {HOOK(quiesce), ALL, ALWAYS, CAPTURES_EVICTIONS, MISS_EVENT},
    {HOOK(evict), ALL, ALWAYS, CAPTURES_EVICTIONS, MISS_EVENT},
    {HOOK(request_eviction), ALL, ALWAYS, CAPTURES_CAUSES, MISS_NOT_COUNTED},
    {HOOK(move_out), ALL, IF_BUILT, CAPTURES_CAUSES, MISS_NOT_COUNTED},
    {HOOK(userptr_change), ALL, IF_BUILT, CAPTURES_CAUSES, MISS_NOT_COUNTED},
    {HOOK(old_userptr_change), ALL, IF_BUILT, CAPTURES_CAUSES, MISS_NOT_COUNTED},
    /* Only this function is missing from a kernel without SVM, so it comes first. */
    {HOOK(svm_change), ALL, ALWAYS, CAPTURES_SVM, MISS_NOT_COUNTED},
    {HOOK(migration_start), ALL, REASONS, CAPTURES_SVM, MISS_NOT_COUNTED},
    {HOOK(migration_end), ALL, REASONS, CAPTURES_SVM, MISS_SVM},
    {HOOK(page_fault_start), ALL, REASONS, CAPTURES_SVM, MISS_NOT_COUNTED},
    {HOOK(page_fault_end), ALL, REASONS, CAPTURES_SVM, MISS_SVM},
    {HOOK(svm_unmap), ALL, REASONS, CAPTURES_SVM, MISS_SVM},
    {HOOK(reset), ALL, ALWAYS, CAPTURES_RESETS, MISS_EVENT},
    {HOOK(log_line), ALL, ALWAYS, CAPTURES_MESSAGES, MISS_MESSAGE},
    {HOOK(log_level), ALL, ALWAYS, CAPTURES_MESSAGES, MISS_NOT_COUNTED},
    {HOOK(device_cgroup), ALL, ALWAYS, CAPTURES_DENIALS, MISS_NOT_COUNTED},
    {HOOK(noexec), ALL, MAYBE_NOEXEC, CAPTURES_DENIALS, MISS_NOT_COUNTED},
    {HOOK(on_wakeup), ALL, ALWAYS, CAPTURES_WHY, MISS_NOT_COUNTED},
    {HOOK(on_switch), ALL, ALWAYS, CAPTURES_WHY, MISS_NOT_COUNTED},
    {HOOK(on_contention), ALL, ALWAYS, CAPTURES_WHY, MISS_NOT_COUNTED},
    {HOOK(walk_mapping), ALL, IF_BUILT, CAPTURES_WHY, MISS_NOT_COUNTED},
    {HOOK(walk_page_table), ALL, IF_BUILT, CAPTURES_WHY, MISS_NOT_COUNTED},
    {HOOK(queue_buffer), ALL, IF_BUILT, CAPTURES_WHY, MISS_NOT_COUNTED},
};

static struct bpf_program *program_of(const struct probes *probes, const struct hook *hook)
{
    return *(struct bpf_program *const *)((const char *)probes + hook->program);
}

void hooks_select(struct probes *probes, const struct request *request, struct hook_set set)
{
    const enum mode_mask mode = set.through_perf ? PERF_SYSEXIT : 1 << set.mode;
    const bool holds[] = {
        [ALWAYS] = true,
        [IF_BUILT] = true,
        [FOLLOWING] = request->processes.follow,
        [FAILED_OPENS] = hooks_see_failed_opens(request),
        [MAYBE_NOEXEC] = set.dev_is_noexec || !process_filter_accepts_all(&request->processes),
        [OTHER_IOCTL] = request->all_ioctls,
        [REASONS] = request->reasons,
    };
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
        const bool is_backup = hook->miss == MISS_FORK_BACKUP || hook->miss == MISS_EXIT_BACKUP;
        const bool is_wanted =
            holds[hook->condition] && !(hook->optional & ~set.optional_hooks) && (set.backups || !is_backup);
        bpf_program__set_autoload(program_of(probes, hook), (hook->modes & mode) && is_wanted);
    }
    const bool why = set.optional_hooks & CAPTURES_WHY;
    bpf_program__set_autoload(probes->progs.look_up_function, why || (set.optional_hooks & CAPTURES_CAUSES));
    bpf_program__set_autoload(probes->progs.cpu_sample, why);
    bpf_program__set_autoload(probes->progs.multi_return, why && set.has_kprobe_multi);
    bpf_program__set_autoload(probes->progs.single_return, why && !set.has_kprobe_multi);
}

static struct bpf_link **link_of(struct probes *probes, const struct hook *hook)
{
    return (struct bpf_link **)((char *)probes + hook->link);
}

static bool is_plain_kprobe(const struct bpf_program *program)
{
    return bpf_program__type(program) == BPF_PROG_TYPE_KPROBE && !bpf_program__expected_attach_type(program);
}

static struct bpf_link *attach(const struct bpf_program *program)
{
    if (bpf_program__expected_attach_type(program) != BPF_TRACE_KPROBE_MULTI)
        return bpf_program__attach(program);
    /* libbpf would take the name for a pattern, and read all of /proc/kallsyms to match it. */
    const char *section = bpf_program__section_name(program);
    const char *function = strchr(section, '/') + 1;
    const struct bpf_kprobe_multi_opts options = {.sz = sizeof(options),
                                                  .syms = &function,
                                                  .cnt = 1,
                                                  .retprobe = strstr(section, "kretprobe") == section};
    return bpf_program__attach_kprobe_multi_opts(program, NULL, &options);
}

static int attach_some(struct probes *probes, uint32_t *optional_hooks, bool kprobes)
{
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
        const struct bpf_program *program = program_of(probes, hook);
        if (!bpf_program__autoload(program) || program == probes->progs.multi_ioctl ||
            is_plain_kprobe(program) != kprobes || (hook->optional & ~*optional_hooks))
            continue;
        struct bpf_link *link = attach(program);
        if (!link && !hook->optional)
            return -errno;
        if (!link && !(hook->condition == IF_BUILT && errno == ENOENT))
            *optional_hooks &= ~hook->optional;
        *link_of(probes, hook) = link;
    }
    return 0;
}

int hooks_attach(struct probes *probes, uint32_t *optional_hooks, int *session_link)
{
    if (bpf_program__autoload(probes->progs.multi_ioctl)) {
        *session_link = driver_hooks_attach_session(probes->progs.multi_ioctl);
        if (*session_link < 0)
            return *session_link;
    }
    return attach_some(probes, optional_hooks, false);
}

int hooks_attach_kprobes(struct probes *probes, uint32_t *optional_hooks)
{
    return attach_some(probes, optional_hooks, true);
}

void hooks_detach_kprobes(struct probes *probes)
{
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
        if (is_plain_kprobe(program_of(probes, hook))) {
            bpf_link__destroy(*link_of(probes, hook));
            *link_of(probes, hook) = NULL;
        }
    }
}

void hooks_read_misses(const struct probes *probes, uint64_t counts[MISS_KINDS])
{
    memset(counts, 0, MISS_KINDS * sizeof(*counts));
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
        const struct bpf_program *program = program_of(probes, hook);
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof(info);
        if (hook->miss != MISS_NOT_COUNTED && bpf_program__autoload(program) &&
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
            counts[hook->miss] += info.recursion_misses;
    }
    /* That program is both hooks, and the kernel does not say which it skipped. */
    if (bpf_program__autoload(probes->progs.multi_ioctl))
        counts[MISS_RETURN] = counts[MISS_ENTRY];
}
