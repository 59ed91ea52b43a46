/* kfdprof check. It attaches the probes in each attach mode, but never starts them. */
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"
#include "capture/attach/loader.h"
#include "capture/attach/select_mode.h"
#include "capture/why/debug_lines.h"
#include "format/names.h"
#include "sys/cgroup.h"
#include "sys/sysfs.h"
#include "views/views.h"

#define NO_KPROBES "the kernel has no kprobe events (CONFIG_KPROBE_EVENTS)"

enum {
    NAME_WIDTH = 26,
};

/* Writes one "yes" or "no" line. `remark` may be null. */
static void add_line(struct buf *out, const struct style *style, bool passed, const char *name,
                     const char *remark)
{
    buf_str(out, "  ");
    style_text(out, style, passed ? ATTR_NORMAL : ATTR_RED, passed ? "yes  " : "no   ");
    const size_t start = out->size;
    buf_str(out, name);
    if (!remark) {
        buf_char(out, '\n');
        return;
    }
    buf_align_left(out, start, NAME_WIDTH - 7);
    struct buf wrapped = {0};
    text_wrap(&wrapped, remark, NAME_WIDTH, STYLE_WIDTH);
    buf_add(out, wrapped.data + NAME_WIDTH, wrapped.size - NAME_WIDTH);
    buf_free(&wrapped);
}

/* `problem` is null if the check passed. */
static void add_check(struct buf *out, const struct style *style, const char *name, const char *problem)
{
    add_line(out, style, !problem, name, problem);
}

static bool add_requirements(struct buf *out, const struct style *style, const struct features *features)
{
    static const char *const names[REQUIREMENT_COUNT] = {"amdgpu with KFD", "kernel BTF", "BPF ring buffer",
                                                         "no lockdown", "privileges"};
    bool all_met = true;
    buf_str(out, "\nNeeded\n");
    for (enum requirement need = 0; need < REQUIREMENT_COUNT; need++) {
        if (need != REQUIRES_KERNEL || features->helpers_tested)
            add_check(out, style, names[need], unmet_requirement(features, need));
        all_met &= !unmet_requirement(features, need);
    }
    return all_met;
}

/* Returns null if the mode has no drawback. */
static const char *drawback_of(const struct features *features, enum attach_mode mode)
{
    const bool holds = attach_mode_holds_module(mode) && !features->built_in;
    if (!attach_mode_can_lose_calls(features, mode))
        return holds ? "amdgpu cannot be unloaded during a run" : NULL;
    return holds ? "can lose calls; amdgpu cannot be unloaded during a run" : "can lose calls";
}

/* What was found by attaching in each mode. */
struct tried_modes {
    bool works[ATTACH_MODES];
    uint32_t optional_hooks[ATTACH_MODES];
};

static void add_modes(struct buf *out, const struct style *style, const struct features *features,
                      struct request request, struct tried_modes *tried)
{
    static const char *const preemption[] = {
        [PREEMPTION_OFF] = "The kernel does not preempt system calls.",
        [PREEMPTION_ON] = "The kernel preempts system calls.",
        [PREEMPTION_UNKNOWN] =
            "The kernel may preempt system calls: /sys/kernel/debug/sched/preempt cannot be read.",
    };
    buf_printf(out, "\nAttach modes, the cheapest first\n  %s\n", preemption[features->preemption]);
    request.why = true;
    for (request.mode = 0; request.mode < ATTACH_MODES; request.mode++) {
        const char *problem = attach_mode_obstacle(features, request.mode, false);
        struct loader *loader = NULL;
        struct error error;
        if (!problem && loader_open(&loader, features, &request, NULL, &error))
            problem = error.text;
        add_line(out, style, !problem, attach_mode_name(request.mode),
                 problem ? problem : drawback_of(features, request.mode));
        tried->works[request.mode] = loader != NULL;
        tried->optional_hooks[request.mode] = loader ? loader->optional_hooks : 0;
        loader_close(loader);
    }
}

/* Returns the mode that a run would use, or ATTACH_MODES if none works. */
static enum attach_mode chosen_mode(const struct features *features, const struct tried_modes *tried,
                                    bool as_service)
{
    enum attach_mode modes[ATTACH_MODES];
    struct error error;
    const int count = select_modes(features, &(struct request){.mode = ATTACH_AUTO, .as_service = as_service},
                                   modes, &error);
    for (int i = 0; i < count; i++) {
        if (tried->works[modes[i]])
            return modes[i];
    }
    return ATTACH_MODES;
}

static void add_hooks(struct buf *out, const struct style *style, const char *name, bool attached,
                      const char *changed, const char *otherwise)
{
    struct buf problem = {0};
    if (changed)
        buf_printf(
            &problem,
            "unavailable: this driver's %s takes other arguments than kfdprof reads. Use a newer kfdprof",
            changed);
    else
        buf_printf(&problem, "unavailable: %s", otherwise);
    add_check(out, style, name, attached ? NULL : buf_text(&problem));
    buf_free(&problem);
}

static void add_explaining_hooks(struct buf *out, const struct style *style, const struct features *features,
                                 uint32_t optional_hooks)
{
    static const struct {
        const char *name;
        uint32_t flag;
        enum hooks_group group; /* HOOKS_GROUPS if its functions are not the driver's */
        const char *otherwise;
    } groups[] = {
        {"eviction causes", CAPTURES_CAUSES, HOOKS_OF_CAUSES,
         "the driver's functions cannot be hooked; --verbose says which"},
        {"driver's messages", CAPTURES_MESSAGES, HOOKS_GROUPS,
         "the kernel's log cannot be hooked; --verbose says why"},
        {"GPU resets", CAPTURES_RESETS, HOOKS_OF_RESETS,
         "the driver's function cannot be hooked; --verbose says why"},
        {"SVM events", CAPTURES_SVM, HOOKS_OF_SVM,
         "the driver was built without SVM (CONFIG_HSA_AMD_SVM), or its functions cannot be hooked"},
        {"cgroup and noexec", CAPTURES_DENIALS, HOOKS_GROUPS,
         "the kernel has no device cgroups, or no fexit for this processor. Refused opens are still seen"},
        {"--why", CAPTURES_WHY, HOOKS_GROUPS, "the scheduler cannot be hooked; --verbose says why"},
    };
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const char *otherwise = features->explaining_hooks ? groups[i].otherwise : "it needs Linux 6.1";
        add_hooks(out, style, groups[i].name, optional_hooks & groups[i].flag,
                  groups[i].group == HOOKS_GROUPS ? NULL : features->changed[groups[i].group],
                  features->kprobes ? otherwise : NO_KPROBES);
    }
}

static void add_optional_hooks(struct buf *out, const struct style *style, const struct features *features,
                               uint32_t optional_hooks)
{
    buf_str(out, "\nOptional\n");
    add_hooks(out, style, "opens and mappings", optional_hooks & CAPTURES_OPENS,
              features->changed[HOOKS_OF_OPENS],
              "the driver's kfd_open or kfd_mmap cannot be hooked; --verbose says why");
    add_hooks(out, style, "evictions", optional_hooks & CAPTURES_EVICTIONS,
              features->changed[HOOKS_OF_EVICTIONS],
              features->kprobes
                  ? "the driver's eviction functions, which Linux 6.1 and DKMS have, cannot be hooked; "
                    "--verbose says which"
                  : NO_KPROBES);
    add_explaining_hooks(out, style, features, optional_hooks);
    if (optional_hooks & CAPTURES_WHY) {
        add_check(out, style, "--why, all checks",
                  features->kprobe_multi ? NULL
                                         : "the kernel has no kprobe.multi (CONFIG_FPROBE), so only the "
                                           "driver's main functions are watched");
        add_check(out, style, "--why, messages",
                  access(DEBUG_LINES_CONTROL, W_OK) ? "they need root, and a kernel with CONFIG_DYNAMIC_DEBUG"
                                                    : NULL);
    }
    add_check(out, style, "--cgroup", cgroup_mount() ? NULL : "cgroup v2 is not mounted at /sys/fs/cgroup");
    add_check(out, style, "on-demand maps",
              features->growing_maps
                  ? NULL
                  : "before Linux 6.1, BPF maps take their full size at once; --max-threads sets it");
}

static void add_gpus(struct buf *out)
{
    struct capture_info *source = mem_alloc(1, sizeof(*source));
    sysfs_add_gpus(source, SYSFS_TOPOLOGY);
    for (size_t i = 0; i < source->gpu_count; i++) {
        names_gpu(out, source, source->gpus[i].id);
        buf_char(out, '\n');
    }
    if (!source->gpu_count)
        buf_str(out, "The driver shows no GPU.\n");
    if (access("/dev/kfd", F_OK))
        buf_str(out, "There is no /dev/kfd here, so programs cannot use the driver. A container needs "
                     "--device /dev/kfd.\n");
    capture_info_free(source);
}

int view_check(struct run *run)
{
    struct buf *out = &run->sinks[OUTPUT_TEXT]->buf;
    const struct style style = run_style(run);
    struct features features;
    features_detect(&features);
    buf_str(out, "Linux ");
    text_safe(out, features.release);
    buf_char(out, '\n');
    if (features.kfd)
        add_gpus(out);
    struct tried_modes tried = {0};
    if (add_requirements(out, &style, &features))
        add_modes(out, &style, &features, run->options->request, &tried);
    const enum attach_mode mode = chosen_mode(&features, &tried, false);
    if (mode != ATTACH_MODES) {
        add_optional_hooks(out, &style, &features, tried.optional_hooks[mode]);
        buf_printf(out, "\nThis machine can be traced, with %s.\n", attach_mode_name(mode));
        const enum attach_mode service_mode = chosen_mode(&features, &tried, true);
        if (service_mode != mode)
            buf_printf(out, "`kfdprof serve` uses %s, so that amdgpu can be unloaded.\n",
                       attach_mode_name(service_mode));
    } else {
        buf_str(out, "\nThis machine cannot be traced as it is.\n");
    }
    run_finish(run);
    return mode == ATTACH_MODES ? STATUS_FAILED : STATUS_OK;
}
