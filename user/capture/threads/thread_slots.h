/* Reads the probes' slots. Each holds a thread that has called the driver, and its call in progress. */
#pragma once

#include "capture/attach/loader.h"
#include "sys/procfs.h"

/* The number of slots that were ever taken. They are the lowest ones. */
uint32_t thread_slots_used(const struct loader *loader);
/* Copies a slot. Returns true if it holds a call in progress. */
bool thread_slots_read(const struct loader *loader, uint32_t slot, struct thread_slot *call);
/* The slots' thread ids, sorted. The caller frees `ids`. */
struct id_list thread_slots_tids(const struct loader *loader);
