#include "analysis/sentences/hang_text.h"

#include "base/mem.h"
#include "base/text.h"

const char *queue_type_name(const struct queue_sample *queue)
{
    return queue->format == QUEUE_SDMA ? "sdma" : "compute";
}

const char *queue_state_name(enum queue_state state)
{
    static const char *const names[QUEUE_STATES] = {"unknown", "idle", "advancing", "stuck"};
    return names[state];
}

void hang_text_queue(struct buf *out, const struct queue_sample *queue)
{
    buf_printf(out, "%s queue %u on GPU 0x%x", queue->format == QUEUE_SDMA ? "SDMA" : "compute", queue->id,
               queue->gpu_id);
}

static bool is_kernel_entry(const char *function)
{
    static const char *const prefixes[] = {"do_syscall_", "entry_SYSCALL", "el0", "invoke_syscall"};
    for (size_t i = 0; function && i < COUNT_OF(prefixes); i++) {
        if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

void hang_text_sleep(struct buf *out, const struct stack *stack)
{
    buf_str(out, "sleeps in ");
    for (size_t i = 0; i < stack->count; i++) {
        const char *function = stack->frames[i].function;
        if (i && is_kernel_entry(function))
            return;
        buf_str(out, i ? " < " : "");
        text_safe(out, function ? function : "?");
        if (function && strcmp(function, "kfd_ioctl") == 0)
            return;
    }
}
