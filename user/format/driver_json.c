#include "format/driver_json.h"

#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/holder_text.h"
#include "analysis/sentences/refusal_text.h"
#include "base/json.h"
#include "format/names.h"

static void string_or_null(struct buf *out, const char *key, const char *text)
{
    json_string(out, key, text[0] ? text : NULL);
}

void task_json(struct buf *out, const char *key, const struct task_name *task)
{
    if (!task->comm[0]) {
        json_null(out, key);
        return;
    }
    json_object(out, key);
    json_uint_if(out, "pid", task->pid, task->pid);
    json_string(out, "comm", task->comm);
    json_object_end(out);
}

void call_messages_json(struct buf *out, const struct call_notes *notes)
{
    if (!call_notes_messages(notes))
        return;
    json_array(out, "driver_messages");
    for (size_t i = 0; i < notes->message_count; i++)
        json_string(out, NULL, notes->messages[i].text);
    json_array_end(out);
    if (notes->messages_left_out)
        json_uint(out, "driver_messages_left_out", notes->messages_left_out);
}

void message_json(struct buf *out, const struct driver_message *message)
{
    static const char *const contexts[LOG_CONTEXTS] = {"interrupt", "kernel_thread", "process"};
    json_string(out, "text", message->text);
    json_text(out, "level", log_level_name(message->level));
    json_text(out, "context", contexts[message->context]);
    task_json(out, "logged_by", &message->by);
}

static void add_eviction(struct buf *out, const struct event *event)
{
    const struct eviction_origin *origin = &event->record->eviction.origin;
    const struct allocation memory =
        ledger_host_memory_at(event->tracked->ledger, origin->address, event->record->time_ns);
    json_text(out, "cause", cause_words[origin->cause].key);
    task_json(out, "caused_by", &origin->by);
    if (origin->address)
        json_hex(out, "address", origin->address);
    if (!memory.size)
        return;
    json_object(out, "allocation");
    json_text(out, "kind", memory_kinds[memory.kind].key);
    json_hex(out, "address", allocation_host_address(&memory));
    json_uint(out, "bytes", memory.size);
    if (memory.kind != MEMORY_SVM)
        json_hex(out, "handle", memory.handle);
    json_object_end(out);
}

static void add_svm(struct buf *out, const struct record *record)
{
    const struct svm_event *svm = &record->svm;
    json_text(out, "event", svm_kind_key(svm->kind));
    json_text(out, "trigger", svm_trigger_name(svm));
    json_hex(out, "address", svm->address);
    json_uint_if(out, "bytes", svm->kind != SVM_PAGE_FAULT, svm->bytes);
    json_uint_if(out, "duration_ns", record->duration_ns, record->duration_ns);
    json_uint_if(out, "from_gpu_id", svm->from, svm->from);
    json_uint_if(out, "to_gpu_id", svm->to, svm->to);
}

static void add_refusal(struct buf *out, const struct refusal *refusal)
{
    struct buf path = {0};
    refusal_path(&path, refusal);
    json_text(out, "path", buf_text(&path));
    json_uint_if(out, "gpu_id", refusal->gpu_id, refusal->gpu_id);
    names_errno_json(out, refusal->error);
    json_text(out, "reason", refusal_key(refusal));
    json_uint(out, "uid", refusal->uid);
    string_or_null(out, "user", refusal->user);
    buf_free(&path);
}

void driver_event_json(struct buf *out, const struct event *event)
{
    const struct record *record = event->record;
    if (event->type == EVENT_EVICTION) {
        add_eviction(out, event);
    } else if (event->type == EVENT_SVM) {
        add_svm(out, record);
    } else if (event->type == EVENT_REFUSAL) {
        add_refusal(out, &record->refusal);
    } else if (event->type == EVENT_MESSAGE) {
        message_json(out, &record->message);
    } else if (event->type == EVENT_RESET) {
        json_bool(out, "done", record->reset.is_done);
        json_uint_if(out, "duration_ns", event->stopped_ns, event->stopped_ns);
    }
}

static void add_holder(struct buf *out, const struct holder *holder)
{
    const bool is_outside = holder->flags & HOLDER_OUTSIDE;
    json_object(out, NULL);
    json_uint_if(out, "pid", holder->pid && !is_outside, holder->pid);
    if (is_outside)
        json_uint(out, "host_pid", holder->pid);
    string_or_null(out, "comm", holder->comm);
    string_or_null(out, "program", holder->program);
    json_uint_if(out, "uid", holder->flags & HOLDER_HAS_UID, holder->uid);
    string_or_null(out, "user", holder->user);
    string_or_null(out, "job", holder->job);
    string_or_null(out, "container", holder->container);
    json_bool(out, "traced", holder->flags & HOLDER_TRACED);
    json_bool(out, "uses_kfd", holder->flags & HOLDER_USES_KFD);
    json_bool(out, "orphaned", holder->flags & HOLDER_ORPHANED);
    json_bool(out, "exited", holder->flags & HOLDER_EXITED);
    json_uint(out, "vram_bytes", holder->vram_bytes);
    json_uint(out, "kfd_vram_bytes", holder->kfd_bytes);
    json_uint(out, "kept_vram_bytes", holder->kept_bytes);
    json_bool(out, "outgrown", holder_outgrowth(holder));
    json_uint(out, "gtt_bytes", holder->gtt_bytes);
    json_uint(out, "compute_queues", holder->compute_queues);
    json_uint(out, "sdma_queues", holder->sdma_queues);
    json_object_end(out);
}

void holders_json(struct buf *out, const struct gpu_holders *holders, const struct capture_info *source)
{
    const struct gpu_use *use = &holders->use;
    const struct gpu *gpu = capture_info_gpu(source, use->gpu_id);
    json_string(out, "host", source->host);
    json_uint(out, "gpu_id", use->gpu_id);
    json_string(out, "name", gpu ? gpu->name : NULL);
    json_string(out, "pci", gpu ? gpu->pci : NULL);
    json_uint(out, "time_ns", holders->time_ns);
    json_uint(out, "vram_total_bytes", use->vram_total);
    json_uint_if(out, "vram_used_bytes", use->has_use, use->vram_used);
    json_uint(out, "vram_held_bytes", use->vram_held);
    json_uint_if(out, "vram_unaccounted_bytes", use->has_use, gpu_use_unaccounted(use));
    json_uint_if(out, "gtt_total_bytes", use->has_use, use->gtt_total);
    json_uint_if(out, "gtt_used_bytes", use->has_use, use->gtt_used);
    json_uint(out, "compute_queues", use->compute_queues);
    json_uint(out, "compute_slots", use->compute_slots);
    json_uint(out, "sdma_queues", use->sdma_queues);
    json_uint(out, "kfd_processes", use->kfd_processes);
    json_uint(out, "unread_processes", use->unread_processes);
    json_array(out, "holders");
    for (size_t i = 0; i < holders->count; i++)
        add_holder(out, &holders->items[i]);
    json_array_end(out);
    json_uint(out, "holders_left_out", gpu_holders_left_out(holders));
}
