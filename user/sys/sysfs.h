/* What the driver publishes under /sys/class/kfd: its device, its GPUs, and its processes and their totals.
 */
#pragma once

#include <sys/types.h>

#include "record/record.h"
#include "sys/procfs.h"

#define SYSFS_KFD "/sys/class/kfd/kfd"
#define SYSFS_TOPOLOGY SYSFS_KFD "/topology"

/* The values of a queue's `type`. */
enum sysfs_queue_type {
    SYSFS_QUEUE_COMPUTE = 0,
    SYSFS_QUEUE_SDMA = 1,
    SYSFS_QUEUE_XGMI_SDMA = 3,
};

/* The device number of /dev/kfd, or 0. */
dev_t sysfs_device(void);
/* A number that is different each time that the driver is loaded, or 0 if it is not loaded. */
uint64_t sysfs_driver_instance(void);
/* One number from the text of a node's `properties`, or 0. */
uint32_t sysfs_property(const char *properties, const char *key);
/* Names a GPU from the text of its node's `properties`. */
void sysfs_parse_gpu(struct gpu *gpu, const char *properties);
/* `topology` is a directory like SYSFS_TOPOLOGY. It also counts the hidden GPUs. */
void sysfs_add_gpus(struct capture_info *source, const char *topology);
/* The PIDs, in kfdprof's namespace, of the processes that use the driver. */
struct id_list sysfs_processes(void);
/* Whether this descriptor of this thread is /dev/kfd. It waits for LOCK_EXEC of sys/deadline.h. */
bool sysfs_is_device(dev_t device, uint32_t pid, uint32_t tid, uint32_t fd);
/* The number in one of a queue's files, or 0. */
uint64_t sysfs_queue_number(uint32_t pid, uint32_t queue, const char *file);
/* Sends a USAGE record for each GPU that the driver has totals of for the process. */
void sysfs_send_usage(struct process *process, const struct consumer *consumer);
