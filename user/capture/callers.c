#include "capture/callers.h"

#include "base/mem.h"

uint32_t callers_slots(const struct loader *loader)
{
    const uint32_t used = loader->state->slots_used;
    return MIN(used, loader->thread_count);
}

struct id_list callers_list(const struct loader *loader)
{
    struct id_list list = {0};
    for (uint32_t slot = 0; slot < callers_slots(loader); slot++)
        *MEM_PUSH(list.ids, list.count) = loader->threads[slot].tid;
    id_list_sort(&list);
    return list;
}
