/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A test-only module that takes amdgpu's place: to a tracer it is KFD with two GPUs. Its parts meet here. */
#ifndef STANDIN_H
#define STANDIN_H

#include "interface.h"

#include <linux/fs.h>
#include <linux/idr.h>
#include <linux/kobject.h>
#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>
#include <uapi/linux/kfd_ioctl.h>

#define MMAP_TYPE_SHIFT 62
#define MMAP_GPU_SHIFT 46
#define MMAP_EVENTS 2ULL
#define MMAP_DOORBELL 3ULL
#define EVENT_PAGE_BYTES (KFD_SIGNAL_EVENT_LIMIT * 8)
#define VRAM_BYTES (64ULL << 30)
#define SVM_ATTRIBUTES (KFD_IOCTL_SVM_ATTR_GRANULARITY + 1)

struct kfd_node {
    u32 id;
    u32 location_id;
    u64 evictions;
    u64 restores;
};

/* A read-only sysfs file that shows a number, or else a text. */
struct value_file {
    struct kobj_attribute attribute;
    char name[24];
    const u64 *number;
    const char *text;
};

struct process_gpu {
    struct idr allocations;
    void *doorbells;
    u64 vram_bytes;
    u64 evicted_ms;
    struct kobject *stats_folder;
    struct value_file vram_file, evicted_file;
};

/* As in KFD, this belongs to an address space: close() frees nothing, and exit or exec everything. */
struct kfd_process {
    struct mmu_notifier notifier;
    struct list_head link;
    struct kref references;
    struct task_struct *lead_thread;
    struct mm_struct *mm;
    pid_t pid;

    struct mutex lock; /* for all that follows; mmap cannot take it, since its holders touch user memory */
    struct process_gpu gpus[STANDIN_GPUS];
    struct idr events, queues;
    void *event_page;
    u32 signal_slots;
    u64 signal_page_handle;
    u64 next_mmap_offset;
    u32 svm_attributes[SVM_ATTRIBUTES];
    int xnack;
    unsigned int eviction_depth;
    u64 evicted_since_ns, evicted_ns;
    struct delayed_work engine;
    struct kobject *folder, *queues_folder;
};

/* Handlers run with the process locked. */
typedef int ioctl_handler(struct kfd_process *process, void *args);

/* device.c */
extern struct kfd_node nodes[STANDIN_GPUS];
int gpu_index(u32 gpu_id); /* or -EINVAL */
int ioctl_number(const char *name);

/* process.c; the first two return a reference */
struct kfd_process *process_open(void);
struct kfd_process *process_find(pid_t pid);
void process_put(struct kfd_process *process);

/* events.c */
ioctl_handler create_event, destroy_event, set_event, reset_event, wait_events;
int signal_event(struct kfd_process *process, u32 id);
void raise_exception(struct kfd_process *process, u32 type, const struct kfd_event_data *data);

/* memory.c */
ioctl_handler alloc_memory, free_memory, map_memory, unmap_memory, import_dmabuf, available_memory, svm;
bool is_mapped(struct kfd_process *process, int gpu, u64 address);
bool is_allocated(struct kfd_process *process, u64 handle);

/* queues.c */
ioctl_handler create_queue, destroy_queue, update_queue, set_cu_mask;
void run_engine(struct work_struct *work);
void wake_engine(struct kfd_process *process);
void destroy_queues(struct kfd_process *process);

/* queries.c */
ioctl_handler get_version, get_clock_counters, get_apertures, get_apertures_new, get_tile_config, acquire_vm,
    set_memory_policy, set_scratch_backing, set_trap_handler, set_xnack_mode;

/* eviction.c */
int evict(struct kfd_process *process, u32 trigger);
int restore(struct kfd_process *process);
void kfd_smi_event_queue_eviction(struct kfd_node *node, pid_t pid, uint32_t trigger);
void kfd_smi_event_queue_restore(struct kfd_node *node, pid_t pid);

/* script.c: what tests have asked the next calls to do */
struct patch {
    bool indirect; /* the bytes go `skip` past the pointer that is at `offset` in the struct */
    u32 offset, skip, size;
    u8 *bytes;
};

struct reply {
    struct list_head link;
    int result;
    u64 skip, times;
    unsigned int patch_count;
    struct patch patches[32];
};

extern int open_errno;
void script_delay(u8 number, u64 microseconds, u64 times);
void script_reply(u8 number, struct reply *reply); /* takes it over */
void script_reset(void);
void free_reply(struct reply *reply);
void apply_delay(u8 number);
bool has_reply(u8 number);
bool apply_reply(u8 number, void *args, size_t size, int *result);
void pause_us(u64 microseconds);

/* control.c */
int control_init(void);
void control_exit(void);

/* sysfs.c; a folder that could not be made is NULL, and so is all that belongs in it */
extern struct kobject *processes_folder;
struct kobject *add_folder(struct kobject *parent, const char *format, ...) __printf(2, 3);
void add_number(struct kobject *folder, struct value_file *file, const u64 *number, const char *format, ...)
    __printf(4, 5);
void remove_folder(struct kobject **folder);
void topology_init(struct kobject *device);
void topology_exit(void);

#endif
