/* Reads how much of each GPU is in use, and by which processes. */
#pragma once

#include "record/capture_info.h"
#include "record/driver/gpu_holders.h"

/* Its holders have PIDs of the host, and no names. Some may hold nothing. */
struct gpu_survey {
    const struct gpu *gpu;
    struct gpu_use use;
    struct holder *holders;
    size_t count;
};

struct survey {
    struct gpu_survey *gpus;
    size_t count;
};

/* Returns what the whole device has in use. It reads one small file. */
uint64_t survey_vram_used(const struct gpu *gpu);
/* Reads only sysfs, which waits for no job's lock. The survey points to the source's GPUs. */
struct survey survey_read(const struct capture_info *source);
/* Adds what /proc says of DRM devices. Unless `is_thorough`, it looks at processes that do not use KFD only
 * if much VRAM is still unaccounted for. kfdprof must be in the initial PID namespace. */
void survey_add_clients(struct survey *survey, bool is_thorough);
void survey_clear(struct survey *survey);
