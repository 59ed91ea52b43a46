#include "format/report/holder_table.h"

#include "analysis/sentences/holder_text.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"

static struct row make_row(const char *name, const struct holder *holder, const char *details)
{
    return (struct row){{
        {"holder", "holder", CELL_TEXT, .display = name},
        {"vram", "VRAM", CELL_SIZE, .number = holder->vram_bytes, .is_bad = holder_outgrowth(holder)},
        {"gtt", "GTT", CELL_SIZE, .number = holder->gtt_bytes},
        {"compute_queues", "compute", CELL_COUNT, .number = holder->compute_queues},
        {"sdma_queues", "SDMA", CELL_COUNT, .number = holder->sdma_queues, .min_width = 6},
        {"details", "details", CELL_TEXT, .display = details},
    }};
}

static void subtract(struct holder *rest, const struct holder *holder)
{
    rest->vram_bytes -= MIN(holder->vram_bytes, rest->vram_bytes);
    rest->gtt_bytes -= MIN(holder->gtt_bytes, rest->gtt_bytes);
    rest->compute_queues -= MIN(holder->compute_queues, rest->compute_queues);
    rest->sdma_queues -= MIN(holder->sdma_queues, rest->sdma_queues);
}

static void add_unaccounted(struct table *table, const struct gpu_use *use)
{
    struct row row = make_row("no process", &(struct holder){.vram_bytes = gpu_use_unaccounted(use)},
                              use->unread_processes ? "or one that could not be read"
                                                    : "the driver, or memory being freed");
    row_cell(&row, "gtt")->number = use->gtt_used - MIN(use->gtt_held, use->gtt_used);
    row_cell(&row, "compute_queues")->is_null = row_cell(&row, "sdma_queues")->is_null = true;
    table_add(table, row);
}

struct holder_table holder_table_new(const struct gpu_holders *holders, size_t max_listed)
{
    const struct gpu_use *use = &holders->use;
    const size_t listed = MIN(holders->count, max_listed);
    struct holder_table result = {.text_count = 2 * listed + 1};
    struct buf *text = result.texts = mem_alloc(result.text_count, sizeof(*text));
    struct holder rest = {.vram_bytes = use->vram_held,
                          .gtt_bytes = use->gtt_held,
                          .compute_queues = use->compute_queues,
                          .sdma_queues = use->sdma_queues};
    for (size_t i = 0; i < listed; i++, text += 2) {
        const struct holder *holder = &holders->items[i];
        text_safe(text, holder_name(holder));
        if (holder->pid)
            buf_printf(text, " (%u)", holder->pid);
        holder_details(text + 1, "", holder);
        table_add(&result.table, make_row(buf_text(text), holder, buf_text(text + 1)));
        subtract(&rest, holder);
    }
    const uint64_t more = holders->count - listed + gpu_holders_left_out(holders);
    buf_printf(text, "%s more", AS_COUNT(more));
    if (more)
        table_add(&result.table, make_row(buf_text(text), &rest, ""));
    if (use->has_use)
        add_unaccounted(&result.table, use);
    return result;
}

void holder_table_clear(struct holder_table *table)
{
    for (size_t i = 0; i < table->text_count; i++)
        buf_free(&table->texts[i]);
    free(table->texts);
    free(table->table.rows);
}

void holder_totals_text(struct buf *out, const struct gpu_use *use)
{
    buf_printf(out, "%s of %s of VRAM %s; %s for %s", AS_SIZE(use->has_use ? use->vram_used : use->vram_held),
               AS_SIZE(use->vram_total), use->has_use ? "in use" : "held by processes",
               AS_COUNTED(use->compute_queues, "compute queue"), AS_COUNTED(use->compute_slots, "slot"));
}
