#include "format/hang_json.h"

#include "analysis/sentences/hang_text.h"
#include "base/json.h"
#include "format/frames.h"

static void add_queue(struct buf *out, const struct record *sample)
{
    const struct queue_sample *queue = &sample->queue;
    const bool is_listed = queue->id != QUEUE_ID_NONE;
    const bool is_known = queue->state != QUEUE_UNKNOWN;
    json_object(out, NULL);
    json_uint_if(out, "queue_id", is_listed, queue->id);
    json_uint_if(out, "gpu_id", is_listed, queue->gpu_id);
    json_string(out, "type", is_listed ? queue_type_name(queue) : NULL);
    json_uint_if(out, "read_index", is_known, queue->read_index);
    json_uint_if(out, "write_index", is_known, queue->write_index);
    json_text(out, "state", queue_state_name(queue->state));
    json_uint_if(out, "duration_ns", queue->state == QUEUE_IDLE || queue->state == QUEUE_STUCK,
                 sample->duration_ns);
    json_string(out, "reason", is_known ? NULL : queue->reason);
    json_object_end(out);
}

void hang_json_queues(struct buf *out, const struct record_list *queues)
{
    json_array(out, "queues");
    for (size_t i = 0; i < queues->count; i++)
        add_queue(out, queues->items[i]);
    json_array_end(out);
}

void hang_json_kernel_stack(struct buf *out, const struct record *sample)
{
    if (sample && sample->stack)
        frames_array_json(out, "kernel_stack", sample->stack);
    else
        json_null(out, "kernel_stack");
    if (sample && !sample->stack)
        json_string(out, "kernel_stack_unknown", sample->reason);
}
