/* Fills an inventory from this machine's /proc and /sys. It loads no probe, and needs no privileges. */
#pragma once

#include "analysis/inventory/inventory.h"
#include "run/options/options.h"

/* Describes the machine in `source`, which must outlive the inventory. */
int info_live_read(struct inventory *inventory, struct capture_info *source, const struct options *options,
                   struct error *error);
