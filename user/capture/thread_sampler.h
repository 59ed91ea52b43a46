/* How much CPU each thread of the GPU processes uses while they are traced, and whether it calls the driver.
 */
#pragma once

#include "capture/attach/loader.h"
#include "capture/process_table.h"

struct thread_sampler;

/* Takes the first reading of every thread of the table's processes. */
struct thread_sampler *thread_sampler_new(const struct process_table *table);
void thread_sampler_free(struct thread_sampler *sampler);
/* Takes the second reading, and sends a THREAD, a KERNEL_STACK and with --stack a USER_STACK record for each
 * thread. */
void thread_sampler_send(const struct thread_sampler *sampler, const struct loader *loader,
                         const struct process_table *table);
