/* The table of a GPU's holders, in text and HTML. */
#pragma once

#include "format/report/table.h"
#include "record/driver/gpu_holders.h"

/* The texts that the table's cells point to. */
struct holder_table {
    struct table table;
    struct buf *texts;
    size_t text_count;
};

/* It has a row for each of the first `max_listed` holders, one for the rest, and one for the memory that
 * nobody accounts for. */
struct holder_table holder_table_new(const struct gpu_holders *holders, size_t max_listed);
void holder_table_clear(struct holder_table *table);
/* `13.4 GiB of 16.0 GiB of VRAM in use; 28 compute queues for 24 slots`. */
void holder_totals_text(struct buf *out, const struct gpu_use *use);
