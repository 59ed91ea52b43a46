/* The part of `resources` about each GPU as a whole. */
#include "analysis/sentences/holder_text.h"
#include "analysis/sentences/naming.h"
#include "base/text.h"
#include "format/report/holder_table.h"
#include "views/resources/resources_writers.h"

#define RECENT_NS (2 * SECOND)

enum {
    MAX_LISTED = 8,
    /* A GPU with no holder gets a table only if more than this part of its VRAM is in use. */
    IDLE_PART = 20,
};

static void add_remarks(struct buf *out, const struct gpu_holders *holders, uint64_t now_ns)
{
    struct buf text = {0};
    if (now_ns > holders->time_ns + RECENT_NS)
        buf_printf(&text, " That was read %s earlier.", AS_TIME(now_ns - holders->time_ns));
    if (gpu_use_is_oversubscribed(&holders->use))
        buf_str(&text, " There are more compute queues than slots, so they take turns.");
    holders_unread_text(&text, &holders->use);
    if (text.size)
        text_wrap(out, buf_text(&text) + 1, 2, STYLE_WIDTH);
    /* A traced process has this in its own part. */
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *holder = &holders->items[i];
        if (!holder_outgrowth(holder) || (holder->flags & HOLDER_TRACED))
            continue;
        text.size = 0;
        buf_printf(&text, holder->pid ? "Process %u:" : "A process of another job:", holder->pid);
        holder_outgrowth_text(&text, holder);
        text_wrap(out, buf_text(&text), 2, STYLE_WIDTH);
    }
    buf_free(&text);
}

static void add_gpu(struct buf *out, const struct resources_report *report, const struct held_gpu *gpu,
                    const struct style *style)
{
    const struct capture_info *source = gpu->source->info;
    style_set(out, style, ATTR_BOLD);
    names_gpu(out, source, gpu->holders->use.gpu_id);
    if (report->is_merged) {
        buf_str(out, " on ");
        text_safe(out, source->host);
    }
    style_set(out, style, ATTR_NORMAL);
    buf_str(out, "\n  ");
    holder_totals_text(out, &gpu->holders->use);
    buf_char(out, '\n');
    struct holder_table holders = holder_table_new(gpu->holders, style->all ? SIZE_MAX : MAX_LISTED);
    const struct gpu_use *use = &gpu->holders->use;
    if (use->holder_count || gpu_use_unaccounted(use) > use->vram_total / IDLE_PART)
        table_text(out, &holders.table, 4, style);
    holder_table_clear(&holders);
    add_remarks(out, gpu->holders, gpu->source->now_ns);
}

void resources_gpus_text(struct buf *out, const struct resources_report *report, const struct style *style)
{
    for (size_t i = 0; i < report->gpu_count; i++)
        add_gpu(out, report, &report->gpus[i], style);
    if (report->gpu_count)
        buf_char(out, '\n');
}
