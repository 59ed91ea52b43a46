#include "replay/input_queue.h"

#include "base/mem.h"

static bool is_before(const struct queued_input *a, const struct queued_input *b)
{
    return a->head_unix_ns != b->head_unix_ns ? a->head_unix_ns < b->head_unix_ns : a->index < b->index;
}

static struct queued_input item_of(struct replay_input *input)
{
    return (struct queued_input){input->head_unix_ns, input->index, input};
}

void input_queue_add(struct input_queue *queue, struct replay_input *input)
{
    const struct queued_input item = item_of(input);
    queue->items = mem_grow(queue->items, queue->count, sizeof(item));
    size_t at = queue->count++;
    for (; at && is_before(&item, &queue->items[(at - 1) / 2]); at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = item;
}

void input_queue_update(struct input_queue *queue)
{
    struct queued_input *items = queue->items;
    const struct queued_input item = items[0].input->head ? item_of(items[0].input) : items[--queue->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child += child + 1 < queue->count && is_before(&items[child + 1], &items[child]);
        if (is_before(&item, &items[child]))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

static int compare_items(const void *left, const void *right)
{
    return is_before(right, left) - is_before(left, right);
}

void input_queue_sort(struct input_queue *queue)
{
    mem_sort(queue->items, queue->count, sizeof(*queue->items), compare_items);
}
