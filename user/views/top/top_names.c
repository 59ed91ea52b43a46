#include "views/top/top_names.h"

#include "base/mem.h"
#include "base/text.h"

enum {
    /* The GPU and then the rank are left out, rather than leave less than this of the program. */
    MIN_PROGRAM_WIDTH = 5,
};

size_t top_text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void top_text_cut(struct buf *text, size_t start, size_t width)
{
    for (size_t at = start; at < text->size; at++) {
        if ((text->data[at] & 0xc0) != 0x80 && !width--)
            text->size = at;
    }
}

/* A name that is cut short ends in `~`. */
static void add_fitted(struct buf *out, const char *name, size_t width)
{
    const size_t start = out->size;
    buf_str(out, name);
    if (top_text_width(name) > width) {
        top_text_cut(out, start, width ? width - 1 : 0);
        buf_str(out, width ? "~" : "");
    }
}

static void add_short_process(struct buf *out, const struct rolling_group *group, size_t width)
{
    const struct process *process = group->process;
    struct buf program = {0};
    struct buf rank = {0};
    struct buf pid = {0};
    struct buf gpu = {0};
    text_safe(&program, process_name(process));
    if (process->labels[LABEL_RANK])
        buf_printf(&rank, " rank %s", process->labels[LABEL_RANK]);
    buf_printf(&pid, " (%u)", process->pid);
    if (group->gpu_id)
        buf_printf(&gpu, ", GPU 0x%x", group->gpu_id);
    if (MIN_PROGRAM_WIDTH + rank.size + pid.size + gpu.size > width)
        gpu.size = 0;
    if (MIN_PROGRAM_WIDTH + rank.size + pid.size > width)
        rank.size = 0;
    const size_t start = out->size;
    add_fitted(out, buf_text(&program), width - MIN(rank.size + pid.size + gpu.size, width));
    buf_printf(out, "%s%s%s", buf_text(&rank), buf_text(&pid), buf_text(&gpu));
    top_text_cut(out, start, width);
    buf_free(&program);
    buf_free(&rank);
    buf_free(&pid);
    buf_free(&gpu);
}

void top_row_name(struct buf *out, const struct top_row *row, uint32_t by, size_t width)
{
    const bool is_process = row->nr == PLAN_NUMBERS && (by & BY_PROCESS) && row->group->process->pid;
    if (is_process && top_text_width(row->name) > width)
        add_short_process(out, row->group, width);
    else
        add_fitted(out, row->name, width);
}
