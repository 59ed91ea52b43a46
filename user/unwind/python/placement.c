#include "unwind/python/placement.h"

#define NOWHERE SIZE_MAX

/* An address beyond the frames that could be unwound is after all of them. */
static size_t frame_of(const struct native_frames *native, size_t first, uint64_t address)
{
    const uint64_t *starts = native->stack_pointers;
    for (size_t i = first; i + 1 < native->count; i++) {
        if (address >= starts[i] && address < starts[i + 1])
            return i;
    }
    return !native->is_whole && (!native->count || address >= starts[native->count - 1]) ? native->count
                                                                                         : NOWHERE;
}

bool place_python_frames(const struct python_chain *chain, const struct native_frames *native,
                         uint8_t *places)
{
    size_t placed = 0;
    size_t place = 0;
    for (size_t i = 0; i < chain->count; i++) {
        if (!chain->links[i].entry)
            continue;
        const size_t found = frame_of(native, place, chain->links[i].entry);
        if (found == NOWHERE && !placed)
            return false;
        place = found == NOWHERE ? place : found;
        while (placed <= i)
            places[placed++] = (uint8_t)place;
    }
    /* The walk ended before the entry of these. Their call of the interpreter is further out than the last
     * one. */
    place = placed ? native->count : native->first_eval;
    while (placed < chain->count)
        places[placed++] = (uint8_t)place;
    return true;
}
