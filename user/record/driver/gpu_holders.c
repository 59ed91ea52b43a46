#include "record/driver/gpu_holders.h"

#include <string.h>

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

static const char *copy_name(const char *name)
{
    const size_t size = strnlen(name, MAX_NAME);
    return memcpy(mem_alloc(size + 1, 1), name, size);
}

void gpu_holders_add(struct gpu_holders *holders, const struct holder *holder)
{
    if (holders->count == MAX_HOLDERS)
        return;
    struct holder *copy = MEM_PUSH(holders->items, holders->count);
    *copy = *holder;
    copy->comm = copy_name(holder->comm);
    copy->program = copy_name(holder->program);
    copy->user = copy_name(holder->user);
    copy->job = copy_name(holder->job);
    copy->container = copy_name(holder->container);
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
