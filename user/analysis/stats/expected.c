#include "analysis/stats/expected.h"

#include <errno.h>

#include "abi/layout.gen.h"
#include "base/mem.h"

struct probe {
    uint32_t nr;
    uint32_t error;
};

static const struct probe always[] = {
    /* The kernel has no SVM, or the GPU has no XNACK. */
    {ABI_NR_SET_XNACK_MODE, EPERM},
    {ABI_NR_SVM, EPERM},
    /* ROCm 3.5 to 5.6 on an upstream driver. */
    {ABI_NR_DBG_TRAP_DEPRECATED, ENOTTY},
    {ABI_NR_DBG_TRAP_DEPRECATED, EINVAL},
    /* The pages moved, and the runtime tries again. */
    {ABI_NR_ALLOC_MEMORY_OF_GPU, EAGAIN},
    {ABI_NR_SVM, EAGAIN},
    /* A debugger asks for events until there is none. */
    {ABI_NR_DBG_TRAP, EAGAIN},
    /* The runtime's pool of events is full, and it polls from then on. */
    {ABI_NR_CREATE_EVENT, ENOSPC},
};

/* The runtime goes on if it gets no MMIO page, or cannot map that or its doorbells to every GPU. */
static const struct probe on_registers[] = {
    {ABI_NR_ALLOC_MEMORY_OF_GPU, ENOMEM},
    {ABI_NR_MAP_MEMORY_TO_GPU, EINVAL},
    {ABI_NR_FREE_MEMORY_OF_GPU, EBUSY},
};

static bool is_among(const struct probe *probes, size_t count, uint32_t nr, uint32_t error)
{
    for (size_t i = 0; i < count; i++) {
        if (probes[i].nr == nr && probes[i].error == error)
            return true;
    }
    return false;
}

bool expected_errno(uint32_t nr, uint32_t error)
{
    /* The runtime repeats any call that a signal interrupted. */
    return error == EINTR || is_among(always, COUNT_OF(always), nr, error);
}

bool expected_call(uint32_t nr, uint32_t error, struct ledger_bytes memory)
{
    return expected_errno(nr, error) ||
           (memory.failed_on_registers && is_among(on_registers, COUNT_OF(on_registers), nr, error));
}
