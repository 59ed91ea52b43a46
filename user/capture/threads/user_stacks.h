/* Reads where in their own code threads are, for --stack. */
#pragma once

#include "capture/threads/kernel_stacks.h"
#include "unwind/unwind.h"

/* Sends a USER_STACK record for each thread, with its stack or with the reason for having none. With no
 * unwinder, it sends nothing. */
void user_stacks_send(const struct thread_list *threads, struct unwinder *unwinder,
                      const struct emitter *emitter);
