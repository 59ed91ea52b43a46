#include "capture/callers.h"

#include "base/mem.h"

uint32_t callers_slots(const struct loader *loader)
{
    const uint32_t used = loader->state->slots_used;
    return MIN(used, loader->thread_count);
}

bool callers_read(const struct loader *loader, uint32_t slot, struct thread *call)
{
    const volatile struct thread *live = &loader->threads[slot];
    const uint64_t start_ns = __atomic_load_n(&live->start_ns, __ATOMIC_ACQUIRE);
    if (!start_ns)
        return false;
    *call = *live;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    /* Otherwise the call ended while it was being copied. */
    return live->start_ns == start_ns;
}

struct id_list callers_list(const struct loader *loader)
{
    struct id_list list = {0};
    for (uint32_t slot = 0; slot < callers_slots(loader); slot++)
        *MEM_PUSH(list.ids, list.count) = loader->threads[slot].tid;
    id_list_sort(&list);
    return list;
}
