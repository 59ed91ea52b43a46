#include "capture/reasons/eviction_causes.h"

#include <fnmatch.h>

#include "abi/layout.gen.h"
#include "base/mem.h"
#include "base/units.h"
#include "capture/reasons/log_lines.h"

/* TTM's worker can be late on a busy machine. An older cause has had no eviction. */
#define MAX_DELAY_NS (5 * SECOND)

enum {
    WAITING_CAUSES = 64,
    CACHED_FUNCTIONS = 509,
    /* Beside the bits of the rows: the function is the GPU scheduler's. */
    IN_SCHEDULER = 1 << 30,
};

enum trigger_set {
    OF_PAGES = 1 << 0, /* SVM and USERPTR */
    OF_TTM = 1 << 1,
    OF_SUSPEND = 1 << 2,
};

/* The first row that matches any frame gives the cause. What the kernel does on its own comes before the
 * system calls, in which it can happen. Each row has several functions, because compilers inline some. */
static const struct {
    enum eviction_cause cause;
    uint32_t triggers; /* enum trigger_set */
    const char *pattern;
} rows[] = {
    {CAUSE_GPU_RESET, OF_TTM | OF_SUSPEND, "@(*_gpu_recover|*_pre_reset)"},
    {CAUSE_SUSPEND, OF_TTM | OF_SUSPEND,
     "@(amdgpu_device_@(suspend|prepare)|amdgpu_pmops_*|dpm_@(prepare|suspend*)|device_suspend|pm_suspend)"},
    {CAUSE_COMPACTION, OF_PAGES, "@(compact_zone|kcompactd|try_to_compact_pages)"},
    {CAUSE_MEMORY_PRESSURE, OF_PAGES | OF_TTM,
     "@(shrink_@(node|lruvec|inactive_list)|evict_folios|kswapd|*try_to_free_*pages|ttm_global_swapout)"},
    {CAUSE_NUMA_BALANCING, OF_PAGES, "@(task_numa_work|change_prot_numa|migrate_misplaced_*|do_*numa_page)"},
    {CAUSE_HUGE_PAGES, OF_PAGES, "@(khugepaged*|collapse_huge_page|hpage_collapse_*)"},
    {CAUSE_SVM_MIGRATION, OF_PAGES, "@(migrate_vma_*|svm_migrate_*)"},
    {CAUSE_FORK, OF_PAGES, "@(copy_page_range|dup_mmap|dup_mm)"},
    {CAUSE_MADVISE, OF_PAGES, "@(do_madvise|*_sys_?(process_)madvise)"},
    {CAUSE_MPROTECT, OF_PAGES, "@(do_mprotect_pkey|mprotect_fixup)"},
    {CAUSE_MUNMAP, OF_PAGES, "@(*_sys_@(munmap|mremap|brk)|*vm_munmap|do_*munmap|unmap_region|mmap_region)"},
    {CAUSE_PAGE_MIGRATION, OF_PAGES, "@(migrate_pages*|do_mbind)"},
    {CAUSE_COPY_ON_WRITE, OF_PAGES, "@(do_wp_page|wp_page_copy)"},
    {CAUSE_HUGE_PAGES, OF_PAGES, "?(__)split_huge_*"},
    {CAUSE_CLOSED_RENDER_NODE, OF_TTM, "@(amdgpu_flush|filp_@(flush|close)|drm_release)"},
    {CAUSE_GPU_MEMORY_PRESSURE, OF_TTM, "@(ttm_bo_@(validate|mem_space|evict_alloc)|ttm_lru_walk_for_evict)"},
};

struct known_function {
    uint64_t address;
    uint32_t rows; /* a bit for each that matches */
};

struct eviction_causes {
    struct function_lookup lookup;
    struct wire_cause waiting[WAITING_CAUSES]; /* one that has been taken has the time 0 */
    size_t added;
    struct wire_cause move; /* the latest task that has moved a buffer out */
    struct known_function functions[CACHED_FUNCTIONS];
};

struct eviction_causes *eviction_causes_new(struct function_lookup lookup)
{
    struct eviction_causes *causes = mem_alloc(1, sizeof(*causes));
    causes->lookup = lookup;
    return causes;
}

void eviction_causes_free(struct eviction_causes *causes)
{
    free(causes);
}

static uint32_t rows_of(struct eviction_causes *causes, uint64_t address)
{
    struct known_function *known = &causes->functions[address % CACHED_FUNCTIONS];
    if (known->address == address)
        return known->rows;
    /* A call can be a function's last instruction, and then it returns to the next function. */
    const char *found = causes->lookup.name_at(causes->lookup.self, address - 1);
    char name[FUNCTION_NAME_SIZE] = "";
    memcpy(name, found, MIN(strcspn(found, ". "), sizeof(name) - 1));
    *known = (struct known_function){address, fnmatch("drm_sched_*", name, 0) ? 0 : IN_SCHEDULER};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        known->rows |= fnmatch(rows[i].pattern, name, FNM_EXTMATCH) ? 0 : 1U << i;
    return known->rows;
}

static uint32_t rows_of_stack(struct eviction_causes *causes, const struct wire_cause *cause)
{
    uint32_t matches = 0;
    for (size_t i = 0; i < WIRE_CAUSE_FRAMES && cause->frames[i]; i++)
        matches |= rows_of(causes, cause->frames[i]);
    return matches;
}

void eviction_causes_add(struct eviction_causes *causes, const struct wire_cause *cause)
{
    if (cause->victim == VICTIM_OF_MOVE) {
        causes->move = *cause;
        return;
    }
    struct wire_cause *waiting = &causes->waiting[causes->added++ % WAITING_CAUSES];
    const uint64_t move_ns = causes->move.header.time_ns;
    const bool is_for_move = cause->victim && move_ns && cause->header.time_ns < move_ns + MAX_DELAY_NS &&
                             (rows_of_stack(causes, cause) & IN_SCHEDULER);
    *waiting = is_for_move ? causes->move : *cause;
    waiting->victim = cause->victim;
    waiting->header.time_ns = cause->header.time_ns;
}

static enum eviction_cause cause_of(struct eviction_causes *causes, const struct wire_cause *cause,
                                    uint64_t trigger)
{
    if (trigger == ABI_KFD_QUEUE_EVICTION_CRIU_CHECKPOINT || trigger == ABI_KFD_QUEUE_EVICTION_CRIU_RESTORE)
        return CAUSE_CHECKPOINT;
    const uint32_t set = trigger <= TRIGGER_USERPTR ? OF_PAGES : trigger == TRIGGER_TTM ? OF_TTM : OF_SUSPEND;
    const uint32_t matches = rows_of_stack(causes, cause);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if ((matches >> i & 1) && (rows[i].triggers & set))
            return rows[i].cause;
    }
    return CAUSE_UNKNOWN;
}

static bool explains(const struct wire_cause *cause, const struct wire_event *eviction)
{
    if (!cause->header.time_ns || eviction->header.time_ns > cause->header.time_ns + MAX_DELAY_NS)
        return false;
    if (eviction->values[1] == TRIGGER_TTM)
        return cause->victim == eviction->header.who.host_pid;
    return !cause->victim && cause->header.tid == eviction->values[2];
}

struct eviction_origin eviction_causes_take(struct eviction_causes *causes, const struct wire_event *eviction)
{
    struct eviction_origin origin = {0};
    bool is_found = false;
    /* The latest explains it. Any earlier ones had no eviction, and must not explain a later one. */
    for (size_t back = 1; back <= MIN(causes->added, WAITING_CAUSES); back++) {
        struct wire_cause *cause = &causes->waiting[(causes->added - back) % WAITING_CAUSES];
        if (!explains(cause, eviction))
            continue;
        if (!is_found)
            origin = (struct eviction_origin){cause_of(causes, cause, eviction->values[1]),
                                              task_name_of(&cause->header.who), cause->address};
        is_found = true;
        cause->header.time_ns = 0;
    }
    return origin;
}
