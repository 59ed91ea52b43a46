/* Asks the driver for the version of its ABI, which only the ioctl GET_VERSION tells.
 *
 * Opening /dev/kfd makes the caller a KFD process. When any such process exits, the driver preempts and
 * restarts the other processes' queues on most GPUs, and resets a GPU that does not respond. So a trace never
 * asks, and `kfdprof info` asks only if that disturbs nobody or the user insists. */
#pragma once

#include "record/facts.h"

/* Sets the fact of the ABI. A child process asks, so a hung driver delays this by only a few seconds. Call
 * it before starting any thread. */
void abi_query(struct facts *facts, bool even_if_busy);
