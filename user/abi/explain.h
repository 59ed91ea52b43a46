/* The errnos that only the kernel knows, and which errnos have a sentence of their own for an ioctl. */
#ifndef KFDPROF_ABI_EXPLAIN_H
#define KFDPROF_ABI_EXPLAIN_H

#include <stdbool.h>
#include <stdint.h>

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

/* Whether abi_explain says more about this ioctl than it would about any other. */
bool abi_explains(uint32_t nr, uint32_t error);

#endif
