#include "views/threads/queue_lines.h"

#include "analysis/sentences/hang_text.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"

enum {
    INDENT = 2,
    MAX_STUCK_LINES = 20,
};

static void add_queue(struct buf *out, const struct record *sample)
{
    const struct queue_sample *queue = &sample->queue;
    buf_repeat(out, " ", INDENT);
    hang_text_queue(out, queue);
    buf_printf(out, " is %s", queue_state_name(queue->state));
    if (sample->duration_ns)
        buf_printf(out, ", for at least %s", AS_TIME(sample->duration_ns));
    if (queue->state == QUEUE_UNKNOWN) {
        buf_str(out, ": ");
        text_safe(out, queue->reason);
    } else {
        buf_printf(out, ": read index %s, write index %s", AS_COUNT(queue->read_index),
                   AS_COUNT(queue->write_index));
    }
    buf_char(out, '\n');
}

static int compare_reasons(const void *a, const void *b)
{
    return strcmp((*(const struct queue_sample *const *)a)->reason,
                  (*(const struct queue_sample *const *)b)->reason);
}

static void add_unknown(struct buf *out, const struct queue_sample **queues, size_t count)
{
    struct buf text = {0};
    mem_sort(queues, count, sizeof(*queues), compare_reasons);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_reasons(&queues[first], &queues[end]) == 0)
            end++;
        text.size = 0;
        buf_printf(&text, "%s unknown: ",
                   queues[first]->id == QUEUE_ID_NONE ? "Its queues are" : AS_COUNTED(end - first, "queue"));
        text_safe(&text, queues[first]->reason);
        text_wrap(out, buf_text(&text), INDENT, STYLE_WIDTH);
    }
    buf_free(&text);
}

void queue_lines(struct buf *out, const struct record_list *queues, const struct style *style)
{
    const struct queue_sample **unknown = mem_alloc(queues->count, sizeof(*unknown));
    size_t left_out[QUEUE_STATES] = {0};
    size_t stuck = 0;
    for (size_t i = 0; i < queues->count; i++) {
        const struct queue_sample *queue = &queues->items[i]->queue;
        if ((style->all && queue->id != QUEUE_ID_NONE) ||
            (queue->state == QUEUE_STUCK && stuck++ < MAX_STUCK_LINES))
            add_queue(out, queues->items[i]);
        else if (queue->state == QUEUE_UNKNOWN)
            unknown[left_out[QUEUE_UNKNOWN]++] = queue;
        else
            left_out[queue->state]++;
    }
    if (left_out[QUEUE_STUCK])
        buf_printf(out, "  %s stuck; --all shows them\n", AS_COUNTED(left_out[QUEUE_STUCK], "more queue"));
    if (left_out[QUEUE_ADVANCING])
        buf_printf(out, "  %s advancing\n", AS_COUNTED(left_out[QUEUE_ADVANCING], "queue"));
    if (left_out[QUEUE_IDLE])
        buf_printf(out, "  %s idle\n", AS_COUNTED(left_out[QUEUE_IDLE], "queue"));
    add_unknown(out, unknown, left_out[QUEUE_UNKNOWN]);
    free(unknown);
}
