/* Describes the capture that produced a stream of records: the machine, its clocks and GPUs, and the
 * filters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "record/facts.h"

struct gpu {
    uint32_t id;
    char name[16]; /* gfx942 */
    char pci[16];  /* 0000:c2:00.0 */
    bool is_gone;  /* it has left the driver's topology during the capture */
    /* Only a live capture sets these: its directory in the topology, and its render node's minor number. */
    uint32_t node;
    uint32_t render_minor;
};

/* From this time on CLOCK_BOOTTIME, the wall clock counts on from this date. */
struct clock_step {
    uint64_t time_ns;
    uint64_t date_ns;
};

/* A set of ioctl numbers. */
struct ioctl_set {
    uint64_t words[4];
};

static inline bool ioctl_set_has(const struct ioctl_set *set, uint32_t nr)
{
    return set->words[nr / 64 % 4] >> (nr % 64) & 1;
}

static inline void ioctl_set_add(struct ioctl_set *set, uint32_t nr)
{
    set->words[nr / 64 % 4] |= UINT64_C(1) << (nr % 64);
}

static inline bool ioctl_set_is_empty(const struct ioctl_set *set)
{
    return !(set->words[0] | set->words[1] | set->words[2] | set->words[3]);
}

/* Which calls a capture keeps. A zeroed filter keeps every call. */
struct call_filter {
    struct ioctl_set excluded;
    uint64_t slower_than_ns;
    bool failed;
    /* --gpu or --errno leaves calls out. Unlike the filters above, these are applied in user space. */
    bool by_gpu_or_errno;
};

static inline bool call_filter_is_set(const struct call_filter *filter)
{
    return filter->failed || filter->slower_than_ns || filter->by_gpu_or_errno ||
           !ioctl_set_is_empty(&filter->excluded);
}

enum capture_feature {
    CAPTURES_OPENS = 1 << 0,
    CAPTURES_EVICTIONS = 1 << 1,
    CAPTURES_STACKS = 1 << 2,
    CAPTURES_OTHER_IOCTLS = 1 << 3,
    CAPTURES_FACTS = 1 << 4,
    CAPTURES_HANGS = 1 << 5, /* queues and kernel stacks */
    CAPTURES_MESSAGES = 1 << 6,
    CAPTURES_CAUSES = 1 << 7, /* of evictions */
    CAPTURES_SVM = 1 << 8,
    CAPTURES_RESETS = 1 << 9,
    CAPTURES_DENIALS = 1 << 10, /* by a device cgroup or a noexec mount */
    CAPTURES_HOLDERS = 1 << 11,
    CAPTURES_WHY = 1 << 12,
};

enum probe_state {
    PROBES_ATTACHED,
    PROBES_NO_DRIVER,
    PROBES_REFUSED, /* the driver was loaded during the run, and the probes could not attach to it */
};

/* It must outlive every record and process that points to it. */
struct capture_info {
    char host[72];
    char kernel[72];
    char attach[16];
    /* Describes which processes were traced, such as "PID 4242" or "every process". */
    char scope[256];
    /* The filter options as the user typed them, or an empty string. */
    char filters[256];
    struct call_filter filter;
    uint32_t features; /* enum capture_feature */
    /* Only a live capture sets these three. With PROBES_REFUSED, the second is the errno. */
    enum probe_state probes;
    int32_t probes_error;
    uint32_t hidden_gpus; /* by a device cgroup, from kfdprof */
    /* CLOCK_BOOTTIME and CLOCK_REALTIME at the moment when tracing began. See also wall_clock_align_at. */
    uint64_t start_ns;
    uint64_t start_unix_ns;
    /* The value of -i during the capture, or 0. A TICK marks the end of each interval. */
    uint64_t interval_ns;
    /* Both arrays can move between two records, so keep no pointer into them. A GPU keeps its index. */
    struct gpu *gpus;
    size_t gpu_count;
    struct clock_step *steps; /* in the order of time */
    size_t step_count;
    /* The machine's facts, or null. They can be replaced between two records. */
    struct facts *facts;
};

void capture_info_free(struct capture_info *source);
/* Returns null if the machine has had no such GPU. */
const struct gpu *capture_info_gpu(const struct capture_info *source, uint32_t id);
/* Adds the GPU, or replaces the one with the same id. */
void capture_info_set_gpu(struct capture_info *source, struct gpu gpu);

/* Returns the Unix time if the wall clock had never been stepped. It orders the records of several sources,
 * and the difference of two results is the time that passed. For a date, use record/wall_clock.h. */
static inline uint64_t capture_unix_ns(const struct capture_info *source, uint64_t boot_ns)
{
    return source->start_unix_ns + boot_ns - source->start_ns;
}

/* The inverse of capture_unix_ns. It never returns less than `min_ns`. */
uint64_t capture_boot_ns(const struct capture_info *source, uint64_t unix_ns, uint64_t min_ns);
