/* Tells from a kernel stack where a call waits or runs. */
#pragma once

#include "capture/reasons/eviction_causes.h"
#include "record/driver/inside_call.h"

struct kernel_sites;

struct kernel_sites *kernel_sites_new(struct function_lookup lookup);
void kernel_sites_free(struct kernel_sites *sites);
/* The result has a count of 1, no time, and no kernel address. */
struct call_site kernel_site_of(struct kernel_sites *sites, const struct wire_site *message);
