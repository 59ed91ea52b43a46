/* What a live capture is asked to trace, and how. */
#pragma once

#include "record/capture_info.h"
#include "record/process_filter.h"

/* In order of cost, cheapest first. */
enum attach_mode {
    ATTACH_FENTRY,
    ATTACH_KPROBE,
    ATTACH_MULTI,
    ATTACH_SYSEXIT,
    ATTACH_MODES,
    ATTACH_AUTO = ATTACH_MODES,
};

/* When a capture reads who holds the GPUs. Each includes the ones before it. */
enum holder_reads {
    HOLDERS_NEVER,
    HOLDERS_IF_SHORT, /* of memory or of queues */
    HOLDERS_IF_CHANGED,
    HOLDERS_ALWAYS, /* whenever it reads the driver's totals */
};

struct request {
    enum attach_mode mode;
    struct call_filter calls;
    struct process_filter processes;
    /* The cgroup of `processes` need not exist yet. */
    bool awaits_cgroup;
    /* Every call goes through the ring. */
    bool send_all;
    /* Tallies tell GPUs apart. */
    bool by_gpu;
    /* For `serve`: do not hold the amdgpu module, wait for it if it is not loaded, and leave the right to
     * attach to a separate process. Even without `reasons`, see resets and the causes of evictions. */
    bool as_service;
    bool stacks;
    bool all_ioctls;
    /* At the end, send a THREAD and a KERNEL_STACK record for each thread of each GPU process. */
    bool sample_threads;
    /* At each tick, read the queues, and the kernel stacks of the threads that are in long calls. */
    bool hangs;
    /* Look for earlier queues in debugfs at once, and not only if a process makes no calls. */
    bool all_queues;
    /* Attach the hooks for the driver's messages, the causes of evictions, SVM, resets and refused access. */
    bool reasons;
    /* Look inside slow and failed calls. It needs `reasons`. */
    bool why;
    enum holder_reads holders;
    /* Read what `kfdprof info` shows of the machine and of each process. */
    bool facts;
    /* Leave out the hooks for opens, mmaps and evictions, so that the capture starts and stops sooner. */
    bool ioctls_only;
    bool verbose;
    uint32_t ring_bytes; /* a power of two, and a page or more */
    uint32_t max_threads;
};
