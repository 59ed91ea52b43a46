#include "record/capture_info.h"

#include <stdlib.h>

#include "base/mem.h"

void capture_info_free(struct capture_info *source)
{
    if (!source)
        return;
    free(source->gpus);
    free(source->steps);
    facts_release(source->facts);
    free(source);
}

const struct gpu *capture_info_gpu(const struct capture_info *source, uint32_t id)
{
    for (size_t i = 0; i < source->gpu_count; i++) {
        if (source->gpus[i].id == id)
            return &source->gpus[i];
    }
    return NULL;
}

void capture_info_set_gpu(struct capture_info *source, struct gpu gpu)
{
    const struct gpu *known = capture_info_gpu(source, gpu.id);
    const size_t index = known ? (size_t)(known - source->gpus) : source->gpu_count;
    if (!known)
        source->gpus = mem_resize(source->gpus, ++source->gpu_count, sizeof(gpu));
    source->gpus[index] = gpu;
}

uint64_t capture_boot_ns(const struct capture_info *source, uint64_t unix_ns, uint64_t min_ns)
{
    const uint64_t since_ns = unix_ns - MIN(capture_unix_ns(source, min_ns), unix_ns);
    return min_ns + MIN(since_ns, UINT64_MAX - min_ns);
}
