/* Finds which imported function a call instruction calls. The ROCm runtime's API functions only jump to
 * functions that have no symbols, so only the caller's code shows that a frame is hsa_init's. */
#pragma once

#include <libelf.h>
#include <stdint.h>

struct import {
    char *function;   /* `hsa_init@plt`, for the caller to free; null if the call is to no import */
    uint64_t address; /* of the stub or the slot that the call goes through */
};

/* Looks at the call that ends at `return_address`, a virtual address in the file. It reads only headers from
 * `elf`. */
struct import import_called(Elf *elf, int fd, uint64_t return_address);
