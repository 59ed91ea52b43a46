/* KFD's ioctls: their names, their capture plans and their selection by -e; and the names of errnos. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "plan.h"
#include "snapshot.h"

#include "base/error.h"

/* The upstream version that the tables know: "1.23". */
const char *abi_version(void);
/* For any number below PLAN_NUMBERS: "AMDKFD_IOC_GET_VERSION" or "UNKNOWN_0x9f". */
const char *abi_name(uint32_t nr);
/* The same without "AMDKFD_IOC_". */
const char *abi_short_name(uint32_t nr);
bool abi_is_known(uint32_t nr);
/* Only AMD's DKMS driver has it. */
bool abi_is_out_of_tree(uint32_t nr);
/* Never null. */
const struct plan *abi_plan(uint32_t nr);
/* The gpu_id that the plan finds in a call, or 0. */
uint32_t abi_gpu_of(const struct snapshot *snapshot);
/* Whether the call failed for lack of something that the processes on its GPU share: memory, queues or
 * doorbells. */
bool abi_ran_out_on_gpu(const struct snapshot *snapshot);
/* Room for two numbers of 32 bits and a dot. */
enum {
    ABI_VERSION_SIZE = 24
};
/* Writes the driver's version, such as "1.17". Returns false, and writes nothing, unless the call is a
 * GET_VERSION that succeeded. */
bool abi_driver_version(const struct snapshot *snapshot, char version[ABI_VERSION_SIZE]);
/* Zeroes the secrets in a copy of an argument struct. */
void abi_redact(uint32_t cmd, uint8_t *bytes, uint32_t size);
bool abi_has_secret(uint32_t cmd);

/* Reads the argument of -e into one flag per number. Several arguments are joined with commas first. */
int abi_select(const char *list, bool selected[PLAN_NUMBERS], struct error *error);

/* The errnos that only the kernel knows. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ENOIOCTLCMD = 515,
    ERESTART_RESTARTBLOCK = 516,
    ENOTSUPP = 524,
    /* Every errno with a name is below this. */
    ABI_ERRNO_END,
};

/* Room for any name that abi_errno_name makes up. */
enum {
    ABI_ERRNO_NAME_SIZE = 24
};
/* "ENOMEM", the kernel's own "ERESTARTSYS" and "ENOTSUPP" too, or "ERRNO_999" written to `buffer`. */
const char *abi_errno_name(uint32_t error, char buffer[ABI_ERRNO_NAME_SIZE]);
/* Accepts a name as above or a number, in any case, with or without the E, and with or without a minus. */
bool abi_errno_parse(const char *text, uint32_t *error);
