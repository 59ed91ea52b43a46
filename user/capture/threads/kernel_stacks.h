/* Reads from /proc where in the kernel threads sleep, which does not wake them. */
#pragma once

#include "capture/emitter/emit.h"

struct thread_ref {
    struct process *process;
    uint32_t tid;
};

struct thread_list {
    struct thread_ref *items;
    size_t count;
};

/* Sends a KERNEL_STACK record for each thread, with its stack or with the reason for having none. */
void kernel_stacks_send(const struct thread_list *threads, const struct emitter *emitter);
/* Parses /proc/PID/stack. A frame that has only an address gets no name, and the address is dropped. Returns
 * null if there is no frame. */
struct stack *kernel_stack_parse(const char *text);
