#include "capture/holders/holder_watch.h"

#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"

#define MIN_PAUSE_NS (200 * MILLISECOND)

enum {
    /* After a reading, the next waits this many times as long as that one took. */
    PAUSE_FACTOR = 10,
    /* A change of this part of a GPU's VRAM is worth a look. */
    CHANGE_PART = 32,
};

struct watched_gpu {
    bool is_known;
    uint64_t step; /* 0 if its use is unknown */
    uint64_t surveyed_used;
    uint64_t sent_used;
    uint64_t unaccounted; /* by KFD's counts: the least since the last full reading */
};

static struct watched_gpu *watched(struct holder_watch *watch, const struct gpu *gpu)
{
    const size_t index = (size_t)(gpu - watch->sender.source->gpus);
    while (watch->gpu_count <= index)
        (void)MEM_PUSH(watch->gpus, watch->gpu_count);
    return &watch->gpus[index];
}

static bool differs(uint64_t a, uint64_t b, uint64_t step)
{
    return step && MAX(a, b) - MIN(a, b) >= step;
}

static bool use_has_changed(struct holder_watch *watch)
{
    const struct capture_info *source = watch->sender.source;
    for (size_t i = 0; i < source->gpu_count; i++) {
        const struct watched_gpu *gpu = watched(watch, &source->gpus[i]);
        if (gpu->step && differs(survey_vram_used(&source->gpus[i]), gpu->surveyed_used, gpu->step))
            return true;
    }
    return false;
}

/* Returns whether this GPU needs a full reading. Memory that no count includes may be kept by a process that
 * exits as soon as it runs out, so it is looked into while it grows. */
static bool note_survey(struct holder_watch *watch, const struct gpu_survey *survey, bool is_periodic)
{
    const struct gpu_use *use = &survey->use;
    struct watched_gpu *gpu = watched(watch, survey->gpu);
    const uint64_t unaccounted = gpu_use_unaccounted(use);
    const bool is_new = !gpu->is_known;
    gpu->is_known = true;
    gpu->step = use->has_use ? use->vram_total / CHANGE_PART : 0;
    gpu->surveyed_used = use->vram_used;
    gpu->unaccounted = is_new ? unaccounted : MIN(gpu->unaccounted, unaccounted);
    if (differs(unaccounted, gpu->unaccounted, 2 * gpu->step))
        return true;
    const bool has_changed = is_new || !gpu->step || differs(use->vram_used, gpu->sent_used, gpu->step);
    return is_periodic && (gpu_use_is_oversubscribed(use) || watch->reads == HOLDERS_ALWAYS ||
                           (watch->reads == HOLDERS_IF_CHANGED && has_changed));
}

/* Returns the earliest time of the next reading. */
static uint64_t complete_and_send(struct holder_watch *watch, struct survey *survey, uint64_t start_ns)
{
    for (size_t i = 0; i < survey->count; i++) {
        struct watched_gpu *gpu = watched(watch, survey->gpus[i].gpu);
        gpu->sent_used = survey->gpus[i].use.vram_used;
        gpu->unaccounted = gpu_use_unaccounted(&survey->gpus[i].use);
    }
    /* In another namespace, /proc has other PIDs than the driver's. */
    if (!procfs_namespace("pid"))
        survey_add_clients(survey, watch->reads == HOLDERS_ALWAYS);
    holders_send(&watch->sender, survey, start_ns);
    const uint64_t end_ns = procfs_boot_ns();
    return end_ns + MAX((end_ns - start_ns) * PAUSE_FACTOR, MIN_PAUSE_NS);
}

void holder_watch_tick(struct holder_watch *watch, bool is_periodic)
{
    const uint64_t start_ns = procfs_boot_ns();
    if (watch->reads == HOLDERS_NEVER ||
        (!is_periodic && (start_ns < watch->next_tick_ns || !use_has_changed(watch))))
        return;
    struct survey survey = survey_read(watch->sender.source);
    bool is_wanted = false;
    for (size_t i = 0; i < survey.count; i++)
        is_wanted |= note_survey(watch, &survey.gpus[i], is_periodic);
    if (is_wanted) {
        const uint64_t next_ns = complete_and_send(watch, &survey, start_ns);
        watch->next_tick_ns = is_periodic ? watch->next_tick_ns : next_ns;
    }
    survey_clear(&survey);
}

void holder_watch_failure(struct holder_watch *watch)
{
    const uint64_t start_ns = procfs_boot_ns();
    if (watch->reads == HOLDERS_NEVER || start_ns < watch->next_failure_ns)
        return;
    struct survey survey = survey_read(watch->sender.source);
    watch->next_failure_ns = complete_and_send(watch, &survey, start_ns);
    survey_clear(&survey);
}

void holder_watch_clear(struct holder_watch *watch)
{
    free(watch->gpus);
}
