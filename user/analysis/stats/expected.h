/* The failures that healthy runtimes make and survive. docs/findings.md lists them. */
#pragma once

#include "analysis/ledger/ledger.h"

enum {
    /* ROCm retries a call that fails with EAGAIN. From this many tries on, that is not healthy. */
    EXPECTED_MAX_TRIES = 100,
};

/* Returns whether such a failure is expected, whatever its arguments. */
bool expected_errno(uint32_t nr, uint32_t error);
/* `memory` is what the ledger knows of the memory that the failed ioctl is about. */
bool expected_call(uint32_t nr, uint32_t error, struct ledger_bytes memory);
