#include "analysis/sentences/driver_text.h"

#include <string.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MAX_QUOTED = 2,
};

#define OR_USE_GTT " hipHostMalloc's memory is affected too, unless HSA_USERPTR_FOR_PAGED_MEM=0 makes it GTT."

const struct cause_words cause_words[EVICTION_CAUSES] = {
    [CAUSE_UNKNOWN] = {NULL, "an unknown cause", NULL},
    [CAUSE_MUNMAP] =
        {"munmap", "munmap",
         "Memory was unmapped, moved or trimmed while it was registered with the GPU. Unregister it "
         "first, or keep and reuse it. If free() does this, raise MALLOC_MMAP_THRESHOLD_ and "
         "MALLOC_TRIM_THRESHOLD_."},
    [CAUSE_MPROTECT] = {"mprotect", "mprotect",
                        "Set the memory's protection before it is registered with the GPU, and leave it so."},
    [CAUSE_MADVISE] =
        {"madvise", "madvise",
         "Do not discard pages while they are registered with the GPU. Allocators such as jemalloc "
         "and tcmalloc do so with free memory: give the GPU buffers of their own, or turn that off."},
    [CAUSE_FORK] =
        {"fork", "fork",
         "Start child processes before the first use of the GPU, or with spawn. If the program registers "
         "a buffer itself, madvise(MADV_DONTFORK) stops fork from changing its pages."},
    [CAUSE_COPY_ON_WRITE] = {"copy_on_write", "a write to a copy-on-write page",
                             "The pages were shared, as after a fork or by KSM. madvise(MADV_DONTFORK) and "
                             "MADV_UNMERGEABLE prevent that."},
    [CAUSE_NUMA_BALANCING] =
        {"numa_balancing", "NUMA balancing",
         "Turn it off with `sysctl kernel.numa_balancing=0`, or bind the job's memory with "
         "numactl --membind."},
    [CAUSE_COMPACTION] =
        {"compaction", "memory compaction",
         "The kernel moves pages to make huge pages. Try `sysctl vm.compaction_proactiveness=0`, "
         "and never in /sys/kernel/mm/transparent_hugepage/defrag." OR_USE_GTT},
    [CAUSE_HUGE_PAGES] = {"huge_pages", "transparent huge pages",
                          "The kernel joins or splits the pages. Write 0 to "
                          "/sys/kernel/mm/transparent_hugepage/khugepaged/max_ptes_none, or use "
                          "madvise(MADV_NOHUGEPAGE) on the buffer." OR_USE_GTT},
    [CAUSE_MEMORY_PRESSURE] =
        {"memory_pressure", "host memory pressure",
         "The kernel reclaimed pages that the GPU uses. Give the job or the machine more host "
         "memory, or use less." OR_USE_GTT},
    [CAUSE_PAGE_MIGRATION] =
        {"page_migration", "page migration",
         "Pages moved to another NUMA node, as mbind, migratepages or a new cpuset makes them. "
         "Bind the job's memory before it starts."},
    [CAUSE_SVM_MIGRATION] =
        {"svm_migration", "SVM migration",
         "Managed memory moves between the host and a GPU. Prefetch it less often, and keep the "
         "CPU from touching it while it is in VRAM."},
    [CAUSE_GPU_MEMORY_PRESSURE] =
        {"gpu_memory_pressure", "GPU memory pressure",
         "An allocation did not fit, so the driver moved this process's memory out. "
         "`kfdprof resources` shows who holds the GPU's memory."},
    [CAUSE_CLOSED_RENDER_NODE] =
        {"closed_render_node", "a closed render node",
         "A child that inherits the render node closes it at exec or exit, and this kernel "
         "then evicts the parent. Start child processes before the first use of the GPU."},
    [CAUSE_SUSPEND] =
        {"suspend", "suspend",
         "The driver stops all queues while the machine or a GPU sleeps. `systemd-inhibit COMMAND` "
         "keeps the machine awake."},
    [CAUSE_GPU_RESET] = {"gpu_reset", "a GPU reset",
                         "The driver's messages and dmesg say why the GPU was reset."},
    [CAUSE_CHECKPOINT] = {"checkpoint", "a checkpoint",
                          "The process is being checkpointed or restored. Take checkpoints less often."},
};

void task_text(struct buf *out, const struct task_name *task)
{
    text_safe(out, task->comm);
    if (task->pid)
        buf_printf(out, " (%u)", task->pid);
}

void eviction_origin_text(struct buf *out, const struct eviction_origin *origin,
                          const struct allocation *memory)
{
    buf_str(out, cause_words[origin->cause].text);
    if (origin->by.comm[0]) {
        buf_str(out, " in ");
        task_text(out, &origin->by);
    }
    if (memory->size)
        buf_printf(out, ", on %s of %s at %s", AS_SIZE(memory->size), memory_kinds[memory->kind].text,
                   AS_HEX(allocation_host_address(memory)));
    else if (origin->address)
        buf_printf(out, ", at %s", AS_HEX(origin->address));
}

void message_quote(struct buf *out, const struct driver_message *message)
{
    buf_char(out, '"');
    text_safe(out, message->text);
    buf_char(out, '"');
}

void message_end_sentence(struct buf *out)
{
    const bool has_ended = out->size >= 2 && (memcmp(out->data + out->size - 2, ".\"", 2) == 0 ||
                                              memcmp(out->data + out->size - 2, "!\"", 2) == 0);
    buf_str(out, has_ended ? "" : ".");
}

void call_notes_text(struct buf *out, const struct call_notes *notes)
{
    if (notes && notes->step_count)
        buf_printf(out, " The error came from %s%s.", notes->steps->function,
                   notes->steps->is_null ? ", which returned null" : "");
    const size_t count = call_notes_messages(notes);
    if (!count)
        return;
    for (size_t i = 0; i < MIN(count, MAX_QUOTED); i++) {
        buf_str(out, i ? ", then " : " The driver logged ");
        message_quote(out, &notes->messages[i]);
    }
    if (count > MAX_QUOTED)
        buf_printf(out, ", and %s", AS_COUNTED(count - MAX_QUOTED + notes->messages_left_out, "more line"));
    message_end_sentence(out);
}

const char *log_level_name(uint32_t level)
{
    if (level == LEVEL_UNKNOWN)
        return NULL;
    return level <= LEVEL_ERROR ? "error" : level == LEVEL_WARNING ? "warning" : "info";
}

const char *svm_kind_key(enum svm_kind kind)
{
    static const char *const keys[SVM_KINDS] = {"migration", "page_fault", "unmap"};
    return keys[kind];
}

const char *svm_trigger_name(const struct svm_event *event)
{
    static const char *const names[SVM_KINDS][4] = {
        [SVM_MIGRATION] = {"PREFETCH", "PAGEFAULT_GPU", "PAGEFAULT_CPU", "TTM_EVICTION"},
        [SVM_PAGE_FAULT] = {"READ", "WRITE"},
        [SVM_UNMAP] = {"MMU_NOTIFY", "MMU_NOTIFY_MIGRATE", "UNMAP_FROM_CPU"},
    };
    const char *name = event->trigger < COUNT_OF(names[0]) ? names[event->kind][event->trigger] : NULL;
    return name ? name : "OTHER";
}

static void add_place(struct buf *out, const char *before, uint32_t gpu_id)
{
    buf_str(out, before);
    buf_printf(out, gpu_id ? "GPU 0x%x" : "the host", gpu_id);
}

void svm_event_text(struct buf *out, const struct record *record)
{
    const struct svm_event *event = &record->svm;
    if (event->kind == SVM_PAGE_FAULT)
        buf_str(out, "SVM page fault");
    else
        buf_printf(out, "SVM %s of %s", svm_kind_key(event->kind), AS_SIZE(event->bytes));
    buf_printf(out, " at %s", AS_HEX(event->address));
    if (event->kind == SVM_MIGRATION) {
        add_place(out, " from ", event->from);
        add_place(out, " to ", event->to);
    }
    buf_printf(out, " (%s)", svm_trigger_name(event));
    if (record->duration_ns)
        buf_printf(out, ", in %s", AS_TIME(record->duration_ns));
}
