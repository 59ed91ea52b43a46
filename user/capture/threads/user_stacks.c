#include "capture/threads/user_stacks.h"

#include <stdio.h>

#include "base/units.h"
#include "sys/procfs.h"
#include "sys/signals.h"

/* A thread that waits for a CPU takes long to sample, and a job can have thousands. */
#define MAX_TOTAL_NS (20 * SECOND)

void user_stacks_send(const struct thread_list *threads, struct unwinder *unwinder,
                      const struct emitter *emitter)
{
    const uint64_t start_ns = procfs_boot_ns();
    for (size_t i = 0; unwinder && i < threads->count; i++) {
        const struct thread_ref *thread = &threads->items[i];
        struct record record = {
            .type = RECORD_USER_STACK, .tid = thread->tid, .process = thread->process, .time_ns = start_ns};
        const char *reason = "the other threads took too long. Select fewer processes with -p";
        if (signals_seen().count > 1)
            reason = "kfdprof was asked to stop at once";
        else if (procfs_boot_ns() - start_ns < MAX_TOTAL_NS)
            record.stack = unwinder_read_thread(unwinder, thread->process, thread->tid, &reason);
        snprintf(record.reason, sizeof(record.reason), "%s", record.stack ? "" : reason);
        capture_emit(emitter, &record);
        stack_release(record.stack);
    }
}
