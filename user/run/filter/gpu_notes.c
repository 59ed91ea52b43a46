#include "run/filter/gpu_notes.h"

#include "base/text.h"
#include "format/names.h"

static bool is_known(const struct gpu_choice *choice, const struct capture_info *const *sources, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (gpu_choice_is_known(choice, sources[i]))
            return true;
    }
    return false;
}

static void list_gpus(struct buf *out, const struct capture_info *source)
{
    buf_str(out, source->gpu_count ? " matches no GPU. Give the index, id or PCI address of one on "
                                   : " cannot be looked up, as kfdprof sees no GPU on ");
    text_safe(out, source->host);
    buf_str(out, source->gpu_count
                     ? ":\n"
                     : ". If a device cgroup hides the GPUs, only a gpu_id can select their calls.\n");
    for (size_t i = 0; i < source->gpu_count; i++) {
        buf_printf(out, "  %zu  ", i);
        names_gpu(out, source, source->gpus[i].id);
        buf_str(out, source->gpus[i].is_gone ? ", which is gone\n" : "\n");
    }
}

static void name_indexes(struct buf *out, const struct gpu_choices *choices,
                         const struct capture_info *source)
{
    for (size_t i = 0; i < choices->count; i++) {
        const uint32_t number = choices->items[i].number;
        if (choices->items[i].kind != GPU_CHOICE_INDEX)
            continue;
        buf_printf(out, "--gpu %u is ", number);
        names_gpu(out, source, capture_info_gpu(source, number) ? number : source->gpus[number].id);
        buf_str(out, ".\n");
    }
}

bool gpu_notes_text(struct buf *out, const struct gpu_choices *choices,
                    const struct capture_info *const *sources, size_t source_count)
{
    size_t unknown = 0;
    for (size_t i = 0; i < choices->count; i++) {
        if (!is_known(&choices->items[i], sources, source_count)) {
            buf_str(out, unknown++ ? ", " : "--gpu ");
            gpu_choice_text(out, &choices->items[i]);
        }
    }
    if (unknown)
        list_gpus(out, sources[0]);
    else if (source_count == 1)
        name_indexes(out, choices, sources[0]);
    return !unknown;
}
