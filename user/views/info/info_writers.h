/* The text and the JSON of `kfdprof info`. */
#pragma once

#include "analysis/inventory/inventory.h"
#include "format/style.h"

void info_text(struct buf *out, const struct inventory *inventory, const struct style *style);
void info_json(struct buf *out, const struct inventory *inventory);
