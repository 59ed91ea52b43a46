#include "record/driver/gpu_holders.h"

#include "base/mem.h"
#include "base/units.h"

#define MIN_OUTGROWTH (256 * MIB)

enum {
    OUTGROWTH_PART = 16,
    MAX_NAME = 127,
};

uint64_t holder_outgrowth(const struct holder *holder)
{
    const uint64_t more = holder->vram_bytes - MIN(holder->kfd_bytes, holder->vram_bytes);
    const bool is_large =
        holder->kept_bytes || more >= MAX(MIN_OUTGROWTH, holder->kfd_bytes / OUTGROWTH_PART);
    return (holder->flags & HOLDER_USES_KFD) && is_large ? more : 0;
}

struct gpu_holders *gpu_holders_new(void)
{
    return gpu_holders_hold(mem_alloc(1, sizeof(struct gpu_holders)));
}

void gpu_holders_add(struct gpu_holders *holders, const struct holder *holder)
{
    if (holders->count == MAX_HOLDERS)
        return;
    struct holder *copy = MEM_PUSH(holders->items, holders->count);
    *copy = *holder;
    copy->comm = mem_string_up_to(holder->comm, MAX_NAME);
    copy->program = mem_string_up_to(holder->program, MAX_NAME);
    copy->user = mem_string_up_to(holder->user, MAX_NAME);
    copy->job = mem_string_up_to(holder->job, MAX_NAME);
    copy->container = mem_string_up_to(holder->container, MAX_NAME);
}

struct gpu_holders *gpu_holders_hold(struct gpu_holders *holders)
{
    if (holders)
        holders->references++;
    return holders;
}

void gpu_holders_release(struct gpu_holders *holders)
{
    if (!holders || --holders->references)
        return;
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *holder = &holders->items[i];
        const char *const names[] = {holder->comm, holder->program, holder->user, holder->job,
                                     holder->container};
        for (size_t j = 0; j < COUNT_OF(names); j++)
            free((void *)names[j]);
    }
    free(holders->items);
    free(holders);
}

const struct holder *gpu_holders_find(const struct gpu_holders *holders, uint32_t pid)
{
    for (size_t i = 0; holders && i < holders->count; i++) {
        const struct holder *holder = &holders->items[i];
        if (holder->pid == pid && (holder->flags & (HOLDER_TRACED | HOLDER_EXITED)) == HOLDER_TRACED)
            return holder;
    }
    return NULL;
}
