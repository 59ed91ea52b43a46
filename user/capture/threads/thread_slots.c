#include "capture/threads/thread_slots.h"

#include "base/mem.h"

uint32_t thread_slots_used(const struct loader *loader)
{
    const uint32_t used = loader->state->slots_used;
    return MIN(used, loader->slot_count);
}

/* `start_ns` works as a sequence number: if it is the same before and after the copy, the copy is of one
 * call. That needs the probe's stores to become visible in order, as they do on x86-64. BPF v2 has no store
 * barrier, so on arm64 a call that is just starting can be listed with fields of the call before. No count
 * depends on the copy, and pending.c limits `in_size` to PLAN_MAX_ARGS. */
bool thread_slots_read(const struct loader *loader, uint32_t slot, struct thread_slot *call)
{
    const volatile struct thread_slot *live = &loader->thread_slots[slot];
    const uint64_t start_ns = __atomic_load_n(&live->start_ns, __ATOMIC_ACQUIRE);
    if (!start_ns)
        return false;
    /* The exit hook may make its copy of the struct meanwhile. It changes the flags after that. */
    const uint32_t flags = __atomic_load_n(&live->flags, __ATOMIC_ACQUIRE);
    *call = *live;
    call->flags = flags;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return live->start_ns == start_ns;
}

struct id_list thread_slots_tids(const struct loader *loader)
{
    struct id_list list = {0};
    /* Each id is one aligned word, so it is either the old value or the new one. */
    for (uint32_t slot = 0; slot < thread_slots_used(loader); slot++)
        *MEM_PUSH(list.ids, list.count) = loader->thread_slots[slot].tid;
    id_list_sort(&list);
    return list;
}
